/* Which ids this world has had, and what became of those that are gone. */
#include <math.h>

#include "base/alloc.h"
#include "base/text.h"
#include "store/entities/internal.h"

struct hg_entity_record *hg_entity_record_find(const struct hg_entities *entities, int32_t id)
{
	return hg_table_get(&entities->by_id, hg_span(&id, sizeof id));
}

const struct hg_entity_fate *hg_entity_fate(const struct hg_entity_record *record)
{
	static const struct hg_entity_fate none;

	return record->fate ? record->fate : &none;
}

struct hg_entity_fate *hg_entity_fate_ensure(struct hg_entity_record *record)
{
	if (!record->fate)
		record->fate = HG_NEW(struct hg_entity_fate);
	return record->fate;
}

static void free_record(struct hg_entity_record *record)
{
	free(record->fate);
	free(record);
}

static void list_as_gone(struct hg_entities *entities, struct hg_entity_record *record)
{
	struct hg_entity_record *oldest = TAILQ_FIRST(&entities->gone);

	if (entities->gone_count == HG_REMEMBERED_ENTITIES) {
		entities->forgotten_up_to = HG_MAX(entities->forgotten_up_to, oldest->id);
		TAILQ_REMOVE(&entities->gone, oldest, entry);
		free_record(hg_table_remove(&entities->by_id, hg_span(&oldest->id, sizeof oldest->id)));
		entities->gone_count--;
	}
	TAILQ_INSERT_TAIL(&entities->gone, record, entry);
	entities->gone_count++;
}

struct hg_entity_record *hg_entity_record_get(struct hg_entities *entities, int32_t id)
{
	struct hg_entity_record *record = hg_entity_record_find(entities, id);

	if (!record) {
		record = HG_NEW(struct hg_entity_record);
		record->id = id;
		hg_table_put(&entities->by_id, hg_span(&record->id, sizeof record->id), record);
		list_as_gone(entities, record);
	}
	return record;
}

static void mark_gone(struct hg_shadow *shadow, struct hg_entity_record *record, bool evicted)
{
	struct hg_entities *entities = shadow->entities;
	struct hg_entity_fate *fate = hg_entity_fate_ensure(record);
	struct hg_entity entity, own;

	hg_entity_read(shadow, record->ref, &entity);
	hg_entity_read(shadow, hg_entities_own(shadow), &own);
	hg_text_copy(fate->name, sizeof fate->name, entity.name.len ? entity.name : entity.model);
	fate->distance = entity.position && own.position ? hg_distance(entity.position, own.position) : NAN;
	fate->had_skin =
		entity.name.len && hg_store_get(entities->store, record->ref, entities->shared->skin);
	fate->gone_us = shadow->now_us;
	hg_store_remove(entities->store, record->ref, evicted ? HG_REASON_UNLOAD : HG_REASON_REMOVE, NULL);
	record->state = evicted ? HG_EVICTED : HG_REMOVED;
	record->ref = (struct hg_ref){ 0 };
	*hg_entity_cache_place(entities, record->id) = (struct hg_cached_entity){ 0 };
	TAILQ_REMOVE(&entities->present, record, entry);
	list_as_gone(entities, record);
}

void hg_entity_record_remove(struct hg_shadow *shadow, struct hg_entity_record *record)
{
	if (record->state == HG_PRESENT) {
		mark_gone(shadow, record, false);
	} else if (record->state != HG_REMOVED) {
		/* The client had it, though the store did not. */
		struct hg_entity_fate *fate = hg_entity_fate_ensure(record);

		record->state = HG_REMOVED;
		fate->gone_us = shadow->now_us;
		fate->distance = NAN;
	}
}

static void make_room(struct hg_shadow *shadow)
{
	struct hg_entities *entities = shadow->entities;
	struct hg_entity_record *oldest = TAILQ_FIRST(&entities->present);

	if (oldest && oldest->id == entities->own_id)
		oldest = TAILQ_NEXT(oldest, entry);
	if (!oldest || entities->by_id.count - entities->gone_count < shadow->limits->entities)
		return;
	hg_finding_raise(
		shadow, HG_STORE_FULL, HG_NO_ENTITY,
		"The player has been sent over %zu entities, so the store forgets the oldest. Traffic is not "
		"affected. Raise "
		"store.max_entities to see them all.",
		shadow->limits->entities);
	entities->has_gaps = true;
	mark_gone(shadow, oldest, true);
}

void hg_entity_record_add(struct hg_shadow *shadow, int32_t id, enum hg_reason reason)
{
	struct hg_entities *entities = shadow->entities;

	make_room(shadow);

	struct hg_entity_record *record = hg_entity_record_get(entities, id);

	TAILQ_REMOVE(&entities->gone, record, entry);
	entities->gone_count--;
	TAILQ_INSERT_TAIL(&entities->present, record, entry);
	record->ref = hg_store_add(entities->store, &entities->shared->holder, reason);
	record->state = HG_PRESENT;
	if (entities->by_id.count - entities->gone_count > entities->cache_room)
		hg_entity_cache_renew(entities, 2 * entities->cache_room);
}

void hg_entity_record_forget_all(struct hg_entities *entities)
{
	struct hg_entity_record *record;
	size_t cursor = 0;

	TAILQ_FOREACH(record, &entities->present, entry)
		hg_store_remove(entities->store, record->ref, HG_REASON_UNLOAD, NULL);
	while ((record = hg_table_next(&entities->by_id, &cursor)))
		free_record(record);
	hg_table_fini(&entities->by_id);
	hg_entity_cache_renew(entities, 1);
	TAILQ_INIT(&entities->present);
	TAILQ_INIT(&entities->gone);
	entities->gone_count = 0;
	entities->forgotten_up_to = INT64_MIN;
	entities->has_gaps = false;
}
