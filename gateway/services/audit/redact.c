#include "gateway/services/audit/redact.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/runtime/rotation.h"

/* This is well over the longest entry. A longer line comes in pieces, which count as torn lines. */
enum { LINE_BYTES = 256 << 10 };

static bool mentions(const char *line, const struct hg_history_subject *subject)
{
	bool does = subject->uuid && strcasestr(line, subject->uuid);

	for (size_t i = 0; !does && i < json_array_size(subject->names); i++) {
		const char *name = json_string_value(json_array_get(subject->names, i));

		does = name && strcasestr(line, name);
	}
	return does;
}

/* The import knows a file by its first entry, and passes over one whose first entry has an id. Without that
 * id it would take the changed file for a new one. */
static void blank(char *line, size_t len, const json_t *entry, bool is_first)
{
	const char *id = json_string_value(json_object_get(entry, "id"));
	json_t *rest = json_pack("{sO* ss* ss}", "time", json_object_get(entry, "time"), "id",
				 !id && is_first ? "0" : id, "event", "forgotten");
	size_t used = json_dumpb(rest, line, len, JSON_COMPACT | JSON_ENSURE_ASCII);

	if (used > len)
		used = 0;
	memset(line + used, ' ', len - used);
	json_decref(rest);
}

/* Parsing is slow, so it is spent only on lines that have a name in them, which may be escaped. A line that a
 * crash tore cannot be parsed, and goes if it mentions the subject. */
static bool redact_line(char *line, size_t len, bool is_first, const struct hg_history_subject *subject)
{
	bool is_mentioned = mentions(line, subject);

	if (!is_mentioned && !strchr(line, '\\'))
		return false;

	json_t *entry = json_loads(line, 0, NULL);
	bool is_theirs = entry ? hg_history_is_about(entry, subject) : is_mentioned;

	if (is_theirs)
		blank(line, len, entry, is_first);
	json_decref(entry);
	return is_theirs;
}

static bool redact_file(const char *path, const struct hg_history_subject *subject, int64_t *count,
			struct hg_error *err)
{
	FILE *file = fopen(path, "r+e");

	if (!file)
		return errno == ENOENT || hg_fail(err, "cannot change %s: %s", path, strerror(errno));

	char *line = hg_alloc(LINE_BYTES, 1);
	bool ok = true;

	for (off_t at = 0; ok && fgets(line, LINE_BYTES, file); at = ftello(file)) {
		size_t len = strcspn(line, "\n");

		if (!redact_line(line, len, !at, subject))
			continue;
		ok = pwrite(fileno(file), line, len, at) == (ssize_t)len;
		*count += ok;
	}
	ok = (ok && !ferror(file) && !fdatasync(fileno(file))) ||
	     hg_fail(err, "cannot change %s: %s", path, strerror(errno));
	free(line);
	fclose(file);
	return ok;
}

static bool exists(const char *path, size_t age)
{
	char *name = hg_rotation_name(path, age);
	bool is_there = !access(name, F_OK);

	free(name);
	return is_there;
}

bool hg_audit_redact(struct hg_audit *audit, size_t max_files, const struct hg_history_subject *subject,
		     int64_t *count, struct hg_error *err)
{
	*count = 0;
	if (!audit)
		return true;

	const char *path = hg_audit_path(audit);
	bool ok = hg_audit_flush(audit) ||
		  hg_fail(err, "%s cannot be written, so entries still wait in memory", path);
	int lock = hg_rotation_lock(path);

	/* Files past max_files are left from a time when the setting was higher. */
	for (size_t age = 0; ok && (age < max_files || exists(path, age)); age++) {
		char *name = hg_rotation_name(path, age);

		ok = redact_file(name, subject, count, err);
		free(name);
	}
	hg_rotation_unlock(path, lock);
	return ok;
}
