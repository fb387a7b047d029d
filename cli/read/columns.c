#include "cli/read/columns.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cli/common/output.h"

enum { KEEP_BYTES = 1 << 20 };

void hg_columns_fini(struct hg_columns *columns)
{
	for (size_t i = 0; i < columns->count; i++)
		hg_selector_free(columns->fields[i]);
	free(columns->fields);
	hg_buf_fini(&columns->line);
	*columns = (struct hg_columns){ 0 };
}

void hg_columns_bind(struct hg_columns *columns, const struct hg_args *args, const struct hg_catalog *catalog,
		     struct hg_problems *problems)
{
	hg_columns_fini(columns);
	for (size_t i = 0; i < args->flag_count; i++)
		if (!strcmp(args->flags[i].flag->name, "field"))
			HG_APPEND(columns->fields, columns->count,
				  hg_selector_new_field(args->flags[i].value, "-e", catalog, problems));
}

bool hg_columns_need_store(const struct hg_columns *columns)
{
	for (size_t i = 0; i < columns->count; i++)
		if (hg_selector_needs_store(columns->fields[i]))
			return true;
	return false;
}

/* A spreadsheet takes quotes and spaces off a cell before it looks for a formula, so they count as one too.
 */
static void add_text(struct hg_buf *line, struct hg_span text)
{
	if (text.len && text.p[0] && strchr("=+-@\" ", text.p[0]))
		hg_buf_printf(line, "'");
	hg_text_escape(line, text);
}

static void add_cell(struct hg_buf *line, json_t *values)
{
	for (size_t i = 0; i < json_array_size(values); i++) {
		json_t *value = json_array_get(values, i);

		if (i)
			hg_buf_printf(line, ",");
		if (json_is_string(value)) {
			add_text(line, hg_span(json_string_value(value), json_string_length(value)));
		} else {
			hg_add_json(line, json_incref(value));
			line->len--; /* its newline */
		}
	}
	json_decref(values);
}

void hg_columns_print(struct hg_columns *columns, const struct hg_packet *packet)
{
	hg_buf_clear(&columns->line, KEEP_BYTES);
	for (size_t i = 0; i < columns->count; i++) {
		add_cell(&columns->line, hg_selector_values(columns->fields[i], packet));
		hg_buf_printf(&columns->line, "%c", i + 1 < columns->count ? '\t' : '\n');
	}
	fwrite_unlocked(columns->line.p, 1, columns->line.len, stdout);
}
