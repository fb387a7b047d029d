/* The players of a soak, each from the join to the end that is planned for them. Both ends of every
 * connection are checked. Whatever does not go by the plan fails the test. */
#pragma once

#include "base/rng.h"
#include "tests/soak/ledger.h"
#include "tests/soak/lossy.h"
#include "tests/support/rig.h"

/* The soak's rules must drop a chat line with this in it, and change nothing else. */
#define GUESTS_BANNED_WORD "banned_word"

enum fate {
	LEAVES,       /* with a goodbye, once all that was sent has arrived */
	HANGS_UP,     /* closes without a goodbye */
	GIVES_UP,     /* the same in the midst of the join */
	VANISHES,     /* is never heard of again */
	FALLS_SILENT, /* exchanges nothing for longer than the idle timeout, then a Ping, and leaves */
	SENT_OFF,     /* by a server that stops */
	STRANDED,     /* by a server that crashes */
	TURNED_AWAY,  /* while there is no server */
	FATES,
};

/* Fill in the first two, and zero the rest. */
struct guests {
	struct rig *rig;
	struct lossy *server_leg;

	struct lossy_totals player_legs;
	uint64_t joins, ended[FATES];
	uint64_t arrived[2][LEDGER_STREAMS]; /* by direction */
	uint64_t longest_wait_ms, longest_reaping_ms;
	struct guest **all; /* those who have not ended */
	size_t count;
	struct hg_rng rng;
};

void guests_fini(struct guests *guests);

void guests_add(struct guests *guests, enum fate fate);
/* Ten times a second. */
void guests_tick(struct guests *guests);
/* How many have one of these fates: a bit for each. */
size_t guests_count(const struct guests *guests, unsigned fates);
/* Whether someone is not through the join yet. */
bool guests_are_joining(const struct guests *guests);

/* For hg_sim_options.accepted. */
void guests_accept(void *guests, struct hg_sim_player *at_server);
/* Call it before the server goes, with SENT_OFF or STRANDED. */
void guests_lose_server(struct guests *guests, enum fate fate);
