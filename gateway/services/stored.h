/* The values that plugins keep over a restart, as records. Any thread may call these, and none waits for a
 * disk. */
#pragma once

#include "gateway/worker.h"

/* A new value, or NULL. */
json_t *hg_stored_get(struct hg_gateway *gateway, const char *plugin, const char *key);
/* Takes the value, and NULL deletes it. False if the plugin would have over 65,536 keys or 16 MiB. */
bool hg_stored_put(struct hg_gateway *gateway, const char *plugin, const char *key, json_t *value,
		   struct hg_error *err);
