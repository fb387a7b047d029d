/* From an entry to a row. */
#include <utf8proc.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "gateway/state/database/changes.h"
#include "gateway/state/history/columns.h"
#include "gateway/state/history/history.h"

/* About what a row's numbers, short columns and index entries take on the disk. */
enum { OVERHEAD_BYTES = 300 };
/* No name or address is longer, and an index takes only so much. */
enum { KEY_BYTES = 255 };

enum column { EVENT, UUID, NAME, IP, FOLDED_TEXT, ENTRY, TEXT_COLUMNS };

struct row {
	struct hg_database_row queued;
	bool stays;
	int64_t time_us, id;
	const char *columns[TEXT_COLUMNS]; /* each NULL, or in `texts` */
	char texts[];
};

char *hg_history_fold(const char *text)
{
	utf8proc_uint8_t *folded = NULL;

	if (text)
		utf8proc_map((const utf8proc_uint8_t *)text, 0, &folded,
			     UTF8PROC_NULLTERM | UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD);
	return (char *)folded;
}

/* NULL if it is missing, empty or too long for an index. */
static const char *key_of(const json_t *entry, const char *key)
{
	const json_t *value = json_object_get(entry, key);
	size_t len = json_string_length(value);

	return len && len <= KEY_BYTES ? json_string_value(value) : NULL;
}

bool hg_history_time(const json_t *entry, int64_t *time_us)
{
	const char *text = key_of(entry, "time");
	struct tm utc = { 0 };
	const char *rest = text ? strptime(text, "%Y-%m-%dT%H:%M:%S.", &utc) : NULL;

	if (!rest || strspn(rest, "0123456789") != 3)
		return false;
	*time_us = (int64_t)timegm(&utc) * 1000000 + strtol(rest, NULL, 10) * 1000;
	return true;
}

/* A moderator's order about someone is a sanction, unless it only records them. */
static bool is_sanction(const json_t *entry)
{
	const char *action = key_of(entry, "action");

	return action && strncmp(action, "record", strlen("record")) != 0 &&
	       (key_of(entry, "uuid") || key_of(entry, "player") || key_of(entry, "target"));
}

/* A player whose uuid was never learnt has one of zeros. */
static bool is_account(const uint8_t uuid[HG_UUID_BYTES])
{
	static const uint8_t none[HG_UUID_BYTES];

	return memcmp(uuid, none, sizeof none) != 0;
}

void hg_history_note_account(struct hg_accounts *accounts, const uint8_t uuid[HG_UUID_BYTES],
			     const char *name, int64_t time_us)
{
	if (name[0] && is_account(uuid))
		hg_accounts_note(accounts, uuid, name, time_us);
}

static const char *account_of(const json_t *entry, char out[HG_UUID_TEXT_BYTES])
{
	const char *text = key_of(entry, "uuid");
	uint8_t uuid[HG_UUID_BYTES];

	if (!text || !hg_uuid_parse(hg_span_of(text), uuid) || !is_account(uuid))
		return NULL;
	hg_uuid_format(uuid, out);
	return out;
}

/* The account of someone who has never got in is not known, so they are looked up by name. NULL if the entry
 * is found by its account alone. The caller frees it. */
static char *name_of(const json_t *entry, const char *uuid)
{
	const char *event = key_of(entry, "event"), *player = key_of(entry, "player");
	bool needs_name = !uuid || (event && (!strcmp(event, "control") || !strcmp(event, "refused")));

	return needs_name ? hg_history_fold(player ? player : key_of(entry, "target")) : NULL;
}

bool hg_history_is_about(const json_t *entry, const struct hg_history_subject *subject)
{
	char room[HG_UUID_TEXT_BYTES];
	const char *uuid = account_of(entry, room);

	if (uuid && subject->uuid)
		return !strcmp(uuid, subject->uuid);

	char *name = name_of(entry, uuid);
	bool is = false;

	for (size_t i = 0; name && !is && i < json_array_size(subject->names); i++) {
		char *known = hg_history_fold(json_string_value(json_array_get(subject->names, i)));

		is = known && !strcmp(known, name);
		free(known);
	}
	free(name);
	return is;
}

static struct row *pack(const char *const columns[TEXT_COLUMNS])
{
	size_t bytes = sizeof(struct row);

	for (size_t i = 0; i < TEXT_COLUMNS; i++)
		bytes += columns[i] ? strlen(columns[i]) + 1 : 0;

	struct row *row = hg_alloc(1, bytes);
	char *next = row->texts;

	row->queued.bytes = bytes;
	for (size_t i = 0; i < TEXT_COLUMNS; i++) {
		if (!columns[i])
			continue;
		row->columns[i] = next;
		next = stpcpy(next, columns[i]) + 1;
	}
	return row;
}

static bool write_row(void *user, struct hg_sql *sql)
{
	const struct row *row = user;
	const char *const *text = row->columns;
	size_t bytes =
		OVERHEAD_BYTES + strlen(text[ENTRY]) + (text[FOLDED_TEXT] ? strlen(text[FOLDED_TEXT]) : 0);
	const struct hg_sql_value columns[HG_HISTORY_COLUMNS] = {
		hg_sql_int(row->stays),
		hg_sql_int(row->time_us),
		hg_sql_int(row->id),
		hg_sql_int(row->stays ? 0 : (int64_t)bytes),
		hg_sql_text(text[EVENT]),
		hg_sql_text(text[UUID]),
		hg_sql_text(text[NAME]),
		hg_sql_text(text[IP]),
		hg_sql_text(text[FOLDED_TEXT]),
		hg_sql_text(text[ENTRY]),
	};
	int64_t added_bytes = 0;

	return hg_change_copy_history(sql, columns, &added_bytes) &&
	       (!added_bytes || hg_change_count_history(sql, added_bytes));
}

/* NULL for an entry that is not to be kept. */
static struct row *row_of(const struct hg_history *history, int64_t id, const json_t *entry)
{
	const char *event = key_of(entry, "event"), *action = key_of(entry, "action");
	int64_t time_us, keep_us = history->keep_us;

	/* A row about forgetting someone would remember them. */
	if (!event || !hg_history_time(entry, &time_us) || (action && !strcmp(action, "forget")))
		return NULL;

	bool is_control = !strcmp(event, "control"), stays = is_control && is_sanction(entry);

	if (!stays && (!keep_us || time_us < hg_unix_us() - keep_us))
		return NULL;

	char room[HG_UUID_TEXT_BYTES];
	const char *uuid = account_of(entry, room);
	char *name = name_of(entry, uuid);
	char *text = strcmp(event, "chat")
			     ? NULL
			     : hg_history_fold(json_string_value(json_object_get(entry, "text")));
	char *json = json_dumps(entry, JSON_COMPACT);
	struct row *row =
		json ? pack((const char *[]){ event, uuid, name, key_of(entry, "ip"), text, json }) : NULL;

	if (row) {
		row->queued.write = write_row;
		row->stays = stays;
		row->time_us = time_us;
		row->id = id;
	}
	free(json);
	free(text);
	free(name);
	return row;
}

void hg_history_add(struct hg_history *history, int64_t id, const json_t *entry)
{
	struct row *row = row_of(history, id, entry);

	if (row)
		hg_database_add(history->database, &row->queued);
}

bool hg_history_insert(struct hg_history *history, struct hg_sql *sql, int64_t id, const json_t *entry)
{
	struct row *row = row_of(history, id, entry);
	bool ok = !row || write_row(row, sql);

	free(row);
	return ok;
}
