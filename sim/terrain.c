#include "sim/terrain.h"

#include <math.h>

#include "base/rng.h"

enum { LOWEST_Y = 42, SNOW_Y = 80, SOIL_DEPTH = 3, CELLS_PER_ORE = 61, LAYER_CELLS = 1024 };
enum { LAYER_EMPTY, LAYER_HALF_BYTE, HALF_BYTE_KEYS = 16 };

static struct hg_rng rng_at(uint64_t seed, int x, int z)
{
	return (struct hg_rng){ seed * 0x2545f4914f6cdd1d + ((uint64_t)(uint32_t)x << 32 | (uint32_t)z) };
}

static double lattice(uint64_t seed, int x, int z)
{
	struct hg_rng rng = rng_at(seed, x, z);

	return hg_rng_unit(&rng);
}

static double blend(double a, double b, double t)
{
	return a + (b - a) * t * t * (3 - 2 * t);
}

/* From 0 to 1, with features about `period` blocks apart. */
static double noise(uint64_t seed, int x, int z, double period)
{
	double u = x / period, v = z / period;
	int i = (int)floor(u), j = (int)floor(v);

	return blend(blend(lattice(seed, i, j), lattice(seed, i + 1, j), u - i),
		     blend(lattice(seed, i, j + 1), lattice(seed, i + 1, j + 1), u - i), v - j);
}

int hg_terrain_height(uint64_t seed, int x, int z)
{
	return LOWEST_Y + (int)(38 * noise(seed, x, z, 56) + 8 * noise(~seed, x, z, 15));
}

enum hg_sim_block hg_terrain_surface(int height)
{
	return height <= HG_TERRAIN_SEA_Y + 1 ? HG_SIM_SAND : height < SNOW_Y ? HG_SIM_GRASS : HG_SIM_SNOW;
}

void hg_relief_init(struct hg_relief *relief, uint64_t seed, int column_x, int column_z)
{
	relief->salt = rng_at(seed, column_x, column_z).state;
	for (int i = 0; i < LAYER_CELLS; i++)
		relief->heights[i] = hg_terrain_height(seed, column_x * HG_SECTION_SIDE + i % HG_SECTION_SIDE,
						       column_z * HG_SECTION_SIDE + i / HG_SECTION_SIDE);
}

static enum hg_sim_block block_at(int y, int height)
{
	if (y >= height)
		return y > height ? HG_SIM_AIR : hg_terrain_surface(height);
	return y < height - SOIL_DEPTH ? HG_SIM_STONE : HG_SIM_DIRT;
}

bool hg_relief_blocks(const struct hg_relief *relief, int section_y, uint8_t cells[HG_SECTION_CELLS])
{
	struct hg_rng rng = { relief->salt ^ (uint64_t)section_y << 24 };
	uint8_t any = 0;

	for (int i = 0; i < HG_SECTION_CELLS; i++) {
		cells[i] = block_at(section_y * HG_SECTION_SIDE + i / LAYER_CELLS,
				    relief->heights[i % LAYER_CELLS]);
		any |= cells[i];
	}
	/* Ore keeps a section from compressing to nearly nothing. */
	for (int i = 0; i < HG_SECTION_CELLS / CELLS_PER_ORE; i++) {
		uint8_t *cell = &cells[hg_rng_below(&rng, HG_SECTION_CELLS)];

		if (*cell == HG_SIM_STONE)
			*cell = HG_SIM_ORE;
	}
	return any;
}

bool hg_relief_fluids(const struct hg_relief *relief, int section_y, uint8_t cells[HG_SECTION_CELLS])
{
	uint8_t any = 0;

	for (int i = 0; i < HG_SECTION_CELLS; i++) {
		int y = section_y * HG_SECTION_SIDE + i / LAYER_CELLS;
		bool wet = y <= HG_TERRAIN_SEA_Y && y > relief->heights[i % LAYER_CELLS];

		cells[i] = wet ? HG_SIM_WATER : HG_SIM_DRY;
		any |= cells[i];
	}
	return any;
}

static void write_number(struct hg_buf *out, uint32_t number, size_t bytes)
{
	uint8_t *p = hg_buf_extend(out, bytes);

	for (size_t i = 0; i < bytes; i++)
		p[i] = number >> 8 * i;
}

/* Keys run against the ids, so that a reader who takes one for the other is found out. */
static uint8_t key_of(uint8_t id)
{
	return HALF_BYTE_KEYS - 1 - id;
}

static void write_layer(struct hg_buf *out, const uint8_t cells[HG_SECTION_CELLS])
{
	uint32_t uses[HALF_BYTE_KEYS] = { 0 }, entries = 0;

	for (int i = 0; i < HG_SECTION_CELLS; i++)
		entries += !uses[cells[i]]++;
	write_number(out, LAYER_HALF_BYTE, 1);
	write_number(out, entries, 2);
	for (int id = 0; id < HALF_BYTE_KEYS; id++) {
		if (!uses[id])
			continue;
		write_number(out, key_of(id), 1);
		write_number(out, id, 4);
		write_number(out, uses[id], 2);
	}

	uint8_t *keys = hg_buf_extend(out, HG_SECTION_CELLS / 2);

	for (int i = 0; i < HG_SECTION_CELLS; i += 2)
		keys[i / 2] = key_of(cells[i]) << 4 | key_of(cells[i + 1]);
}

void hg_section_write_blocks(struct hg_buf *out, const uint8_t cells[HG_SECTION_CELLS])
{
	write_layer(out, cells);
	write_number(out, LAYER_EMPTY, 1); /* filler */
	write_number(out, LAYER_EMPTY, 1); /* rotation */
}

void hg_section_write_fluids(struct hg_buf *out, const uint8_t cells[HG_SECTION_CELLS])
{
	write_layer(out, cells);
	write_number(out, true, 1);

	/* Unlike in a layer, the even cell is the low nibble here. */
	uint8_t *levels = hg_buf_extend(out, HG_SECTION_CELLS / 2);

	for (int i = 0; i < HG_SECTION_CELLS; i++)
		if (cells[i])
			levels[i / 2] |= HG_SIM_WATER_LEVEL << i % 2 * 4;
}
