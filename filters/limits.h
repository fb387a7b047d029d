/* What a peer can make the inspector hold or inflate. docs/reference/limits.md lists these. */
#pragma once

enum {
	/* The largest login packet is 48 KiB. */
	HG_LOGIN_FRAME_BYTES = 64 << 10,
	/* One frame, and also the unfinished frames of all streams together. */
	HG_PLAYER_FRAME_BYTES = 4 << 20,
	HG_SERVER_FRAME_BYTES = 32 << 20,
	/* The sink is asked before a server's frame of more than this is put together. One that inflates to
	 * more may be decoded on another thread. */
	HG_LARGE_FRAME_BYTES = 256 << 10,

	/* A server's packet that inflates to more is passed on undecoded. */
	HG_PLAYER_PAYLOAD_BYTES = 8 << 20,
	HG_SERVER_PAYLOAD_BYTES = 64 << 20,
	HG_PLAYER_INFLATE_BURST_BYTES = 32 << 20,
	HG_PLAYER_INFLATE_BYTES_PER_S = 2 << 20,

	/* In each direction. */
	HG_CONN_STREAMS = 128,
	/* Chat lines that wait for the client to be ready. */
	HG_HELD_NOTICES = 16,
	HG_NOTICE_BYTES = 4096,
	/* Warnings in the log for one connection. */
	HG_CONN_COMPLAINTS = 10,
	/* What adapters may inject in answer to one packet, and how often that may lead to more. */
	HG_INJECTED_BYTES = 16 << 20,
	HG_INJECTED_ROUNDS = 4,
};
