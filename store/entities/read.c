#include <math.h>

#include "base/alloc.h"
#include "store/entities/internal.h"
#include "store/tables.h"
#include "store/terrain/terrain.h"

enum { USUAL_REQUESTED_CHUNKS = 6, USUAL_MAX_CHUNKS = 32, AT_REST_US = 1000000 };

struct hg_registry *hg_entities_registry(struct hg_shadows *shadows)
{
	return ((struct hg_entity_shared *)hg_shadows_state(shadows, &hg_entity_shared_key))->registry;
}

struct hg_store *hg_entities_store(const struct hg_shadow *shadow)
{
	return shadow->entities->store;
}

int64_t hg_entities_own_id(const struct hg_shadow *shadow)
{
	return shadow->entities->own_id;
}

struct hg_ref hg_entities_own(const struct hg_shadow *shadow)
{
	int64_t id = shadow->entities->own_id;

	return id == HG_NO_ENTITY ? (struct hg_ref){ 0 } : hg_entities_find(shadow, (int32_t)id);
}

static int by_id(const void *left, const void *right, void *store)
{
	const struct hg_networked *a = hg_store_get(store, *(const struct hg_ref *)left, HG_NETWORKED);
	const struct hg_networked *b = hg_store_get(store, *(const struct hg_ref *)right, HG_NETWORKED);

	return (a->id > b->id) - (a->id < b->id);
}

struct hg_ref *hg_entities_sorted(const struct hg_shadow *shadow, size_t *count)
{
	const struct hg_entities *entities = shadow->entities;
	struct hg_ref *refs = hg_alloc(entities->by_id.count, sizeof *refs);
	const struct hg_entity_record *record;

	*count = 0;
	TAILQ_FOREACH(record, &entities->present, entry)
		if (hg_store_get(entities->store, record->ref, HG_NETWORKED))
			refs[(*count)++] = record->ref;
	qsort_r(refs, *count, sizeof *refs, by_id, entities->store);
	return refs;
}

int32_t hg_entities_view_radius(const struct hg_shadow *shadow)
{
	const struct hg_entities *entities = shadow->entities;
	int32_t requested = entities->requested_radius > 0
				    ? (entities->requested_radius - 1) / HG_SECTION_BLOCKS + 1
				    : USUAL_REQUESTED_CHUNKS;
	int32_t most = entities->max_radius > 0 ? entities->max_radius / HG_SECTION_BLOCKS : USUAL_MAX_CHUNKS;

	return HG_MIN(requested, most) * HG_SECTION_BLOCKS;
}

struct hg_view hg_entity_component(const struct hg_shadow *shadow, struct hg_ref ref, int component)
{
	const struct hg_entities *entities = shadow->entities;
	const struct hg_verbatim *kept =
		component != HG_NO_COMPONENT && hg_mask_has(entities->shared->verbatim, component)
			? hg_store_get(entities->store, ref, component)
			: NULL;

	return kept ? (struct hg_view){ kept->type, kept->content->bytes.p } : (struct hg_view){ 0 };
}

static struct hg_span text_of(struct hg_view view)
{
	return hg_view_present(view) ? hg_view_bytes(view) : hg_span(NULL, 0);
}

static void read_health(const struct hg_shadow *shadow, const struct hg_stats *stats, struct hg_entity *out)
{
	int32_t health = hg_tables_health(shadow);
	float min, max;

	for (size_t i = 0; stats && health >= 0 && i < stats->count; i++) {
		if (stats->all[i].index != health)
			continue;
		hg_stat_bounds(shadow, &stats->all[i], &min, &max);
		out->has_health = true;
		out->health = stats->all[i].value;
		out->max_health = max;
	}
}

bool hg_entity_read(const struct hg_shadow *shadow, struct hg_ref ref, struct hg_entity *out)
{
	const struct hg_entity_shared *shared = shadow->entities->shared;
	const struct hg_store *store = shadow->entities->store;
	struct hg_view update = hg_entity_component(shadow, ref, shared->model),
		       model = hg_view_get(update, "model");
	double scale = hg_view_float(hg_view_get(update, "entityScale"));

	*out = (struct hg_entity){
		.networked = hg_store_get(store, ref, HG_NETWORKED),
		.transform = hg_store_get(store, ref, HG_TRANSFORM),
		.movement = hg_store_get(store, ref, HG_MOVEMENT),
		.name = text_of(hg_view_get(hg_entity_component(shadow, ref, shared->nameplate), "text")),
		.model = text_of(hg_view_get(model, "assetId")),
		.has_scale = scale != 0 || hg_view_present(model),
		.scale = scale != 0 ? scale : hg_view_float(hg_view_get(model, "scale")),
	};
	out->position = out->transform && out->transform->has_position ? out->transform->position : NULL;
	read_health(shadow, hg_store_get(store, ref, HG_STATS), out);
	return out->networked;
}

double hg_distance(const double a[3], const double b[3])
{
	return sqrt((a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]) +
		    (a[2] - b[2]) * (a[2] - b[2]));
}

double hg_transform_speed(const struct hg_shadow *shadow, const struct hg_transform *transform)
{
	if (shadow->now_us - transform->moved_us > AT_REST_US)
		return 0;

	double speed = hg_distance(transform->velocity, (const double[3]){ 0 });

	/* A snapshot's history does not tell an infinite velocity from NaN. */
	return isfinite(speed) ? speed : NAN;
}

void hg_entities_each_past_player(const struct hg_shadow *shadow, void (*visit)(void *user, const char *name),
				  void *user)
{
	size_t cursor = 0;

	for (const struct hg_entity_record *record;
	     (record = hg_table_next(&shadow->entities->by_id, &cursor));)
		if (hg_entity_fate(record)->had_skin && hg_entity_fate(record)->name[0])
			visit(user, hg_entity_fate(record)->name);
}
