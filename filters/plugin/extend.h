/* What a plugin has added to the stores. extend.c registers it, and threads.c serves other threads. */
#pragma once

#include "filters/plugin/internal.h"

enum hg_extension_kind { HG_EXTENSION_SYSTEM, HG_EXTENSION_COMPONENT, HG_EXTENSION_RESOURCE };

struct hg_plugin_extension {
	struct hygate *hg;
	enum hg_extension_kind kind;
	bool retired;
	bool silent; /* a system that is retired, or whose query names a retired component */
	TAILQ_ENTRY(hg_plugin_extension) entry;

	struct hg_system system;
	union {
		hygate_system_fn *each;
		hygate_movement_fn *movement;
		hygate_hook_fn *hook;
		hygate_parallel_fn *parallel;
	};
	void *user;

	size_t threads; /* of a parallel system */
	int number;     /* of a component or resource, or of a parallel system's component */
	size_t bytes;
	hygate_release_fn *release;
};

/* Handles belong to one instance, which keeps it from the data of others. NULL and an error if the handle is
 * anything else. */
const struct hg_plugin_extension *hg_plugin_own_data(struct hygate *hg, hygate_handle handle,
						     enum hg_extension_kind kind);
/* Registers a copy of the draft, with `components` added to its query. 0 and an error on failure. */
hygate_handle hg_plugin_add_system(struct hygate *hg, const char *components,
				   struct hg_plugin_extension draft);
