#include "gateway/services/control/answers.h"

#include <utf8proc.h>

#include "base/alloc.h"
#include "base/runtime/local_time.h"
#include "base/text.h"

/* A longer cell pushes the rest of its own row aside, rather than widening all. */
enum { MAX_COLUMNS = 10, WIDEST_CELLS = 40, GAP_CELLS = 2 };

struct column {
	const char *title; /* NULL ends a list */
	const char *path;  /* keys with dots between them; "" is the row itself */
	void (*format)(struct hg_buf *out, json_t *value); /* NULL for add_value() */
};

static void add_scalar(struct hg_buf *out, json_t *value)
{
	if (json_is_string(value))
		hg_text_escape(out, hg_span(json_string_value(value), json_string_length(value)));
	else if (json_is_integer(value))
		hg_buf_printf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
	else if (json_is_real(value))
		hg_buf_printf(out, "%.1f", json_real_value(value));
	else
		hg_buf_add(out, hg_span_of(json_is_true(value) ? "yes" : json_is_false(value) ? "no" : "-"));
}

static void add_value(struct hg_buf *out, json_t *value)
{
	const char *key;
	json_t *item;
	size_t i;

	json_array_foreach(value, i, item) {
		hg_buf_printf(out, "%s", i ? "," : "");
		add_scalar(out, item);
	}
	json_object_foreach(value, key, item) {
		hg_buf_printf(out, "%s", i++ ? "," : "");
		add_scalar(out, item);
	}
	if (!i)
		add_scalar(out, value);
}

static void add_local_time(struct hg_buf *out, json_t *value, unsigned parts)
{
	int64_t ms = (int64_t)(HG_MIN(HG_MAX(json_number_value(value), 0), 1e11) * 1000);

	if (json_is_number(value))
		hg_buf_printf(out, "%s", hg_local_time(ms * 1000, parts).text);
	else
		add_scalar(out, value);
}

static void add_time(struct hg_buf *out, json_t *value)
{
	add_local_time(out, value, HG_WITH_DATE);
}

/* The milliseconds are shown so that --at, given this time, does not stop just before the event. */
static void add_exact_time(struct hg_buf *out, json_t *value)
{
	add_local_time(out, value, HG_WITH_DATE | (json_is_real(value) ? HG_WITH_MS : 0));
}

/* Whatever an entry of the history has besides its own columns and who it is about. */
static void add_details(struct hg_buf *out, json_t *entry)
{
	static const char *const left_out[] = { "time", "id", "event", "player", "uuid", "conn" };
	const char *key, *gap = "";
	json_t *value;

	json_object_foreach(entry, key, value) {
		bool shown = !json_is_null(value);

		for (size_t i = 0; i < HG_COUNT(left_out); i++)
			shown &= strcmp(key, left_out[i]) != 0;
		if (!shown)
			continue;
		hg_buf_printf(out, "%s", gap);
		hg_text_escape(out, hg_span_of(key));
		hg_buf_printf(out, ": ");
		(strcmp(key, "expires") ? add_value : add_time)(out, value);
		gap = "; ";
	}
}

static void add_cell(struct hg_buf *out, const struct column *column, json_t *value)
{
	struct hg_span rest = hg_span_of(column->path), key;

	while (hg_text_split(&rest, '.', &key))
		value = json_object_getn(value, (const char *)key.p, key.len);
	(column->format ? column->format : add_value)(out, value);
}

static size_t width_of(struct hg_span text)
{
	size_t cells = 0;

	for (size_t at = 0; at < text.len;) {
		int32_t c = text.p[at];

		at += c < 0x80 ? 1 : utf8proc_iterate(text.p + at, (utf8proc_ssize_t)(text.len - at), &c);
		cells += c < 0x80 ? 1 : utf8proc_charwidth(c);
	}
	return cells;
}

/* Every field is written once, and padded when the widths of the columns are known. */
static void add_table(struct hg_buf *out, const struct column *columns, json_t *rows)
{
	size_t widths[MAX_COLUMNS] = { 0 }, count = json_array_size(rows), field_count = 0;
	struct field {
		size_t column, start, len, cells;
	} *fields = NULL;
	struct hg_buf text = { 0 };

	for (size_t line = 0; count && line <= count; line++) {
		for (size_t i = 0; columns[i].title; i++) {
			size_t start = text.len;

			if (line)
				add_cell(&text, &columns[i], json_array_get(rows, line - 1));
			else
				hg_buf_add(&text, hg_span_of(columns[i].title));

			size_t cells = width_of(hg_span_skip(hg_buf_span(&text), start));

			widths[i] = HG_MAX(widths[i], HG_MIN(cells, WIDEST_CELLS));
			HG_APPEND(fields, field_count, (struct field){ i, start, text.len - start, cells });
		}
	}
	for (size_t i = 0; i < field_count; i++) {
		const struct field *field = &fields[i];
		size_t width = widths[field->column], gap = width - HG_MIN(field->cells, width) + GAP_CELLS;

		hg_buf_add(out, hg_span(text.p + field->start, field->len));
		if (columns[field->column + 1].title)
			memset(hg_buf_extend(out, gap), ' ', gap);
		else
			hg_buf_add(out, hg_span_of("\n"));
	}
	free(fields);
	hg_buf_fini(&text);
}

/* The first row, one column a line. */
static void add_facts(struct hg_buf *out, const struct column *columns, json_t *rows)
{
	for (; columns->title; columns++) {
		hg_buf_printf(out, "%-13s", columns->title);
		add_cell(out, columns, json_array_get(rows, 0));
		hg_buf_printf(out, "\n");
	}
}

#define COLUMNS(...) ((const struct column[]){ __VA_ARGS__, { 0 } })
#define PLAIN(title, path)                                                                                   \
	{                                                                                                    \
		title, path, NULL                                                                            \
	}
#define TIME(title, path)                                                                                    \
	{                                                                                                    \
		title, path, add_time                                                                        \
	}

static void add_state(struct hg_buf *out, const struct column *columns, json_t *rows)
{
	add_facts(out,
		  COLUMNS(PLAIN("player", "player"), PLAIN("build", "build"), PLAIN("own entity", "own_id"),
			  PLAIN("game mode", "game_mode"), PLAIN("view radius", "view_radius"),
			  PLAIN("sections", "sections")),
		  rows);
	hg_buf_printf(out, "\n");
	add_table(out, columns, json_object_get(json_array_get(rows, 0), "entities"));
}

/* The first column is the gateway, which is shown only if the players are on several. */
static void add_players(struct hg_buf *out, const struct column *columns, json_t *rows)
{
	const json_t *first = json_object_get(json_array_get(rows, 0), columns->path);
	bool are_spread = false;

	for (size_t i = 1; first && i < json_array_size(rows); i++)
		are_spread |= !json_equal(first, json_object_get(json_array_get(rows, i), columns->path));
	add_table(out, are_spread ? columns : columns + 1, rows);
}

/* The lines of a text whose foreign parts the gateway has escaped. */
static void add_lines(struct hg_buf *out, const struct column *columns, json_t *rows)
{
	const char *text = json_string_value(json_object_get(json_array_get(rows, 0), columns->path));
	struct hg_span rest = hg_span_of(text ? text : ""), line;

	while (hg_text_split(&rest, '\n', &line)) {
		hg_text_escape(out, line);
		hg_buf_printf(out, "\n");
	}
}

static const struct layout {
	const char *verb;
	void (*add)(struct hg_buf *out, const struct column *columns, json_t *rows);
	const struct column *columns;
} layouts[] = {
	{ "status", add_facts,
	  COLUMNS(PLAIN("version", "version"), PLAIN("pid", "pid"), TIME("started", "started"),
		  PLAIN("listening", "listen"), PLAIN("backend", "backend"), PLAIN("auth", "auth"),
		  PLAIN("workers", "workers"), PLAIN("players", "players"), PLAIN("logging in", "logging_in"),
		  PLAIN("max players", "max_players"), PLAIN("rules", "rules"), PLAIN("draining", "draining"),
		  PLAIN("maintenance", "maintenance"), PLAIN("lockdown", "lockdown"),
		  PLAIN("slow (s)", "slow")) },
	{ "staff list", add_table,
	  COLUMNS(PLAIN("PLAYER", "player"), PLAIN("ROLE", "role"), PLAIN("UUID", "uuid")) },
	{ "players", add_players,
	  COLUMNS(PLAIN("GATEWAY", "gateway"), PLAIN("CONN", "conn"), PLAIN("PLAYER", "player"),
		  PLAIN("BACKEND", "backend"), PLAIN("UUID", "uuid"), PLAIN("ADDRESS", "address"),
		  PLAIN("BUILD", "build"), PLAIN("PING", "ping"), PLAIN("MUTED", "muted"),
		  PLAIN("IMPAIRED", "impaired")) },
	{ "backends", add_table,
	  COLUMNS(PLAIN("BACKEND", "backend"), PLAIN("STATE", "state"), PLAIN("PLAYERS", "players"),
		  PLAIN("URL", "url")) },
	{ "fidelity", add_table,
	  COLUMNS(PLAIN("BUILD", "build"), PLAIN("PACKET", "packet"), PLAIN("DECODED", "decoded"),
		  PLAIN("UNDECODED", "undecoded"), PLAIN("FIELD", "field"), PLAIN("REASON", "reason")) },
	{ "bans", add_table,
	  COLUMNS(PLAIN("KIND", "kind"), PLAIN("TARGET", "target"), PLAIN("BY", "by"), TIME("SINCE", "time"),
		  TIME("UNTIL", "expires"), PLAIN("REASON", "reason")) },
	{ "rules", add_table,
	  COLUMNS(PLAIN("LINE", "line"), PLAIN("RULE", "rule"), PLAIN("ACTION", "action"),
		  PLAIN("HITS", "hits")) },
	{ "record list", add_table,
	  COLUMNS(PLAIN("CONN", "conn"), PLAIN("BYTES", "bytes"), PLAIN("LOST", "lost"),
		  PLAIN("FILE", "path")) },
	{ "record stop", add_table, COLUMNS(PLAIN("FINISHED", "path")) },
	{ "state", add_state,
	  COLUMNS(PLAIN("ID", "id"), PLAIN("NAME", "name"), PLAIN("MODEL", "model"),
		  PLAIN("POSITION", "position"), PLAIN("HEALTH", "health"), PLAIN("MAX", "max_health"),
		  PLAIN("MOVEMENT", "movement")) },
	{ "why", add_lines, COLUMNS(PLAIN("", "text")) },
	{ "compare", add_table, COLUMNS(PLAIN("KIND", "kind"), PLAIN("WHAT", "text")) },
	{ "findings", add_table,
	  COLUMNS({ "FIRST", "time", add_exact_time }, PLAIN("PLAYER", "player"),
		  PLAIN("SEVERITY", "severity"), PLAIN("KIND", "kind"), PLAIN("COUNT", "count"),
		  PLAIN("WHAT", "text")) },
	{ "ping", add_table,
	  COLUMNS(PLAIN("PLAYER", "player"), PLAIN("RAW", "raw.1m.average"), PLAIN("P99", "raw.1m.p99"),
		  PLAIN("DIRECT", "direct.1m.average"), PLAIN("TICK", "tick.1m.average"),
		  PLAIN("PLAYER-LEG", "player_leg.1m.average"), PLAIN("SERVER-LEG", "server_leg.1m.average"),
		  PLAIN("AT-SERVER", "at_server.1m.average"), PLAIN("QUEUE", "client_queue")) },
	{ "history", add_table,
	  COLUMNS(TIME("TIME", "time"), PLAIN("EVENT", "event"), PLAIN("PLAYER", "player"),
		  { "DETAILS", "", add_details }) },
	{ "search", add_table,
	  COLUMNS(TIME("TIME", "time"), PLAIN("PLAYER", "player"), PLAIN("VERDICT", "verdict"),
		  PLAIN("TEXT", "text")) },
	{ "whois", add_facts,
	  COLUMNS(PLAIN("player", "player"), PLAIN("uuid", "uuid"), PLAIN("names", "names"),
		  TIME("first seen", "first_seen"), TIME("last seen", "last_seen"),
		  PLAIN("addresses", "addresses"), PLAIN("shared with", "shares_address_with")) },
};

void hg_add_answer(struct hg_buf *out, const char *verb, json_t *rows)
{
	for (size_t i = 0; i < HG_COUNT(layouts) && json_array_size(rows); i++)
		if (!strcmp(layouts[i].verb, verb))
			layouts[i].add(out, layouts[i].columns, rows);
}
