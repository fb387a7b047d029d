/* A rules file. Once loaded it never changes, and serves every thread. */
#pragma once

#include "base/problems.h"
#include "filters/inspector.h"

struct hg_rules;

/* NULL if there are problems, each of which starts with FILE:LINE:COLUMN. */
struct hg_rules *hg_rules_load(const char *path, const struct hg_catalog *catalog,
			       struct hg_problems *problems);
struct hg_rules *hg_rules_parse(struct hg_span text, const char *path, const struct hg_catalog *catalog,
				struct hg_problems *problems);
void hg_rules_free(struct hg_rules *rules);

size_t hg_rules_count(const struct hg_rules *rules);
/* The rules outlive the chain. */
void hg_rules_register(struct hg_rules *rules, struct hg_chain *chain);
