/* What the ECS's own files share. */
#pragma once

#include <assert.h>
#include <pthread.h>
#include <sys/queue.h>

#include "base/buf.h"
#include "base/table.h"
#include "store/ecs/commands.h"

enum { HG_CHUNK_ROWS = 16 };

struct hg_data {
	char *name; /* NULL for a number that is free */
	size_t bytes;
	void (*fini)(void *user, void *value);
	void *user;
};

STAILQ_HEAD(hg_command_queue, hg_commands);

struct hg_registry {
	pthread_t thread;
	struct hg_data components[HG_MAX_COMPONENTS], resources[HG_MAX_RESOURCES];
	const struct hg_system **systems;
	size_t system_count;
	LIST_HEAD(, hg_store) stores;
	size_t busy;

	pthread_mutex_t lock; /* for the pool, and each store's open and submitted commands */
	struct hg_command_queue pool;
	size_t pooled;
};

struct hg_commands {
	STAILQ_ENTRY(hg_commands) entry;
	struct hg_registry *registry;
	struct hg_store *target; /* while it is open and that store lives */
	LIST_ENTRY(hg_commands) open_entry;
	struct hg_buf log;
	size_t charged_bytes;
};

/* Rows have no gaps: the last one moves into the place of one that leaves. Row r is in chunk r /
 * HG_CHUNK_ROWS. A chunk starts with its refs, so an offset of 0 means that there is no such column. Most
 * archetypes have few entities, so the first chunk starts with room for one and doubles. */
struct hg_archetype {
	struct hg_mask mask;
	size_t chunk_bytes, chunk_rows;
	size_t chunk_count, rows;
	uint8_t **chunks;
	uint32_t offsets[HG_MAX_COMPONENTS];
};

struct hg_slot {
	struct hg_archetype *archetype; /* NULL if it is free */
	uint32_t row;                   /* of a free one, the next free one's index + 1 */
	uint32_t generation;
};

struct hg_store {
	LIST_ENTRY(hg_store) entry;
	struct hg_registry *registry;
	void *user;
	void (*moving)(struct hg_store *store, struct hg_ref ref); /* or NULL */

	struct hg_slot *slots;
	size_t slot_count, entities;
	uint32_t first_free; /* its index + 1 */
	struct hg_archetype **archetypes;
	size_t archetype_count;
	struct hg_table by_mask;
	void *resources[HG_MAX_RESOURCES];

	unsigned visiting, flushing;
	struct hg_commands *pending; /* of the present visit */
	LIST_HEAD(, hg_commands) open;
	struct hg_command_queue submitted;
	size_t submitted_count;
};

static inline void hg_assert_thread(const struct hg_registry *registry)
{
	assert(pthread_equal(registry->thread, pthread_self()));
}

static inline void hg_data_fini(const struct hg_data *type, void *value)
{
	if (type->fini)
		type->fini(type->user, value);
}

/* Moves an entity, or places a new one. Components that it gains are zeroed, and those that it loses are just
 * left. */
void hg_archetype_move(struct hg_store *store, struct hg_ref ref, struct hg_mask mask);
void hg_archetype_leave(struct hg_store *store, struct hg_slot *slot);
struct hg_chunk hg_archetype_chunk(const struct hg_archetype *archetype, size_t index);
/* Frees those without entities. */
void hg_archetypes_sweep(struct hg_store *store);

static inline void *hg_archetype_cell(const struct hg_store *store, const struct hg_archetype *archetype,
				      size_t row, int component)
{
	return archetype->chunks[row / HG_CHUNK_ROWS] + archetype->offsets[component] +
	       row % HG_CHUNK_ROWS * store->registry->components[component].bytes;
}

/* Around any call of a system. The outermost end carries out the commands. */
struct hg_commands *hg_visit_begin(struct hg_store *store);
void hg_visit_end(struct hg_store *store);
/* An empty buffer from the registry's pool. */
struct hg_commands *hg_commands_take(struct hg_registry *registry);
/* Makes the store's open buffers fail when they are submitted. */
void hg_commands_close_all(struct hg_store *store);
/* Carries the commands out on the store, if there is one, and releases their buffer. */
void hg_commands_flush(struct hg_commands *commands, struct hg_store *store);
