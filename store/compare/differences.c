/* Decides what differs between two players' worlds, and what is only out of view or on its way. */
#include <math.h>

#include "base/alloc.h"
#include "store/compare/internal.h"

enum { VIEW_MARGIN_BLOCKS = 2, LAG_US = 1000000 };

static const double position_tolerance = 0.5, health_tolerance = 0.05;
/* The server sends an entity whose size is at least this times its squared distance. */
static const double culling_ratio = 0.000035;

static bool is_recent(const struct hg_world_copy *world, int64_t time_us)
{
	return world->now_us - time_us < HG_IN_FLIGHT_US;
}

bool hg_copy_misses(const struct hg_world_copy *world, const struct hg_entity_copy *entity)
{
	const struct hg_entity_copy *known = hg_copied_entity(world, entity->id);
	const struct hg_range *a = &world->place.range, *b = &entity->position.range;
	double squared = 0;

	if (known && (known->is_present || is_recent(world, known->since_us)))
		return false;
	if (!entity->position.is_known || !(world->knows_all || (known && known->is_removed)))
		return false;
	for (size_t i = 0; i < 3; i++)
		squared += pow(fmaxf(a->high[i] - b->low[i], b->high[i] - a->low[i]), 2);
	return sqrt(squared) + VIEW_MARGIN_BLOCKS <= fmin(world->radius, sqrt(entity->size / culling_ratio));
}

static bool is_within(const struct hg_measure *value, const struct hg_range *range, double tolerance)
{
	for (size_t i = 0; i < 3; i++)
		if (!((float)value->value[i] >= range->low[i] - tolerance &&
		      (float)value->value[i] <= range->high[i] + tolerance))
			return false;
	return true;
}

static bool measures_differ(const struct hg_measure *a, const struct hg_measure *b, double tolerance)
{
	bool is_apart = false;

	for (size_t i = 0; i < 3; i++)
		is_apart |= fabs(a->value[i] - b->value[i]) > tolerance ||
			    !isnan(a->value[i]) != !isnan(b->value[i]);
	if (!a->is_known || !b->is_known || !is_apart)
		return false;
	/* A value that stands still for one player may lie inside the range that it circles for the other. */
	if (a->settled_us > b->changed_us + LAG_US || b->settled_us > a->changed_us + LAG_US)
		return true;
	return !is_within(a, &b->range, tolerance) && !is_within(b, &a->range, tolerance);
}

static void add(struct hg_mismatches *out, struct hg_mismatch difference)
{
	if (out->count < HG_MAX_DIFFERENCES)
		HG_APPEND(out->all, out->count, difference);
	else
		out->is_cut = true;
}

static void compare_entities(const struct hg_world_copy *subject, const struct hg_world_copy *other,
			     struct hg_mismatches *out)
{
	for (size_t i = 0; i < subject->entity_count; i++) {
		const struct hg_entity_copy *a = &subject->entities[i], *b = hg_copied_entity(other, a->id);

		if (!a->is_present || is_recent(subject, a->since_us))
			continue;
		if (hg_copy_misses(other, a))
			add(out, (struct hg_mismatch){ HG_DIFF_MISSING, a->id, .other = other });
		if (!b || !b->is_present || is_recent(other, b->since_us))
			continue;
		if (measures_differ(&a->position, &b->position, position_tolerance))
			add(out, (struct hg_mismatch){ HG_DIFF_POSITION, a->id, .other = other });
		if (measures_differ(&a->health, &b->health, health_tolerance))
			add(out, (struct hg_mismatch){ HG_DIFF_HEALTH, a->id, .other = other });
		if (a->model_hash != b->model_hash && (a->model_hash || subject->knows_all) &&
		    (b->model_hash || other->knows_all) && !is_recent(subject, a->model_us) &&
		    !is_recent(other, b->model_us))
			add(out, (struct hg_mismatch){ HG_DIFF_MODEL, a->id, .other = other });
	}
	for (size_t i = 0; i < other->entity_count; i++) {
		const struct hg_entity_copy *b = &other->entities[i];

		if (b->is_present && !is_recent(other, b->since_us) && hg_copy_misses(subject, b))
			add(out, (struct hg_mismatch){ HG_DIFF_MISSING, b->id, .other = other });
	}
}

static bool is_being_edited(const struct hg_world_copy *world, struct hg_place block,
			    enum hg_plane_kind plane)
{
	const struct hg_edit_copy *edit = hg_copied_edit(world, block, plane, false);

	return edit && is_recent(world, edit->time_us);
}

static void compare_section(const struct hg_world_copy *subject, const struct hg_world_copy *other,
			    const struct hg_section_copy *b, enum hg_plane_kind plane,
			    struct hg_mismatches *out)
{
	const struct hg_section_copy *a = hg_copied_section(subject, b->at);
	const struct hg_unpacked *ours = a->cells[plane], *theirs = b->cells[plane];
	size_t found = 0;

	if (!ours || is_recent(subject, HG_MAX(a->since_us, subject->edits_from_us)) ||
	    is_recent(other, HG_MAX(b->since_us, other->edits_from_us)))
		return;
	for (unsigned i = 0; i < HG_CELLS; i++) {
		if (ours->ids[i] == theirs->ids[i] && ours->details[i] == theirs->details[i])
			continue;

		struct hg_place block = { (int32_t)((uint32_t)b->at.x << 5 | (i & 31)),
					  (int32_t)((uint32_t)b->at.y << 5 | i >> 10),
					  (int32_t)((uint32_t)b->at.z << 5 | (i >> 5 & 31)) };

		if (is_being_edited(subject, block, plane) || is_being_edited(other, block, plane))
			continue;
		if (found++ == HG_MAX_SECTION_DIFFERENCES) {
			out->is_cut = true;
			return;
		}
		add(out, (struct hg_mismatch){ HG_DIFF_CELL, 0, block, other, plane });
	}
}

void hg_mismatches_find(const struct hg_world_copy *subject, const struct hg_world_copy *other,
			struct hg_mismatches *out)
{
	if (!subject->has_settled || !other->has_settled)
		return;
	compare_entities(subject, other, out);
	for (size_t i = 0; i < other->section_count; i++)
		for (enum hg_plane_kind plane = 0; plane < HG_PLANES; plane++)
			if (other->sections[i].cells[plane])
				compare_section(subject, other, &other->sections[i], plane, out);
}
