/* A plugin for a later release. */
#include "filters/plugin/hygate_plugin.h"

const struct hygate_plugin hygate_plugin = { HYGATE_PLUGIN_VERSION + 1, "future", NULL, NULL };
