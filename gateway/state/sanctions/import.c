#include "gateway/state/sanctions/import.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/log.h"
#include "gateway/state/sanctions/index.h"

enum { FORMAT = 1, FILE_BYTES = 256 << 20 };

static const char *text_in(const json_t *row, const char *key)
{
	return json_string_value(json_object_get(row, key));
}

static int64_t number_in(const json_t *row, const char *key)
{
	return json_integer_value(json_object_get(row, key));
}

/* Keeps the longer of two rows under a key. Returns a reference to the other, or NULL. */
static json_t *keep_longer(json_t *by_key, const struct hg_sanction_target *target, json_t *row)
{
	json_t *other = json_incref(json_object_get(by_key, target->key));

	if (other && hg_sanction_outlasts(number_in(other, "expires"), number_in(row, "expires"))) {
		json_decref(other);
		return json_incref(row);
	}
	json_object_set(by_key, target->key, row);
	return other;
}

/* In the file, a name with a uuid covers both, and a star is a character like any other. */
static void add_row(json_t *by_key, json_t *row)
{
	const char *text = text_in(row, "target"), *uuid = text_in(row, "uuid");
	struct hg_sanction_target target, account;
	struct hg_error ignored;
	uint8_t bytes[HG_UUID_BYTES];

	if (!hg_sanction_target_parse(text, &target, &ignored) || target.form == HG_SANCTION_ON_PATTERN)
		target = hg_sanction_target_of_name(text);

	bool has_both = target.form == HG_SANCTION_ON_NAME && uuid && hg_uuid_parse(hg_span_of(uuid), bytes);

	account = has_both ? hg_sanction_target_of_account(bytes) : target;
	json_object_set_new(row, "covers_name", json_boolean(has_both));

	json_t *shorter = keep_longer(by_key, &account, row);

	/* An account has one record, so a second that the file has for it goes on for its name alone. */
	if (json_is_true(json_object_get(shorter, "covers_name"))) {
		target = hg_sanction_target_of_name(text_in(shorter, "target"));
		json_object_set_new(shorter, "uuid", json_null());
		json_object_set_new(shorter, "covers_name", json_false());
		json_decref(keep_longer(by_key, &target, shorter));
	}
	json_decref(shorter);
}

static bool sort_rows(const json_t *rows, json_t *by_kind, struct hg_error *err)
{
	json_t *row;
	size_t i;

	json_array_foreach(rows, i, row) {
		const char *kind = text_in(row, "kind");
		const json_t *expires = json_object_get(row, "expires");
		json_t *by_key = kind ? json_object_get(by_kind, kind) : NULL;

		if (!by_key || !text_in(row, "target") ||
		    (expires && !json_is_null(expires) && !json_is_integer(expires)))
			return hg_fail(err,
				       "entry %zu needs a kind (ban or mute), a target, and a whole number "
				       "or null for expires",
				       i + 1);
		add_row(by_key, row);
	}
	return true;
}

static bool parse(struct hg_span text, json_t *by_kind, struct hg_error *err)
{
	json_error_t why;
	json_t *file = json_loadb((const char *)text.p, text.len, JSON_REJECT_DUPLICATES, &why),
	       *rows = json_object_get(file, "sanctions");
	int64_t format = number_in(file, "format");
	bool ok;

	if (!file)
		ok = hg_fail(err, "line %d: %s", why.line, why.text);
	else if (format > FORMAT)
		ok = hg_fail(err, "it has format %d, from a newer hygate", (int)format);
	else if (format != FORMAT || !json_is_array(rows))
		ok = hg_fail(err, "it lacks \"format\" or \"sanctions\"");
	else
		ok = sort_rows(rows, by_kind, err);
	json_decref(file);
	return ok;
}

static void put_rows(json_t *by_kind, const char *kind, struct hg_records *records)
{
	const char *key;
	json_t *row;

	json_object_foreach(json_object_get(by_kind, kind), key, row) {
		int64_t time_s = HG_MIN(HG_MAX(number_in(row, "time"), 1), UINT32_MAX);

		hg_records_put_as_of(records, kind, key, json_incref(row), time_s * 1000000);
	}
}

/* NULL if there is no such file. */
static char *find_file(const char *state_dir)
{
	char *path = state_dir ? hg_format("%s/bans.json", state_dir) : NULL;

	if (path && !access(path, F_OK))
		return path;
	free(path);
	return NULL;
}

bool hg_bans_file_import(const char *state_dir, struct hg_records *records, struct hg_error *err)
{
	char *path = find_file(state_dir);

	if (!path)
		return true;

	json_t *by_kind = json_pack("{s:{}, s:{}}", "ban", "mute");
	struct hg_buf text = { 0 };
	bool ok = hg_file_read_text(path, FILE_BYTES, &text, err) &&
		  (parse(hg_buf_span(&text), by_kind, err) ||
		   hg_fail_in(err,
			      "%s is damaged, and was left as it is; mend it, or move it away to start "
			      "without its bans",
			      path));

	if (ok && records) {
		put_rows(by_kind, "ban", records);
		put_rows(by_kind, "mute", records);
	}
	hg_buf_fini(&text);
	json_decref(by_kind);
	free(path);
	return ok;
}

void hg_bans_file_retire(const char *state_dir)
{
	char *path = find_file(state_dir);

	if (!path)
		return;

	char *retired = hg_format("%s.imported", path);

	if (rename(path, retired))
		hg_log(HG_WARNING, "%s is imported, but cannot be renamed: %s", path, strerror(errno));
	else
		hg_log(HG_INFO, "the bans and mutes are in the database now, and their file is %s", retired);
	free(retired);
	free(path);
}
