/* Folds floods of entries. Of the entries under one key, the first keep rows of their own, and so does one
 * every few seconds. The others become one entry with a `count`, so that the counts add up. It does no I/O,
 * and belongs to one thread. */
#pragma once

#include <jansson.h>

#include "base/runtime/timers.h"
#include "base/table.h"

enum {
	HG_FLOOD_REFILL_MS = 5000, /* after this long, a key may have one more entry of its own */
	HG_FLOOD_FLUSH_MS = 3000,  /* the longest that a folded entry waits */
	HG_FLOOD_KEYS = 16384,     /* entries under further keys are not folded */
};

/* Its owner sets the fields down to `user`, and zeroes the rest. */
struct hg_floods {
	struct hg_timers *timers;
	unsigned burst; /* how many entries of a key keep their own row at once */
	/* Takes the entry. A folded one is the first of those that it counts, without `player`, `uuid` or
	 * `ip` if they differ in it. */
	void (*emit)(void *user, json_t *entry);
	void *user;

	/* private */
	struct hg_table by_key;
	LIST_HEAD(, hg_flood) all;
	struct hg_timer timer;
};

/* Takes the entry, which may have a `count` already. */
void hg_floods_add(struct hg_floods *floods, const char *key, json_t *entry);
/* Emits what waits. */
void hg_floods_fini(struct hg_floods *floods);
