/* Command buffers and parallel systems: the parts of the store that plugins use from other threads. */
#include <stdalign.h>

#include "base/alloc.h"
#include "filters/plugin/extend.h"
#include "store/ecs/commands.h"

struct hygate_commands {
	struct hygate *hg;
	struct hg_commands *buffer;
};

/* A component may be deregistered while a buffer waits, so its handle is looked up only on the worker. */
struct change {
	struct hygate *hg;
	struct hg_ref ref;
	hygate_handle component;
	bool removes;
	size_t bytes;
	alignas(max_align_t) uint8_t value[];
};

static hygate_ref pack(struct hg_ref ref)
{
	return (uint64_t)ref.generation << 32 | ref.index;
}

hygate_ref hygate_entity_ref(struct hygate *hg, hygate_player player, hygate_entity entity)
{
	struct hg_ref ref;

	return hg_plugin_entity(hg, player, entity, &ref) ? pack(ref) : 0;
}

struct hygate_commands *hygate_commands_new(struct hygate *hg, hygate_player player)
{
	const struct hg_shadow *shadow = hg_plugin_shadow(hg, player);

	if (!shadow)
		return NULL;

	struct hygate_commands *commands = HG_NEW(struct hygate_commands);

	*commands = (struct hygate_commands){ hg, hg_commands_open(hg_entities_store(shadow)) };
	return commands;
}

static void apply(struct hg_store *store, void *data)
{
	struct change *change = data;
	const struct hg_plugin_extension *type = hg_plugin_extension(change->hg, change->component);

	if (!type || type->kind != HG_EXTENSION_COMPONENT)
		return;

	const char *name = hg_registry_component_name(hg_store_registry(store), type->number);

	if (change->removes)
		hg_store_drop(store, change->ref, type->number);
	else if (type->release)
		hygate_log(change->hg, HYGATE_ERROR,
			   "a command buffer cannot set %s, which has a release function", name);
	else if (change->bytes != type->bytes)
		hygate_log(change->hg, HYGATE_ERROR, "a command buffer gave %zu bytes for %s, which has %zu",
			   change->bytes, name, type->bytes);
	else
		hg_store_put(store, change->ref, type->number, change->value);
}

static struct change *add_change(struct hygate_commands *commands, hygate_ref entity, hygate_handle component,
				 size_t bytes)
{
	struct change *change = bytes <= HG_COMPONENT_BYTES
					? hg_commands_run(commands->buffer, apply, sizeof *change + bytes)
					: NULL;

	if (change) {
		change->hg = commands->hg;
		change->ref = (struct hg_ref){ (uint32_t)entity, (uint32_t)(entity >> 32) };
		change->component = component;
		change->bytes = bytes;
	}
	return change;
}

bool hygate_commands_set(struct hygate_commands *commands, hygate_ref entity, hygate_handle component,
			 const void *value, size_t size)
{
	struct change *change = add_change(commands, entity, component, size);

	if (change && value)
		memcpy(change->value, value, size);
	return change;
}

bool hygate_commands_remove(struct hygate_commands *commands, hygate_ref entity, hygate_handle component)
{
	struct change *change = add_change(commands, entity, component, 0);

	if (change)
		change->removes = true;
	return change;
}

bool hygate_commands_submit(struct hygate_commands *commands)
{
	bool submitted = hg_commands_submit(commands->buffer);

	if (!submitted)
		hg_commands_release(commands->buffer);
	free(commands);
	return submitted;
}

void hygate_commands_free(struct hygate_commands *commands)
{
	if (commands)
		hg_commands_release(commands->buffer);
	free(commands);
}

/* What the threads of one parallel tick share, and only read. */
struct parallel_tick {
	const struct hg_plugin_extension *system;
	hygate_player player;
};

static void visit_chunk(void *user, struct hg_store *store, const struct hg_chunk *chunk,
			struct hg_commands *buffer)
{
	const struct parallel_tick *tick = user;
	const struct hg_plugin_extension *system = tick->system;
	const struct hg_networked *networked = hg_chunk_column(chunk, HG_NETWORKED);
	const struct hg_transform *transforms = hg_chunk_column(chunk, HG_TRANSFORM);
	uint8_t *values = hg_chunk_column(chunk, system->number);
	struct hygate_commands commands = { system->hg, buffer };

	(void)store;
	for (size_t i = 0; i < chunk->count; i++) {
		struct hygate_row row = {
			.player = tick->player,
			.entity = networked[i].id,
			.ref = pack(chunk->refs[i]),
			.value = values + i * system->bytes,
			.position = transforms && transforms[i].has_position ? transforms[i].position : NULL,
			.commands = &commands,
		};

		system->parallel(&row, system->user);
	}
}

static void tick_in_parallel(void *user, struct hg_store *store)
{
	const struct hg_plugin_extension *system = user;
	const struct hg_conn *conn = ((const struct hg_shadow *)hg_store_user(store))->user;

	if (!system->silent && !conn->over)
		hg_store_each_parallel(store, &system->system.query, system->threads, visit_chunk,
				       &(struct parallel_tick){ system, conn->id });
}

hygate_handle hygate_register_parallel_system(struct hygate *hg, hygate_handle component,
					      const char *components, size_t threads,
					      hygate_parallel_fn *system, void *user)
{
	const struct hg_plugin_extension *type = hg_plugin_own_data(hg, component, HG_EXTENSION_COMPONENT);

	if (!type)
		return 0;
	if (!threads || threads > HG_PARALLEL_THREADS)
		return hygate_fail(hg, "a parallel system has 1 to %d threads", HG_PARALLEL_THREADS);

	struct hg_plugin_extension draft = { .system.tick_store = tick_in_parallel,
					     .parallel = system,
					     .user = user,
					     .threads = threads,
					     .number = type->number,
					     .bytes = type->bytes };

	draft.system.query.all =
		hg_mask_with(hg_mask_with((struct hg_mask){ 0 }, HG_NETWORKED), type->number);
	return hg_plugin_add_system(hg, components, draft);
}
