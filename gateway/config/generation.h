/* A generation of the configuration: the settings, and the schemas and rules that they name. It never changes
 * once it is made, and is freed when its last holder lets go. A reload makes the next one. */
#pragma once

#include <stdatomic.h>

#include "filters/rules/rules.h"
#include "gateway/config/backends.h"

struct hg_generation {
	struct hg_config config;
	struct hg_backend_set backends;
	struct hg_catalog *catalog;
	struct hg_rules *rules; /* or NULL */
	char *remedy;           /* for the log: how to give an unknown build a schema */

	/* private */
	atomic_size_t holders;
	bool owns_schemas;
};

/* Copies the settings, checks them, and loads what they name. rules_text, unless it is NULL, stands in for
 * gateway.rules. `before` is the generation in force, or NULL. Returns one hold, or NULL if there are
 * problems. It waits for the disk and perhaps for DNS. */
struct hg_generation *hg_generation_new(const struct hg_config *config, const char *rules_text,
					const struct hg_generation *before, struct hg_problems *problems);
/* Generations share their schemas, and the one in force frees them. So this is called when `next` takes over,
 * and the last one in force is released last. */
void hg_generation_succeed(struct hg_generation *before, struct hg_generation *next);
/* Frees a generation that never came into force, in place of hg_generation_release(). */
void hg_generation_discard(struct hg_generation *unused, const struct hg_generation *before);

/* From any thread that has a hold already. Returns the generation. */
struct hg_generation *hg_generation_hold(struct hg_generation *generation);
/* Takes NULL. */
void hg_generation_release(struct hg_generation *generation);

/* Logs what its schemas cannot serve, and its rules' warnings. */
void hg_generation_log_warnings(const struct hg_generation *generation);
