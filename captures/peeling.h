/* What the reading of IP (layers.c) and of the links and tunnels around it (tunnels.c) share. */
#pragma once

#include "captures/layers.h"

/* A record, with the headers so far taken off `rest`. */
struct peeling {
	struct hg_span rest;
	uint8_t protocol;
	int64_t time_us;
	struct hg_fragments *fragments;
	struct hg_segment *out;
};

static inline uint16_t be16(const uint8_t *p)
{
	return p[0] << 8 | p[1];
}

static inline uint32_t be32(const uint8_t *p)
{
	return (uint32_t)be16(p) << 16 | be16(p + 2);
}

/* NULL if there are not that many. */
static inline const uint8_t *take(struct peeling *it, size_t n)
{
	const uint8_t *start = it->rest.p;

	if (it->rest.len < n)
		return NULL;
	it->rest = hg_span_skip(it->rest, n);
	return start;
}

/* For traffic of no interest, whose being cut does not matter. */
static inline bool pass_over(struct peeling *it)
{
	it->out->is_cut = false;
	return false;
}

/* Each of these takes headers off, and returns whether an IP packet follows. */
bool hg_peel_typed_link(struct peeling *it, size_t header_bytes, size_t type_at);
bool hg_peel_ethernet(struct peeling *it);
bool hg_peel_ppp(struct peeling *it);
bool hg_peel_pppoe(struct peeling *it);
bool hg_peel_nflog(struct peeling *it);
bool hg_peel_gre(struct peeling *it);
/* For the payload of a UDP datagram. Unless it is a tunnel's, nothing is taken off. */
bool hg_peel_udp_tunnel(struct peeling *it, enum hg_carried *carried);
