#include <math.h>

#include "sim/terrain.h"
#include "sim/walker.h"
#include "tests/support/test.h"

static uint32_t take(struct hg_span *in, size_t bytes)
{
	uint32_t number = 0;

	assert_true(in->len >= bytes);
	for (size_t i = 0; i < bytes; i++)
		number |= (uint32_t)in->p[i] << 8 * i;
	*in = hg_span_skip(*in, bytes);
	return number;
}

/* Reads a half-byte layer as the game would, and compares it and its counts with the cells. */
static void assert_layer_holds(struct hg_span *in, const uint8_t *cells)
{
	uint32_t ids[256] = { 0 }, uses[256] = { 0 };

	assert_int_equal(take(in, 1), 1);
	for (uint32_t entries = take(in, 2); entries; entries--) {
		uint32_t key = take(in, 1);

		ids[key] = take(in, 4);
		uses[key] = take(in, 2);
	}
	for (int i = 0; i < HG_SECTION_CELLS; i += 2) {
		uint32_t pair = take(in, 1);

		assert_int_equal(ids[pair >> 4], cells[i]);
		assert_int_equal(ids[pair & 15], cells[i + 1]);
		uses[pair >> 4]--;
		uses[pair & 15]--;
	}
	for (size_t key = 0; key < HG_COUNT(uses); key++)
		assert_int_equal(uses[key], 0);
}

TEST(sections_read_back_as_the_terrain)
{
	static uint8_t cells[HG_SECTION_CELLS];
	struct hg_relief relief;
	struct hg_buf data = { 0 };

	hg_relief_init(&relief, 7, -2, 3);
	for (int x = -64; x < -32; x += 5) {
		int y = hg_terrain_height(7, x, 100);

		assert_true(hg_relief_blocks(&relief, y / HG_SECTION_SIDE, cells));
		assert_int_equal(cells[hg_section_cell(x, y, 100)], hg_terrain_surface(y));
		data.len = 0;
		hg_section_write_blocks(&data, cells);

		struct hg_span in = hg_buf_span(&data);

		assert_layer_holds(&in, cells);
		assert_int_equal(take(&in, 2), 0);
		assert_int_equal(in.len, 0);
	}
	assert_false(hg_relief_blocks(&relief, HG_TERRAIN_SECTIONS, cells));
	hg_buf_fini(&data);
}

TEST(the_level_of_an_even_cell_is_the_low_nibble)
{
	static const uint8_t cells[HG_SECTION_CELLS] = { [0] = HG_SIM_WATER, [3] = HG_SIM_WATER };
	struct hg_buf data = { 0 };

	hg_section_write_fluids(&data, cells);

	struct hg_span in = hg_buf_span(&data);

	assert_layer_holds(&in, cells);
	assert_int_equal(take(&in, 1), 1);
	assert_int_equal(in.len, HG_SECTION_CELLS / 2);
	assert_int_equal(take(&in, 2), HG_SIM_WATER_LEVEL | HG_SIM_WATER_LEVEL << 12);
	hg_buf_fini(&data);
}

static bool has(const struct hg_walker *walker, enum hg_move flag)
{
	return walker->pose.flags >> flag & 1;
}

TEST(walkers_show_every_flag_and_stay_above_ground_and_near_home)
{
	unsigned seen = 0;

	for (int n = 0; n < 20; n++) {
		struct hg_walker walker;

		hg_walker_init(&walker, 1, n);
		hg_walker_place(&walker, hg_pose_at_rest(1, 30 * n, 0).at);
		for (int tick = 0; tick < 3000; tick++) {
			hg_walker_step(&walker, tick % 500 < 400);

			struct hg_point at = walker.pose.at;

			seen |= walker.pose.flags;
			assert_true(at.y >= hg_terrain_height(1, (int)floor(at.x), (int)floor(at.z)) + 1);
			assert_true(hypot(at.x - walker.home.x, at.z) < 80);
			assert_int_equal(has(&walker, HG_MOVE_ON_GROUND) + has(&walker, HG_MOVE_SWIMMING) +
						 has(&walker, HG_MOVE_JUMPING) +
						 has(&walker, HG_MOVE_FALLING),
					 1);
		}
		assert_true(has(&walker, HG_MOVE_IDLE));
	}
	assert_int_equal(seen, (1U << HG_MOVES) - 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sections_read_back_as_the_terrain),
		cmocka_unit_test(the_level_of_an_even_cell_is_the_low_nibble),
		cmocka_unit_test(walkers_show_every_flag_and_stay_above_ground_and_near_home),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
