#include "sim/server/tables.h"

#include "sim/terrain.h"

static const char *const block_names[HG_SIM_BLOCKS] = {
	[HG_SIM_AIR] = "Empty",      [HG_SIM_UNKNOWN] = "Unknown",    [HG_SIM_STONE] = "Rock_Stone",
	[HG_SIM_DIRT] = "Soil_Dirt", [HG_SIM_GRASS] = "Soil_Grass",   [HG_SIM_SAND] = "Soil_Sand",
	[HG_SIM_SNOW] = "Soil_Snow", [HG_SIM_ORE] = "Ore_Iron_Stone", [HG_SIM_PLANKS] = "Wood_Planks",
};
static const char *const fluid_names[HG_SIM_FLUIDS] = {
	[HG_SIM_DRY] = "Empty",
	[HG_SIM_UNKNOWN_FLUID] = "Unknown",
	[HG_SIM_WATER] = "Water",
};
static const char *const stat_names[HG_SIM_STATS] = {
	[HG_SIM_OXYGEN] = "Oxygen",
	[HG_SIM_STAMINA] = "Stamina",
	[HG_SIM_HEALTH] = "Health",
	[HG_SIM_MANA] = "Mana",
};
static const char *const effect_names[HG_SIM_EFFECTS] = {
	[HG_SIM_REGENERATION] = "Regeneration",
	[HG_SIM_POISON] = "Poison",
};
static const char *const sound_names[HG_SIM_SOUNDS] = {
	[HG_SIM_SILENCE] = "Empty",
	[HG_SIM_CRY] = "SFX_Hurt",
};

static void put_block(struct hg_value *block, int id)
{
	hg_put_text(block, "name", block_names[id]);
	hg_put_bool(block, "unknown", id == HG_SIM_UNKNOWN);
	hg_put_text(block, "drawType", id == HG_SIM_AIR ? "Empty" : "Cube");
	hg_put_text(block, "material", id == HG_SIM_AIR ? "Empty" : "Solid");
}

static void put_fluid(struct hg_value *fluid, int id)
{
	hg_put_text(fluid, "id", fluid_names[id]);
	hg_put_int(fluid, "maxFluidLevel", id == HG_SIM_DRY ? 0 : HG_SIM_WATER_LEVEL);
}

static void put_stat(struct hg_value *stat, int id)
{
	hg_put_text(stat, "id", stat_names[id]);
	hg_put_int(stat, "value", HG_SIM_STAT_MAX);
	hg_put_int(stat, "max", HG_SIM_STAT_MAX);
	hg_put_text(stat, "resetBehavior", "MaxValue");
}

static void put_effect(struct hg_value *effect, int id)
{
	hg_put_text(effect, "id", effect_names[id]);
	hg_put_text(effect, "name", effect_names[id]);
	hg_put_bool(effect, "debuff", id == HG_SIM_POISON);
}

static void put_sound(struct hg_value *sound, int id)
{
	hg_put_text(sound, "id", sound_names[id]);
}

static const struct {
	const char *packet, *map;
	int count;
	void (*put)(struct hg_value *entry, int id);
} tables[] = {
	{ "UpdateBlockTypes", "blockTypes", HG_SIM_BLOCKS, put_block },
	{ "UpdateFluids", "fluids", HG_SIM_FLUIDS, put_fluid },
	{ "UpdateEntityStatTypes", "types", HG_SIM_STATS, put_stat },
	{ "UpdateEntityEffects", "entityEffects", HG_SIM_EFFECTS, put_effect },
	{ "UpdateSoundEvents", "soundEvents", HG_SIM_SOUNDS, put_sound },
};

void hg_sim_write_tables(struct hg_builder *builder, const struct hg_schema *schema, struct hg_buf *out)
{
	struct hg_value *packet;

	for (size_t i = 0; i < HG_COUNT(tables); i++) {
		packet = hg_builder_begin_named(builder, schema, "WorldLoadProgress");
		hg_put_int(packet, "percentComplete", (int64_t)(100 * i / HG_COUNT(tables)));
		hg_builder_append(builder, out);

		packet = hg_builder_begin_named(builder, schema, tables[i].packet);
		hg_put_text(packet, "type", "Init");
		hg_put_int(packet, "maxId", tables[i].count);
		for (int id = 0; id < tables[i].count; id++)
			tables[i].put(hg_put_numbered(packet, tables[i].map, id), id);
		hg_builder_append(builder, out);
	}
	packet = hg_builder_begin_named(builder, schema, "UpdateTranslations");
	hg_put_text(packet, "type", "Init");
	hg_value_set_text(hg_put_named(packet, "translations", "server.chat.playerMessage"),
			  "{username}: {message}");
	hg_builder_append(builder, out);
	hg_builder_begin_named(builder, schema, "WorldLoadFinished");
	hg_builder_append(builder, out);
}
