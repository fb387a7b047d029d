/* What a player is sent during set-up: the world's id tables and its translations. */
#pragma once

#include "game/builder.h"

/* This world's indices. Health is not the first, since a reader must not count on that. */
enum hg_sim_stat { HG_SIM_OXYGEN, HG_SIM_STAMINA, HG_SIM_HEALTH, HG_SIM_MANA, HG_SIM_STATS };
enum hg_sim_effect { HG_SIM_REGENERATION, HG_SIM_POISON, HG_SIM_EFFECTS };
enum hg_sim_sound { HG_SIM_SILENCE, HG_SIM_CRY, HG_SIM_SOUNDS };

enum { HG_SIM_STAT_MAX = 100 };

/* Appends the frames that answer a RequestAssets, the last of which is WorldLoadFinished. */
void hg_sim_write_tables(struct hg_builder *builder, const struct hg_schema *schema, struct hg_buf *out);
