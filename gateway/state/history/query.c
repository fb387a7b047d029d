/* Questions about the past. */
#include "base/alloc.h"
#include "base/buf.h"
#include "gateway/state/history/columns.h"
#include "gateway/state/history/history.h"

/* $1 is what is looked for, $2 the earliest time, and $3 the most rows. */
#define LATEST(condition)                                                                                    \
	"SELECT time_us, id, entry FROM history WHERE " condition                                            \
	" AND time_us >= $2 ORDER BY time_us DESC, id DESC LIMIT $3"

struct match {
	int64_t time_us, id;
	json_t *entry;
};

/* The matches of a few statements, each of which gives one more than the page's limit at most. */
struct query {
	const struct hg_history_subject *subject;
	const char *pattern;
	int64_t slice_start_us; /* 0 for a search's last slice */
	struct hg_history_page *page;
	struct match *matches;
	size_t count;
};

static void add_match(void *user, const struct hg_sql_value *columns)
{
	struct query *query = user;
	json_t *entry = columns[2].text ? json_loads(columns[2].text, JSON_ALLOW_NUL, NULL) : NULL;

	if (entry)
		HG_APPEND(query->matches, query->count,
			  (struct match){ columns[0].number, columns[1].number, entry });
}

static bool select_latest(struct query *query, struct hg_sql *sql, const char *statement, const char *value)
{
	return HG_SQL_QUERY(sql, add_match, query, statement, hg_sql_text(value),
			    hg_sql_int(query->page->since_us), hg_sql_int(query->page->limit + 1));
}

static bool select_subject(void *user, struct hg_sql *sql)
{
	struct query *query = user;
	const struct hg_history_subject *subject = query->subject;
	bool ok = (!subject->ip || select_latest(query, sql, LATEST("ip = $1"), subject->ip)) &&
		  (!subject->uuid || select_latest(query, sql, LATEST("uuid = $1"), subject->uuid));

	for (size_t i = 0; ok && i < json_array_size(subject->names); i++) {
		char *name = hg_history_fold(json_string_value(json_array_get(subject->names, i)));

		ok = select_latest(query, sql,
				   subject->uuid ? LATEST("name = $1 AND uuid IS NULL") : LATEST("name = $1"),
				   name);
		free(name);
	}
	return ok;
}

static bool select_chat(void *user, struct hg_sql *sql)
{
	struct query *query = user;
	const struct hg_history_page *page = query->page;
	int64_t before_us = page->resume_us ? page->resume_us : INT64_MAX;

	query->slice_start_us = 0;
	return HG_SQL_QUERY(sql, hg_sql_store_int, &query->slice_start_us,
			    "SELECT time_us FROM history WHERE stays = 0 AND time_us < $1 AND time_us >= $2 "
			    "ORDER BY time_us DESC LIMIT 1 OFFSET $3",
			    hg_sql_int(before_us), hg_sql_int(page->since_us),
			    hg_sql_int(HG_HISTORY_SLICE_ROWS)) &&
	       HG_SQL_QUERY(sql, add_match, query,
			    "SELECT time_us, id, entry FROM history WHERE stays = 0 AND folded_text LIKE $1 "
			    "ESCAPE '!' "
			    "AND time_us >= $2 AND time_us < $3 ORDER BY time_us DESC, id DESC LIMIT $4",
			    hg_sql_text(query->pattern),
			    hg_sql_int(query->slice_start_us ? query->slice_start_us : page->since_us),
			    hg_sql_int(before_us), hg_sql_int(page->limit + 1));
}

static int compare_matches(const void *left, const void *right)
{
	const struct match *a = left, *b = right;

	if (a->time_us != b->time_us)
		return a->time_us < b->time_us ? -1 : 1;
	return (a->id > b->id) - (a->id < b->id);
}

static bool fill_page(struct hg_history *history, hg_database_fn *select, struct query *query,
		      struct hg_error *err)
{
	struct hg_history_page *page = query->page;
	bool ok = hg_database_read(history->database, select, query, err);

	if (query->count)
		qsort(query->matches, query->count, sizeof *query->matches, compare_matches);
	/* Two names that differ only in case match the same rows. */
	for (size_t i = query->count; ok && i--;) {
		if (i && !compare_matches(&query->matches[i], &query->matches[i - 1]))
			continue;
		page->is_cut = (int64_t)json_array_size(page->rows) == page->limit;
		if (page->is_cut)
			break;
		json_array_insert(page->rows, 0, query->matches[i].entry);
	}
	for (size_t i = 0; i < query->count; i++)
		json_decref(query->matches[i].entry);
	free(query->matches);
	return ok;
}

bool hg_history_find(struct hg_history *history, const struct hg_history_subject *subject,
		     struct hg_history_page *page, struct hg_error *err)
{
	return fill_page(history, select_subject, &(struct query){ .subject = subject, .page = page }, err);
}

bool hg_history_search(struct hg_history *history, const char *text, struct hg_history_page *page,
		       struct hg_error *err)
{
	char *folded = hg_history_fold(text);
	struct hg_buf pattern = { 0 };

	if (!folded)
		return hg_fail(err, "the text is not valid UTF-8");
	hg_buf_printf(&pattern, "%%");
	for (const char *c = folded; *c; c++)
		hg_buf_printf(&pattern, "%s%c", strchr("%_!", *c) ? "!" : "", *c);
	hg_buf_printf(&pattern, "%%");

	struct query query = { .pattern = hg_buf_text(&pattern), .page = page };
	bool ok = fill_page(history, select_chat, &query, err);

	page->resume_us = ok && !page->is_cut ? query.slice_start_us : 0;
	hg_buf_fini(&pattern);
	free(folded);
	return ok;
}

/* A refused attempt proves nothing about an account, so only visits count. */
#define VISITS "FROM history WHERE event IN ('join', 'leave') AND "

struct address_query {
	const char *uuid;
	json_t *addresses, *neighbours;
};

static void add_text(void *array, const struct hg_sql_value *columns)
{
	json_array_append_new(array, json_string(columns[0].text));
}

static bool select_addresses(void *user, struct hg_sql *sql)
{
	const struct address_query *query = user;

	return HG_SQL_QUERY(sql, add_text, query->addresses,
			    "SELECT ip " VISITS "uuid = $1 GROUP BY ip ORDER BY max(time_us) DESC LIMIT $2",
			    hg_sql_text(query->uuid), hg_sql_int(HG_HISTORY_LIST_ITEMS)) &&
	       HG_SQL_QUERY(sql, add_text, query->neighbours,
			    "SELECT uuid " VISITS "uuid <> $1 AND ip IN (SELECT ip " VISITS "uuid = $1) "
			    "GROUP BY uuid ORDER BY max(time_us) DESC LIMIT $2",
			    hg_sql_text(query->uuid), hg_sql_int(HG_HISTORY_LIST_ITEMS));
}

bool hg_history_addresses(struct hg_history *history, const char *uuid, json_t *addresses, json_t *neighbours,
			  struct hg_error *err)
{
	return hg_database_read(history->database, select_addresses,
				&(struct address_query){ uuid, addresses, neighbours }, err);
}
