/* Rules (docs/moderate/rules.md). Once loaded they never change, and serve every thread. */
#pragma once

#include "base/problems.h"
#include "decoders/schema/support.h"
#include "filters/inspector.h"
#include "filters/moderation/moderation.h"

struct hg_rules;

/* The files' rules, in this order. NULL for no files, or if there are problems, each of which starts with
 * FILE:LINE:COLUMN. The catalog outlives the rules. */
struct hg_rules *hg_rules_load(const char *const *paths, size_t count, const struct hg_catalog *catalog,
			       struct hg_problems *problems);
/* Files that the text names are looked for beside `path`. */
struct hg_rules *hg_rules_parse(struct hg_span text, const char *path, const struct hg_catalog *catalog,
				struct hg_problems *problems);

/* These take NULL. */
void hg_rules_free(struct hg_rules *rules);
size_t hg_rules_count(const struct hg_rules *rules);
/* The word list that `list NAME = ...` defines, or NULL. */
const struct hg_words *hg_rules_words(const struct hg_rules *rules, const char *name);
/* The `after` steps, in the order of the files. */
const struct hg_step *hg_rules_steps(const struct hg_rules *rules, size_t *count);
/* What loads, but is hardly what was meant, such as an empty word list. NULL past the last. */
const char *hg_rules_warning(const struct hg_rules *rules, size_t index);
void hg_rules_log_warnings(const struct hg_rules *rules);
/* Whether a condition asks about the player's entity, which takes a tracker. */
bool hg_rules_need_store(const struct hg_rules *rules);

/* Reports each rule that names what the schema lacks. The schema must be in the rules' catalog. */
void hg_rules_check_support(const struct hg_rules *rules, struct hg_support *support);

struct hg_rule_facts {
	const char *label, *action;
	unsigned line;
	uint64_t hits; /* how often it has acted since it was loaded */
};

struct hg_rule_facts hg_rules_at(const struct hg_rules *rules, size_t index);

/* The filter that applies rules, on one inspector. It starts with none. */
struct hg_enforcer;

struct hg_enforcer *hg_enforcer_new(struct hg_inspector *inspector);
/* Before the inspector. */
void hg_enforcer_free(struct hg_enforcer *enforcer);
/* From the next packet on. The rules before may then be freed. What a `limit` has counted carries over to a
 * rule of the same label and rate. */
void hg_enforcer_use(struct hg_enforcer *enforcer, const struct hg_rules *rules);
