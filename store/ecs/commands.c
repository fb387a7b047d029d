#include <stdalign.h>

#include "base/alloc.h"
#include "store/ecs/internal.h"

enum { POOLED_BUFFERS = 16, KEEP_BYTES = 64 << 10 };

/* In the log, each is followed by its value: a component, a holder, or the data of a call. */
struct command {
	alignas(max_align_t) enum { ADD, REMOVE, PUT, DROP, RUN } kind;
	int subject; /* a component or a reason */
	struct hg_ref ref;
	size_t value_bytes;
	hg_command_fn *run;
};

struct hg_commands *hg_commands_take(struct hg_registry *registry)
{
	pthread_mutex_lock(&registry->lock);

	struct hg_commands *commands = STAILQ_FIRST(&registry->pool);

	if (commands) {
		STAILQ_REMOVE_HEAD(&registry->pool, entry);
		registry->pooled--;
	}
	pthread_mutex_unlock(&registry->lock);
	if (!commands)
		commands = HG_NEW(struct hg_commands);
	commands->registry = registry;
	return commands;
}

struct hg_commands *hg_commands_open(struct hg_store *store)
{
	struct hg_commands *commands = hg_commands_take(store->registry);

	pthread_mutex_lock(&store->registry->lock);
	commands->target = store;
	LIST_INSERT_HEAD(&store->open, commands, open_entry);
	pthread_mutex_unlock(&store->registry->lock);
	return commands;
}

/* The caller holds the registry's lock. */
static void detach(struct hg_commands *commands)
{
	if (commands->target)
		LIST_REMOVE(commands, open_entry);
	commands->target = NULL;
}

void hg_commands_close_all(struct hg_store *store)
{
	struct hg_commands *commands;

	pthread_mutex_lock(&store->registry->lock);
	LIST_FOREACH(commands, &store->open, open_entry)
		commands->target = NULL;
	pthread_mutex_unlock(&store->registry->lock);
}

static void give_back(struct hg_commands *commands)
{
	struct hg_registry *registry = commands->registry;

	hg_buf_clear(&commands->log, KEEP_BYTES);
	commands->charged_bytes = 0;
	pthread_mutex_lock(&registry->lock);
	detach(commands);

	bool kept = registry->pooled < POOLED_BUFFERS;

	if (kept) {
		STAILQ_INSERT_HEAD(&registry->pool, commands, entry);
		registry->pooled++;
	}
	pthread_mutex_unlock(&registry->lock);
	if (!kept) {
		hg_buf_fini(&commands->log);
		free(commands);
	}
}

static void carry_out(struct hg_store *store, const struct command *command, void *value)
{
	if (command->kind == ADD)
		hg_store_add(store, value, command->subject);
	else if (command->kind == REMOVE)
		hg_store_remove(store, command->ref, command->subject, NULL);
	else if (command->kind == PUT)
		hg_store_put(store, command->ref, command->subject, value);
	else if (command->kind == DROP)
		hg_store_drop(store, command->ref, command->subject);
	else
		command->run(store, value);
}

void hg_commands_flush(struct hg_commands *commands, struct hg_store *store)
{
	for (size_t at = 0; at < commands->log.len;) {
		struct command *command = (void *)(commands->log.p + at);

		if (store)
			carry_out(store, command, command + 1);
		else if (command->kind == PUT)
			hg_data_fini(&commands->registry->components[command->subject], command + 1);
		if (command->kind == ADD)
			hg_holder_fini((void *)(command + 1));
		at += sizeof *command + command->value_bytes;
	}
	give_back(commands);
}

void hg_commands_release(struct hg_commands *commands)
{
	hg_commands_flush(commands, NULL);
}

bool hg_commands_submit(struct hg_commands *commands)
{
	struct hg_registry *registry = commands->registry;

	pthread_mutex_lock(&registry->lock);

	struct hg_store *store = commands->target;
	bool has_room = store && store->submitted_count < HG_SUBMITTED_BUFFERS;

	if (has_room) {
		detach(commands);
		STAILQ_INSERT_TAIL(&store->submitted, commands, entry);
		store->submitted_count++;
	}
	pthread_mutex_unlock(&registry->lock);
	return has_room;
}

/* Returns zeroed room for the value, or NULL. owned_bytes is what the value holds elsewhere. */
static void *reserve(struct hg_commands *commands, struct command command, size_t bytes, size_t owned_bytes)
{
	command.value_bytes =
		(bytes + alignof(max_align_t) - 1) / alignof(max_align_t) * alignof(max_align_t);

	size_t charged = commands->charged_bytes + sizeof command + command.value_bytes + owned_bytes;

	if (charged > HG_COMMANDS_BYTES)
		return NULL;
	commands->charged_bytes = charged;
	hg_buf_add(&commands->log, hg_span(&command, sizeof command));
	hg_buf_extend(&commands->log, command.value_bytes);
	return memset(commands->log.p + commands->log.len - command.value_bytes, 0, command.value_bytes);
}

static bool append(struct hg_commands *commands, struct command command, struct hg_span value,
		   size_t owned_bytes)
{
	void *room = reserve(commands, command, value.len, owned_bytes);

	if (room && value.len)
		memcpy(room, value.p, value.len);
	return room;
}

bool hg_commands_add(struct hg_commands *commands, struct hg_holder *holder, enum hg_reason reason)
{
	size_t owned_bytes = 0;

	for (int c = hg_mask_next(holder->mask, 0); c >= 0; c = hg_mask_next(holder->mask, c + 1))
		owned_bytes += commands->registry->components[c].bytes;
	if (!append(commands, (struct command){ .kind = ADD, .subject = reason },
		    hg_span(holder, sizeof *holder), owned_bytes))
		return false;
	*holder = (struct hg_holder){ .registry = holder->registry };
	return true;
}

bool hg_commands_remove(struct hg_commands *commands, struct hg_ref ref, enum hg_reason reason)
{
	return append(commands, (struct command){ .kind = REMOVE, .subject = reason, .ref = ref },
		      hg_span(NULL, 0), 0);
}

bool hg_commands_put(struct hg_commands *commands, struct hg_ref ref, int component, const void *value)
{
	return append(commands, (struct command){ .kind = PUT, .subject = component, .ref = ref },
		      hg_span(value, commands->registry->components[component].bytes), 0);
}

bool hg_commands_drop(struct hg_commands *commands, struct hg_ref ref, int component)
{
	return append(commands, (struct command){ .kind = DROP, .subject = component, .ref = ref },
		      hg_span(NULL, 0), 0);
}

void *hg_commands_run(struct hg_commands *commands, hg_command_fn *run, size_t bytes)
{
	return reserve(commands, (struct command){ .kind = RUN, .run = run }, bytes, 0);
}
