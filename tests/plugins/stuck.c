/* A plugin that holds up its first worker for as long as the file in its `while` setting exists. */
#include <unistd.h>

#include "filters/plugin/hygate_plugin.h"

static void wait_for_removal(struct hygate *hg, void *user)
{
	(void)user;
	while (!access(hygate_setting(hg, "while", ""), F_OK))
		usleep(10000);
}

static bool setup(struct hygate *hg)
{
	return hygate_worker(hg) || hygate_every(hg, 10, wait_for_removal, NULL);
}

const struct hygate_plugin hygate_plugin = { HYGATE_PLUGIN_VERSION, "stuck", setup, NULL };
