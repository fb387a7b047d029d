/* A UDP relay on loopback that loses 2% of the datagrams, and holds 3% back for up to 30 ms so that others
 * overtake them. Each sender gets a flow, with a socket of its own towards the target. */
#pragma once

#include <uv.h>

#include "net/address.h"

struct lossy;

enum lossy_mode {
	LOSSY_OPEN,
	LOSSY_CUT,
	/* That side is heard only just after the other one, so its own keep-alives do not count. */
	LOSSY_SENDER_ONLY_ANSWERS,
	LOSSY_TARGET_ONLY_ANSWERS,
};

struct lossy_totals {
	uint64_t datagrams, lost, delayed;
};

/* A socket on a free port, for lossy_new() to take over. */
int lossy_socket(struct hg_url *url);
struct lossy *lossy_new(uv_loop_t *loop, int fd, const struct hg_url *target, struct lossy_totals *totals);
/* It frees itself as the loop runs. */
void lossy_close(struct lossy *lossy);

/* Where new flows go. With NULL they get no answer. */
void lossy_aim(struct lossy *lossy, const struct hg_url *target);
/* For the flow that the target sees at this address; with NULL, for all that there are now. */
void lossy_set(struct lossy *lossy, const union hg_address *seen_as, enum lossy_mode mode);
