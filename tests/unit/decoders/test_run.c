#include "decoders/run.h"
#include "decoders/schema/catalog.h"
#include "tests/support/test.h"

static const char *const xyz[3] = { "x", "y", "z" }, *const zyx[3] = { "z", "y", "x" },
			 *const angles[3] = { "yaw", "pitch", "roll" },
			 *const partial[3] = { "x", "none", "z" };
static const int32_t builds[] = { 20, 258 };
static struct hg_catalog *catalog;

static const struct hg_type *type_of(int32_t build, const char *name)
{
	return hg_schema_type(hg_catalog_by_build(catalog, build), name);
}

static void assert_numbers(const char *type, const char *const names[3], struct hg_view view, double a,
			   double b, double c)
{
	struct hg_number_run run;
	double out[3];

	hg_number_run_init(&run, type_of(258, type), names);
	hg_number_run_read(&run, view, out);
	assert_true(out[0] == a && out[1] == b && out[2] == c);
}

TEST(numbers_are_read_in_any_layout)
{
	struct hg_view wide = { type_of(258, "Position"), (const void *)(const double[]){ 0.1, 2, 3 } };
	struct hg_view narrow = { type_of(258, "Direction"), (const void *)(const float[]){ 0.5f, 2, 3 } };
	struct hg_view whole = { type_of(258, "HalfFloatPosition"),
				 (const void *)(const int16_t[]){ -1, 2, 3 } };

	assert_numbers("Position", xyz, wide, 0.1, 2, 3);
	assert_numbers("Position", zyx, wide, 3, 2, 0.1);
	assert_numbers("Position", partial, wide, 0.1, 0, 3);
	assert_numbers("Direction", angles, narrow, 0.5, 2, 3);
	assert_numbers("HalfFloatPosition", xyz, whole, -1, 2, 3);
	assert_numbers("Position", xyz, narrow, 0, 0, 0);
	assert_numbers("Nothing", xyz, (struct hg_view){ 0 }, 0, 0, 0);
}

/* One build has a byte for each flag, and the other a bit. */
TEST(flags_are_read_as_their_fields_are)
{
	for (size_t i = 0; i < HG_COUNT(builds); i++) {
		const struct hg_type *type = type_of(builds[i], "MovementStates");
		struct hg_flag_run run;

		hg_flag_run_init(&run, type);
		assert_true(run.count > 20);
		assert_int_equal(hg_flag_run_read(&run, (struct hg_view){ type, NULL }), 0);
		for (size_t bit = 0; bit < 8 * (size_t)type->size; bit++) {
			uint8_t bytes[HG_MAX_RUN_FLAGS] = { 0 };
			struct hg_view view = { type, bytes };
			uint64_t expected = 0;

			hg_set_bit(bytes, bit);
			for (size_t f = 0; f < run.count; f++)
				expected |= (uint64_t)hg_view_bool(hg_view_field(view, run.fields[f])) << f;
			assert_int_equal(hg_flag_run_read(&run, view), expected);
		}
	}
}

static int setup(void **state)
{
	struct hg_error err;

	(void)state;
	catalog = hg_catalog_new(NULL, &err);
	return !catalog;
}

static int teardown(void **state)
{
	(void)state;
	hg_catalog_free(catalog);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_read_in_any_layout),
		cmocka_unit_test(flags_are_read_as_their_fields_are),
	};

	return cmocka_run_group_tests(tests, setup, teardown);
}
