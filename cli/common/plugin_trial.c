#include "cli/common/plugin_trial.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "filters/plugins.h"

enum { MAX_MESSAGES = 1024, MESSAGE_BYTES = 16 << 20, MAX_STORED_KEYS = 65536, MAX_TICKS_IN_A_GAP = 1000 };

struct hg_plugin_trial {
	struct hg_plugins *plugins;
	struct hg_plugin_host *host;
	struct hg_plugin_outside outside;
	struct hg_rules *const *rules;
	json_t *stored; /* by "PLUGIN KEY" */

	struct hg_buf *messages;
	size_t message_count, message_bytes;

	int64_t start_us;
	uint64_t clock_ms, due_ms; /* since start_us */
	uint64_t tick_began_ms;    /* by the machine's clock; 0 outside a tick */
};

static uint64_t machine_ms(void)
{
	return (uint64_t)hg_steady_us() / 1000;
}

static uint64_t now_ms(void *user)
{
	const struct hg_plugin_trial *trial = user;

	return trial->clock_ms + (trial->tick_began_ms ? machine_ms() - trial->tick_began_ms : 0);
}

static void wake_after(void *user, uint64_t ms)
{
	((struct hg_plugin_trial *)user)->due_ms = now_ms(user) + ms;
}

static bool broadcast(void *user, struct hg_span message)
{
	struct hg_plugin_trial *trial = user;
	struct hg_buf copy = { 0 };

	if (trial->message_count >= MAX_MESSAGES || trial->message_bytes + message.len > MESSAGE_BYTES)
		return false;
	hg_buf_add(&copy, message);
	trial->message_bytes += message.len;
	HG_APPEND(trial->messages, trial->message_count, copy);
	return true;
}

static const struct hg_words *words(void *user, const char *name)
{
	const struct hg_rules *rules = *((struct hg_plugin_trial *)user)->rules;

	return rules ? hg_rules_words(rules, name) : NULL;
}

static json_t *load(void *user, const char *plugin, const char *key)
{
	struct hg_buf name = { 0 };

	hg_buf_printf(&name, "%s %s", plugin, key);

	json_t *value = json_object_get(((struct hg_plugin_trial *)user)->stored, hg_buf_text(&name));

	hg_buf_fini(&name);
	return json_deep_copy(value);
}

static bool store(void *user, const char *plugin, const char *key, json_t *value, struct hg_error *err)
{
	json_t *stored = ((struct hg_plugin_trial *)user)->stored;
	struct hg_buf name = { 0 };

	hg_buf_printf(&name, "%s %s", plugin, key);
	json_object_del(stored, hg_buf_text(&name));

	bool fits = json_object_size(stored) < MAX_STORED_KEYS;

	if (value && fits)
		json_object_set_nocheck(stored, hg_buf_text(&name), value);
	json_decref(value);
	hg_buf_fini(&name);
	return !value || fits || hg_fail(err, "a trial stores %d values at most", MAX_STORED_KEYS);
}

struct hg_plugin_trial *hg_plugin_trial_new(const struct hg_args *args, struct hg_inspector *inspector,
					    struct hg_rules *const *rules, struct hg_problems *problems)
{
	const char **paths = NULL;
	size_t count = 0;

	for (size_t i = 0; i < args->flag_count; i++)
		if (!strcmp(args->flags[i].flag->name, "plugin"))
			HG_APPEND(paths, count, args->flags[i].value);
	if (!count)
		return NULL;

	struct hg_plugin_trial *trial = HG_NEW(struct hg_plugin_trial);

	*trial = (struct hg_plugin_trial){
		.plugins = hg_plugins_load(paths, count, NULL, 0, problems),
		.outside = { .worker_count = 1,
			     .now_ms = now_ms,
			     .wake_after = wake_after,
			     .broadcast = broadcast,
			     .user = trial,
			     .words = words,
			     .load = load,
			     .store = store },
		.rules = rules,
		.stored = json_object(),
		.due_ms = UINT64_MAX,
	};
	free(paths);
	if (trial->plugins)
		trial->host = hg_plugin_host_new(trial->plugins, inspector, &trial->outside, problems);
	if (trial->host)
		return trial;
	hg_plugin_trial_free(trial);
	return NULL;
}

void hg_plugin_trial_free(struct hg_plugin_trial *trial)
{
	if (!trial)
		return;
	hg_plugin_host_free(trial->host);
	hg_plugins_free(trial->plugins);
	for (size_t i = 0; i < trial->message_count; i++)
		hg_buf_fini(&trial->messages[i]);
	free(trial->messages);
	json_decref(trial->stored);
	free(trial);
}

/* A message that is sent meanwhile waits for the next call. */
static void deliver_messages(struct hg_plugin_trial *trial)
{
	struct hg_buf *messages = trial->messages;
	size_t count = trial->message_count;

	trial->messages = NULL;
	trial->message_count = trial->message_bytes = 0;
	for (size_t i = 0; i < count; i++) {
		hg_plugin_host_receive(trial->host, hg_buf_span(&messages[i]));
		hg_buf_fini(&messages[i]);
	}
	free(messages);
}

void hg_plugin_trial_advance(struct hg_plugin_trial *trial, int64_t time_us)
{
	if (!trial)
		return;
	if (!trial->start_us)
		trial->start_us = time_us;

	uint64_t target_ms = (uint64_t)HG_MAX(time_us - trial->start_us, 0) / 1000;

	for (size_t ticks = 0; trial->due_ms <= target_ms && ticks < MAX_TICKS_IN_A_GAP; ticks++) {
		trial->clock_ms = HG_MAX(trial->clock_ms, trial->due_ms);
		trial->due_ms = UINT64_MAX;
		trial->tick_began_ms = machine_ms();
		hg_plugin_host_tick(trial->host);
		trial->clock_ms = now_ms(trial);
		trial->tick_began_ms = 0;
	}
	trial->clock_ms = HG_MAX(trial->clock_ms, target_ms);
	deliver_messages(trial);
}
