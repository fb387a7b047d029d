/* The connections that remain in a process that has been replaced. For the admin thread. */
#pragma once

#include "gateway/worker.h"

enum hg_remainder_policy {
	HG_REMAINDER_STAYS,
	HG_REMAINDER_MOVES, /* to the new process; those who cannot be referred are disconnected */
	HG_REMAINDER_GOES,
};

/* Leaves newcomers to the new process. */
void hg_remainder_begin(struct hg_gateway *gateway);
/* Applies the policy, and tells whether a connection remains or may yet come of a handshake. */
bool hg_remainder_tend(struct hg_gateway *gateway, enum hg_remainder_policy policy);
