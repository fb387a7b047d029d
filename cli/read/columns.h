/* `hygate read -e`: a row for each packet, with a tab between its fields.
 *
 * There is no header row. A missing field is empty, several values are joined with commas, and numbers and
 * structures are written as JSON. */
#pragma once

#include "cli/command.h"
#include "filters/rules/selector.h"

/* Zeroed, it has no columns. */
struct hg_columns {
	struct hg_selector **fields;
	size_t count;
	struct hg_buf line;
};

/* Makes a column of each -e, in place of those that it had. */
void hg_columns_bind(struct hg_columns *columns, const struct hg_args *args, const struct hg_catalog *catalog,
		     struct hg_problems *problems);
void hg_columns_fini(struct hg_columns *columns);
bool hg_columns_need_store(const struct hg_columns *columns);
void hg_columns_print(struct hg_columns *columns, const struct hg_packet *packet);
