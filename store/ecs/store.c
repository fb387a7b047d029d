#include "base/alloc.h"
#include "store/ecs/internal.h"

struct hg_store *hg_store_new(struct hg_registry *registry, void *user)
{
	struct hg_store *store = HG_NEW(struct hg_store);

	hg_assert_thread(registry);
	store->registry = registry;
	store->user = user;
	STAILQ_INIT(&store->submitted);
	LIST_INSERT_HEAD(&registry->stores, store, entry);
	return store;
}

void hg_store_free(struct hg_store *store)
{
	hg_commands_close_all(store);
	store->flushing = UINT16_MAX; /* so that systems can add nothing more */
	for (uint32_t i = 0; i < store->slot_count; i++)
		hg_store_remove(store, (struct hg_ref){ i, store->slots[i].generation }, HG_REASON_UNLOAD,
				NULL);
	for (struct hg_commands *commands = STAILQ_FIRST(&store->submitted), *next; commands;
	     commands = next) {
		next = STAILQ_NEXT(commands, entry);
		hg_commands_release(commands);
	}
	for (size_t i = 0; i < HG_MAX_RESOURCES; i++) {
		if (store->resources[i])
			hg_data_fini(&store->registry->resources[i], store->resources[i]);
		free(store->resources[i]);
	}
	hg_archetypes_sweep(store);
	hg_table_fini(&store->by_mask);
	LIST_REMOVE(store, entry);
	free(store->archetypes);
	free(store->slots);
	free(store);
}

struct hg_registry *hg_store_registry(const struct hg_store *store)
{
	return store->registry;
}

void *hg_store_user(const struct hg_store *store)
{
	return store->user;
}

struct hg_store_counts hg_store_count(const struct hg_store *store)
{
	struct hg_store_counts counts = { .entities = store->entities };

	for (size_t i = 0; i < store->archetype_count; i++) {
		counts.chunks += store->archetypes[i]->chunk_count;
		counts.archetypes += !!store->archetypes[i]->rows;
	}
	return counts;
}

/* NULL for an entity that is gone. */
static inline struct hg_slot *slot_of(const struct hg_store *store, struct hg_ref ref)
{
	struct hg_slot *slot = ref.index < store->slot_count ? &store->slots[ref.index] : NULL;

	hg_assert_thread(store->registry);
	return slot && slot->generation == ref.generation && slot->archetype ? slot : NULL;
}

static struct hg_slot *slot_to_change(const struct hg_store *store, struct hg_ref ref)
{
	assert(!store->visiting);
	return slot_of(store, ref);
}

bool hg_store_has(const struct hg_store *store, struct hg_ref ref)
{
	return slot_of(store, ref);
}

struct hg_mask hg_store_mask(const struct hg_store *store, struct hg_ref ref)
{
	const struct hg_slot *slot = slot_of(store, ref);

	return slot ? slot->archetype->mask : (struct hg_mask){ 0 };
}

static inline void *cell(const struct hg_store *store, const struct hg_slot *slot, int component)
{
	return slot && slot->archetype->offsets[component]
		       ? hg_archetype_cell(store, slot->archetype, slot->row, component)
		       : NULL;
}

void *hg_store_get(const struct hg_store *store, struct hg_ref ref, int component)
{
	return cell(store, slot_of(store, ref), component);
}

void hg_store_on_move(struct hg_store *store, void (*moving)(struct hg_store *store, struct hg_ref ref))
{
	store->moving = moving;
}

void *hg_store_resource(struct hg_store *store, int resource)
{
	hg_assert_thread(store->registry);
	if (!store->resources[resource])
		store->resources[resource] = hg_alloc(1, store->registry->resources[resource].bytes);
	return store->resources[resource];
}

static struct hg_ref new_ref(struct hg_store *store)
{
	if (!store->first_free) {
		HG_APPEND(store->slots, store->slot_count, (struct hg_slot){ 0 });
		store->first_free = store->slot_count;
	}

	uint32_t index = store->first_free - 1;
	struct hg_slot *slot = &store->slots[index];

	store->first_free = slot->row;
	slot->generation += slot->generation == UINT32_MAX ? 2 : 1;
	store->entities++;
	return (struct hg_ref){ index, slot->generation };
}

static void tell_systems(struct hg_store *store, struct hg_ref ref, enum hg_reason reason, bool added)
{
	const struct hg_registry *registry = store->registry;

	for (size_t i = 0; i < registry->system_count; i++) {
		const struct hg_system *system = registry->systems[i];

		if ((added ? system->added : system->removed) &&
		    hg_query_matches(&system->query, hg_store_mask(store, ref)))
			(added ? system->added : system->removed)(system->user, store, ref, reason,
								  store->pending);
	}
}

struct hg_ref hg_store_add(struct hg_store *store, struct hg_holder *holder, enum hg_reason reason)
{
	hg_assert_thread(store->registry);
	assert(!store->visiting);

	struct hg_ref ref = new_ref(store);

	hg_archetype_move(store, ref, holder->mask);
	for (int c = hg_mask_next(holder->mask, 0); c >= 0; c = hg_mask_next(holder->mask, c + 1))
		memcpy(hg_archetype_cell(store, store->slots[ref.index].archetype,
					 store->slots[ref.index].row, c),
		       holder->values[c], store->registry->components[c].bytes);
	holder->mask = (struct hg_mask){ 0 };
	hg_visit_begin(store);
	tell_systems(store, ref, reason, true);
	hg_visit_end(store);
	return ref;
}

void hg_store_remove(struct hg_store *store, struct hg_ref ref, enum hg_reason reason,
		     struct hg_holder *holder)
{
	struct hg_slot *slot = slot_to_change(store, ref);

	if (!slot)
		return;
	hg_visit_begin(store);
	tell_systems(store, ref, reason, false);
	for (int c = hg_mask_next(slot->archetype->mask, 0); c >= 0;
	     c = hg_mask_next(slot->archetype->mask, c + 1)) {
		void *value = hg_archetype_cell(store, slot->archetype, slot->row, c);

		if (holder)
			memcpy(hg_holder_ensure(holder, c), value, store->registry->components[c].bytes);
		else
			hg_data_fini(&store->registry->components[c], value);
	}
	hg_archetype_leave(store, slot);
	slot->row = store->first_free;
	store->first_free = ref.index + 1;
	store->entities--;
	hg_visit_end(store);
}

void *hg_store_ensure(struct hg_store *store, struct hg_ref ref, int component)
{
	struct hg_slot *slot = slot_to_change(store, ref);

	if (slot && !slot->archetype->offsets[component])
		hg_archetype_move(store, ref, hg_mask_with(slot->archetype->mask, component));
	return cell(store, slot, component);
}

void hg_store_put(struct hg_store *store, struct hg_ref ref, int component, void *value)
{
	const struct hg_data *type = &store->registry->components[component];
	void *old = hg_store_get(store, ref, component), *place = hg_store_ensure(store, ref, component);

	if (old || !place)
		hg_data_fini(type, old ? old : value);
	if (place && type->bytes)
		memcpy(place, value, type->bytes);
}

void hg_store_drop(struct hg_store *store, struct hg_ref ref, int component)
{
	struct hg_slot *slot = slot_to_change(store, ref);
	void *value = cell(store, slot, component);

	if (!value)
		return;
	hg_data_fini(&store->registry->components[component], value);
	hg_archetype_move(store, ref, hg_mask_without(slot->archetype->mask, component));
}
