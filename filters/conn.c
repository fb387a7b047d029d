/* A connection's own state, which every other file of the inspector may use. */
#include "filters/conn.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"

void hg_conn_end(struct hg_conn *conn)
{
	conn->over = true;
	conn->sink = NULL;
}

void hg_conn_assume(struct hg_conn *conn, const struct hg_schema *schema)
{
	conn->schema = schema;
	conn->crc = schema->crc;
	conn->build = schema->build;
	conn->stage = HG_STAGE_PLAY;
}

void hg_conn_stop_decoding(struct hg_conn *conn)
{
	conn->stops_decoding = true;
	conn->stage = HG_STAGE_PLAY;
}

void hg_conn_dump(struct hg_conn *conn, const char *why)
{
	if (conn->sink && conn->sink->dump)
		conn->sink->dump(conn->user, why);
}

static struct hg_conn_datum *find_datum(const struct hg_conn *conn, const void *key)
{
	for (size_t i = 0; i < conn->data_count; i++)
		if (conn->data[i].key == key)
			return &conn->data[i];
	return NULL;
}

void *hg_conn_data(const struct hg_conn *conn, const void *key)
{
	const struct hg_conn_datum *datum = find_datum(conn, key);

	return datum ? datum->data : NULL;
}

void hg_conn_set_data(struct hg_conn *conn, const void *key, void *data, void (*release)(void *data))
{
	struct hg_conn_datum *found = find_datum(conn, key), old = { 0 };

	if (found) {
		old = *found;
		*found = conn->data[--conn->data_count];
	}
	if (data)
		HG_APPEND(conn->data, conn->data_count, (struct hg_conn_datum){ key, data, release });
	if (old.release && old.data != data)
		old.release(old.data);
}

void hg_conn_log(const struct hg_conn *conn, enum hg_level level, const char *format, ...)
{
	struct hg_error line;
	va_list args;

	va_start(args, format);
	vsnprintf(line.text, sizeof line.text, format, args);
	va_end(args);
	hg_log(level, "#%" PRIu64 " %s%s(%s): %s", conn->id, conn->name, conn->name[0] ? " " : "", conn->ip,
	       line.text);
}
