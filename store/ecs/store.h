/* A store of entities. Those with the same components share an archetype, whose chunks hold up to 16 of them
 * with a column for each component. Adding or removing anything may move entities, so a pointer to a
 * component lasts only until then; a ref lasts as long as the entity.
 *
 * It is bound to its registry's thread, and asserts so. Whoever fills it bounds the number of entities. */
#pragma once

#include "store/ecs/registry.h"

/* An entity outside any store. It owns its components. Zero it, and set the registry. */
struct hg_holder {
	struct hg_registry *registry;
	struct hg_mask mask;
	void *values[HG_MAX_COMPONENTS]; /* private */
};

void hg_holder_fini(struct hg_holder *holder);
/* As their namesakes below, except that a pointer lasts until that component is removed. */
void *hg_holder_get(const struct hg_holder *holder, int component);
void *hg_holder_ensure(struct hg_holder *holder, int component);
void hg_holder_drop(struct hg_holder *holder, int component);

struct hg_store *hg_store_new(struct hg_registry *registry, void *user);
/* Systems hear of each entity's removal, as HG_REASON_UNLOAD. */
void hg_store_free(struct hg_store *store);

struct hg_registry *hg_store_registry(const struct hg_store *store);
void *hg_store_user(const struct hg_store *store);

struct hg_store_counts {
	size_t entities, chunks, archetypes;
};

struct hg_store_counts hg_store_count(const struct hg_store *store);

bool hg_store_has(const struct hg_store *store, struct hg_ref ref);
/* Empty for an entity that is gone. */
struct hg_mask hg_store_mask(const struct hg_store *store, struct hg_ref ref);
/* NULL if the entity is gone or lacks it. */
void *hg_store_get(const struct hg_store *store, struct hg_ref ref, int component);
/* Has the function called just before an entity's components move in memory or go, for an owner who keeps
 * pointers to them. It may call hg_store_get() for that entity, and nothing else of the store. */
void hg_store_on_move(struct hg_store *store, void (*moving)(struct hg_store *store, struct hg_ref ref));
/* Made on first use. */
void *hg_store_resource(struct hg_store *store, int resource);

/* The next six are not for a system, which has its commands instead. For an entity that is gone they do
 * nothing. */

/* Takes the holder's components, and leaves it empty and usable. */
struct hg_ref hg_store_add(struct hg_store *store, struct hg_holder *holder, enum hg_reason reason);
/* Its components go into the holder, which is empty, or are finished if that is NULL. */
void hg_store_remove(struct hg_store *store, struct hg_ref ref, enum hg_reason reason,
		     struct hg_holder *holder);
/* The component, which is added, zeroed, if it was not there. */
void *hg_store_ensure(struct hg_store *store, struct hg_ref ref, int component);
/* Adds the component or replaces it, and takes over what the value owns. */
void hg_store_put(struct hg_store *store, struct hg_ref ref, int component, void *value);
/* Does nothing if it is not there. */
void hg_store_drop(struct hg_store *store, struct hg_ref ref, int component);
/* Carries out the commands that other threads have submitted, and then each system's tick. */
void hg_store_tick(struct hg_store *store);

/* Visits the chunks of the archetypes that match. These may be called from a system too; the commands then
 * wait for the outermost call to end. */
void hg_store_each(struct hg_store *store, const struct hg_query *query, hg_chunk_fn *visit, void *user);
/* Raises an entity's event, or with a zeroed ref the store's. */
void hg_store_raise(struct hg_store *store, struct hg_ref ref, const void *event, const void *data);

enum { HG_PARALLEL_THREADS = 64 };

/* Shares the chunks among up to that many threads and waits for them. A visit gets no store, and may touch
 * only its own chunk. Their commands are carried out afterwards, in the order that hg_store_each() would have
 * given.
 */
void hg_store_each_parallel(struct hg_store *store, const struct hg_query *query, size_t threads,
			    hg_chunk_fn *visit, void *user);
