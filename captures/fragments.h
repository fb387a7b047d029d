/* Puts fragmented IP packets together. It keeps 64 at a time, each for 30 s. Zeroed, it has none. */
#pragma once

#include "base/buf.h"
#include "captures/reassembly.h"

enum { HG_MAX_FRAGMENTED = 64 };

/* What the fragments of one packet have in common. */
struct hg_fragment_key {
	uint8_t from[16], to[16];
	uint32_t id, protocol;
};

struct hg_fragments {
	/* private */
	struct hg_fragmented {
		struct hg_fragment_key key;
		uint64_t serial; /* 0 while it is free */
		int64_t first_us;
		size_t total_bytes; /* 0 until the last fragment has come */
		struct hg_reassembly pieces;
		struct hg_buf bytes;
	} packets[HG_MAX_FRAGMENTED];
	uint64_t serial;
	struct hg_buf joined; /* the latest */
};

void hg_fragments_fini(struct hg_fragments *fragments);
/* Returns the packet's payload if this completes it, or else nothing. Valid until the next call,
 * whose bytes may lie in it. */
struct hg_span hg_fragments_add(struct hg_fragments *fragments, const struct hg_fragment_key *key,
				size_t offset, struct hg_span bytes, bool is_last, int64_t time_us);
