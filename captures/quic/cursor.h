/* Reads QUIC's and TLS's integers off untrusted bytes. A read past the end gives zero or nothing and sets
 * `failed`, so that one check can follow many reads. */
#pragma once

#include "base/span.h"

struct hg_quic_cursor {
	struct hg_span rest;
	bool failed;
};

static inline struct hg_span hg_quic_take(struct hg_quic_cursor *in, uint64_t n)
{
	if (n > in->rest.len) {
		in->failed = true;
		in->rest.len = 0;
		return in->rest;
	}
	struct hg_span taken = hg_span(in->rest.p, n);

	in->rest = hg_span_skip(in->rest, n);
	return taken;
}

/* Big-endian, of at most 8 bytes. */
static inline uint64_t hg_quic_take_number(struct hg_quic_cursor *in, size_t width)
{
	struct hg_span bytes = hg_quic_take(in, width);
	uint64_t value = 0;

	for (size_t i = 0; i < bytes.len; i++)
		value = value << 8 | bytes.p[i];
	return value;
}

static inline uint64_t hg_quic_take_varint(struct hg_quic_cursor *in)
{
	uint64_t first = hg_quic_take_number(in, 1), value = first & 0x3f;

	for (unsigned more = (1u << (first >> 6)) - 1; more; more--)
		value = value << 8 | hg_quic_take_number(in, 1);
	return value;
}

/* Bytes that follow their length, which is `width` bytes wide. */
static inline struct hg_span hg_quic_take_vector(struct hg_quic_cursor *in, size_t width)
{
	return hg_quic_take(in, hg_quic_take_number(in, width));
}
