/* Lets the Chunks stream through at so many sections a second, in order. A server paces by its peer's
 * address, which is now the gateway's, and a client has been seen to hang on the result. No I/O. */
#pragma once

#include <sys/queue.h>

#include "base/span.h"
#include "net/address.h"

struct hg_pacer {
	double per_s;
	size_t bytes, sections; /* held; whoever puts frames in bounds this */

	/* private */
	double allowance;
	uint64_t at_ms;
	STAILQ_HEAD(, hg_paced) frames;
};

/* What the game's server would send to this address, in sections a second. 0, no limit, on loopback. */
int64_t hg_pacer_rate_for(const union hg_address *address);

void hg_pacer_init(struct hg_pacer *pacer, int64_t sections_per_s, uint64_t now_ms);
void hg_pacer_fini(struct hg_pacer *pacer);

/* False if the frame may go now. True if the pacer has kept a copy. */
bool hg_pacer_hold(struct hg_pacer *pacer, struct hg_span frame, bool is_section, uint64_t now_ms);
/* Hands over the frames whose time has come. */
void hg_pacer_release(struct hg_pacer *pacer, uint64_t now_ms, void (*send)(void *user, struct hg_span frame),
		      void *user);
