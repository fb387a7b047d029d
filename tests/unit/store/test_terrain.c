#include <stdio.h>

#include "base/alloc.h"
#include "base/rng.h"
#include "decoders/value.h"
#include "store/content.h"
#include "store/part.h"
#include "store/tables.h"
#include "store/terrain/internal.h"
#include "tests/support/shadowed.h"
#include "tests/support/test.h"

#define PLACE(...) ((struct hg_place){ __VA_ARGS__ })

static const int32_t builds[] = { 20, 51, 100, 258 };

static void send_data(struct shadowed *it, const char *name, struct hg_place at, struct hg_span data)
{
	const struct hg_packet_type *type = hg_schema_packet_named(it->schema, name);
	struct hg_arena arena = { 0 };
	struct hg_value *value = hg_value_new(&arena, type->type);
	struct hg_buf payload = { 0 };
	struct hg_error err;

	hg_value_set_int(hg_value_get(value, "x"), at.x);
	hg_value_set_int(hg_value_get(value, "y"), at.y);
	hg_value_set_int(hg_value_get(value, "z"), at.z);
	hg_value_set_bytes(hg_value_get(value, "data"), data);
	assert_true(hg_value_encode(value, &payload, &err));
	shadowed_show(it, NULL, type, hg_buf_span(&payload));
	hg_buf_fini(&payload);
	hg_arena_fini(&arena);
}

/* A section of air with one other block, written out by hand: key 9 in the even cell 0, key 2 elsewhere. */
static void send_one_block(struct shadowed *it, struct hg_place at, uint8_t id)
{
	uint8_t data[17 + HG_CELLS / 2 + 2] = { 1, 2, 0, 9, id, 0, 0, 0, 1, 0, 2, 0, 0, 0, 0, 0xff, 0x7f };

	memset(data + 17, 0x22, HG_CELLS / 2);
	data[17] = 0x92;
	send_data(it, "SetChunk", at, hg_span(data, sizeof data));
}

static void join(struct shadowed *it, int32_t build, const struct hg_shadow_limits *limits)
{
	shadowed_init(it, build, limits);
	shadowed_apply(it, "UpdateBlockTypes", "{'blockTypes':[[7,{'name':'Rock\\u001b'}]]}");
}

static struct hg_block_state block_at(const struct hg_shadow *shadow, struct hg_place at)
{
	struct hg_block_state block;

	assert_true(hg_terrain_block(shadow, at, &block));
	return block;
}

static const char *why(struct shadowed *it, struct hg_place block)
{
	it->text.len = 0;
	hg_terrain_why(it->shadow, block, &it->text);
	return hg_buf_text(&it->text);
}

TEST(keys_have_the_even_cell_high_and_levels_have_it_low)
{
	uint8_t fluids[2 + HG_CELLS / 2] = { 0, 1, 0x35 };
	struct shadowed it;

	join(&it, 20, NULL);
	send_data(&it, "SetFluids", PLACE(-1, 0, 0), hg_span(fluids, sizeof fluids));
	assert_false(hg_terrain_has_column(it.shadow, -1, 0));
	send_one_block(&it, PLACE(-1, 0, 0), 7);
	shadowed_apply(&it, "JoinWorld", "{'clearWorld':true}");
	assert_int_equal(block_at(it.shadow, PLACE(-32, 0, 0)).id, 7);
	assert_int_equal(block_at(it.shadow, PLACE(-31, 0, 0)).id, 0);
	assert_int_equal(block_at(it.shadow, PLACE(-32, 0, 0)).fluid_level, 5);
	assert_int_equal(block_at(it.shadow, PLACE(-31, 0, 0)).fluid_level, 3);
	assert_true(hg_terrain_is_complete(it.shadow));
	assert_string_equal(shadowed_findings(&it), "");
	shadowed_fini(&it);
}

TEST(every_player_who_shares_faulty_data_is_told)
{
	struct shadowed it;
	struct hg_shadow *first = NULL;
	size_t bytes = 0;

	shadowed_init(&it, 258, NULL);
	for (int i = 0; i < 2; i++) {
		if (i) {
			bytes = hg_contents_bytes(hg_shadows_contents(it.common));
			first = it.shadow;
			it.shadow = hg_shadow_new(it.common, it.schema, NULL);
		}
		send_one_block(&it, PLACE(0, 0, 0), 8);
		assert_string_equal(shadowed_findings(&it), "");
		shadowed_apply(&it, "UpdateBlockTypes", "{'blockTypes':[]}");
		send_one_block(&it, PLACE(0, 0, 0), 8);
		send_data(&it, "SetChunk", PLACE(0, 1, 0), hg_span("\4", 1));
		send_data(&it, "SetChunk", PLACE(0, 2, 0), hg_span("", 0));
		assert_string_equal(shadowed_findings(&it), "unknown_table_id bad_chunk_data ");
		assert_int_equal(hg_terrain_count(it.shadow), 1);
	}
	assert_int_equal(hg_contents_bytes(hg_shadows_contents(it.common)), bytes);
	assert_contains(why(&it, PLACE(0, 32, 0)), "block layer: the type is 4");
	hg_shadow_free(first);
	shadowed_fini(&it);
}

TEST(players_share_a_section_until_one_of_them_gets_an_edit)
{
	struct shadowed it;
	struct hg_place at = PLACE(0, 0, 0);

	shadowed_init(&it, 258, NULL);
	send_one_block(&it, at, 8);

	struct hg_shadow *first = it.shadow;

	it.shadow = hg_shadow_new(it.common, it.schema, NULL);
	send_one_block(&it, at, 8);
	assert_int_equal(hg_sections_find(it.shadow->terrain, at)->pair,
			 hg_sections_find(first->terrain, at)->pair);
	shadowed_apply(&it, "ServerSetBlock", "{'blockId':3}");
	assert_int_equal(block_at(it.shadow, at).id, 3);
	assert_int_equal(block_at(first, at).id, 8);
	shadowed_apply(&it, "ServerSetFluid", "{'fluidId':2}");
	send_one_block(&it, at, 8);
	assert_int_equal(block_at(it.shadow, at).id, 8);
	assert_int_equal(block_at(it.shadow, at).fluid, 2);
	assert_int_equal(block_at(first, at).fluid, 0);
	hg_shadow_free(first);
	shadowed_fini(&it);
}

static const char *findings_of_a_stray_edit(struct shadowed *it)
{
	shadowed_apply(it, "ServerSetBlock", "{'x':100}");
	return shadowed_findings(it);
}

TEST(only_a_complete_store_faults_an_edit_outside_every_column)
{
	struct shadowed it;

	join(&it, 258, NULL);
	shadowed_apply(&it, "SetChunk", "{}");
	shadowed_apply(&it, "ServerSetBlock", "{'y':100}");
	assert_string_equal(shadowed_findings(&it), "");
	assert_string_equal(findings_of_a_stray_edit(&it), "edit_in_unloaded_chunk ");

	struct hg_shadow *rebuilt = shadow_rebuilt(it.shadow);

	hg_shadow_missed(it.shadow, hg_schema_packet_named(it.schema, "SetChunk"));
	assert_false(hg_terrain_is_complete(it.shadow));
	hg_shadow_free(it.shadow);
	it.shadow = rebuilt;
	assert_string_equal(findings_of_a_stray_edit(&it), "");
	shadowed_fini(&it);

	shadowed_init(&it, 258, NULL);
	shadowed_apply(&it, "EntityUpdates", "{}");
	shadowed_apply(&it, "JoinWorld", "{}");
	assert_string_equal(findings_of_a_stray_edit(&it), "");
	shadowed_apply(&it, "ClearChunks", "{}");
	assert_string_equal(findings_of_a_stray_edit(&it), "edit_in_unloaded_chunk ");
	shadowed_fini(&it);
}

TEST(many_lost_edits_do_not_push_out_the_history)
{
	struct shadowed it;
	struct hg_buf json = { 0 };

	join(&it, 258, NULL);
	shadowed_apply(&it, "SetChunk", "{}");
	shadowed_apply(&it, "ServerSetBlock", "{'x':1,'y':2,'z':3,'blockId':7}");
	hg_buf_printf(&json, "{'x':9,'cmds':[{}");
	for (int i = 0; i < 4000; i++)
		hg_buf_printf(&json, ",{}");
	hg_buf_printf(&json, "]}");
	shadowed_apply(&it, "ServerSetBlocks", "%s", hg_buf_text(&json));
	assert_contains(why(&it, PLACE(1, 2, 3)), "ServerSetBlock");
	assert_contains(shadowed_findings(&it), "edit_in_unloaded_chunk");
	hg_buf_fini(&json);
	shadowed_fini(&it);
}

TEST(a_full_store_evicts_the_oldest_and_leaves_room_for_tables)
{
	static const struct hg_shadow_limits limits[] = { { 9, 4, 1 << 20 }, { 9, 99, 100000 } };

	for (size_t i = 0; i < HG_COUNT(limits); i++) {
		struct shadowed it;

		join(&it, 100, &limits[i]);
		hg_shadow_missed(it.shadow, hg_schema_packet_named(it.schema, "UpdateBlockTypes"));
		for (uint8_t x = 0; x < 20; x++)
			send_one_block(&it, PLACE(x, 0, 0), x);
		shadowed_apply(&it, "UpdateFluids", "{'fluids':[[1,{'id':'%020000d'}]]}", 0);
		assert_true(hg_tables_know(it.shadow, HG_TABLE_FLUIDS));
		assert_int_equal(hg_terrain_count(it.shadow), 4);
		assert_int_equal(block_at(it.shadow, PLACE(19 * 32, 0, 0)).id, 19);
		assert_string_equal(findings_of_a_stray_edit(&it), "store_full ");
		assert_int_equal(it.shadow->findings->all[0].count, 1);
		assert_contains(why(&it, PLACE(0, 0, 0)), "evicted");
		shadowed_fini(&it);
	}
}

TEST(why_tells_the_state_the_value_and_the_edits)
{
	struct shadowed it;

	join(&it, 258, NULL);
	shadowed_withhold(&it, "no-chunks", "SetChunk", "{}");
	assert_contains(why(&it, PLACE(1, 2, 3)), "never sent");
	assert_contains(why(&it, PLACE(1, 2, 3)), "by the rule no-chunks.");
	shadowed_wait(&it, 100);
	shadowed_apply(&it, "SetAbsentChunks", "{'ys':[0]}");
	assert_contains(why(&it, PLACE(1, 2, 3)), "is absent");
	shadowed_apply(&it, "ServerSetBlock", "{'x':1,'y':2,'z':3,'blockId':7,'rotation':6,'filler':1055}");
	shadowed_apply(&it, "ServerSetFluid", "{'x':1,'y':2,'z':3,'fluidId':2,'fluidLevel':8}");
	shadowed_withhold(&it, "frozen", "ServerSetBlocks", "{'cmds':[{'index':2145}]}");
	shadowed_wait(&it, 2000);

	const char *text = why(&it, PLACE(1, 2, 3));

	assert_contains(text, "The block is Rock");
	assert_contains(
		text,
		"(id 7), with rotation 6 (yaw 180, pitch 90, roll 0 degrees), as filler at offset -1,1,0");
	assert_contains(text, "Its fluid is id 2 (name not known) at level 8.");
	assert_contains(text, "ServerSetBlocks to air (id 0) was dropped");
	assert_contains(text, "(2.0 s earlier) by the rule frozen.");
	assert_null(strchr(text, '\033'));
	assert_null(strstr(text, "no-chunks"));
	shadowed_apply(&it, "UnloadChunks", "{'columns':[0,0]}");
	assert_contains(why(&it, PLACE(1, 2, 3)), "its column was unloaded by UnloadChunks");
	shadowed_fini(&it);
}

/* Two columns of two sections, unpacked. */
enum { SECTIONS = 4 };

struct model {
	enum hg_section_state state;
	bool held; /* it has a state, or fluids */
	struct hg_cell cells[HG_PLANES][HG_CELLS];
};

static struct hg_place place_of(size_t i)
{
	return PLACE((int)(i / 2) - 1, (int)(i % 2) - 1, 3);
}

static struct hg_place block_of(struct hg_place at, int index)
{
	return PLACE(at.x * 32 + index % 32, at.y * 32 + index / 1024, at.z * 32 + index / 32 % 32);
}

static struct hg_cell random_cell(struct hg_rng *rng, enum hg_plane_kind kind, uint32_t ids)
{
	uint32_t id = hg_rng_below(rng, ids);

	if (kind == HG_FLUIDS)
		return (struct hg_cell){ { (int)id, (int)hg_rng_below(rng, 16) } };
	return (struct hg_cell){ { (int)id * 77 - 77, (int)(id % 3) * 30000, (int)(id % 5) * 60 } };
}

static void random_data(struct hg_rng *rng, enum hg_plane_kind kind, struct hg_cell *cells,
			struct hg_buf *data)
{
	static const uint32_t ids[] = { 1, 16, 17, 256, 257 };
	uint32_t count = ids[hg_rng_below(rng, HG_COUNT(ids))];

	for (size_t i = 0; i < HG_CELLS; i++)
		cells[i] = i % 13 ? cells[i - 1] : random_cell(rng, kind, count);
	hg_pack(kind, cells, data);
}

static void random_load(struct shadowed *it, struct hg_rng *rng, struct model *model, struct hg_place at)
{
	enum hg_plane_kind kind = hg_rng_below(rng, HG_PLANES);
	bool damaged = !hg_rng_below(rng, 6);
	struct hg_buf data = { 0 };

	random_data(rng, kind, model->cells[kind], &data);
	send_data(it, kind == HG_BLOCKS ? "SetChunk" : "SetFluids", at, hg_span(data.p, data.len - damaged));
	if (damaged)
		memset(model->cells[kind], 0, sizeof model->cells[kind]);
	if (kind == HG_BLOCKS)
		model->state = damaged ? HG_SECTION_DAMAGED : HG_SECTION_LOADED;
	model->held = true;
	hg_buf_fini(&data);
}

static void random_edits(struct shadowed *it, struct hg_rng *rng, struct model *model, struct hg_place at)
{
	enum hg_plane_kind kind = hg_rng_below(rng, HG_PLANES);
	struct hg_buf json = { 0 };

	if (model->state == HG_SECTION_ABSENT)
		model->state = HG_SECTION_LOADED;
	for (uint32_t count = 1 + hg_rng_below(rng, 300); count--;) {
		uint32_t index = hg_rng_below(rng, 1024) * 31;
		struct hg_cell cell = random_cell(rng, kind, 40);

		hg_buf_printf(&json, "{'index':%u,", index);
		if (kind == HG_BLOCKS)
			hg_buf_printf(&json, "'blockId':%d,'filler':%d,'rotation':%d", cell.of[0],
				      (int16_t)cell.of[1], (int8_t)cell.of[2]);
		else
			hg_buf_printf(&json, "'fluidId':%d,'fluidLevel':%d", cell.of[0], cell.of[1]);
		hg_buf_printf(&json, "}%s", count ? "," : "");
		if (model->held)
			model->cells[kind][index] = cell;
	}
	shadowed_apply(it, kind == HG_BLOCKS ? "ServerSetBlocks" : "ServerSetFluids",
		       "{'x':%d,'y':%d,'z':%d,'cmds':[%s]}", at.x, at.y, at.z, hg_buf_text(&json));
	hg_buf_fini(&json);
}

static void random_step(struct shadowed *it, struct hg_rng *rng, struct model *models)
{
	size_t i = hg_rng_below(rng, SECTIONS);
	struct hg_place at = place_of(i);
	uint32_t choice = hg_rng_below(rng, it->schema->build == 258 ? 19 : 14);

	if (choice < 5) {
		random_load(it, rng, &models[i], at);
	} else if (choice < 13) {
		random_edits(it, rng, &models[i], at);
	} else if (choice == 13) {
		shadowed_apply(it, "UnloadChunk", "{'chunkX':%d,'chunkZ':%d}", at.x, at.z);
		memset(&models[i / 2 * 2], 0, 2 * sizeof *models);
	} else if (choice < 16) {
		shadowed_apply(it, choice == 14 ? "UnloadSection" : "UnloadChunks",
			       choice == 14 ? "{'x':%d,'y':%d,'z':%d}" : "{'sections':[%d,%d,%d,1]}", at.x,
			       at.y, at.z);
		memset(&models[i], 0, sizeof *models);
	} else {
		shadowed_apply(it, "SetAbsentChunks", "{'x':%d,'ys':[%d],'z':%d}", at.x, at.y, at.z);
		memset(&models[i], 0, sizeof *models);
		models[i].state = HG_SECTION_ABSENT;
		models[i].held = true;
	}
}

static void assert_matches(const struct hg_shadow *shadow, const struct model *models)
{
	size_t loaded = 0;

	for (size_t i = 0; i < SECTIONS; i++) {
		assert_int_equal(hg_terrain_section(shadow, place_of(i)), models[i].state);
		loaded += models[i].state == HG_SECTION_LOADED;
		for (int cell = 0; models[i].state == HG_SECTION_LOADED && cell < HG_CELLS; cell += 31) {
			const int32_t *solid = models[i].cells[HG_BLOCKS][cell].of;
			const int32_t *fluid = models[i].cells[HG_FLUIDS][cell].of;
			struct hg_block_state expected = { solid[0], solid[1], solid[2], fluid[0], fluid[1] };
			struct hg_block_state got = block_at(shadow, block_of(place_of(i), cell));

			assert_memory_equal(&got, &expected, sizeof got);
		}
	}
	assert_int_equal(hg_terrain_count(shadow), loaded);
}

TEST(the_store_and_its_snapshots_match_an_unpacked_model)
{
	for (size_t b = 0; b < HG_COUNT(builds); b++) {
		struct model *models = hg_alloc(SECTIONS, sizeof *models);
		struct hg_rng rng = { b };
		struct shadowed it;

		shadowed_init(&it, builds[b], NULL);
		for (int step = 1; step <= (builds[b] == 258 ? 200 : 50); step++) {
			it.deflates = step % 3;
			random_step(&it, &rng, models);
			assert_matches(it.shadow, models);
			if (step % 7)
				continue;

			struct hg_shadow *rebuilt = shadow_rebuilt(it.shadow);

			assert_int_equal(rebuilt->findings->count, 0);
			assert_matches(rebuilt, models);
			hg_shadow_free(it.shadow);
			it.shadow = rebuilt;
		}
		shadowed_fini(&it);
		free(models);
	}
}

TEST(compressed_sections_take_their_own_size_and_read_back_past_the_cache)
{
	enum { COUNT = 1100 }; /* of 16 KiB each */
	struct hg_cell *cells = hg_alloc(HG_CELLS, sizeof *cells);
	struct hg_buf data = { 0 };
	struct shadowed it;

	shadowed_init(&it, 258, NULL);
	it.deflates = true;
	cells[1].of[HG_LAYER_ID] = 1;
	hg_pack(HG_BLOCKS, cells, &data);
	for (int32_t i = 0; i < COUNT; i++) {
		memcpy(data.p + 11, &i, sizeof i); /* the value of the second entry */
		send_data(&it, "SetChunk", PLACE(i, 0, 0), hg_buf_span(&data));
	}
	assert_in_range(hg_contents_bytes(hg_shadows_contents(it.common)), COUNT, COUNT * 1024);
	for (int i = 0; i < 2 * COUNT; i++)
		assert_int_equal(block_at(it.shadow, block_of(PLACE(i % COUNT, 0, 0), 1)).id, i % COUNT);
	shadowed_fini(&it);
	hg_buf_fini(&data);
	free(cells);
}

TEST(spoilt_data_is_either_readable_or_a_finding)
{
	struct hg_cell *cells = hg_alloc(HG_CELLS, sizeof *cells);
	struct hg_rng rng = { 5 };
	struct shadowed it;
	uint64_t damaged = 0;

	shadowed_init(&it, 258, NULL);
	for (int round = 0; round < 150; round++) {
		enum hg_plane_kind kind = round % 3 ? HG_BLOCKS : HG_FLUIDS;
		struct hg_buf data = { 0 };

		random_data(&rng, kind, cells, &data);
		data.p[hg_rng_below(&rng, HG_MIN(data.len, round % 2 ? 4 : 200))] ^= 1
										     << hg_rng_below(&rng, 8);
		if (!hg_rng_below(&rng, 4))
			data.len = hg_rng_below(&rng, data.len);
		send_data(&it, kind == HG_BLOCKS ? "SetChunk" : "SetFluids", PLACE(0, 0, 0),
			  hg_buf_span(&data));
		shadowed_apply(&it, "ServerSetFluid", "{'fluidId':1}");

		uint64_t found = it.shadow->findings->count ? it.shadow->findings->all[0].count : 0;
		const char *text = why(&it, block_of(PLACE(0, 0, 0), (int)hg_rng_below(&rng, HG_CELLS)));

		assert_int_equal(found - damaged,
				 !!strstr(text, kind == HG_BLOCKS ? "is damaged" : "fluids cannot"));
		damaged = found;
		hg_buf_fini(&data);
	}
	assert_in_range(damaged, 30, 140);
	shadowed_apply(&it, "ServerSetBlocks", "{'x':2147483647,'cmds':[{'index':-1},{'index':32767}]}");
	assert_int_equal(it.shadow->findings->all[0].count, damaged + 1);
	shadowed_fini(&it);
	free(cells);
}

static void fill(struct shadowed *it, int first, int count, int id)
{
	struct hg_buf json = { 0 };

	for (int i = 0; i < count; i++)
		hg_buf_printf(&json, "%s{'index':%d,'blockId':%d}", i ? "," : "", first + i, id);
	shadowed_apply(it, "ServerSetBlocks", "{'cmds':[%s]}", hg_buf_text(&json));
	hg_buf_fini(&json);
}

static void assert_ids(const struct hg_shadow *shadow, const int (*ids)[2], size_t count)
{
	for (size_t i = 0; i < count; i++)
		assert_int_equal(block_at(shadow, block_of(PLACE(0, 0, 0), ids[i][0])).id, ids[i][1]);
}

TEST(mass_edits_are_kept_as_a_patch_until_packing_is_smaller)
{
	static const int ids[][2] = {
		{ 0, 7 }, { 1, 1 }, { 2000, 3 }, { 2001, 2 }, { 4999, 2 }, { 5000, 0 }
	};
	struct shadowed it;

	shadowed_init(&it, 258, NULL);
	send_one_block(&it, PLACE(0, 0, 0), 7);

	const struct hg_plane *plane = hg_section_plane(
		it.shadow->terrain, hg_sections_find(it.shadow->terrain, PLACE(0, 0, 0)), HG_BLOCKS);
	const struct hg_content *sent = plane->content;

	fill(&it, 1, 4000, 1);
	fill(&it, 2001, 1, 9);
	fill(&it, 2000, 3000, 2);
	fill(&it, 2000, 1, 3);
	assert_ptr_equal(plane->content, sent);
	assert_int_equal(hg_plane_patch(plane).count, 4999);
	assert_ids(it.shadow, ids, HG_COUNT(ids));
	fill(&it, 10000, 4000, 4);
	assert_null(plane->patch);
	assert_ids(it.shadow, ids, HG_COUNT(ids));
	assert_int_equal(block_at(it.shadow, block_of(PLACE(0, 0, 0), 13999)).id, 4);
	shadowed_fini(&it);
}

TEST(a_patch_that_does_not_fit_the_store_is_packed)
{
	struct shadowed it;

	shadowed_init(&it, 258, &(struct hg_shadow_limits){ 100, 100, 64 << 10 });
	send_one_block(&it, PLACE(0, 0, 0), 7);
	fill(&it, 1, 4000, 1);
	assert_ids(it.shadow, (const int[][2]){ { 0, 7 }, { 4000, 1 }, { 4001, 0 } }, 3);
	assert_true(hg_contents_bytes(hg_shadows_contents(it.shadow->common)) < 20 << 10);
	shadowed_fini(&it);
}

TEST(lost_edits_that_leave_no_note_leave_a_history_that_can_be_read)
{
	for (int in_snapshot = 0; in_snapshot < 2; in_snapshot++) {
		struct shadowed it;
		struct hg_arena arena = { 0 };
		struct hg_buf payload = { 0 };
		struct hg_error err;

		join(&it, 258, NULL);
		shadowed_apply(&it, "SetChunk", "{}");

		const struct hg_packet_type *type = hg_schema_packet_named(it.schema, "ServerSetBlocks");
		struct hg_value *value = hg_value_new(&arena, type->type);

		hg_value_set_int(hg_value_get(value, "x"), 9);
		for (int i = 0; i < 100; i++)
			hg_value_set_int(
				hg_value_get(hg_value_add(hg_value_get(value, "cmds"), NULL), "index"),
				in_snapshot ? i : -1);
		assert_true(hg_value_encode(value, &payload, &err));
		hg_shadow_apply(it.shadow, &(struct hg_observed_packet){ .type = type,
									 .dir = HG_OUTBOUND,
									 .view = { type->type, payload.p },
									 .payload = hg_buf_span(&payload),
									 .time_us = it.shadow->now_us,
									 .is_snapshot = in_snapshot });
		assert_contains(why(&it, PLACE(1, 2, 3)), "No edit of it has been seen");
		hg_buf_fini(&payload);
		hg_arena_fini(&arena);
		shadowed_fini(&it);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keys_have_the_even_cell_high_and_levels_have_it_low),
		cmocka_unit_test(every_player_who_shares_faulty_data_is_told),
		cmocka_unit_test(players_share_a_section_until_one_of_them_gets_an_edit),
		cmocka_unit_test(only_a_complete_store_faults_an_edit_outside_every_column),
		cmocka_unit_test(many_lost_edits_do_not_push_out_the_history),
		cmocka_unit_test(a_full_store_evicts_the_oldest_and_leaves_room_for_tables),
		cmocka_unit_test(why_tells_the_state_the_value_and_the_edits),
		cmocka_unit_test(the_store_and_its_snapshots_match_an_unpacked_model),
		cmocka_unit_test(compressed_sections_take_their_own_size_and_read_back_past_the_cache),
		cmocka_unit_test(spoilt_data_is_either_readable_or_a_finding),
		cmocka_unit_test(mass_edits_are_kept_as_a_patch_until_packing_is_smaller),
		cmocka_unit_test(a_patch_that_does_not_fit_the_store_is_packed),
		cmocka_unit_test(lost_edits_that_leave_no_note_leave_a_history_that_can_be_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
