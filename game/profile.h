/* A player's name and uuid. */
#pragma once

#include "base/text.h"

struct hg_game_profile {
	char name[17];
	uint8_t uuid[HG_UUID_BYTES];
};

/* Makes up a player. The uuid is derived from the name, so it is the same in every run. */
void hg_game_profile_init(struct hg_game_profile *profile, const char *name);
