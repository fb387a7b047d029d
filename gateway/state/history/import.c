#include "gateway/state/history/import.h"

#include <errno.h>
#include <inttypes.h>
#include <openssl/sha.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/runtime/rotation.h"

enum {
	/* Well over the longest entry. A longer line comes in pieces, which do not parse. */
	LINE_BYTES = 256 << 10,
	BATCH_BYTES = 512 << 10,
	/* A row's id is its line's offset in these low bits, under a part of its file's digest. */
	OFFSET_BITS = 40,
	IDLE_MS = 86400000,
};

struct source {
	FILE *file;
	uint64_t digest; /* of its first entry, since its name changes with each rotation */
};

struct line {
	int64_t offset;
	json_t *entry;
};

struct hg_import {
	struct hg_history *history;
	struct hg_accounts *accounts;
	struct source *sources; /* the oldest last */
	size_t source_count;
	atomic_bool is_done;
	char *text; /* room for one line */

	/* The lines that were last read, from one offset of the oldest source to another. */
	struct line *lines;
	size_t line_count;
	int64_t from, to;
};

/* NULL if it is no entry, as when a crash cut it short. */
static json_t *parse(const char *text)
{
	json_t *entry = json_loads(text, 0, NULL);
	int64_t time_us;

	if (hg_history_time(entry, &time_us))
		return entry;
	json_decref(entry);
	return NULL;
}

static void add_source(struct hg_import *import, const char *path)
{
	struct source source = { .file = fopen(path, "re") };
	uint8_t digest[SHA256_DIGEST_LENGTH];
	json_t *first = NULL;

	if (!source.file) {
		if (errno != ENOENT)
			hg_log(HG_WARNING, "cannot read %s into the history: %s", path, strerror(errno));
		return;
	}
	while (!first && fgets(import->text, LINE_BYTES, source.file))
		first = parse(import->text);
	if (first && !json_object_get(first, "id")) {
		SHA256((const uint8_t *)import->text, strlen(import->text), digest);
		for (size_t i = 0; i < sizeof source.digest; i++)
			source.digest = source.digest << 8 | digest[i];
		HG_APPEND(import->sources, import->source_count, source);
	} else {
		fclose(source.file);
	}
	json_decref(first);
}

static void drop_lines(struct hg_import *import)
{
	while (import->line_count)
		json_decref(import->lines[--import->line_count].entry);
	import->from = import->to = 0;
}

/* A moderator's order may name someone who has never been here. */
static void note_account(struct hg_import *import, const json_t *entry)
{
	const char *event, *name, *text;
	uint8_t uuid[HG_UUID_BYTES];
	int64_t time_us;

	event = json_string_value(json_object_get(entry, "event"));
	name = json_string_value(json_object_get(entry, "player"));
	text = json_string_value(json_object_get(entry, "uuid"));
	if (event && strcmp(event, "control") != 0 && name && text && hg_uuid_parse(hg_span_of(text), uuid) &&
	    hg_history_time(entry, &time_us))
		hg_history_note_account(import->accounts, uuid, name, time_us);
}

static void read_lines(struct hg_import *import, FILE *file, int64_t from)
{
	drop_lines(import);
	import->from = import->to = from;
	fseeko(file, from, SEEK_SET);
	while (import->to - from < BATCH_BYTES && fgets(import->text, LINE_BYTES, file)) {
		json_t *entry = parse(import->text);

		if (json_object_get(entry, "id")) {
			json_decref(entry);
			return;
		}
		if (entry) {
			HG_APPEND(import->lines, import->line_count, (struct line){ import->to, entry });
			note_account(import, entry);
		}
		import->to = ftello(file);
	}
	if (ferror(file))
		hg_log(HG_WARNING,
		       "cannot read an audit file into the history: %s; the next start tries again",
		       strerror(errno));
}

static bool write_lines(const struct hg_import *import, struct hg_sql *sql, uint64_t digest,
			const char *counter)
{
	int64_t base = (int64_t)(digest >> (OFFSET_BITS + 1) << OFFSET_BITS);

	for (const struct line *line = import->lines; line < import->lines + import->line_count; line++)
		if (!hg_history_insert(import->history, sql, base + line->offset, line->entry))
			return false;
	return HG_SQL_RUN(sql,
			  "INSERT INTO counters VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2",
			  hg_sql_text(counter), hg_sql_int(import->to));
}

/* One step reads a batch and the next writes it. The database saves the accounts in between, so they are
 * never behind the stored progress. */
static bool step(void *user, struct hg_sql *sql, bool *has_more)
{
	struct hg_import *import = user;
	int64_t offset = 0;
	char counter[32];

	*has_more = import->source_count;
	import->is_done = !*has_more;
	if (!*has_more)
		return true;

	const struct source *source = &import->sources[import->source_count - 1];

	snprintf(counter, sizeof counter, "import %016" PRIx64, source->digest);
	if (!HG_SQL_QUERY(sql, hg_sql_store_int, &offset, "SELECT value FROM counters WHERE name = $1",
			  hg_sql_text(counter)))
		return false;
	if (import->from == offset && import->to > offset)
		return write_lines(import, sql, source->digest, counter);
	read_lines(import, source->file, offset);
	if (import->to == offset)
		fclose(import->sources[--import->source_count].file);
	return true;
}

struct hg_import *hg_import_start(struct hg_history *history, struct hg_accounts *accounts, const char *path,
				  size_t max_files)
{
	struct hg_import *import = HG_NEW(struct hg_import);

	import->history = history;
	import->accounts = accounts;
	import->text = hg_alloc(LINE_BYTES, 1);
	for (size_t age = 0; age < max_files; age++) {
		char *name = hg_rotation_name(path, age);

		add_source(import, name);
		free(name);
	}
	import->is_done = !import->source_count;
	if (import->source_count)
		hg_database_schedule(history->database, step, import, IDLE_MS);
	return import;
}

bool hg_import_is_done(const struct hg_import *import)
{
	return !import || import->is_done;
}

void hg_import_free(struct hg_import *import)
{
	if (!import)
		return;
	drop_lines(import);
	while (import->source_count)
		fclose(import->sources[--import->source_count].file);
	free(import->sources);
	free(import->lines);
	free(import->text);
	free(import);
}
