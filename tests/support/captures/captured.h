/* Builds a capture of TCP between a client and a server, reads it, and keeps what comes out. */
#pragma once

#include <netinet/tcp.h>

#include "captures/capture.h"
#include "tests/support/inspected.h"

enum { CAPTURED_BUILD = 51, CAPTURED_SERVER_PORT = 7777 };

extern struct captured {
	struct inspected game;
	struct hg_buf sent[2]; /* by direction: Connect and chat, and Pings */

	/* How the next packets are made. */
	struct hg_buf file;
	struct hg_span link_header, comment;
	bool ipv6;
	uint16_t client_port;
	uint32_t first_seq[2];
	size_t acked[2];
	int64_t now_us;

	/* What the latest reading gave. */
	struct hg_buf got[2], notes;
	struct hg_buf events;   /* ( opened, [ opened with a missed start, ! broken, ) closed */
	struct hg_buf comments; /* each record's, and a semicolon */
	struct hg_flow flow;    /* the latest */
} captured;

/* Forgets the last capture, and begins a pcapng. */
void captured_begin(uint16_t link_type, struct hg_span link_header);
/* The same for raw IP. */
void captured_begin_raw(void);

/* An IP packet with the bytes from `from` to `to` of what that side sends. Valid until the next call. */
struct hg_buf *captured_packet(enum hg_dir dir, uint8_t flags, size_t from, size_t to);
/* Appends a record, a millisecond after the last. */
void captured_record(struct hg_span packet);
void captured_send(enum hg_dir dir, uint8_t flags, size_t from, size_t to);
void captured_handshake(void);
/* The handshake, and all that both sides send. */
void captured_visit(void);

/* Sets the catalog. NULL if it does not open, with the reason in the notes. */
struct hg_capture *captured_open(struct hg_capture_options options);
/* Reads to the end and frees it. Returns the notes, a line each. */
const char *captured_drain(struct hg_capture *capture);
/* Both, for the file. */
const char *captured_read(const struct hg_schema *assumed);
/* Reading the file gives one connection, every byte, and no note. */
void assert_captured_whole(void);
