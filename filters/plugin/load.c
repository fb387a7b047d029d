/* Plugins' files and settings. */
#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

#include "base/alloc.h"
#include "filters/plugin/internal.h"

static const char script_suffix[] = ".lua";

static bool is_script(const char *path)
{
	const char *dot = strrchr(path, '.');

	return dot && !strcasecmp(dot, script_suffix);
}

static bool open_script(struct hg_plugin *plugin, struct hg_error *err)
{
	const char *file = basename(plugin->path);

	plugin->name = hg_span_dup(hg_span(file, strlen(file) - strlen(script_suffix)));
	plugin->script = hg_script_load(plugin->path, err);
	return plugin->script;
}

static bool open_library(struct hg_plugin *plugin, struct hg_error *err)
{
	const char *path = plugin->path;

	if (access(path, R_OK))
		return hg_fail(err, "cannot read the plugin %s: %s", path, strerror(errno));

	/* Without a slash, dlopen would search the system's folders instead. */
	char *located = hg_format("%s%s", strchr(path, '/') ? "" : "./", path);

	plugin->library = dlopen(located, RTLD_NOW | RTLD_LOCAL);
	free(located);
	if (plugin->library)
		return true;

	const char *why = dlerror();

	if (strstr(why, "undefined symbol: hygate_"))
		return hg_fail(err, "%s needs a call that this hygate lacks (%s); upgrade hygate", path, why);
	return hg_fail(err,
		       "%s does not load (%s); a plugin is a shared object for this machine, or a %s file",
		       path, why, script_suffix);
}

static bool open_native(struct hg_plugin *plugin, struct hg_error *err)
{
	const char *path = plugin->path;

	if (!open_library(plugin, err))
		return false;

	const struct hygate_plugin *native = dlsym(plugin->library, "hygate_plugin");

	if (!native)
		return hg_fail(err, "%s is not a plugin: it does not define hygate_plugin", path);
	if (!native->version || native->version > HYGATE_PLUGIN_VERSION)
		return hg_fail(
			err,
			"%s is for version %u of the plugin interface, and this hygate has version %d; "
			"upgrade hygate, or build the plugin against its hygate_plugin.h",
			path, native->version, HYGATE_PLUGIN_VERSION);
	if (!native->name || !native->setup)
		return hg_fail(err, "%s: hygate_plugin needs a name and a setup function", path);
	plugin->native = native;
	plugin->name = hg_strdup(native->name);
	return true;
}

static struct hg_plugin *named(struct hg_plugins *plugins, struct hg_span name)
{
	for (size_t i = 0; i < plugins->count; i++)
		if (plugins->all[i].name && hg_span_is_like(name, plugins->all[i].name))
			return &plugins->all[i];
	return NULL;
}

bool hg_plugin_is_name(const char *name)
{
	size_t len = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_");

	return len && len <= HG_PLUGIN_NAME_BYTES && !name[len];
}

static bool check_name(struct hg_plugins *plugins, const struct hg_plugin *plugin, struct hg_error *err)
{
	if (!hg_plugin_is_name(plugin->name))
		return hg_fail(err, "%s: a plugin's name has 1 to %d letters, digits, - and _, unlike \"%s\"",
			       plugin->path, HG_PLUGIN_NAME_BYTES, plugin->name);

	const struct hg_plugin *first = named(plugins, hg_span_of(plugin->name));

	if (first != plugin)
		return hg_fail(err, "%s: a plugin named \"%s\" was already loaded from %s", plugin->path,
			       plugin->name, first->path);
	return true;
}

static void add_plugin(struct hg_plugins *plugins, const char *path, struct hg_problems *problems)
{
	struct hg_plugin *plugin = &plugins->all[plugins->count];
	struct hg_error err;

	plugin->path = hg_strdup(path);
	plugin->rank = HG_RANK_PLUGINS + (int)plugins->count++;
	pthread_mutex_init(&plugin->lock, NULL);
	if (!(is_script(path) ? open_script : open_native)(plugin, &err) ||
	    !check_name(plugins, plugin, &err))
		hg_problem(problems, "%s", err.text);
}

static void add_setting(struct hg_plugins *plugins, const struct hg_plugin_setting *setting,
			struct hg_problems *problems)
{
	struct hg_plugin *plugin = named(plugins, hg_span_of(setting->plugin));
	struct hg_nearest nearest = { .wrong = hg_span_of(setting->plugin) };

	if (!plugin) {
		for (size_t i = 0; i < plugins->count; i++)
			hg_nearest_offer(&nearest, plugins->all[i].name);
		hg_problem(problems, "[plugin.%s] sets %s, but plugins.load has no plugin of that name%s",
			   setting->plugin, setting->key, hg_nearest_hint(&nearest));
		return;
	}
	HG_APPEND(plugin->settings, plugin->setting_count,
		  (struct hg_plugin_pair){ hg_strdup(setting->key), hg_strdup(setting->value) });
}

struct hg_plugins *hg_plugins_load(const char *const *paths, size_t path_count,
				   const struct hg_plugin_setting *settings, size_t setting_count,
				   struct hg_problems *problems)
{
	struct hg_plugins *plugins = HG_NEW(struct hg_plugins);
	size_t before = problems->count;

	if (path_count > HG_MAX_PLUGINS)
		hg_problem(problems, "plugins.load has %zu plugins; the limit is %d", path_count,
			   HG_MAX_PLUGINS);
	for (size_t i = 0; i < HG_MIN(path_count, HG_MAX_PLUGINS); i++)
		add_plugin(plugins, paths[i], problems);

	/* A plugin that did not load has no name, so its settings would only add false alarms. */
	bool loaded = problems->count == before;

	for (size_t i = 0; loaded && i < setting_count; i++)
		add_setting(plugins, &settings[i], problems);
	if (problems->count == before)
		return plugins;
	hg_plugins_free(plugins);
	return NULL;
}

bool hg_plugins_reload(struct hg_plugins *plugins, const char *const *paths, size_t path_count,
		       const struct hg_plugin_setting *settings, size_t setting_count,
		       struct hg_problems *problems)
{
	(void)paths, (void)path_count, (void)settings, (void)setting_count;
	for (struct hg_plugin *plugin = plugins->all; plugin < plugins->all + plugins->count; plugin++) {
		struct hg_error err;
		struct hg_script *script = plugin->script ? hg_script_load(plugin->path, &err) : NULL;

		if (script) {
			hg_script_free(plugin->script);
			plugin->script = script;
			plugin->generation++;
		} else if (plugin->script) {
			hg_problem(problems, "%s", err.text);
		}
	}
	return false;
}

void hg_plugins_free(struct hg_plugins *plugins)
{
	for (size_t i = 0; plugins && i < plugins->count; i++) {
		struct hg_plugin *plugin = &plugins->all[i];

		if (plugin->library)
			dlclose(plugin->library);
		hg_script_free(plugin->script);
		hg_plugin_free_shared(plugin);
		pthread_mutex_destroy(&plugin->lock);
		for (size_t j = 0; j < plugin->setting_count; j++) {
			free(plugin->settings[j].key);
			free(plugin->settings[j].value);
		}
		free(plugin->settings);
		free(plugin->path);
		free(plugin->name);
	}
	free(plugins);
}
