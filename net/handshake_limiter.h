/* The open handshakes of all the nets that share a limiter, so that the caps do not grow with the workers.
 * Any thread may call these. Nets that ask at the same moment may each pass a cap by one. */
#pragma once

#include "net/address.h"

struct hg_handshake_limiter;
struct hg_address_bucket;

enum hg_admission {
	HG_ADMIT,
	HG_ADMIT_IF_PROVEN, /* its address must be shown not to be forged */
	HG_ADMIT_NONE,
};

struct hg_handshake_limiter *hg_handshake_limiter_new(void);
/* Call this once every handshake has left the limiter. It accepts NULL. */
void hg_handshake_limiter_free(struct hg_handshake_limiter *limiter);

enum hg_admission hg_handshake_limiter_judge(struct hg_handshake_limiter *limiter,
					     const union hg_address *peer);
/* Counts a handshake until the returned bucket is given to hg_handshake_limiter_leave(). */
struct hg_address_bucket *hg_handshake_limiter_enter(struct hg_handshake_limiter *limiter,
						     const union hg_address *peer);
void hg_handshake_limiter_leave(struct hg_handshake_limiter *limiter, struct hg_address_bucket *bucket);
