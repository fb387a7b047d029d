/* The blocks of a pcapng, for what libpcap does not tell: secrets, comments and each record's link type. */
#pragma once

#include "captures/file/input.h"

/* Zeroed, it comes before the first. */
struct hg_pcapng_block {
	uint32_t type;
	struct hg_span bytes; /* all of it. Valid until the next peek at the input */
	bool big_endian;      /* its section is */
};

/* Looks at the block that comes next, and does not move past it.
 *   HG_MORE       The input ends before the block does, or before it starts.
 *   HG_MALFORMED  Its length is impossible, or over 16 MiB. */
enum hg_err hg_block_peek(struct hg_capture_input *input, struct hg_pcapng_block *block);

/* The lines of a TLS key log, or nothing. */
struct hg_span hg_block_secrets(const struct hg_pcapng_block *block);
/* A packet's first comment, or nothing. */
struct hg_span hg_block_comment(const struct hg_pcapng_block *block);
/* The number of a packet's interface within its section. */
uint32_t hg_block_interface(const struct hg_pcapng_block *block);
/* The length on the wire of a simple packet. */
uint32_t hg_block_simple_length(const struct hg_pcapng_block *block);
/* Of an interface. A snap length of 0 means none. */
uint32_t hg_block_snap_length(const struct hg_pcapng_block *block);
uint16_t hg_block_link_type(const struct hg_pcapng_block *block);
