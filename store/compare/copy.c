/* Copies what is compared out of the shadows. Only this file runs on the players' threads. */
#include <math.h>

#include "base/alloc.h"
#include "base/text.h"
#include "store/compare/internal.h"
#include "store/entities/internal.h"
#include "store/terrain/internal.h"

/* The size that is assumed without a hitbox, as for a dropped item. */
static const double small_size = 0.25;

int hg_place_order(const void *left, const void *right)
{
	const struct hg_place *a = left, *b = right;

	if (a->x != b->x)
		return a->x < b->x ? -1 : 1;
	if (a->z != b->z)
		return a->z < b->z ? -1 : 1;
	return (a->y > b->y) - (a->y < b->y);
}

static int id_order(const void *left, const void *right)
{
	int32_t a = *(const int32_t *)left, b = *(const int32_t *)right;

	return (a > b) - (a < b);
}

const struct hg_entity_copy *hg_copied_entity(const struct hg_world_copy *world, int32_t id)
{
	return world->entities
		       ? bsearch(&id, world->entities, world->entity_count, sizeof *world->entities, id_order)
		       : NULL;
}

struct hg_section_copy *hg_copied_section(const struct hg_world_copy *world, struct hg_place at)
{
	return world->sections ? bsearch(&at, world->sections, world->section_count, sizeof *world->sections,
					 hg_place_order)
			       : NULL;
}

const struct hg_edit_copy *hg_copied_edit(const struct hg_world_copy *world, struct hg_place block,
					  enum hg_plane_kind plane, bool dropped)
{
	struct hg_place section = hg_section_around(block);
	const struct hg_edit_copy *latest = NULL;

	for (size_t i = 0; i < world->edit_count; i++) {
		const struct hg_edit_copy *edit = &world->edits[i];

		if (edit->plane == plane &&
		    !hg_place_order(&edit->at, edit->is_of_section ? &section : &block) &&
		    dropped == (edit->rule[0] != 0) && (!latest || edit->time_us >= latest->time_us))
			latest = edit;
	}
	return latest;
}

static struct hg_measure measure(const struct hg_recent *recent, const struct hg_recent_axis *axes,
				 size_t count, const double value[3], int64_t now_us)
{
	return (struct hg_measure){ true,
				    { value[0], value[1], value[2] },
				    hg_recent_range(recent, axes, count, now_us),
				    recent->changed_us,
				    hg_recent_settled_us(recent, now_us) };
}

static double size_of(struct hg_view update, double scale)
{
	static const char *const sides[][2] = { { "minX", "maxX" }, { "minY", "maxY" }, { "minZ", "maxZ" } };
	struct hg_view box = hg_view_get(hg_view_get(update, "model"), "hitbox");
	double size = 0;

	for (size_t i = 0; i < HG_COUNT(sides); i++)
		size = fmax(size, hg_view_float(hg_view_get(box, sides[i][1])) -
					  hg_view_float(hg_view_get(box, sides[i][0])));
	/* A hitbox may or may not be scaled already, so the smaller reading is taken. */
	return size > 0 ? size * fmin(scale, 1) : small_size;
}

static void copy_present(const struct hg_shadow *shadow, struct hg_ref ref, int64_t now_us,
			 struct hg_entity_copy *copy)
{
	const struct hg_entities *entities = shadow->entities;
	const struct hg_entity_shared *shared = entities->shared;
	struct hg_entity entity;

	if (!hg_entity_read(shadow, ref, &entity))
		return;

	const struct hg_stats *stats = hg_store_get(entities->store, ref, HG_STATS);
	struct hg_view model = hg_entity_component(shadow, ref, shared->model);
	bool is_own = copy->id == entities->own_id;

	copy->is_present = true;
	copy->is_player =
		is_own || hg_view_present(hg_entity_component(
				  shadow, ref, hg_registry_component(shared->registry, "PlayerSkin")));
	copy->since_us = entity.networked->first_us;
	copy->model_us = entity.networked->model_us;
	copy->size = size_of(model, entity.scale);
	copy->model_hash = entity.model.len ? hg_hash(entity.model) : 0;
	hg_text_copy(copy->name, sizeof copy->name, entity.name.len ? entity.name : hg_span_of(""));
	hg_text_copy(copy->model, sizeof copy->model, entity.model.len ? entity.model : hg_span_of(""));
	if (entity.position)
		copy->position = measure(&entity.transform->recent, entity.transform->recent_axes, 3,
					 entity.position, now_us);
	/* The server does not follow the client's moves while it loads, teleports or steers a mount. */
	if (is_own && (!entities->ready || entities->teleport_count || entities->mount))
		copy->position.is_known = false;
	if (entity.has_health && stats->health.changed_us)
		copy->health = measure(&stats->health, &stats->health_axis, 1,
				       (const double[3]){ entity.health }, now_us);
}

/* Another player's record of an absent entity matters only if the subject knows the id. A witness matters
 * only for what the subject lacks. */
static bool matters(const struct hg_comparison *comparison, const struct hg_entity_record *record)
{
	const struct hg_entity_copy *known = hg_copied_entity(&comparison->subject, record->id);

	if (comparison->scope == HG_COMPARE_WITNESS)
		return record->state == HG_PRESENT && !(known && known->is_present);
	return record->state == HG_PRESENT || known;
}

static void copy_entities(const struct hg_comparison *comparison, const struct hg_shadow *shadow,
			  struct hg_world_copy *world)
{
	const struct hg_entity_record *record;

	for (size_t cursor = 0; (record = hg_table_next(&shadow->entities->by_id, &cursor));) {
		if (world != &comparison->subject && !matters(comparison, record))
			continue;

		struct hg_entity_copy copy = { .id = record->id,
					       .is_removed = record->state == HG_REMOVED,
					       .since_us = hg_entity_fate(record)->gone_us,
					       .withheld_us = hg_entity_fate(record)->withheld_us };

		if (record->state == HG_PRESENT)
			copy_present(shadow, record->ref, world->now_us, &copy);
		hg_text_copy(copy.rule, sizeof copy.rule, hg_span_of(hg_entity_fate(record)->rule));
		HG_APPEND(world->entities, world->entity_count, copy);
	}
	if (world->entities)
		qsort(world->entities, world->entity_count, sizeof *world->entities, id_order);
}

static uint64_t digest_of(const struct hg_plane *plane, enum hg_plane_kind kind)
{
	struct hg_edits overlay = hg_plane_overlay(plane);
	const uint64_t parts[] = {
		kind,
		plane->content ? plane->content->hash : 0,
		plane->patch ? plane->patch->hash : 0,
		overlay.count ? hg_hash(hg_span(overlay.p, overlay.count * sizeof *overlay.p)) : 0,
	};

	return hg_hash(hg_span(parts, sizeof parts));
}

static void name_block(const struct hg_shadow *shadow, struct hg_unpacked *blocks, enum hg_plane_kind kind,
		       int32_t id)
{
	for (size_t i = 0; i < blocks->name_count; i++)
		if (blocks->names[i].id == id)
			return;

	const char *name = hg_tables_name(shadow, hg_plane_names[kind].table, id);
	struct hg_block_name *entry = &blocks->names[blocks->name_count++];

	entry->id = id;
	hg_text_copy(entry->text, sizeof entry->text, hg_span_of(name ? name : ""));
}

/* Players who hold the same share one result. NULL once there are `most` of them. */
static const struct hg_unpacked *unpack(struct hg_comparison *comparison, const struct hg_shadow *shadow,
					const struct hg_plane *plane, enum hg_plane_kind kind, size_t most)
{
	uint64_t digest = digest_of(plane, kind);

	for (size_t i = 0; i < comparison->unpacked_count; i++)
		if (comparison->unpacked[i]->digest == digest)
			return comparison->unpacked[i];
	if (comparison->unpacked_count >= most) {
		comparison->is_cut = true;
		return NULL;
	}

	struct hg_unpacked *blocks = HG_NEW(struct hg_unpacked);
	const struct hg_edits lists[] = { hg_plane_patch(plane), hg_plane_overlay(plane) };
	const struct hg_packed *packed = hg_plane_packed(plane);
	const uint8_t *data = hg_section_data_data(plane->content);
	size_t count, next = 0;
	struct hg_edit *edits = hg_patch_merge(lists, HG_COUNT(lists), &count);

	blocks->digest = digest;
	for (unsigned i = 0; i < HG_CELLS; i++) {
		struct hg_cell cell = next < count && edits[next].index == i
					      ? edits[next++].cell
					      : hg_packed_cell(packed, data, i);

		blocks->ids[i] = cell.of[HG_LAYER_ID];
		if (kind == HG_BLOCKS)
			blocks->details[i] = (uint8_t)cell.of[HG_LAYER_ROTATION];
		else if (blocks->ids[i])
			blocks->details[i] = (uint8_t)cell.of[HG_LAYER_LEVEL];
		if ((!i || blocks->ids[i] != blocks->ids[i - 1]) && blocks->name_count < HG_MAX_BLOCK_NAMES)
			name_block(shadow, blocks, kind, blocks->ids[i]);
	}
	free(edits);
	HG_APPEND(comparison->unpacked, comparison->unpacked_count, blocks);
	return blocks;
}

static const struct hg_plane *plane_at(const struct hg_shadow *shadow, struct hg_place at,
				       enum hg_plane_kind kind)
{
	const struct hg_section *section = hg_sections_find(shadow->terrain, at);

	return section ? hg_section_plane(shadow->terrain, section, kind) : NULL;
}

static int nearest_first(const void *left, const void *right, void *from)
{
	const struct hg_place *places[] = { left, right };
	double distances[2];

	for (size_t i = 0; i < 2; i++)
		distances[i] =
			hg_distance(from, (const double[3]){ (places[i]->x + 0.5) * HG_SECTION_BLOCKS,
							     (places[i]->y + 0.5) * HG_SECTION_BLOCKS,
							     (places[i]->z + 0.5) * HG_SECTION_BLOCKS });
	return (distances[0] > distances[1]) - (distances[0] < distances[1]);
}

/* Unpacks the sections that may differ from the subject's. If they are too many, the nearest count. */
static void unpack_differing(struct hg_comparison *comparison, const struct hg_shadow *shadow,
			     const struct hg_world_copy *world, enum hg_plane_kind kind)
{
	struct hg_place *places = NULL;
	size_t count = 0;

	for (size_t i = 0; i < world->section_count; i++) {
		const struct hg_section_copy *ours = &world->sections[i];
		const struct hg_section_copy *theirs = hg_copied_section(&comparison->subject, ours->at);

		if (theirs && theirs->digests[kind] != ours->digests[kind])
			HG_APPEND(places, count, ours->at);
	}
	if (places)
		qsort_r(places, count, sizeof *places, nearest_first, comparison->subject.place.value);
	for (size_t i = 0; i < count; i++)
		hg_copied_section(world, places[i])->cells[kind] =
			unpack(comparison, shadow, plane_at(shadow, places[i], kind), kind, HG_MAX_UNPACKED);
	free(places);
}

static void copy_edits(const struct hg_notes *notes, struct hg_world_copy *world)
{
	for (size_t i = 0; i < notes->count; i++) {
		const struct hg_note *note = &notes->ring[i];
		struct hg_edit_copy edit = { note->place, note->plane, note->scope == HG_OF_SECTION,
					     note->time_us, "" };

		if (note->kind == HG_NOTE_EDIT_DROPPED ||
		    (note->kind == HG_NOTE_DROPPED && edit.is_of_section))
			hg_text_copy(edit.rule, sizeof edit.rule,
				     hg_span_of(note->rule ? note->rule : "a filter"));
		else if (note->kind != HG_NOTE_EDITED)
			continue;
		HG_APPEND(world->edits, world->edit_count, edit);
	}
}

static void copy_terrain(const struct hg_terrain *terrain, struct hg_world_copy *world)
{
	const struct hg_terrain_column *column;

	TAILQ_FOREACH(column, &terrain->by_age, by_age)
		for (const struct hg_section *one = column->sections; one < column->sections + column->count;
		     one++)
			if (one->state == HG_SECTION_LOADED || one->state == HG_SECTION_ABSENT)
				HG_APPEND(world->sections, world->section_count,
					  (struct hg_section_copy){
						  { column->xz[0], one->y, column->xz[1] },
						  one->since_us,
						  { digest_of(hg_section_plane(terrain, one, HG_BLOCKS),
							      HG_BLOCKS),
						    digest_of(hg_section_plane(terrain, one, HG_FLUIDS),
							      HG_FLUIDS) },
						  { NULL } });
	if (world->sections)
		qsort(world->sections, world->section_count, sizeof *world->sections, hg_place_order);
	copy_edits(&terrain->of_blocks, world);
	copy_edits(&terrain->of_sections, world);
	if (terrain->of_blocks.overflowed && terrain->of_blocks.count == HG_MAX_NOTES)
		world->edits_from_us = terrain->of_blocks.ring[terrain->of_blocks.oldest].time_us;
}

/* Without entities, terrain and name. */
static struct hg_world_copy outline(struct hg_compared player)
{
	const struct hg_entities *entities = player.shadow->entities;
	struct hg_world_copy world = { .now_us = HG_MAX(player.now_us, player.shadow->now_us),
				       .own_id = entities->own_id,
				       .knows_all = !entities->has_gaps,
				       .radius = hg_entities_view_radius(player.shadow) };
	struct hg_entity own;

	hg_entity_read(player.shadow, hg_entities_own(player.shadow), &own);
	if (!own.position)
		return world;
	world.place =
		measure(&own.transform->recent, own.transform->recent_axes, 3, own.position, world.now_us);
	world.has_settled = world.now_us - own.networked->first_us >= HG_IN_FLIGHT_US;
	return world;
}

static void fill(const struct hg_comparison *comparison, struct hg_compared player,
		 struct hg_world_copy *world)
{
	struct hg_buf name = { 0 };

	hg_text_escape(&name, hg_span_of(player.name[0] ? player.name : "(no name)"));
	world->name = hg_strdup(hg_buf_text(&name));
	hg_buf_fini(&name);
	copy_entities(comparison, player.shadow, world);
	if (comparison->scope != HG_COMPARE_WITNESS)
		copy_terrain(player.shadow->terrain, world);
}

struct hg_comparison *hg_comparison_new(struct hg_compared subject, enum hg_compare_scope scope)
{
	struct hg_comparison *comparison = HG_NEW(struct hg_comparison);

	comparison->scope = scope;
	comparison->backend = hg_strdup(subject.backend ? subject.backend : "");
	comparison->in_world = subject.shadow->entities->in_world;
	memcpy(comparison->world, subject.shadow->entities->world, sizeof comparison->world);
	comparison->subject = outline(subject);
	fill(comparison, subject, &comparison->subject);
	return comparison;
}

void hg_comparison_add(struct hg_comparison *comparison, struct hg_compared other)
{
	const struct hg_world_copy *subject = &comparison->subject;
	const struct hg_entities *entities = other.shadow->entities;
	struct hg_world_copy world = outline(other);

	if (!comparison->in_world || !entities->in_world || !subject->place.is_known ||
	    !world.place.is_known ||
	    memcmp(comparison->world, entities->world, sizeof comparison->world) != 0 ||
	    strcmp(comparison->backend, other.backend ? other.backend : "") != 0)
		return;
	world.distance = hg_distance(subject->place.value, world.place.value);
	if (comparison->scope != HG_COMPARE_PAIR && !(world.distance <= subject->radius))
		return;
	fill(comparison, other, &world);
	for (enum hg_plane_kind kind = 0; kind < HG_PLANES; kind++)
		unpack_differing(comparison, other.shadow, &world, kind);
	HG_APPEND(comparison->others, comparison->other_count, world);
}

static void unpack_subject(struct hg_comparison *comparison, const struct hg_shadow *subject,
			   struct hg_place at, enum hg_plane_kind kind)
{
	struct hg_section_copy *ours = hg_copied_section(&comparison->subject, at);
	const struct hg_plane *plane = plane_at(subject, at, kind);

	/* A section that has changed since the first visit has an update on its way. */
	if (!ours->cells[kind] && plane && digest_of(plane, kind) == ours->digests[kind])
		ours->cells[kind] = unpack(comparison, subject, plane, kind, 2 * (size_t)HG_MAX_UNPACKED);
}

void hg_comparison_complete(struct hg_comparison *comparison, const struct hg_shadow *subject)
{
	for (size_t i = 0; i < comparison->other_count; i++) {
		const struct hg_world_copy *other = &comparison->others[i];

		for (size_t k = 0; k < other->section_count; k++)
			for (enum hg_plane_kind kind = 0; kind < HG_PLANES; kind++)
				if (other->sections[k].cells[kind])
					unpack_subject(comparison, subject, other->sections[k].at, kind);
	}
}

static void free_world(struct hg_world_copy *world)
{
	free(world->name);
	free(world->entities);
	free(world->sections);
	free(world->edits);
}

void hg_comparison_free(struct hg_comparison *comparison)
{
	if (!comparison)
		return;
	free_world(&comparison->subject);
	for (size_t i = 0; i < comparison->other_count; i++)
		free_world(&comparison->others[i]);
	for (size_t i = 0; i < comparison->unpacked_count; i++)
		free(comparison->unpacked[i]);
	free(comparison->others);
	free(comparison->unpacked);
	free(comparison->backend);
	free(comparison);
}
