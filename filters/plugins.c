#include "filters/plugins.h"

#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

#include "base/alloc.h"
#include "filters/lua/script.h"
#include "filters/plugin/internal.h"

static const char script_suffix[] = ".lua";

static bool is_script(const char *path)
{
	const char *dot = strrchr(path, '.');

	return dot && !strcasecmp(dot, script_suffix);
}

static bool set_up_script(const struct hg_plugin *plugin, struct hygate *hg, struct hg_error *err)
{
	return hg_lua_script_setup(plugin->script, hg, err);
}

static bool open_script(struct hg_plugin *plugin, struct hg_error *err)
{
	plugin->script = hg_lua_script_load(plugin->path, err);
	plugin->setup = set_up_script;
	plugin->shutdown = hg_lua_script_shutdown;
	return plugin->script;
}

static bool set_up_native(const struct hg_plugin *plugin, struct hygate *hg, struct hg_error *err)
{
	return plugin->native->setup(hg) || hg_fail(err, "%s: setup failed: %s", plugin->path,
						    hg->error.text[0] ? hg->error.text : "it gave no reason");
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
	plugin->setup = set_up_native;
	plugin->shutdown = native->shutdown;
	plugin->name = hg_strdup(native->name);
	return true;
}

/* Reads no file. A script is named after its path, and a shared object has no name until it is opened. */
static struct hg_plugin *plugin_new(const char *path)
{
	struct hg_plugin *plugin = HG_NEW(struct hg_plugin);
	const char *file = basename(path);

	plugin->path = hg_strdup(path);
	if (is_script(path))
		plugin->name = hg_span_dup(hg_span(file, strlen(file) - strlen(script_suffix)));
	pthread_mutex_init(&plugin->lock, NULL);
	return plugin;
}

static void plugin_free(struct hg_plugin *plugin)
{
	if (plugin->library)
		dlclose(plugin->library);
	hg_lua_script_free(plugin->script);
	hg_plugin_free_shared(plugin);
	pthread_mutex_destroy(&plugin->lock);
	for (size_t i = 0; i < plugin->setting_count; i++) {
		free(plugin->settings[i].key);
		free(plugin->settings[i].value);
	}
	free(plugin->settings);
	free(plugin->path);
	free(plugin->name);
	free(plugin);
}

static void list_clear(struct hg_plugin_list *list)
{
	while (list->count)
		plugin_free(list->all[--list->count]);
}

static bool list_has(const struct hg_plugin_list *list, const struct hg_plugin *plugin)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->all[i] == plugin)
			return true;
	return false;
}

static struct hg_plugin *named(const struct hg_plugin_list *list, const char *name)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->all[i]->name && !strcasecmp(name, list->all[i]->name))
			return list->all[i];
	return NULL;
}

static bool check_count(size_t count, struct hg_problems *problems)
{
	if (count > HG_MAX_PLUGINS)
		hg_problem(problems, "plugins.load has %zu plugins; the limit is %d", count, HG_MAX_PLUGINS);
	return count <= HG_MAX_PLUGINS;
}

static void check_name(const struct hg_plugin_list *list, const struct hg_plugin *plugin,
		       struct hg_problems *problems)
{
	assert(plugin->name);

	const struct hg_plugin *first = named(list, plugin->name);

	if (!hg_plugin_is_name(plugin->name))
		hg_problem(problems,
			   "%s: a plugin's name has 1 to %d letters, digits, - and _, unlike \"%s\"",
			   plugin->path, HG_PLUGIN_NAME_BYTES, plugin->name);
	else if (first != plugin)
		hg_problem(problems, "%s: a plugin named \"%s\" was already loaded from %s", plugin->path,
			   plugin->name, first->path);
}

/* With `problems` NULL, a setting that names no plugin is skipped. */
static void add_setting(const struct hg_plugin_list *list, const struct hg_plugin_setting *setting,
			struct hg_problems *problems)
{
	struct hg_plugin *plugin = named(list, setting->plugin);
	struct hg_nearest nearest = { .wrong = hg_span_of(setting->plugin) };

	if (plugin) {
		HG_APPEND(plugin->settings, plugin->setting_count,
			  (struct hg_plugin_pair){ hg_strdup(setting->key), hg_strdup(setting->value) });
	} else if (problems) {
		for (size_t i = 0; i < list->count; i++)
			hg_nearest_offer(&nearest, list->all[i]->name);
		hg_problem(problems, "[plugin.%s] sets %s, but plugins.load has no plugin of that name%s",
			   setting->plugin, setting->key, hg_nearest_hint(&nearest));
	}
}

struct hg_plugins *hg_plugins_load(const char *const *paths, size_t path_count,
				   const struct hg_plugin_setting *settings, size_t setting_count,
				   struct hg_problems *problems)
{
	struct hg_plugins *plugins = HG_NEW(struct hg_plugins);
	struct hg_plugin_list *list = &plugins->loaded;
	size_t before = problems->count;

	check_count(path_count, problems);
	for (size_t i = 0; i < HG_MIN(path_count, HG_MAX_PLUGINS); i++) {
		struct hg_plugin *plugin = list->all[list->count++] = plugin_new(paths[i]);
		struct hg_error err;

		if ((is_script(paths[i]) ? open_script : open_native)(plugin, &err))
			check_name(list, plugin, problems);
		else
			hg_problem(problems, "%s", err.text);
	}

	/* A shared object that did not load has no name, so its settings would only add false alarms. */
	bool loaded = problems->count == before;

	for (size_t i = 0; loaded && i < setting_count; i++)
		add_setting(list, &settings[i], problems);
	if (problems->count == before)
		return plugins;
	hg_plugins_free(plugins);
	return NULL;
}

/* Whether the paths name the running shared objects and no others, in their order. */
static bool has_same_natives(const struct hg_plugin_list *running, const char *const *paths, size_t count)
{
	for (size_t r = 0, p = 0;; r++, p++) {
		while (r < running->count && !running->all[r]->native)
			r++;
		while (p < count && is_script(paths[p]))
			p++;
		if (r == running->count || p == count)
			return r == running->count && p == count;
		if (strcmp(running->all[r]->path, paths[p]) != 0)
			return false;
	}
}

/* Lists what will run after a reload, with nothing opened yet. The running shared objects take their places
 * in `paths` if that has the same ones, and otherwise keep their old places. */
static void plan(struct hg_plugin_list *next, const struct hg_plugin_list *running, const char *const *paths,
		 size_t path_count, bool same_natives, struct hg_problems *problems)
{
	for (size_t i = 0; i < path_count; i++)
		if (same_natives || is_script(paths[i]))
			next->all[next->count++] = plugin_new(paths[i]);
	for (size_t i = 0, at = 0; i < running->count; i++) {
		if (!running->all[i]->native)
			continue;
		if (same_natives) {
			while (at < next->count && next->all[at]->name)
				at++;
			assert(at < next->count);
		} else if (check_count(next->count + 1, problems)) {
			at = HG_MIN(i, next->count);
			memmove(&next->all[at + 1], &next->all[at], (next->count++ - at) * sizeof *next->all);
			next->all[at] = plugin_new(running->all[i]->path);
		} else {
			return;
		}
		next->all[at]->name = hg_strdup(running->all[i]->name);
	}
}

static bool has_same_settings(const struct hg_plugin *one, const struct hg_plugin *other)
{
	size_t same = 0;

	for (size_t i = 0; i < one->setting_count; i++)
		for (size_t j = 0; j < other->setting_count; j++)
			same += !strcasecmp(one->settings[i].key, other->settings[j].key) &&
				!strcmp(one->settings[i].value, other->settings[j].value);
	return same == one->setting_count && same == other->setting_count;
}

/* Gives the running plugin, which keeps its shared table, the new one's script and settings. The new one
 * takes the old ones, to be freed with it. */
static void swap_script(struct hg_plugin *running, struct hg_plugin *fresh)
{
	char *path = running->path;
	struct hg_lua_script *script = running->script;
	struct hg_plugin_pair *settings = running->settings;
	size_t setting_count = running->setting_count;

	running->path = fresh->path;
	running->script = fresh->script;
	running->settings = fresh->settings;
	running->setting_count = fresh->setting_count;
	fresh->path = path;
	fresh->script = script;
	fresh->settings = settings;
	fresh->setting_count = setting_count;
	running->generation++;
}

/* Takes over a planned script, and returns the plugin that runs in its place, or NULL. */
static struct hg_plugin *reload_script(struct hg_plugin *running, struct hg_plugin *planned,
				       struct hg_problems *problems)
{
	struct hg_error err;

	if (!open_script(planned, &err))
		hg_problem(problems, "%s", err.text);
	else if (running)
		swap_script(running, planned);
	else
		return planned;
	plugin_free(planned);
	return running;
}

/* Takes over the planned plugins. Returns true if a shared object's settings differ. */
static bool carry_out(struct hg_plugins *plugins, const struct hg_plugin_list *next,
		      struct hg_problems *problems)
{
	struct hg_plugin_list old = plugins->loaded, *loaded = &plugins->loaded;
	bool needs_restart = false;

	loaded->count = 0;
	for (size_t i = 0; i < next->count; i++) {
		struct hg_plugin *planned = next->all[i], *running = named(&old, planned->name);

		if (is_script(planned->path)) {
			running = reload_script(running, planned, problems);
		} else {
			needs_restart |= !has_same_settings(running, planned);
			plugin_free(planned);
		}
		if (running)
			loaded->all[loaded->count++] = running;
	}
	for (size_t i = 0; i < old.count; i++)
		if (!list_has(loaded, old.all[i]))
			plugins->removed.all[plugins->removed.count++] = old.all[i];
	return needs_restart;
}

bool hg_plugins_reload(struct hg_plugins *plugins, const char *const *paths, size_t path_count,
		       const struct hg_plugin_setting *settings, size_t setting_count,
		       struct hg_problems *problems)
{
	bool same_natives = has_same_natives(&plugins->loaded, paths, path_count);
	struct hg_plugin_list next = { 0 };
	size_t before = problems->count;

	list_clear(&plugins->removed);
	if (check_count(path_count, problems))
		plan(&next, &plugins->loaded, paths, path_count, same_natives, problems);
	for (size_t i = 0; i < next.count; i++)
		check_name(&next, next.all[i], problems);

	/* A new shared object is not opened, so a setting that names no plugin may be one of its own. */
	bool knows_names = same_natives && problems->count == before;

	for (size_t i = 0; i < setting_count; i++)
		add_setting(&next, &settings[i], knows_names ? problems : NULL);
	if (problems->count == before)
		return carry_out(plugins, &next, problems) || !same_natives;
	list_clear(&next);
	return !same_natives;
}

void hg_plugins_free(struct hg_plugins *plugins)
{
	if (!plugins)
		return;
	list_clear(&plugins->loaded);
	list_clear(&plugins->removed);
	free(plugins);
}
