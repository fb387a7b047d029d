/* The life of an instance, and the calls that are about the instance itself. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "filters/plugin/internal.h"
#include "filters/words/words.h"

enum { LOG_BURST_LINES = 100, LOG_MS_PER_LINE = 100, LOG_LINE_BYTES = 2048 };

void hg_plugin_enter(struct hygate *hg)
{
	hg->host->depth++;
}

void hg_plugin_leave(struct hygate *hg)
{
	struct hg_plugin_host *host = hg->host;

	if (--host->depth)
		return;
	if (host->texts.bytes)
		hg_arena_reset(&host->texts);
	host->edited_bytes = 0;
	hg_path_cache_clear(&host->cache);
}

const char *hg_plugin_lend(struct hygate *hg, struct hg_span text, size_t *size)
{
	if (hg->host->texts.bytes + text.len > HG_PLUGIN_CALL_BYTES) {
		hygate_fail(hg, "one callback may read %d MiB of text", HG_PLUGIN_CALL_BYTES >> 20);
		return NULL;
	}
	if (size)
		*size = text.len;
	return hg_arena_dup(&hg->host->texts, text);
}

bool hg_plugin_is_name(const char *name)
{
	size_t len = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_");

	return len && len <= HG_PLUGIN_NAME_BYTES && !name[len];
}

struct start {
	struct hygate *hg;
	bool ok;
	struct hg_error err;
};

static void set_up(void *user)
{
	struct start *start = user;
	struct hygate *hg = start->hg;

	hg_plugin_enter(hg);
	start->ok = hg->plugin->setup(hg->plugin, hg, &start->err);
	hg_plugin_leave(hg);
}

static void shut_down(void *user)
{
	struct hygate *hg = user;

	hg->closing = true;
	hg_plugin_deregister_all(hg);
	hg_plugin_release_all(hg);
	hg_plugin_enter(hg);
	if (hg->plugin->shutdown)
		hg->plugin->shutdown(hg);
	hg_plugin_leave(hg);
}

static void instance_free(struct hygate *hg)
{
	hg_inspector_run(hg->host->inspector, shut_down, hg);
	free(hg);
}

static struct hygate *instance_new(struct hg_plugin_host *host, struct hg_plugin *plugin, int rank,
				   struct hg_problems *problems)
{
	struct start start = { .hg = HG_NEW(struct hygate) };

	start.hg->host = host;
	start.hg->plugin = plugin;
	start.hg->generation = plugin->generation;
	start.hg->rank = rank;
	TAILQ_INIT(&start.hg->timers);
	hg_inspector_run(host->inspector, set_up, &start);
	if (start.ok)
		return start.hg;
	hg_problem(problems, "%s", start.err.text);
	instance_free(start.hg);
	return NULL;
}

struct hg_plugin_host *hg_plugin_host_new(struct hg_plugins *plugins, struct hg_inspector *inspector,
					  const struct hg_plugin_outside *outside,
					  struct hg_problems *problems)
{
	struct hg_plugin_host *host = HG_NEW(struct hg_plugin_host);

	host->plugins = plugins;
	host->inspector = inspector;
	host->outside = *outside;
	host->schedule.wake_ms = UINT64_MAX;
	TAILQ_INIT(&host->extensions);
	hg_plugin_track_players(host);
	for (; host->count < plugins->loaded.count; host->count++) {
		host->instances[host->count] = instance_new(host, plugins->loaded.all[host->count],
							    HG_RANK_PLUGINS + (int)host->count, problems);
		if (!host->instances[host->count]) {
			hg_plugin_host_free(host);
			return NULL;
		}
	}
	return host;
}

void hg_plugin_host_free(struct hg_plugin_host *host)
{
	if (!host)
		return;
	host->closing = true;
	while (host->count)
		instance_free(host->instances[--host->count]);
	hg_plugin_forget_players(host);
	if (host->matcher)
		hg_matcher_free(host->matcher);
	hg_arena_fini(&host->texts);
	free(host);
}

/* Takes the plugin's instance off the host's list. Returns NULL if it has none. */
static struct hygate *take_instance(struct hg_plugin_host *host, const struct hg_plugin *plugin)
{
	for (size_t i = 0; i < host->count; i++) {
		struct hygate *hg = host->instances[i];

		if (hg->plugin == plugin) {
			memmove(&host->instances[i], &host->instances[i + 1],
				(--host->count - i) * sizeof *host->instances);
			return hg;
		}
	}
	return NULL;
}

/* Moves the plugin's instance to the end of the list, or a new one if its script has changed. */
static void refresh_instance(struct hg_plugin_host *host, struct hg_plugin *plugin, int rank,
			     struct hg_problems *problems)
{
	struct hygate *old = take_instance(host, plugin);
	bool is_current = old && old->generation == plugin->generation;
	struct hygate *fresh = is_current ? NULL : instance_new(host, plugin, rank, problems);

	if (fresh) {
		host->instances[host->count++] = fresh;
		if (old)
			instance_free(old);
	} else if (old) {
		/* A version that fails is then tried, and reported, only once. */
		old->generation = plugin->generation;
		hg_plugin_set_rank(old, rank);
		host->instances[host->count++] = old;
	}
}

void hg_plugin_host_refresh(struct hg_plugin_host *host, struct hg_problems *problems)
{
	const struct hg_plugins *plugins = host->plugins;

	host->knows_components = false; /* the reload may have brought a build */
	for (size_t i = 0; i < plugins->removed.count; i++) {
		struct hygate *hg = take_instance(host, plugins->removed.all[i]);

		if (hg)
			instance_free(hg);
	}
	for (size_t i = 0; i < plugins->loaded.count; i++)
		refresh_instance(host, plugins->loaded.all[i], HG_RANK_PLUGINS + (int)i, problems);
}

const char *hygate_name(const struct hygate *hg)
{
	return hg->plugin->name;
}

void hygate_set_data(struct hygate *hg, void *data)
{
	hg->data = data;
}

void *hygate_data(const struct hygate *hg)
{
	return hg->data;
}

size_t hygate_worker(const struct hygate *hg)
{
	return hg->host->outside.worker;
}

size_t hygate_worker_count(const struct hygate *hg)
{
	return hg->host->outside.worker_count;
}

uint64_t hygate_now_ms(const struct hygate *hg)
{
	return hg->host->outside.now_ms(hg->host->outside.user);
}

const char *hygate_error(const struct hygate *hg)
{
	return hg->error.text;
}

bool hygate_fail(struct hygate *hg, const char *format, ...)
{
	struct hg_error err; /* an argument may be the error before */
	va_list args;

	va_start(args, format);
	vsnprintf(err.text, sizeof err.text, format, args);
	va_end(args);
	hg->error = err;
	return false;
}

const char *hygate_setting(const struct hygate *hg, const char *key, const char *otherwise)
{
	for (size_t i = 0; i < hg->plugin->setting_count; i++)
		if (!strcasecmp(hg->plugin->settings[i].key, key))
			return hg->plugin->settings[i].value;
	return otherwise;
}

const char *hygate_setting_key(const struct hygate *hg, size_t index)
{
	return index < hg->plugin->setting_count ? hg->plugin->settings[index].key : NULL;
}

/* Each level has an allowance of its own, so that chatter cannot crowd out an error. */
static bool may_log(struct hygate *hg, enum hygate_level level, uint64_t *left_out)
{
	struct hg_plugin_log *log = &hg->plugin->logs[level];
	uint64_t now_ms = hygate_now_ms(hg);

	pthread_mutex_lock(&hg->plugin->lock);

	bool may = log->paid_until_ms < now_ms + LOG_BURST_LINES * LOG_MS_PER_LINE;

	*left_out = log->left_out;
	log->left_out = may ? 0 : log->left_out + 1;
	if (may)
		log->paid_until_ms = HG_MAX(log->paid_until_ms, now_ms) + LOG_MS_PER_LINE;
	pthread_mutex_unlock(&hg->plugin->lock);
	return may;
}

void hygate_log(struct hygate *hg, enum hygate_level level, const char *format, ...)
{
	static const enum hg_level levels[] = { HG_ERROR, HG_WARNING, HG_INFO, HG_DEBUG };
	char line[LOG_LINE_BYTES];
	uint64_t left_out;
	va_list args;

	level = HG_MIN((unsigned)level, HYGATE_DEBUG);
	if (!may_log(hg, level, &left_out))
		return;
	va_start(args, format);
	vsnprintf(line, sizeof line, format, args);
	va_end(args);
	if (left_out)
		hg_log(levels[level], "%s: %s (after %" PRIu64 " more that were left out)", hygate_name(hg),
		       line, left_out);
	else
		hg_log(levels[level], "%s: %s", hygate_name(hg), line);
}
