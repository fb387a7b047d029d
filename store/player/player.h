/* What a client knows beside entities and terrain: its game mode, inventory, the list of players, and the
 * latest sounds, particles and animations. What these calls return is valid until the next packet. */
#pragma once

#include "base/text.h"
#include "store/shadow.h"

enum { HG_LISTED_PLAYERS = 4096, HG_RECENT_EVENTS = 64, HG_INVENTORY_SECTION_BYTES = 1 << 20 };

/* "" until the server has said. */
const char *hg_player_game_mode(const struct hg_shadow *shadow);

/* The inventory's sections, from 0: "hotbar", "armor" and so on. NULL after the last. */
const char *hg_player_section_name(const struct hg_shadow *shadow, size_t index);
/* An InventorySection, with `capacity` and the map `items`. Absent if it was never sent. */
struct hg_view hg_player_section(const struct hg_shadow *shadow, size_t index);

/* It has no padding, since entries are shared by their bytes. */
struct hg_listed_player {
	uint8_t uuid[HG_UUID_BYTES], world[HG_UUID_BYTES];
	char name[64];
	uint32_t has_world;
	int32_t ping_ms;
};

/* The server's list, by rising UUID: start with *cursor 0, and stop at NULL. */
const struct hg_listed_player *hg_player_listed(const struct hg_shadow *shadow, size_t *cursor);

enum hg_event_kind { HG_EVENT_SOUND, HG_EVENT_PARTICLES, HG_EVENT_ANIMATION, HG_EVENT_WORLD };

struct hg_event {
	enum hg_event_kind kind;
	int64_t time_us;
	char name[64];  /* a peer's text. For an animation, "" stops it */
	int64_t entity; /* or HG_NO_ENTITY */
	bool has_position;
	double position[3];
};

/* 0 is the latest. NULL past the oldest that is kept. */
const struct hg_event *hg_player_event(const struct hg_shadow *shadow, size_t age);
const char *hg_event_kind_name(enum hg_event_kind kind);
