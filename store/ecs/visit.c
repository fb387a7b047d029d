/* Calling systems and queries, and carrying out their commands afterwards. */
#include "base/alloc.h"
#include "store/ecs/internal.h"

/* Commands can set off systems that give more commands. Past this depth, those are thrown away. */
enum { MAX_FLUSH_DEPTH = 8 };

struct hg_commands *hg_visit_begin(struct hg_store *store)
{
	hg_assert_thread(store->registry);
	store->registry->busy++;
	if (!store->visiting++)
		store->pending = hg_commands_take(store->registry);
	return store->pending;
}

static void flush(struct hg_store *store, struct hg_commands *commands)
{
	store->flushing++;
	hg_commands_flush(commands, store->flushing <= MAX_FLUSH_DEPTH ? store : NULL);
	store->flushing--;
}

void hg_visit_end(struct hg_store *store)
{
	if (!--store->visiting)
		flush(store, store->pending);
	store->registry->busy--;
}

void hg_store_each(struct hg_store *store, const struct hg_query *query, hg_chunk_fn *visit, void *user)
{
	struct hg_commands *commands = hg_visit_begin(store);

	for (size_t a = 0; a < store->archetype_count; a++) {
		const struct hg_archetype *archetype = store->archetypes[a];
		size_t chunks = hg_query_matches(query, archetype->mask) ? archetype->chunk_count : 0;

		for (size_t i = 0; i < chunks; i++) {
			struct hg_chunk chunk = hg_archetype_chunk(archetype, i);

			visit(user, store, &chunk, commands);
		}
	}
	hg_visit_end(store);
}

void hg_store_raise(struct hg_store *store, struct hg_ref ref, const void *event, const void *data)
{
	const struct hg_registry *registry = store->registry;

	if (ref.generation && !hg_store_has(store, ref))
		return;

	struct hg_commands *commands = hg_visit_begin(store);

	for (size_t i = 0; i < registry->system_count; i++) {
		const struct hg_system *system = registry->systems[i];

		if (system->event == event &&
		    (!ref.generation || hg_query_matches(&system->query, hg_store_mask(store, ref))))
			system->handle(system->user, store, ref, data, commands);
	}
	hg_visit_end(store);
}

void hg_store_tick(struct hg_store *store)
{
	struct hg_registry *registry = store->registry;

	hg_assert_thread(registry);
	assert(!store->visiting);
	pthread_mutex_lock(&registry->lock);

	struct hg_commands *commands = STAILQ_FIRST(&store->submitted);

	STAILQ_INIT(&store->submitted);
	store->submitted_count = 0;
	pthread_mutex_unlock(&registry->lock);
	for (struct hg_commands *next; commands; commands = next) {
		next = STAILQ_NEXT(commands, entry);
		flush(store, commands);
	}
	registry->busy++;
	for (size_t i = 0; i < registry->system_count; i++) {
		const struct hg_system *system = registry->systems[i];

		if (system->tick)
			hg_store_each(store, &system->query, system->tick, system->user);
		if (system->tick_store)
			system->tick_store(system->user, store);
	}
	registry->busy--;
}

/* A run of chunks for one thread. */
struct share {
	pthread_t thread;
	bool has_thread;
	const struct hg_chunk *first, *end;
	hg_chunk_fn *visit;
	void *user;
	struct hg_commands *commands;
};

static void *visit_share(void *arg)
{
	struct share *share = arg;

	for (const struct hg_chunk *chunk = share->first; chunk < share->end; chunk++)
		share->visit(share->user, NULL, chunk, share->commands);
	return NULL;
}

struct chunks {
	struct hg_chunk *all;
	size_t count;
};

static void collect(void *user, struct hg_store *store, const struct hg_chunk *chunk,
		    struct hg_commands *commands)
{
	struct chunks *chunks = user;

	(void)store, (void)commands;
	HG_APPEND(chunks->all, chunks->count, *chunk);
}

void hg_store_each_parallel(struct hg_store *store, const struct hg_query *query, size_t threads,
			    hg_chunk_fn *visit, void *user)
{
	struct share shares[HG_PARALLEL_THREADS];
	struct chunks chunks = { 0 };

	assert(!store->visiting);
	hg_store_each(store, query, collect, &chunks);
	threads = HG_MIN(HG_MIN(HG_MAX(threads, 1), HG_PARALLEL_THREADS), chunks.count);
	for (size_t i = 0; i < threads; i++) {
		shares[i] = (struct share){ .first = chunks.all + chunks.count * i / threads,
					    .end = chunks.all + chunks.count * (i + 1) / threads,
					    .visit = visit,
					    .user = user,
					    .commands = hg_commands_take(store->registry) };
		shares[i].has_thread = i && !pthread_create(&shares[i].thread, NULL, visit_share, &shares[i]);
	}
	for (size_t i = 0; i < threads; i++) {
		if (shares[i].has_thread)
			pthread_join(shares[i].thread, NULL);
		else
			visit_share(&shares[i]);
	}
	for (size_t i = 0; i < threads; i++)
		flush(store, shares[i].commands);
	free(chunks.all);
}
