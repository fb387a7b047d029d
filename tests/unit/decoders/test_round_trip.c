/* Seeded properties, over every packet of every bundled build and every type of the toy schema. */
#include "base/alloc.h"
#include "base/json_line.h"
#include "decoders/schema/catalog.h"
#include "decoders/text/json.h"
#include "tests/support/random_value.h"
#include "tests/support/test.h"
#include "tests/support/toy_schema.h"

enum { ROUNDS = 4, MUTATIONS = 12 };

static struct hg_rng rng;
static struct hg_arena arena;
static size_t accepted, refused;

/* In a block of its own size, so that the address sanitizer sees a read past its end. */
static struct hg_buf encode(const struct hg_value *value)
{
	struct hg_buf out = { 0 };

	if (!hg_value_encode(value, &out, &toy.err))
		fail_msg("%s: %s", hg_value_type(value)->name, toy.err.text);
	out.room = HG_MAX(out.len, 1);
	out.p = hg_resize(out.p, out.room, 1);
	return out;
}

static struct hg_view check(const struct hg_type *type, const struct hg_buf *payload)
{
	struct hg_view view;

	if (hg_codec_check(toy.codec, type, hg_buf_span(payload), &view, &toy.err) != HG_OK)
		fail_msg("%s: %s", type->name, toy.err.text);
	return view;
}

static void assert_gives(const struct hg_value *value, const struct hg_buf *payload)
{
	struct hg_buf again = encode(value);

	if (!hg_span_equal(hg_buf_span(&again), hg_buf_span(payload)))
		fail_msg("%s changed on its way", hg_value_type(value)->name);
	hg_buf_fini(&again);
}

/* Opens some of the parts that are present, and changes none. */
static void open_at_random(struct hg_value *value, struct hg_view view)
{
	for (size_t i = 0; i < view.type->field_count; i++) {
		struct hg_view part = hg_view_field(view, &view.type->fields[i]);

		if (hg_view_present(part) && hg_rng_below(&rng, 3))
			open_at_random(hg_value_field(value, &view.type->fields[i]), part);
	}
	for (struct hg_iter it = hg_view_iter(view); hg_iter_next(&it);)
		if (hg_view_present(it.value) && hg_rng_below(&rng, 3))
			open_at_random(hg_value_at(value, it.index), it.value);
}

static void assert_text_is_that_of_tree(struct hg_view view, json_t *tree)
{
	struct hg_buf direct = { 0 }, expected = { 0 };

	hg_json_add_view(&direct, view);
	hg_json_line(&expected, tree);
	assert_string_equal(hg_buf_text(&direct), hg_buf_text(&expected));
	hg_buf_fini(&direct);
	hg_buf_fini(&expected);
}

static void round_trip(const struct hg_type *type)
{
	struct hg_buf payload = encode(random_value(&rng, &arena, type));
	struct hg_view view = check(type, &payload);
	struct hg_value *edited = hg_value_of(&arena, view), *parsed = hg_value_new(&arena, type);
	json_t *json = hg_json_from_view(view);

	assert_int_equal(hg_view_extent(view).len, payload.len);
	assert_text_is_that_of_tree(view, json);
	assert_gives(edited, &payload);
	open_at_random(edited, view);
	assert_gives(edited, &payload);
	if (!hg_json_to_value(json, parsed, &toy.err))
		fail_msg("%s: %s", type->name, toy.err.text);
	assert_gives(parsed, &payload);
	json_decref(json);
	hg_buf_fini(&payload);
}

static void assert_survives_encoding(struct hg_view view, size_t len)
{
	struct hg_buf canonical = encode(hg_value_of(&arena, view));
	struct hg_view again = check(view.type, &canonical);
	json_t *before = hg_json_from_view(view), *after = hg_json_from_view(again);

	assert_true(canonical.len <= len);
	assert_int_equal(hg_view_extent(view).len, canonical.len);
	assert_true(json_equal(before, after));
	assert_text_is_that_of_tree(view, before);
	assert_gives(hg_value_of(&arena, again), &canonical);
	json_decref(before);
	json_decref(after);
	hg_buf_fini(&canonical);
}

static void mutate(const struct hg_type *type)
{
	struct hg_buf payload = encode(random_value(&rng, &arena, type));

	for (int i = 0; payload.len && i < MUTATIONS; i++) {
		size_t len = hg_rng_below(&rng, 6) ? payload.len : 1 + hg_rng_below(&rng, payload.len);
		uint8_t *bytes = memcpy(hg_alloc(len, 1), payload.p, len);
		struct hg_view view;

		for (uint32_t n = 1 + hg_rng_below(&rng, 3); n--;)
			bytes[hg_rng_below(&rng, len)] ^=
				i % 2 ? hg_rng_next(&rng) : 1U << hg_rng_below(&rng, 8);
		if (hg_codec_check(toy.codec, type, hg_span(bytes, len), &view, &toy.err) == HG_OK) {
			assert_survives_encoding(view, len);
			accepted++;
		} else {
			refused++;
		}
		free(bytes);
	}
	hg_buf_fini(&payload);
}

static void repeat(void (*property)(const struct hg_type *), const struct hg_type *type, int rounds)
{
	while (rounds--) {
		property(type);
		hg_arena_reset(&arena);
	}
}

static void for_every_type(void (*property)(const struct hg_type *))
{
	struct hg_catalog *catalog = hg_catalog_new(NULL, &toy.err);

	assert_non_null(catalog);
	rng.state = 1;
	for (size_t i = 0; i < catalog->count; i++)
		for (size_t j = 0; j < catalog->schemas[i]->packet_count; j++)
			repeat(property, catalog->schemas[i]->packets[j].type, ROUNDS);
	for (size_t i = 0; i < toy.schema->type_count; i++)
		if (toy.schema->types[i]->kind != HG_UNION)
			repeat(property, toy.schema->types[i], 10 * ROUNDS);
	hg_catalog_free(catalog);
	hg_arena_fini(&arena);
}

TEST(a_random_packet_keeps_its_bytes_through_views_edits_and_json)
{
	for_every_type(round_trip);
}

TEST(whatever_damage_the_checker_accepts_can_be_walked_and_keeps_its_value)
{
	for_every_type(mutate);
	assert_true(accepted > 10000 && refused > 10000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_random_packet_keeps_its_bytes_through_views_edits_and_json),
		cmocka_unit_test(whatever_damage_the_checker_accepts_can_be_walked_and_keeps_its_value),
	};

	return cmocka_run_group_tests(tests, toy_setup, toy_teardown);
}
