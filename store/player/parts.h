/* What the files of this folder share. */
#pragma once

#include "store/content.h"
#include "store/part.h"
#include "store/player/player.h"

enum { HG_INVENTORY_SECTIONS = 16 };

struct hg_player {
	const char *game_mode;
	const struct hg_inventory_fields *fields;
	struct hg_buf sections[HG_INVENTORY_SECTIONS];

	/* Every player is sent the same list, so a thread's shadows share its entries. */
	struct hg_contents *list_entries;
	struct hg_content **listed; /* each an hg_listed_player, by rising UUID */
	size_t listed_count;

	struct hg_event *events; /* a ring */
	size_t event_count;
};

void hg_inventory_init(struct hg_shadow *shadow);
hg_handler_fn hg_inventory_update;
void hg_inventory_snapshot(const struct hg_shadow *shadow, struct hg_snapshot *snapshot);

void hg_player_list_init(struct hg_shadow *shadow);
void hg_player_list_fini(struct hg_player *player);
hg_handler_fn hg_player_list_add, hg_player_list_remove, hg_player_list_move, hg_player_list_ping;
void hg_player_list_snapshot(const struct hg_shadow *shadow, struct hg_snapshot *snapshot);

hg_handler_fn hg_event_sound, hg_event_particles, hg_event_animation, hg_event_world;
