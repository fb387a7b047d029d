/* What a schema cannot serve: rules, parts of the store, steps of the login, mutes and chat replies. */
#pragma once

#include "filters/rules/rules.h"

/* Reports a line for each of those, with the names that are missing, opaque or of an unexpected type, and one
 * for each opaque packet. `rules` may be NULL; otherwise the schema is one of their catalog. Returns how
 * many. */
size_t hg_schema_support_report(const struct hg_schema *schema, const struct hg_rules *rules,
				void (*report)(void *user, const char *line), void *user);
/* The same, as warnings in the log. */
size_t hg_schema_support_log(const struct hg_schema *schema, const struct hg_rules *rules);
