#include "tests/support/hosted.h"

#include <dlfcn.h>

#include "base/file.h"
#include "tests/support/test.h"

const char *built_path(const char *name)
{
	static struct hg_arena kept;
	const char *binary = getenv("HYGATE");
	char *path = hg_path_beside(binary ? binary : "build/hygate", name);
	const char *copy = hg_arena_dup(&kept, hg_span_of(path));

	free(path);
	return copy;
}

static void *probe_symbol(const char *name)
{
	static void *library;

	if (!library)
		library = dlopen(built_path("tests/plugins/probe.so"), RTLD_NOW);
	if (!library)
		fail_msg("%s", dlerror());
	return dlsym(library, name);
}

int probe_shutdowns(void)
{
	return *(int *)probe_symbol("probe_shutdowns");
}

static uint64_t now_ms(void *user)
{
	return ((struct hosted *)user)->now_ms;
}

static void wake_after(void *user, uint64_t ms)
{
	struct hosted *h = user;

	h->wake_ms = h->now_ms + ms;
}

static bool broadcast(void *user, struct hg_span message)
{
	struct hosted *h = user;

	h->broadcast.len = 0;
	hg_buf_add(&h->broadcast, message);
	return true;
}

static void start(struct hosted *h, int32_t build, struct hg_plugins *plugins, size_t worker)
{
	static const struct hg_shadow_limits limits = HG_SHADOW_LIMITS_DEFAULT;
	struct hg_plugin_outside outside = { worker, 2, now_ms, wake_after, broadcast, .user = h };
	struct hg_problems problems = { 0 };

	*h = (struct hosted){ .now_ms = 5000, .wake_ms = UINT64_MAX };
	inspected_init(&h->it, build, NULL);
	h->tracker = hg_tracker_new(h->it.inspector, &limits, NULL, NULL);
	h->host = hg_plugin_host_new(plugins, h->it.inspector, &outside, &problems);
	if (!h->host)
		fail_msg("%s", problems.lines[0]);
	h->hg = *(struct hygate **)probe_symbol("probe_instance");
}

static const struct hg_plugin_setting settings[] = { { "Probe", "Colour", "green" } };

void hosted_reload(struct hosted *h, const char *other, struct hg_problems *problems)
{
	const char *paths[] = { built_path("tests/plugins/probe.so"), other };

	assert_false(
		hg_plugins_reload(h->plugins, paths, other ? 2 : 1, settings, HG_COUNT(settings), problems));
	hg_plugin_host_refresh(h->host, problems);
}

void hosted_init(struct hosted *h, int32_t build, const char *other)
{
	const char *paths[] = { built_path("tests/plugins/probe.so"), other };
	struct hg_problems problems = { 0 };
	struct hg_plugins *plugins =
		hg_plugins_load(paths, other ? 2 : 1, settings, HG_COUNT(settings), &problems);

	if (!plugins)
		fail_msg("%s", problems.lines[0]);
	start(h, build, plugins, 0);
	h->plugins = plugins;
}

void hosted_init_beside(struct hosted *h, int32_t build, const struct hosted *first)
{
	start(h, build, first->plugins, 1);
}

void hosted_leave(struct hosted *h)
{
	hg_conn_free(h->it.conn);
	h->it.conn = hg_conn_new(h->it.inspector, ALICE + 1, "", NULL, NULL);
}

void hosted_fini(struct hosted *h)
{
	hg_plugin_host_free(h->host);
	hosted_leave(h);
	hg_tracker_free(h->tracker);
	inspected_fini(&h->it);
	hg_plugins_free(h->plugins);
	hg_buf_fini(&h->broadcast);
}

void hosted_wait(struct hosted *h, uint64_t ms)
{
	h->now_ms += ms;
	if (h->wake_ms <= h->now_ms) {
		h->wake_ms = UINT64_MAX;
		hg_plugin_host_tick(h->host);
	}
}

const char *hosted_delivered(struct hosted *h)
{
	const char *text = hg_buf_text(&h->it.delivered);

	h->it.delivered.len = 0;
	return text;
}
