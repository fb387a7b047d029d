/* Runs plugins on a worker. filters/plugin/hygate_plugin.h is the interface that they are given. */
#pragma once

#include <jansson.h>

#include "base/problems.h"
#include "filters/inspector.h"

/* See filters/plugins.h. */
struct hg_plugins;

/* One worker's instances of the plugins. All of its calls are for that worker's thread. */
struct hg_plugin_host;

/* What a host needs of its worker, since it does no I/O itself. */
struct hg_plugin_outside {
	size_t worker, worker_count;
	/* A clock that never goes back. It must advance during a callback, since timers are charged by it. */
	uint64_t (*now_ms)(void *user);
	/* Call hg_plugin_host_tick() after this long. Replaces the request before. */
	void (*wake_after)(void *user, uint64_t ms);
	/* Hand a copy of these bytes to hg_plugin_host_receive() of every host, this one too, later and in
	 * order. False if too many are under way (1,024 or 16 MiB). */
	bool (*broadcast)(void *user, struct hg_span message);
	void *user;

	/* The rest is optional. */
	/* The list of that name in the rules in force, or NULL. */
	const struct hg_words *(*words)(void *user, const char *name);
	/* A plugin's stored values. `load` gives a new value or NULL; `store` takes one, and NULL deletes. */
	json_t *(*load)(void *user, const char *plugin, const char *key);
	bool (*store)(void *user, const char *plugin, const char *key, json_t *value, struct hg_error *err);
	/* Sends the player to the backend of that name. */
	bool (*move)(struct hg_conn *conn, const char *backend, struct hg_error *err);
};

/* Sets each plugin up, in order, behind the rules. NULL if one fails. The inspector's tracker, without which
 * plugins have no store, outlives the host. */
struct hg_plugin_host *hg_plugin_host_new(struct hg_plugins *plugins, struct hg_inspector *inspector,
					  const struct hg_plugin_outside *outside,
					  struct hg_problems *problems);
/* Shuts each down. After the inspector's connections were freed, and before the inspector. Takes NULL. */
void hg_plugin_host_free(struct hg_plugin_host *host);

/* Follows hg_plugins_reload(): starts, replaces, reorders and shuts down scripts. One whose new version fails
 * to set up keeps the old one. The thread that reloads waits meanwhile. */
void hg_plugin_host_refresh(struct hg_plugin_host *host, struct hg_problems *problems);
void hg_plugin_host_tick(struct hg_plugin_host *host);
void hg_plugin_host_receive(struct hg_plugin_host *host, struct hg_span message);
