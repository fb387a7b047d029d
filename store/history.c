#include "store/history.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "store/findings.h"
#include "store/part.h"
#include "store/report.h"

/* As microseconds, this is about the year 3100. */
#define MAX_AMOUNT (INT64_C(1) << 55)

union cell {
	bool flag;
	uint8_t byte;
	int32_t narrow;
	int64_t wide;
	float single;
	double real;
};

json_t *hg_history_text(const char *text)
{
	return text ? json_stringn(text, hg_utf8_valid_bytes(hg_span_of(text))) : json_null();
}

static json_t *save_cell(const struct hg_column *column, const char *from)
{
	union cell cell = { .wide = 0 };

	if (column->type == HG_COLUMN_TEXT)
		return hg_history_text(from);
	memcpy(&cell, from, column->bytes);
	if (column->type == HG_COLUMN_BOOL)
		return json_boolean(cell.flag);
	if (column->type != HG_COLUMN_REAL)
		return json_integer(column->bytes == 1   ? cell.byte
				    : column->bytes == 4 ? cell.narrow
							 : cell.wide);

	double real = column->bytes == sizeof(float) ? cell.single : cell.real;

	return isfinite(real) ? json_real(real) : json_null();
}

static void restore_cell(const struct hg_column *column, const json_t *json, char *into)
{
	int64_t integer = json_integer_value(json);
	double real = json_is_number(json) ? json_number_value(json) : NAN;
	union cell cell;

	if (column->type == HG_COLUMN_TEXT) {
		hg_text_copy(into, column->bytes,
			     hg_span_of(json_is_string(json) ? json_string_value(json) : ""));
		return;
	}
	if (column->type == HG_COLUMN_AMOUNT)
		integer =
			HG_MIN(HG_MAX(integer, 0), column->bytes == sizeof integer ? MAX_AMOUNT : INT32_MAX);
	if (column->type == HG_COLUMN_BOOL)
		cell.flag = json_is_true(json);
	else if (column->type == HG_COLUMN_REAL && column->bytes == sizeof(float))
		cell.single = fabs(real) <= FLT_MAX ? (float)real : 0;
	else if (column->type == HG_COLUMN_REAL)
		cell.real = real;
	else if (column->bytes == 1)
		cell.byte = (uint8_t)integer;
	else if (column->bytes == 4)
		cell.narrow = (int32_t)integer;
	else
		cell.wide = integer;
	memcpy(into, &cell, column->bytes);
}

json_t *hg_row_save(const struct hg_column *columns, const void *from)
{
	json_t *row = json_array();

	for (; columns->type; columns++)
		json_array_append_new(row, save_cell(columns, (const char *)from + columns->offset));
	return row;
}

size_t hg_row_restore(const struct hg_column *columns, const json_t *row, void *into)
{
	size_t i = 0;

	for (; columns[i].type; i++)
		if (i < json_array_size(row))
			restore_cell(&columns[i], json_array_get(row, i), (char *)into + columns[i].offset);
	return i;
}

static const struct hg_column shadow_columns[] = {
	HG_COLUMN(BOOL, hg_shadow, saw_join),
	HG_COLUMN(AMOUNT, hg_shadow, ticked_us),
	{ 0 },
};

static void restore_finding(struct hg_shadow *shadow, const json_t *json)
{
	struct hg_finding finding;

	if (!hg_report_read_finding(json, &finding))
		return;
	finding.count = HG_MIN(finding.count, (uint64_t)MAX_AMOUNT);
	hg_finding_adopt(shadow, finding, finding.text);
	free(finding.text);
}

json_t *hg_history_save(const struct hg_shadow *shadow)
{
	json_t *findings = json_array();
	json_t *history =
		json_pack("{so so}", "store", hg_row_save(shadow_columns, shadow), "findings", findings);

	for (size_t i = 0; i < shadow->findings->count; i++)
		json_array_append_new(findings, hg_report_finding(&shadow->findings->all[i]));
	hg_entities_save_history(shadow, history);
	hg_terrain_save_history(shadow, history);
	return history;
}

void hg_history_restore(struct hg_shadow *shadow, const json_t *history)
{
	const json_t *row;
	size_t i;

	hg_row_restore(shadow_columns, json_object_get(history, "store"), shadow);
	hg_entities_restore_history(shadow, history);
	hg_terrain_restore_history(shadow, history);
	json_array_foreach(json_object_get(history, "findings"), i, row)
		restore_finding(shadow, row);
}
