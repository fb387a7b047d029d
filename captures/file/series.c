#include "captures/file/series.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/alloc.h"

enum { MAX_ROTATION_DIGITS = 6 };

struct part {
	const char *path;
	struct stat status; /* zeroed for standard input */
	int64_t first_us;
	/* A regular file is open only while it is read. A pipe stays open, and holds its first record. */
	struct hg_pcap *records;
	struct hg_pcap_record first;
	bool holds_first;
};

struct hg_series {
	struct part *parts;
	size_t count, at;
	hg_secrets_fn *secrets;
	void *user;
	bool found_secrets;
	struct hg_problems notes; /* on the parts that are done */
};

static struct hg_series *series_new(size_t count)
{
	struct hg_series *series = HG_NEW(struct hg_series);

	series->parts = calloc(count, sizeof *series->parts);
	if (!series->parts)
		abort();
	series->count = count;
	return series;
}

static void close_part(struct part *part)
{
	hg_pcap_free(part->records);
	part->records = NULL;
	part->holds_first = false;
}

void hg_series_free(struct hg_series *series)
{
	if (!series)
		return;
	for (size_t i = 0; i < series->count; i++)
		close_part(&series->parts[i]);
	hg_problems_fini(&series->notes);
	free(series->parts);
	free(series);
}

static bool is_file(const struct part *part, const struct stat *status)
{
	return part->status.st_dev == status->st_dev && part->status.st_ino == status->st_ino;
}

static const struct part *find_part(const struct part *parts, size_t count, const struct stat *status)
{
	for (size_t i = 0; i < count; i++)
		if (is_file(&parts[i], status))
			return &parts[i];
	return NULL;
}

/* Whether there is a file that rotation made just before this one: FILE.1 for FILE, or FILE.2 for FILE.1. */
static bool find_older(const char *path, char older[PATH_MAX], struct stat *status)
{
	const char *dot = strrchr(path, '.');
	size_t digits = dot ? strspn(dot + 1, "0123456789") : 0;

	snprintf(older, PATH_MAX, "%s.1", path);
	if (!stat(older, status))
		return true;
	if (!digits || digits > MAX_ROTATION_DIGITS || dot[1 + digits])
		return false;
	snprintf(older, PATH_MAX, "%.*s.%ld", (int)(dot - path), path, strtol(dot + 1, NULL, 10) + 1);
	return !stat(older, status);
}

static int by_first_record(const void *a, const void *b)
{
	const struct part *x = a, *y = b;

	if (x->first_us != y->first_us)
		return x->first_us < y->first_us ? -1 : 1;
	return strverscmp(x->path, y->path);
}

static bool add_part(struct hg_series *series, size_t i, const char *path, struct hg_error *err)
{
	struct part *part = &series->parts[i];
	bool is_known = !strcmp(path, "-") || !stat(path, &part->status);
	const struct part *same = is_known ? find_part(series->parts, i, &part->status) : NULL;

	if (same)
		return hg_fail(err, "%s and %s are the same file; give it once", same->path, path);
	part->path = path;
	part->records = hg_pcap_open(path, series->secrets, series->user, err);
	if (!part->records || series->count == 1)
		return part->records;
	part->holds_first = hg_pcap_next(part->records, &part->first) == HG_PCAP_READ;
	part->first_us = part->holds_first ? part->first.time_us : INT64_MAX;
	if (S_ISREG(part->status.st_mode))
		close_part(part);
	return true;
}

struct hg_series *hg_series_open(const char *const *paths, size_t count, hg_secrets_fn *secrets, void *user,
				 struct hg_error *err)
{
	struct hg_series *series = series_new(count);

	series->secrets = secrets;
	series->user = user;
	for (size_t i = 0; i < count; i++) {
		if (!add_part(series, i, paths[i], err)) {
			hg_series_free(series);
			return NULL;
		}
	}
	qsort(series->parts, count, sizeof *series->parts, by_first_record);
	return series;
}

struct hg_series *hg_series_listen(const char *interface, struct hg_error *err)
{
	struct hg_pcap *records = hg_pcap_listen(interface, err);
	struct hg_series *series = records ? series_new(1) : NULL;

	if (series)
		series->parts->records = records;
	return series;
}

static enum hg_pcap_result next_in_part(struct hg_series *series, struct hg_pcap_record *out)
{
	struct part *part = &series->parts[series->at];
	struct hg_error err;

	if (part->holds_first) {
		part->holds_first = false;
		*out = part->first;
		return HG_PCAP_READ;
	}
	if (!part->records)
		part->records = hg_pcap_open(part->path, series->secrets, series->user, &err);
	if (part->records)
		return hg_pcap_next(part->records, out);
	hg_problem(&series->notes, "%s", err.text);
	return HG_PCAP_OVER;
}

enum hg_pcap_result hg_series_next(struct hg_series *series, struct hg_pcap_record *out)
{
	enum hg_pcap_result result = next_in_part(series, out);

	while (result == HG_PCAP_OVER && series->at + 1 < series->count) {
		struct part *done = &series->parts[series->at++];
		char older[PATH_MAX];
		struct stat status;

		if (done->records)
			hg_pcap_explain(done->records, &series->notes);
		close_part(done);
		result = next_in_part(series, out);
		out->follows_rotation = find_older(done[1].path, older, &status) && is_file(done, &status);
	}
	return result;
}

void hg_series_find_secrets(struct hg_series *series)
{
	struct hg_error err;

	if (series->found_secrets)
		return;
	series->found_secrets = true;
	for (struct part *part = series->parts + series->at; part < series->parts + series->count; part++) {
		struct hg_pcap *records = part->records;

		if (!records)
			records = hg_pcap_open(part->path, series->secrets, series->user, &err);
		if (records)
			hg_pcap_find_secrets(records);
		if (!part->records)
			hg_pcap_free(records);
	}
}

bool hg_series_is_of_files(const struct hg_series *series)
{
	for (size_t i = 0; i < series->count; i++)
		if (!S_ISREG(series->parts[i].status.st_mode))
			return false;
	return true;
}

double hg_series_progress(const struct hg_series *series)
{
	const struct hg_pcap *records = series->parts[series->at].records;
	double within = records ? hg_pcap_progress(records) : 0;

	return within < 0 ? within : ((double)series->at + within) / (double)series->count;
}

void hg_series_explain(struct hg_series *series, struct hg_problems *notes)
{
	char older[PATH_MAX];
	struct stat status;

	for (size_t i = 0; i < series->notes.count; i++)
		hg_problem(notes, "%s", series->notes.lines[i]);
	if (series->parts[series->at].records)
		hg_pcap_explain(series->parts[series->at].records, notes);
	for (const struct part *part = series->parts; part < series->parts + series->count; part++)
		if (S_ISREG(part->status.st_mode) && find_older(part->path, older, &status) &&
		    !find_part(series->parts, series->count, &status))
			hg_problem(
				notes,
				"%s lies beside %s and was not read; give both to read them as one capture",
				older, part->path);
}
