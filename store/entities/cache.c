/* Finds an entity and its merged components by its network id, in as few cache lines as can be. With many
 * players, a store has left the processor's cache by its next packet. */
#include "base/alloc.h"
#include "store/entities/internal.h"

enum { CACHE_LINE_BYTES = 64 };

void hg_entity_cache_renew(struct hg_entities *entities, size_t room)
{
	free(entities->cache);
	entities->cache = hg_alloc(room, sizeof *entities->cache);
	entities->cache_room = room;
}

static struct hg_cached_entity *find(const struct hg_entities *entities, int32_t id)
{
	struct hg_cached_entity *cached = hg_entity_cache_place(entities, id);

	if (cached->id != id || !cached->ref.generation) {
		const struct hg_entity_record *record = hg_entity_record_find(entities, id);

		if (!record || record->state != HG_PRESENT)
			return NULL;
		*cached = (struct hg_cached_entity){ .id = id, .ref = record->ref };
	}
	return cached;
}

struct hg_ref hg_entities_find(const struct hg_shadow *shadow, int32_t id)
{
	const struct hg_cached_entity *cached = find(shadow->entities, id);

	return cached ? cached->ref : (struct hg_ref){ 0 };
}

const struct hg_cached_entity *hg_entity_cache_fill(const struct hg_entities *entities, int32_t id)
{
	struct hg_cached_entity *cached = find(entities, id);

	if (!cached)
		return NULL;
	cached->networked = hg_store_get(entities->store, cached->ref, HG_NETWORKED);
	for (int c = HG_NETWORKED + 1; cached->networked && c < HG_MERGED_COMPONENTS; c++) {
		const uint8_t *value = hg_store_get(entities->store, cached->ref, c);
		ptrdiff_t offset = value ? value - cached->networked : 0;

		cached->offsets[c] = offset > 0 && offset <= UINT16_MAX ? (uint16_t)offset : 0;
	}
	return cached;
}

void hg_entity_cache_on_move(struct hg_store *store, struct hg_ref ref)
{
	const struct hg_shadow *shadow = hg_store_user(store);
	const struct hg_networked *networked = hg_store_get(store, ref, HG_NETWORKED);

	if (networked)
		hg_entity_cache_place(shadow->entities, networked->id)->networked = NULL;
}

static inline void prefetch(const uint8_t *value, size_t bytes)
{
	for (size_t at = 0; at < bytes; at += CACHE_LINE_BYTES)
		__builtin_prefetch(value + at, 1);
	__builtin_prefetch(value + bytes - 1, 1);
}

void hg_entity_prefetch(const struct hg_entities *entities, int32_t id, unsigned components)
{
	const struct hg_cached_entity *cached = hg_entity_locate(entities, id);

	if (!cached || !cached->networked)
		return;
	prefetch(cached->networked, sizeof(struct hg_networked));
	if (components & 1u << HG_TRANSFORM && cached->offsets[HG_TRANSFORM])
		prefetch(cached->networked + cached->offsets[HG_TRANSFORM], sizeof(struct hg_transform));
	if (components & 1u << HG_MOVEMENT && cached->offsets[HG_MOVEMENT])
		prefetch(cached->networked + cached->offsets[HG_MOVEMENT], sizeof(struct hg_movement));
	if (components & 1u << HG_STATS && cached->offsets[HG_STATS])
		prefetch(cached->networked + cached->offsets[HG_STATS], sizeof(struct hg_stats));
}
