/* The two things that the binding needs beyond hygate_plugin.h: the schemas, and taking edits back. */
#pragma once

#include "base/text.h"
#include "decoders/schema/catalog.h"
#include "filters/plugin/hygate_plugin.h"

/* The declared type at a path whose keys hold no ], in the player's build, or else in the newest that has it.
 * NULL if no build has it; `nearest`, unless NULL, was then offered every name that the last one could be. */
const struct hg_type *hg_lua_type_at(struct hygate *hg, hygate_player player, const char *packet,
				     const char *path, struct hg_nearest *nearest);

/* The packet as it is now. */
struct hg_lua_undo *hg_lua_undo_new(struct hygate_packet *packet);
void hg_lua_undo_apply(const struct hg_lua_undo *undo, struct hygate_packet *packet);
/* Takes NULL. */
void hg_lua_undo_free(struct hg_lua_undo *undo);
