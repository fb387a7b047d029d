/* A link that is made worse on purpose, as if its datagrams crossed a bad network. The datagrams keep their
 * order, and an impairment replaces the one before. */
#pragma once

#include "net/link.h"

enum {
	HG_IMPAIR_MAX_DELAY_MS = 10000, /* for the delay, and for the jitter */
	/* What waits in each direction. More is lost, as in a router. */
	HG_IMPAIR_QUEUE_BYTES = 4 << 20,
};

struct hg_impairment {
	int64_t delay_us;  /* added to the round trip, half in each direction */
	int64_t jitter_us; /* the delay varies by this much up and down; datagrams keep their order */
	double loss;       /* the share of datagrams that is lost in each direction, from 0 to 1 */
	int64_t duration_us;
};

/* Replaces the link's impairment, or lifts it for NULL. False for a link that has no datagrams. */
bool hg_link_impair(struct hg_link *link, const struct hg_impairment *impairment);
bool hg_link_is_impaired(const struct hg_link *link);
