/* `hygate read --entity`: a row for each change of one entity, as each player was told it.
 *
 * A name, in any letter case, follows the entity until it is removed or the world changes. In JSON, `changes`
 * maps each changed component to its new value, or to null if it was removed. */
#pragma once

#include "filters/inspector.h"

/* Set the first two fields, and zero the rest. */
struct hg_life {
	const char *subject; /* an id, a nameplate's text, a model, or the player's own name */
	bool json;

	bool has_id;
	long long id;
	uint64_t rows;
};

/* The inspector has a tracker. */
void hg_life_watch(struct hg_life *life, struct hg_inspector *inspector);
