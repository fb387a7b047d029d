#include "store/history.h"

#include <float.h>
#include <math.h>

#include "base/text.h"
#include "store/findings.h"
#include "store/part.h"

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

/* The entity, the name of the kind and the text follow. */
static const struct hg_column finding_columns[] = {
	HG_COLUMN(AMOUNT, hg_finding, first_us),
	HG_COLUMN(AMOUNT, hg_finding, last_us),
	HG_COLUMN(AMOUNT, hg_finding, count),
	{ 0 },
};

static json_t *save_finding(const struct hg_finding *finding)
{
	json_t *row = hg_row_save(finding_columns, finding);

	json_array_append_new(row,
			      finding->entity == HG_NO_ENTITY ? json_null() : json_integer(finding->entity));
	json_array_append_new(row, json_string(hg_finding_name(finding->kind)));
	json_array_append_new(row, hg_history_text(finding->text));
	return row;
}

static void restore_finding(struct hg_shadow *shadow, const json_t *row)
{
	struct hg_finding finding = { 0 };
	size_t next = hg_row_restore(finding_columns, row, &finding);
	const json_t *entity = json_array_get(row, next);
	const char *kind = json_string_value(json_array_get(row, next + 1));
	const char *text = json_string_value(json_array_get(row, next + 2));

	finding.entity = json_is_integer(entity) ? (int32_t)json_integer_value(entity) : HG_NO_ENTITY;
	for (; kind && text && finding.kind < HG_FINDING_KINDS; finding.kind++)
		if (!strcmp(kind, hg_finding_name(finding.kind)))
			hg_finding_adopt(shadow, finding, text);
}

json_t *hg_history_save(const struct hg_shadow *shadow)
{
	json_t *findings = json_array();
	json_t *history =
		json_pack("{so so}", "store", hg_row_save(shadow_columns, shadow), "findings", findings);

	for (size_t i = 0; i < shadow->findings->count; i++)
		json_array_append_new(findings, save_finding(&shadow->findings->all[i]));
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
