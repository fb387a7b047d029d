/* A plugin that does nothing but hand its instance to the test, which finds these with dlsym(). */
#include "filters/plugin/hygate_plugin.h"

struct hygate *probe_instance;
int probe_shutdowns;

static bool setup(struct hygate *hg)
{
	probe_instance = hg;
	return true;
}

static void shut_down(struct hygate *hg)
{
	(void)hg;
	probe_shutdowns++;
}

const struct hygate_plugin hygate_plugin = { HYGATE_PLUGIN_VERSION, "probe", setup, shut_down };
