/* Plugins, as the gateway sees them. filters/plugin/hygate_plugin.h is what they see of it. */
#pragma once

#include "base/problems.h"
#include "filters/inspector.h"

/* `key = value` under [plugin.NAME]. */
struct hg_plugin_setting {
	const char *plugin, *key, *value;
};

/* What a process has loaded: shared objects, Lua scripts, settings and the shared table. It copies its
 * arguments. These calls wait for the disk, and are for one thread that is not a worker. */
struct hg_plugins;

/* Opens each .so and compiles each .lua, without setting any up. NULL if there are problems. */
struct hg_plugins *hg_plugins_load(const char *const *paths, size_t path_count,
				   const struct hg_plugin_setting *settings, size_t setting_count,
				   struct hg_problems *problems);
/* Takes up a new configuration and reads the Lua scripts again. They may come, go, change places and get new
 * settings; one with a problem stays as it was. Call hg_plugin_host_refresh() on every host before the next
 * reload. Returns true if the shared objects or their settings differ: that needs a restart, so they stay as
 * they were. */
bool hg_plugins_reload(struct hg_plugins *plugins, const char *const *paths, size_t path_count,
		       const struct hg_plugin_setting *settings, size_t setting_count,
		       struct hg_problems *problems);
/* After its hosts. Takes NULL. */
void hg_plugins_free(struct hg_plugins *plugins);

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
};

/* Sets each plugin up, in order, behind the rules. NULL if one fails. The inspector's tracker, without which
 * plugins have no store, outlives the host. */
struct hg_plugin_host *hg_plugin_host_new(struct hg_plugins *plugins, struct hg_inspector *inspector,
					  const struct hg_plugin_outside *outside,
					  struct hg_problems *problems);
/* Shuts each down. After the inspector's connections were freed, and before the inspector. Takes NULL. */
void hg_plugin_host_free(struct hg_plugin_host *host);

/* Replaces each script that was reloaded. One whose new version fails to set up keeps the old one. The
 * thread that reloads waits meanwhile. */
void hg_plugin_host_refresh(struct hg_plugin_host *host, struct hg_problems *problems);
void hg_plugin_host_tick(struct hg_plugin_host *host);
void hg_plugin_host_receive(struct hg_plugin_host *host, struct hg_span message);
