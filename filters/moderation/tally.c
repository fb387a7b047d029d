#include "filters/moderation/tally.h"

#include <limits.h>

#include "base/alloc.h"

static void free_sheet(struct hg_tally_sheet *sheet)
{
	free(sheet->entries);
	free(sheet);
}

void hg_tally_fini(struct hg_tally *tally)
{
	struct hg_tally_sheet *sheet;

	for (size_t i = 0; (sheet = hg_table_next(&tally->sheets, &i));)
		free_sheet(sheet);
	hg_table_fini(&tally->sheets);
}

static void remove_entry(struct hg_tally_sheet *sheet, uint64_t id)
{
	size_t kept = 0;

	for (size_t i = 0; i < sheet->count; i++)
		if (sheet->entries[i].id != id)
			sheet->entries[kept++] = sheet->entries[i];
	sheet->count = kept;
}

static void insert_entry(struct hg_tally_sheet *sheet, struct hg_tally_entry entry)
{
	size_t at = sheet->count;

	HG_APPEND(sheet->entries, sheet->count, entry);
	for (; at && sheet->entries[at - 1].time_us > entry.time_us; at--)
		sheet->entries[at] = sheet->entries[at - 1];
	sheet->entries[at] = entry;
}

void hg_tally_set(struct hg_tally *tally, const char *key, struct hg_tally_entry entry)
{
	struct hg_tally_sheet *sheet = hg_table_get(&tally->sheets, hg_span_of(key));

	if (!sheet) {
		sheet = HG_NEW(struct hg_tally_sheet);
		memcpy(sheet->key, key, strnlen(key, sizeof sheet->key - 1));
		hg_table_put(&tally->sheets, hg_span_of(sheet->key), sheet);
	}
	tally->entry_count -= sheet->count;
	remove_entry(sheet, entry.id);
	if (entry.count)
		insert_entry(sheet, entry);
	tally->entry_count += sheet->count;
	if (!sheet->count)
		free_sheet(hg_table_remove(&tally->sheets, hg_span_of(sheet->key)));
}

const struct hg_tally_sheet *hg_tally_sheet(const struct hg_tally *tally, const char *key)
{
	return hg_table_get(&tally->sheets, hg_span_of(key));
}

unsigned hg_tally_count(const struct hg_tally *tally, const char *key, int64_t since_us)
{
	const struct hg_tally_sheet *sheet = hg_tally_sheet(tally, key);
	uint64_t total = 0;

	for (size_t i = sheet ? sheet->count : 0; i && sheet->entries[i - 1].time_us > since_us; i--)
		total += sheet->entries[i - 1].count;
	return (unsigned)HG_MIN(total, UINT_MAX);
}
