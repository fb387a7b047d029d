/* Hills and lakes as a function of the seed, so that the server and the bots agree on them, and their
 * sections in the game's palette form. */
#pragma once

#include "base/buf.h"

enum {
	HG_SECTION_SIDE = 32,
	HG_SECTION_CELLS = HG_SECTION_SIDE * HG_SECTION_SIDE * HG_SECTION_SIDE,
	HG_COLUMN_SECTIONS = 10,
	HG_TERRAIN_SECTIONS = 3, /* above these there is only air */
	HG_TERRAIN_SEA_Y = 60,   /* the highest cell of water */
};

/* This world's ids. Players learn them from its tables. */
enum hg_sim_block {
	HG_SIM_AIR,
	HG_SIM_UNKNOWN,
	HG_SIM_STONE,
	HG_SIM_DIRT,
	HG_SIM_GRASS,
	HG_SIM_SAND,
	HG_SIM_SNOW,
	HG_SIM_ORE,
	HG_SIM_PLANKS,
	HG_SIM_BLOCKS
};

enum hg_sim_fluid { HG_SIM_DRY, HG_SIM_UNKNOWN_FLUID, HG_SIM_WATER, HG_SIM_FLUIDS };

enum { HG_SIM_WATER_LEVEL = 8 };

/* The y of the highest solid block. There is always room for one more in the terrain's sections. */
int hg_terrain_height(uint64_t seed, int x, int z);
enum hg_sim_block hg_terrain_surface(int height);

/* The heights of one column, by z * 32 + x. */
struct hg_relief {
	uint8_t heights[HG_SECTION_SIDE * HG_SECTION_SIDE];
	uint64_t salt;
};

void hg_relief_init(struct hg_relief *relief, uint64_t seed, int column_x, int column_z);
/* Each fills a section's cells with ids, and returns whether any is not 0. */
bool hg_relief_blocks(const struct hg_relief *relief, int section_y, uint8_t cells[HG_SECTION_CELLS]);
bool hg_relief_fluids(const struct hg_relief *relief, int section_y, uint8_t cells[HG_SECTION_CELLS]);

static inline size_t hg_section_cell(int x, int y, int z)
{
	return (size_t)((y & 31) << 10 | (z & 31) << 5 | (x & 31));
}

/* These append the `data` of a SetChunk and of a SetFluids. Every id is below 16. */
void hg_section_write_blocks(struct hg_buf *out, const uint8_t cells[HG_SECTION_CELLS]);
void hg_section_write_fluids(struct hg_buf *out, const uint8_t cells[HG_SECTION_CELLS]);
