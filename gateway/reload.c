#include "gateway/reload.h"

#include <ctype.h>

#include "gateway/config/schemas.h"
#include "gateway/notify.h"
#include "gateway/service.h"

/* NULL if there are problems. */
static struct hg_generation *read_generation(const struct hg_gateway *gateway, struct hg_buf *restart_keys,
					     struct hg_problems *problems)
{
	const struct hg_gateway_extras *extras = &gateway->extras;
	struct hg_config config;

	if (extras->read_config) {
		hg_config_init(&config);
		extras->read_config(extras->config_source, &config, problems);
		hg_config_keep_running(&config, gateway->startup, restart_keys);
	} else {
		hg_config_copy(&config, gateway->startup);
	}

	struct hg_generation *next =
		hg_generation_new(&config, extras->rules_text, gateway->generation, problems);

	hg_config_fini(&config);
	return next;
}

struct hg_generation *hg_gateway_hold_generation(struct hg_gateway *gateway)
{
	pthread_mutex_lock(&gateway->generation_lock);

	struct hg_generation *generation = hg_generation_hold(gateway->generation);

	pthread_mutex_unlock(&gateway->generation_lock);
	return generation;
}

static void take_up(struct hg_gateway *gateway, struct hg_generation *next, struct hg_buf *restart_keys,
		    struct hg_problems *problems)
{
	struct hg_generation *before = gateway->generation;
	const struct hg_config *config = &next->config;
	struct hg_problems repeats = { 0 };

	hg_generation_succeed(before, next);
	pthread_mutex_lock(&gateway->generation_lock);
	gateway->generation = next;
	pthread_mutex_unlock(&gateway->generation_lock);
	gateway->budget->max_bytes = (size_t)config->buffer_megabytes << 20;
	hg_log_set_level(config->log_level);
	hg_log_set_format(config->log_format);
	if (hg_plugins_reload(gateway->plugins, config->plugins.items, config->plugins.count,
			      config->settings, config->setting_count, problems))
		hg_buf_printf(restart_keys, "%splugins.load (C plugins and their settings)",
			      restart_keys->len ? ", " : "");
	/* A script that fails on one worker fails on each, and is reported once. */
	for (size_t i = 0; i < gateway->worker_count; i++)
		hg_worker_refresh(&gateway->workers[i], problems->count && i ? &repeats : problems);
	hg_problems_fini(&repeats);
	hg_services_reload(gateway, problems);
	hg_schemas_log(next->catalog, before->catalog);
	hg_generation_log_warnings(next);
	hg_generation_release(before);
}

void hg_reload(struct hg_gateway *gateway, struct hg_problems *problems, struct hg_error *summary)
{
	struct hg_buf keys = { 0 }, text = { 0 };

	hg_notify_reloading();

	struct hg_generation *next = read_generation(gateway, &keys, problems);

	if (next)
		take_up(gateway, next, &keys, problems);
	for (size_t i = 0; i < HG_MIN(problems->count, HG_MAX_PROBLEMS); i++)
		hg_log(HG_ERROR, "%s", problems->lines[i]);

	const struct hg_rules *rules = gateway->generation->rules;
	const char *warning = problems->count ? NULL : hg_rules_warning(rules, 0);

	if (!next)
		hg_buf_printf(
			&text,
			"The configuration has errors and was not reloaded, so the old one stays in force");
	else
		hg_buf_printf(&text, "Reloaded%s",
			      problems->count ? ", but what has errors stays in force as it was" : "");
	hg_buf_printf(&text, " (rules: %zu).", hg_rules_count(rules));
	if (next && keys.len)
		hg_buf_printf(&text, " These keys have changed, and take a restart: %s.", hg_buf_text(&keys));
	if (warning)
		hg_buf_printf(&text, " Warning: %s", warning);
	hg_error_set(summary, "%s", hg_buf_text(&text));
	hg_notify_ready(hg_rules_count(rules), problems);
	hg_buf_fini(&keys);
	hg_buf_fini(&text);
}

static void reload_and_log(void *gateway)
{
	struct hg_problems problems = { 0 };
	struct hg_error summary;

	hg_reload(gateway, &problems, &summary);
	summary.text[0] = (char)tolower(summary.text[0]);
	hg_log(problems.count ? HG_WARNING : HG_INFO, "%s", summary.text);
	hg_problems_fini(&problems);
}

void hg_gateway_reload(struct hg_gateway *gateway)
{
	hg_thread_call(gateway->admin, reload_and_log, gateway);
}
