/* A shadow is fed random packets, and must then equal the one that its snapshot builds. */
#include "base/alloc.h"
#include "base/text.h"
#include "decoders/text/json.h"
#include "store/entities/entities.h"
#include "store/history.h"
#include "store/report.h"
#include "tests/support/random_value.h"
#include "tests/support/shadowed.h"
#include "tests/support/test.h"

enum { SEEDS = 12, PACKETS = 250, IDS = 6, PROBED_BLOCKS = 3 };

struct stream {
	struct shadowed it;
	struct hg_shadow *twin; /* gets the same packets, once there is one */
	struct hg_rng rng;
	bool plausible;
	struct hg_arena arena;
	struct hg_buf payload;
};

static bool is_one_of(const char *name, const char *words)
{
	char *spaced = hg_format(" %s ", name);
	bool found = strstr(words, spaced);

	free(spaced);
	return found;
}

/* Random numbers never meet, so this makes ids, indices and places small. */
static void narrow(struct hg_rng *rng, json_t *json, const char *name)
{
	const char *key;
	json_t *part;
	size_t index;

	if (json_is_integer(json) && !is_one_of(name, " ignoredTransformFields relativeTransformFields "))
		json_integer_set(
			json, hg_rng_below(rng, is_one_of(name, " x y z teleportId mountedTo ") ? 2 : IDS));
	json_object_foreach(json, key, part)
		narrow(rng, part, key);
	json_array_foreach(json, index, part)
		narrow(rng, part, name);
}

static const struct hg_packet_type *random_type(struct stream *stream)
{
	static const char *const frequent[] = { "EntityUpdates", "EntityUpdates", "EntityUpdates",
						"ClientMovement" };
	const struct hg_schema *schema = stream->it.schema;
	const struct hg_packet_type *type;

	if (hg_rng_below(&stream->rng, 2))
		return hg_schema_packet_named(schema,
					      frequent[hg_rng_below(&stream->rng, HG_COUNT(frequent))]);
	do
		type = &schema->packets[hg_rng_below(&stream->rng, schema->packet_count)];
	while (!hg_shadow_wants(type));
	return type;
}

/* False if narrowing has made it unfit, such as by repeating a map's key. */
static bool make_payload(struct stream *stream, const struct hg_packet_type *type)
{
	struct hg_value *value = random_value(&stream->rng, &stream->arena, type->type);
	struct hg_error err;

	stream->payload.len = 0;
	hg_buf_reserve(&stream->payload, 1);
	assert_true(hg_value_encode(value, &stream->payload, &err));
	if (!stream->plausible)
		return true;

	json_t *json = hg_json_from_view((struct hg_view){ type->type, stream->payload.p });

	narrow(&stream->rng, json, "");
	value = hg_value_new(&stream->arena, type->type);
	stream->payload.len = 0;

	bool fits = hg_json_to_value(json, value, &err) && hg_value_encode(value, &stream->payload, &err);

	json_decref(json);
	return fits;
}

static void feed(struct stream *stream)
{
	const struct hg_packet_type *type = random_type(stream);

	hg_arena_reset(&stream->arena);
	if (!make_payload(stream, type))
		return;

	enum hg_dir dir = hg_rng_below(&stream->rng, 2);
	struct hg_observed_packet packet = {
		.type = type,
		.dir = type->travels[dir] ? dir : !dir,
		.view = { type->type, stream->payload.p },
		.payload = hg_buf_span(&stream->payload),
		.time_us = stream->it.now_us,
	};

	if (!hg_rng_below(&stream->rng, 20)) {
		hg_shadow_withheld(stream->it.shadow, &packet);
		if (stream->twin)
			hg_shadow_withheld(stream->twin, &packet);
		return;
	}
	hg_shadow_apply(stream->it.shadow, &packet);
	if (stream->twin)
		hg_shadow_apply(stream->twin, &packet);
}

static void add_verbatim(const struct hg_shadow *shadow, struct hg_ref ref, json_t *entity)
{
	struct hg_buf hex = { 0 };

	for (int c = 0; c < HG_MAX_COMPONENTS; c++)
		hg_hex_encode(&hex, hg_view_extent(hg_entity_component(shadow, ref, c)));
	json_object_set_new(entity, "verbatim", json_string(hg_buf_text(&hex)));
	hg_buf_fini(&hex);
}

static json_t *present_state(const struct hg_shadow *shadow)
{
	json_t *state = hg_report_state(shadow), *blocks = json_array(), *entity;
	size_t index;

	assert_non_null(state);
	json_object_del(state, "time");
	json_object_del(state, "events");
	json_object_del(state, "pings");
	json_array_foreach(json_object_get(state, "entities"), index, entity) {
		add_verbatim(
			shadow,
			hg_entities_find(shadow, (int32_t)json_integer_value(json_object_get(entity, "id"))),
			entity);
	}
	for (int32_t x = 0; x < PROBED_BLOCKS; x++)
		for (int32_t y = 0; y < PROBED_BLOCKS; y++)
			for (int32_t z = 0; z < PROBED_BLOCKS; z++)
				json_array_append_new(blocks,
						      hg_report_block(shadow, (struct hg_place){ x, y, z }));
	json_object_set_new(state, "blocks", blocks);
	return state;
}

/* Findings of one tick come in no fixed order, so they are keyed by kind and entity. */
static json_t *evidence(const struct hg_shadow *shadow)
{
	json_t *all = json_object();

	for (size_t i = 0; i < shadow->findings->count; i++) {
		const struct hg_finding *finding = &shadow->findings->all[i];
		char *key = hg_format("%s %lld", hg_finding_name(finding->kind), (long long)finding->entity);

		json_object_set_new(all, key, hg_report_finding(finding));
		free(key);
	}
	for (char id[] = "0"; id[0] < '0' + IDS; id[0]++) {
		struct hg_buf why = { 0 };

		hg_entities_why(shadow, id, &why);
		json_object_set_new(all, id, json_string(hg_buf_text(&why)));
		hg_buf_fini(&why);
	}
	for (int32_t at = 0; at < 8; at++) {
		char *place = hg_format("%d,%d,%d", at & 1, at >> 1 & 1, at >> 2);
		struct hg_buf why = { 0 };

		hg_report_why(shadow, place, &why);
		json_object_set_new(all, place, json_string(hg_buf_text(&why)));
		hg_buf_fini(&why);
		free(place);
	}
	return all;
}

static void assert_same_evidence(const struct stream *stream)
{
	json_t *original = evidence(stream->it.shadow), *rebuilt = evidence(stream->twin), *one;
	const char *key;

	json_object_foreach(original, key, one) {
		char *expected = json_dumps(one, JSON_ENCODE_ANY);
		char *got = json_dumps(json_object_get(rebuilt, key), JSON_ENCODE_ANY);

		assert_string_equal(got ? got : "nothing", expected);
		free(expected);
		free(got);
	}
	assert_int_equal(json_object_size(rebuilt), json_object_size(original));
	json_decref(original);
	json_decref(rebuilt);
}

/* The history goes through text, as in a recording. */
static void restore_history(const struct hg_shadow *from, struct hg_shadow *to)
{
	json_t *saved = hg_history_save(from);
	char *text = json_dumps(saved, 0);
	json_t *loaded = json_loads(text, 0, NULL);

	assert_non_null(loaded);
	hg_history_restore(to, loaded);
	json_decref(loaded);
	free(text);
	json_decref(saved);
}

/* Returns how many entities that covered. */
static size_t assert_twins(const struct stream *stream, const char *when)
{
	json_t *original = present_state(stream->it.shadow), *rebuilt = present_state(stream->twin);
	size_t entities = json_array_size(json_object_get(original, "entities"));
	const char *key;
	json_t *part;

	json_object_foreach(original, key, part) {
		if (json_equal(part, json_object_get(rebuilt, key)))
			continue;
		json_dumpf(part, stderr, JSON_ENCODE_ANY);
		print_error("\nbut rebuilt:\n");
		json_dumpf(json_object_get(rebuilt, key), stderr, JSON_ENCODE_ANY);
		fail_msg("\nin build %d, \"%s\" differs %s", stream->it.schema->build, key, when);
	}
	json_decref(original);
	json_decref(rebuilt);
	return entities;
}

static size_t run(int32_t build, uint64_t seed, bool plausible)
{
	struct stream stream = { .rng = { seed * 1000 + build }, .plausible = plausible };
	struct hg_shadow_limits limits = HG_SHADOW_LIMITS_DEFAULT;

	if (seed % 3 == 0)
		limits.entities = IDS - 2;
	shadowed_init(&stream.it, build, &limits);
	if (seed % 4)
		shadowed_join(&stream.it);
	for (int i = 0; i < PACKETS; i++) {
		shadowed_wait(&stream.it, 1 + hg_rng_below(&stream.rng, 200));
		feed(&stream);
	}
	shadowed_why(&stream.it, "");
	shadowed_why(&stream.it, "0,0,0");
	stream.twin = shadow_rebuilt(stream.it.shadow);
	assert_int_equal(stream.twin->findings->count, 0);

	for (uint64_t times = 0; times <= seed % 2; times++)
		restore_history(stream.it.shadow, stream.twin);
	stream.twin->now_us = stream.it.shadow->now_us;
	assert_same_evidence(&stream);

	size_t entities = assert_twins(&stream, "at once");

	/* The clock stands still, since countdowns that start again round differently. */
	for (int i = 1; i <= PACKETS / 2; i++) {
		feed(&stream);
		if (i <= 8 || i % 25 == 0)
			assert_twins(&stream, "after more packets");
	}
	for (int i = 1; i <= PACKETS / 2; i++) {
		stream.it.now_us += 1000 * (int64_t)hg_rng_below(&stream.rng, 400);
		feed(&stream);
		if (i % 25 == 0)
			assert_same_evidence(&stream);
	}
	hg_shadow_free(stream.twin);
	shadowed_fini(&stream.it);
	hg_arena_fini(&stream.arena);
	hg_buf_fini(&stream.payload);
	return entities;
}

static void run_all(bool plausible)
{
	static const int32_t builds[] = { 20, 51, 100, 258 };

	for (size_t b = 0; b < HG_COUNT(builds); b++) {
		size_t entities = 0;

		for (uint64_t seed = 0; seed < SEEDS; seed++)
			entities += run(builds[b], seed, plausible);
		assert_true(entities > SEEDS);
	}
}

TEST(a_snapshot_rebuilds_what_packets_about_few_things_made)
{
	run_all(true);
}

TEST(a_snapshot_rebuilds_what_nonsense_made)
{
	run_all(false);
}

static void spoil(struct hg_rng *rng, json_t *json)
{
	static const json_int_t extremes[] = { INT64_MIN, INT32_MIN, -1,  0,         1,        2,
					       3,         4,         255, INT32_MAX, INT64_MAX };
	const char *key;
	json_t *part;
	size_t index;

	if (json_is_integer(json) && !hg_rng_below(rng, 4))
		json_integer_set(json, extremes[hg_rng_below(rng, HG_COUNT(extremes))]);
	if (json_is_array(json) && !hg_rng_below(rng, 10))
		json_array_set_new(json, hg_rng_below(rng, 12), json_null());
	json_object_foreach(json, key, part)
		spoil(rng, part);
	json_array_foreach(json, index, part)
		spoil(rng, part);
}

TEST(a_damaged_history_leaves_a_store_that_works)
{
	struct stream stream = { .rng = { 7 }, .plausible = true };

	shadowed_init(&stream.it, 258, NULL);
	shadowed_join(&stream.it);
	for (int round = 0; round < 40; round++) {
		for (int i = 0; i < 25; i++) {
			shadowed_wait(&stream.it, 100);
			feed(&stream);
		}

		json_t *history = hg_history_save(stream.it.shadow);

		spoil(&stream.rng, history);
		hg_history_restore(stream.it.shadow, history);
		json_decref(history);
		json_decref(evidence(stream.it.shadow));
		json_decref(present_state(stream.it.shadow));
		assert_true(shadowed_why(&stream.it, "0,0,0")[0]);
	}
	shadowed_fini(&stream.it);
	hg_arena_fini(&stream.arena);
	hg_buf_fini(&stream.payload);
}

TEST(a_store_that_lacks_some_of_a_snapshot_finds_no_fault_with_what_it_lacks)
{
	struct shadowed whole, partial;

	shadowed_init(&whole, 258, NULL);
	shadowed_init(&partial, 258, NULL);
	shadowed_join(&whole);
	shadowed_join(&partial);
	shadowed_update(&whole, 9, "{'$type':'TransformUpdate'}");
	restore_history(whole.shadow, partial.shadow);
	shadowed_apply(&partial, "EntityUpdates", "{'removed':[9]}");
	assert_string_equal(shadowed_findings(&partial), "");
	shadowed_fini(&partial);
	shadowed_fini(&whole);
}

TEST(the_players_own_moves_are_updates_and_never_too_rapid)
{
	struct shadowed it;

	shadowed_init(&it, 258, NULL);
	shadowed_join(&it);
	for (int i = 0; i < 800; i++) {
		it.now_us += 10000;
		shadowed_apply(&it, "ClientMovement", "{'relativePosition':{'x':100}}");
	}
	assert_contains(shadowed_why(&it, "1"), "gets 100 updates a second");
	assert_string_equal(shadowed_findings(&it), "");
	shadowed_fini(&it);
}

static void add_name(void *names, const char *name)
{
	hg_buf_printf(names, "%s ", name);
}

TEST(a_history_tells_which_of_its_names_are_players)
{
	struct shadowed it;
	struct hg_buf names = { 0 };

	shadowed_init(&it, 258, NULL);
	shadowed_join(&it);
	shadowed_update(&it, 8, "{'$type':'NameplateUpdate','text':'Dolly'}");
	shadowed_update(&it, 9, "{'$type':'NameplateUpdate','text':'Bob'},{'$type':'PlayerSkinUpdate'}");
	shadowed_apply(&it, "EntityUpdates", "{'removed':[8,9]}");

	struct hg_shadow *rebuilt = shadow_rebuilt(it.shadow);

	restore_history(it.shadow, rebuilt);
	hg_entities_each_past_player(rebuilt, add_name, &names);
	assert_string_equal(hg_buf_text(&names), "Bob ");
	hg_buf_fini(&names);
	hg_shadow_free(rebuilt);
	shadowed_fini(&it);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_snapshot_rebuilds_what_packets_about_few_things_made),
		cmocka_unit_test(a_snapshot_rebuilds_what_nonsense_made),
		cmocka_unit_test(a_history_tells_which_of_its_names_are_players),
		cmocka_unit_test(a_damaged_history_leaves_a_store_that_works),
		cmocka_unit_test(a_store_that_lacks_some_of_a_snapshot_finds_no_fault_with_what_it_lacks),
		cmocka_unit_test(the_players_own_moves_are_updates_and_never_too_rapid),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
