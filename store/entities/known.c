/* Which ids this world has had, and what became of those that are gone. */
#include <math.h>

#include "base/alloc.h"
#include "base/text.h"
#include "store/entities/internal.h"

struct hg_known *hg_known_find(const struct hg_entities *entities, int32_t id)
{
	struct hg_known *likely = hg_known_likely(entities, id);

	return likely && likely->id == id ? likely : hg_table_get(&entities->by_id, hg_span(&id, sizeof id));
}

static void list_as_gone(struct hg_entities *entities, struct hg_known *known)
{
	struct hg_known *oldest = TAILQ_FIRST(&entities->gone);

	if (entities->gone_count == HG_REMEMBERED_ENTITIES) {
		entities->forgotten_up_to = HG_MAX(entities->forgotten_up_to, oldest->id);
		TAILQ_REMOVE(&entities->gone, oldest, entry);
		free(hg_table_remove(&entities->by_id, hg_span(&oldest->id, sizeof oldest->id)));
		entities->gone_count--;
	}
	TAILQ_INSERT_TAIL(&entities->gone, known, entry);
	entities->gone_count++;
}

struct hg_known *hg_known_get(struct hg_entities *entities, int32_t id)
{
	struct hg_known *known = hg_known_find(entities, id);

	if (!known) {
		known = HG_NEW(struct hg_known);
		known->id = id;
		hg_table_put(&entities->by_id, hg_span(&known->id, sizeof known->id), known);
		list_as_gone(entities, known);
	}
	return known;
}

static void depart(struct hg_shadow *shadow, struct hg_known *known, bool evicted)
{
	struct hg_entities *entities = shadow->entities;
	struct hg_entity entity, own;

	hg_entity_read(shadow, known->ref, &entity);
	hg_entity_read(shadow, hg_entities_own(shadow), &own);
	hg_text_copy(known->name, sizeof known->name, entity.name.len ? entity.name : entity.model);
	known->distance = entity.position && own.position ? hg_distance(entity.position, own.position) : NAN;
	known->gone_us = shadow->now_us;
	hg_store_remove(entities->store, known->ref, evicted ? HG_REASON_UNLOAD : HG_REASON_REMOVE, NULL);
	known->fate = evicted ? HG_EVICTED : HG_REMOVED;
	known->ref = (struct hg_ref){ 0 };
	if (entities->by_low_bits[known->id & (HG_LIKELY_IDS - 1)] == known)
		entities->by_low_bits[known->id & (HG_LIKELY_IDS - 1)] = NULL;
	TAILQ_REMOVE(&entities->present, known, entry);
	list_as_gone(entities, known);
}

void hg_known_remove(struct hg_shadow *shadow, struct hg_known *known)
{
	if (known->fate == HG_PRESENT) {
		depart(shadow, known, false);
	} else if (known->fate != HG_REMOVED) {
		/* The client had it, though the store did not. */
		known->fate = HG_REMOVED;
		known->gone_us = shadow->now_us;
		known->distance = NAN;
	}
}

static void make_room(struct hg_shadow *shadow)
{
	struct hg_entities *entities = shadow->entities;
	struct hg_known *oldest = TAILQ_FIRST(&entities->present);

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
	depart(shadow, oldest, true);
}

void hg_known_arrive(struct hg_shadow *shadow, int32_t id, enum hg_reason reason)
{
	struct hg_entities *entities = shadow->entities;

	make_room(shadow);

	struct hg_known *known = hg_known_get(entities, id);

	TAILQ_REMOVE(&entities->gone, known, entry);
	entities->gone_count--;
	TAILQ_INSERT_TAIL(&entities->present, known, entry);
	known->ref = hg_store_add(entities->store, &entities->commons->holder, reason);
	known->fate = HG_PRESENT;
	entities->by_low_bits[id & (HG_LIKELY_IDS - 1)] = known;
}

void hg_known_forget_all(struct hg_entities *entities)
{
	struct hg_known *known;
	size_t cursor = 0;

	TAILQ_FOREACH(known, &entities->present, entry)
		hg_store_remove(entities->store, known->ref, HG_REASON_UNLOAD, NULL);
	while ((known = hg_table_next(&entities->by_id, &cursor)))
		free(known);
	hg_table_fini(&entities->by_id);
	memset(entities->by_low_bits, 0, sizeof entities->by_low_bits);
	TAILQ_INIT(&entities->present);
	TAILQ_INIT(&entities->gone);
	entities->gone_count = 0;
	entities->forgotten_up_to = INT64_MIN;
	entities->has_gaps = false;
}
