/* Puts the differences into words. */
#include "base/alloc.h"
#include "base/text.h"
#include "store/compare/internal.h"
#include "store/phrases.h"
#include "store/terrain/internal.h"

enum { NAMED_PLAYERS = 3 };

static const char *const kinds[] = { "missing_entity", "position", "health", "model" };

/* One player's part in a difference. */
struct side {
	struct hg_buf has;
	int64_t since_us, dropped_us;
	const char *rule;
};

static void describe_block(const struct hg_world_copy *world, struct hg_place block, enum hg_plane_kind plane,
			   struct side *side)
{
	const struct hg_section_copy *section = hg_copied_section(world, hg_section_around(block));
	const struct hg_edit_copy *edit = hg_copied_edit(world, block, plane, false);
	const struct hg_edit_copy *dropped = hg_copied_edit(world, block, plane, true);
	const struct hg_unpacked *blocks = section->cells[plane];
	unsigned cell = hg_cell_index(block);

	for (size_t i = 0; i < blocks->name_count; i++)
		if (blocks->names[i].id == blocks->ids[cell])
			hg_text_escape(&side->has, hg_span_of(blocks->names[i].text));
	hg_buf_printf(&side->has, "%s(id %d)", side->has.len ? " " : "", blocks->ids[cell]);
	if (blocks->details[cell])
		hg_buf_printf(&side->has, " with %s %d", plane == HG_BLOCKS ? "rotation" : "level",
			      blocks->details[cell]);
	side->since_us = HG_MAX(section->since_us, edit ? edit->time_us : 0);
	if (dropped) {
		side->rule = dropped->rule;
		side->dropped_us = dropped->time_us;
	}
}

static void describe_entity(const struct hg_entity_copy *entity, enum hg_mismatch_kind kind,
			    struct side *side)
{
	const double *at = entity->position.value;

	side->rule = entity->rule;
	side->dropped_us = entity->withheld_us;
	side->since_us = entity->since_us;
	if (!entity->is_present) {
		hg_buf_printf(&side->has, "%s", entity->is_removed ? "had it removed" : "not been sent it");
	} else if (kind == HG_DIFF_HEALTH) {
		hg_buf_printf(&side->has, "health %g", entity->health.value[0]);
		side->since_us = entity->health.changed_us;
	} else if (kind == HG_DIFF_MODEL) {
		hg_buf_printf(&side->has, "%s", entity->model_hash ? "model " : "no model");
		hg_text_escape(&side->has, hg_span_of(entity->model));
		side->since_us = HG_MAX(entity->model_us, entity->since_us);
	} else {
		hg_buf_printf(&side->has, "it at %.1f, %.1f, %.1f", at[0], at[1], at[2]);
		if (kind == HG_DIFF_POSITION)
			side->since_us = entity->position.changed_us;
	}
}

/* Appends a sentence or two, and returns what the player has. */
static json_t *say_side(const struct hg_world_copy *world, const struct hg_mismatch *difference,
			struct hg_buf *out)
{
	const struct hg_entity_copy *entity = hg_copied_entity(world, difference->entity), none = { 0 };
	struct side side = { .rule = "" };

	if (difference->kind == HG_DIFF_CELL)
		describe_block(world, difference->block, difference->plane, &side);
	else
		describe_entity(entity ? entity : &none, difference->kind, &side);
	hg_buf_printf(out, " %s has %s", world->name, hg_buf_text(&side.has));
	if (side.since_us)
		hg_buf_printf(out, ", since %s", hg_say_time(side.since_us).text);
	hg_buf_printf(out, ".");
	/* A drop before the present value came explains nothing, unless a first update or a step was lost. */
	if (side.rule[0] && (side.dropped_us >= side.since_us || difference->kind == HG_DIFF_HEALTH ||
			     (difference->kind == HG_DIFF_MODEL && entity && !entity->model_hash))) {
		hg_buf_printf(out, " An update for %s was dropped by ", world->name);
		hg_text_escape(out, hg_span_of(side.rule));
		hg_buf_printf(out, " at %s.", hg_say_time(side.dropped_us).text);
	}

	json_t *has = json_string(hg_buf_text(&side.has));

	hg_buf_fini(&side.has);
	return has;
}

static const struct hg_entity_copy *present(const struct hg_world_copy *world, int32_t id)
{
	const struct hg_entity_copy *entity = hg_copied_entity(world, id);

	return entity && entity->is_present ? entity : NULL;
}

static void say_entity(const struct hg_entity_copy *entity, struct hg_buf *out)
{
	const char *label = entity->name[0] ? entity->name : entity->model;

	hg_buf_printf(out, "%d%s", entity->id, label[0] ? " (\"" : "");
	hg_text_escape(out, hg_span_of(label));
	hg_buf_printf(out, "%s", label[0] ? "\")" : "");
}

/* Whether a player who does not differ from the subject is in a position to confirm what the subject has. */
static bool confirms(const struct hg_world_copy *world, const struct hg_world_copy *subject,
		     const struct hg_mismatch *difference)
{
	if (difference->kind == HG_DIFF_CELL)
		return hg_copied_section(world, hg_section_around(difference->block));
	if (present(subject, difference->entity))
		return present(world, difference->entity);
	return hg_copy_misses(world, present(difference->other, difference->entity));
}

/* The group is one difference with each of `count` players, in their order. */
static void say_odd_one(const struct hg_comparison *comparison, const struct hg_mismatch *group, size_t count,
			struct hg_buf *out)
{
	size_t agreeing = 1, next = 0;

	for (size_t i = 0; i < comparison->other_count; i++) {
		const struct hg_world_copy *other = &comparison->others[i];

		if (next < count && group[next].other == other)
			next++;
		else
			agreeing += other->has_settled && confirms(other, &comparison->subject, group);
	}
	if (agreeing == count) {
		hg_buf_printf(out, " Neither side is the odd one out: it is %zu against %zu.", count, count);
		return;
	}

	size_t fewer = HG_MIN(agreeing, count), named = agreeing < count ? 1 : HG_MIN(count, NAMED_PLAYERS);

	for (size_t i = 0; i < named; i++)
		hg_buf_printf(out, "%s %s", i ? "," : "",
			      agreeing < count ? comparison->subject.name : group[i].other->name);
	if (fewer > named)
		hg_buf_printf(out, " and %zu more", fewer - named);
	hg_buf_printf(out, " %s out, against %zu players.",
		      fewer == 1 ? "is the odd one" : "are the odd ones", HG_MAX(agreeing, count));
}

static json_t *row_of(const struct hg_comparison *comparison, const struct hg_mismatch *group, size_t count)
{
	const struct hg_world_copy *subject = &comparison->subject;
	const struct hg_entity_copy *entity = present(subject, group->entity);
	const char *kind =
		group->kind == HG_DIFF_CELL ? hg_plane_names[group->plane].noun : kinds[group->kind];
	json_t *row = json_pack("{s:f, s:s}", "time", (double)subject->now_us / 1e6, "kind", kind);
	json_t *has = json_array();
	struct hg_buf text = { 0 };

	if (group->kind == HG_DIFF_CELL) {
		json_object_set_new(row, "block",
				    json_pack("{s:i, s:i, s:i}", "x", group->block.x, "y", group->block.y,
					      "z", group->block.z));
		hg_buf_printf(&text, "%s %d,%d,%d", group->plane == HG_BLOCKS ? "Block" : "Fluid at",
			      HG_PLACE_ARGS(group->block));
	} else {
		entity = entity ? entity : present(group->other, group->entity);
		json_object_set_new(row, "entity", json_integer(group->entity));
		hg_buf_printf(&text, "Entity ");
		say_entity(entity, &text);
	}
	hg_buf_printf(&text, ":");
	json_array_append_new(has, say_side(subject, group, &text));
	json_array_append_new(has, say_side(group->other, group, &text));
	if (group->kind == HG_DIFF_MISSING && entity->is_player)
		hg_buf_printf(&text, " It is a player, who may be hidden on purpose.");
	if (comparison->scope == HG_COMPARE_NEARBY)
		say_odd_one(comparison, group, count, &text);
	json_object_set_new(row, "has", has);
	json_object_set_new(row, "text", json_string(hg_buf_text(&text)));
	hg_buf_fini(&text);
	return row;
}

static int subject_order(const struct hg_mismatch *a, const struct hg_mismatch *b)
{
	if (a->kind != b->kind)
		return a->kind < b->kind ? -1 : 1;
	if (a->plane != b->plane)
		return a->plane < b->plane ? -1 : 1;
	if (a->entity != b->entity)
		return a->entity < b->entity ? -1 : 1;
	return hg_place_order(&a->block, &b->block);
}

static int row_order(const void *left, const void *right)
{
	const struct hg_mismatch *a = left, *b = right;
	int order = subject_order(a, b);

	return order ? order : (a->other > b->other) - (a->other < b->other);
}

static void say_no_rows(const struct hg_comparison *comparison, struct hg_buf *note)
{
	const char *name = comparison->subject.name;

	if (!comparison->other_count && comparison->scope == HG_COMPARE_PAIR)
		hg_buf_printf(note, "Nothing to compare: the two are not known to be in the same world.");
	else if (!comparison->other_count)
		hg_buf_printf(note, "Nothing to compare: nobody is near %s.", name);
	else if (!comparison->subject.has_settled ||
		 (comparison->other_count == 1 && !comparison->others->has_settled))
		hg_buf_printf(note, "Nothing to compare yet: a player's world is still on its way.");
	else if (comparison->other_count == 1)
		hg_buf_printf(note, "%s and %s agree on what both should see.", name,
			      comparison->others->name);
	else
		hg_buf_printf(note, "%s agrees with the %zu players nearby.", name, comparison->other_count);
}

json_t *hg_comparison_rows(const struct hg_comparison *comparison, struct hg_buf *note)
{
	struct hg_mismatch *all = NULL;
	size_t count = 0, start = 0;
	bool is_cut = comparison->is_cut;
	json_t *rows = json_array();

	for (size_t i = 0; i < comparison->other_count; i++) {
		struct hg_mismatches found = { 0 };

		hg_mismatches_find(&comparison->subject, &comparison->others[i], &found);
		for (size_t k = 0; k < found.count; k++)
			HG_APPEND(all, count, found.all[k]);
		is_cut |= found.is_cut;
		free(found.all);
	}
	if (all)
		qsort(all, count, sizeof *all, row_order);
	for (size_t end = 0; start < count && json_array_size(rows) < HG_MAX_DIFFERENCES; start = end) {
		while (end < count && !subject_order(&all[start], &all[end]))
			end++;
		json_array_append_new(rows, row_of(comparison, &all[start], end - start));
	}
	if (is_cut || start < count)
		hg_buf_printf(note, "There was too much to compare or to list, so more may differ.");
	else if (!count)
		say_no_rows(comparison, note);
	free(all);
	return rows;
}

json_t *hg_compare_pair(struct hg_compared subject, struct hg_compared other, struct hg_buf *note)
{
	struct hg_comparison *comparison = hg_comparison_new(subject, HG_COMPARE_PAIR);

	hg_comparison_add(comparison, other);
	hg_comparison_complete(comparison, subject.shadow);

	json_t *rows = hg_comparison_rows(comparison, note);

	hg_comparison_free(comparison);
	return rows;
}

void hg_comparison_witness(const struct hg_comparison *comparison, const char *id_or_name, struct hg_buf *out)
{
	const struct hg_world_copy *witness = NULL;
	const struct hg_entity_copy *seen = NULL;
	int64_t id = 0;
	bool is_id = hg_text_to_int(id_or_name, INT32_MIN, INT32_MAX, &id);

	for (size_t i = 0; i < comparison->other_count; i++) {
		const struct hg_world_copy *other = &comparison->others[i];

		for (size_t k = 0;
		     k < other->entity_count && (!witness || other->distance < witness->distance); k++) {
			const struct hg_entity_copy *entity = &other->entities[k];

			if (!entity->is_present || entity->id == other->own_id ||
			    present(&comparison->subject, entity->id))
				continue;
			if (is_id ? entity->id == id
				  : strcasestr(entity->name, id_or_name) ||
					    strcasestr(entity->model, id_or_name)) {
				witness = other;
				seen = entity;
			}
		}
	}
	if (!witness)
		return;
	hg_buf_printf(out, "%s, %.0f blocks away, sees it: entity ", witness->name, witness->distance);
	say_entity(seen, out);
	hg_buf_printf(out, ".\n");
}
