/* Loads and reloads the plugins of a process, for the hosts of filters/plugin/host.h to run. */
#pragma once

#include "filters/plugin/host.h"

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
 * settings; one with a problem stays as it was, and a faulty list or section changes nothing. Call
 * hg_plugin_host_refresh() on every host before the next reload. Returns true if the shared objects or their
 * settings differ: that needs a restart, so they stay as they were. */
bool hg_plugins_reload(struct hg_plugins *plugins, const char *const *paths, size_t path_count,
		       const struct hg_plugin_setting *settings, size_t setting_count,
		       struct hg_problems *problems);
/* After its hosts. Takes NULL. */
void hg_plugins_free(struct hg_plugins *plugins);
