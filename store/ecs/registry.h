/* The ECS, after the game's own Store. It knows nothing of packets.
 *
 * A registry says what there can be: components, resources, events and systems. Any number of stores
 * (store/ecs/store.h) share it, and they and it belong to the thread that made it. Nothing may be registered
 * or deregistered while one of its stores is calling a system. */
#pragma once

#include "base/span.h"

enum { HG_MAX_COMPONENTS = 128, HG_MAX_RESOURCES = 32, HG_COMPONENT_BYTES = 1024, HG_NO_COMPONENT = -1 };

struct hg_registry;
struct hg_store;
struct hg_commands;

/* An entity. It fails hg_store_has() once the entity is gone, as a zeroed one always does. */
struct hg_ref {
	uint32_t index, generation;
};

/* A set of components. */
struct hg_mask {
	uint64_t words[HG_MAX_COMPONENTS / 64];
};

static inline bool hg_mask_has(struct hg_mask mask, int component)
{
	return mask.words[component / 64] >> component % 64 & 1;
}

static inline struct hg_mask hg_mask_with(struct hg_mask mask, int component)
{
	mask.words[component / 64] |= UINT64_C(1) << component % 64;
	return mask;
}

static inline struct hg_mask hg_mask_without(struct hg_mask mask, int component)
{
	mask.words[component / 64] &= ~(UINT64_C(1) << component % 64);
	return mask;
}

/* The first component of the set that is at least `from`, or HG_NO_COMPONENT. */
int hg_mask_next(struct hg_mask mask, int from);

/* Entities that have all of one set and none of another. Zeroed, it is every entity. */
struct hg_query {
	struct hg_mask all, none;
};

bool hg_query_matches(const struct hg_query *query, struct hg_mask mask);

/* A component or a resource. Its values start zeroed, are aligned for any type, and are moved with memcpy. */
struct hg_data_type {
	const char *name;                      /* copied */
	size_t bytes;                          /* may be 0; HG_COMPONENT_BYTES at most for a component */
	void (*fini)(void *user, void *value); /* optional */
	void *user;
};

/* Entities of one archetype that lie side by side, with a column for each component. */
struct hg_chunk {
	size_t count;
	const struct hg_ref *refs;

	/* private */
	const uint32_t *offsets;
	uint8_t *bytes;
};

/* NULL if these entities lack the component. */
void *hg_chunk_column(const struct hg_chunk *chunk, int component);

/* While these run, the store can be read and components changed in place. Anything that adds or removes goes
 * into `commands`, which are carried out afterwards. */
typedef void hg_chunk_fn(void *user, struct hg_store *store, const struct hg_chunk *chunk,
			 struct hg_commands *commands);

enum hg_reason { HG_REASON_SPAWN, HG_REASON_LOAD, HG_REASON_REMOVE, HG_REASON_UNLOAD };

/* An event's type is any address, such as that of its name. All calls are optional. */
struct hg_system {
	struct hg_query query;
	hg_chunk_fn *tick;
	/* Called once in a tick, outside any visit, so it may call hg_store_each_parallel(). */
	void (*tick_store)(void *user, struct hg_store *store);
	/* After an entity is added, and before it is removed. */
	void (*added)(void *user, struct hg_store *store, struct hg_ref ref, enum hg_reason reason,
		      struct hg_commands *commands);
	void (*removed)(void *user, struct hg_store *store, struct hg_ref ref, enum hg_reason reason,
			struct hg_commands *commands);

	const void *event;
	/* For an event of the whole store, ref is zeroed and the query is not asked. */
	void (*handle)(void *user, struct hg_store *store, struct hg_ref ref, const void *data,
		       struct hg_commands *commands);
	void *user;
};

struct hg_registry *hg_registry_new(void);
/* After its stores and command buffers. */
void hg_registry_free(struct hg_registry *registry);

/* Each returns the new one's number, or HG_NO_COMPONENT if the name is taken, it is too large, or there is no
 * room. */
int hg_registry_add_component(struct hg_registry *registry, const struct hg_data_type *type);
int hg_registry_add_resource(struct hg_registry *registry, const struct hg_data_type *type);
/* These remove its values from every store. No holder or command may still have one. The number may be given
 * again. */
void hg_registry_drop_component(struct hg_registry *registry, int component);
void hg_registry_drop_resource(struct hg_registry *registry, int resource);

/* HG_NO_COMPONENT, or NULL, if there is none. */
int hg_registry_component(const struct hg_registry *registry, const char *name);
const char *hg_registry_component_name(const struct hg_registry *registry, int component);

/* Systems run in the order in which they were added. The system is borrowed until it is dropped. */
void hg_registry_add_system(struct hg_registry *registry, const struct hg_system *system);
void hg_registry_drop_system(struct hg_registry *registry, const struct hg_system *system);
/* Whether any system handles the event, so that making its data is worth the time. */
bool hg_registry_handles(const struct hg_registry *registry, const void *event);
/* Whether one of its stores is calling a system or iterating. */
bool hg_registry_is_busy(const struct hg_registry *registry);
