/* The numbers of the pcapng format that hygate reads or writes itself. */
#pragma once

enum {
	HG_PCAPNG_SECTION = 0x0a0d0d0a,
	HG_PCAPNG_INTERFACE = 1,
	HG_PCAPNG_OLD_PACKET = 2,
	HG_PCAPNG_SIMPLE_PACKET = 3,
	HG_PCAPNG_PACKET = 6,
	HG_PCAPNG_SECRETS = 10,

	HG_PCAPNG_BYTE_ORDER = 0x1a2b3c4d,
	HG_PCAPNG_COMMENT = 1,
	HG_PCAPNG_TLS_KEY_LOG = 0x544c534b,

	/* libpcap and Wireshark read no larger packet. */
	HG_PCAPNG_SNAP_BYTES = 262144,
};
