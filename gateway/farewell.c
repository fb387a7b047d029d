#include "gateway/farewell.h"

/* The game's application close codes. */
enum { NO_ERROR = 0, CLIENT_OUTDATED = 5, SERVER_OUTDATED = 6 };
/* From this ALPN version on, the reason is a serialised FormattedMessage instead of plain text. */
enum { FORMATTED_SINCE = 3, REASON_BYTES = 800 };

static int64_t version_of(const struct hg_conn *conn, const char *alpn)
{
	const char *slash = strchr(alpn, '/');
	int64_t version = conn->schema ? conn->schema->version : 0;

	if (slash)
		hg_text_to_int(slash + 1, 0, INT32_MAX, &version);
	return version;
}

static void format_reason(const struct hg_schema *schema, struct hg_span reason, struct hg_buf *out)
{
	const struct hg_type *type = hg_schema_type(schema, "FormattedMessage");
	struct hg_arena arena = { 0 };
	struct hg_value *message = type ? hg_value_new(&arena, type) : NULL;
	struct hg_error err;

	if (hg_value_set_bytes(hg_value_get(message, "rawText"), reason))
		hg_value_encode(message, out, &err);
	hg_arena_fini(&arena);
}

struct hg_close hg_farewell(const struct hg_conn *conn, const struct hg_catalog *catalog, const char *alpn,
			    const char *reason, struct hg_buf *phrase)
{
	const struct hg_schema *newest = hg_catalog_newest(catalog);
	struct hg_span text = hg_utf8_cut(hg_span_of(reason), REASON_BYTES);
	uint64_t code = NO_ERROR;

	if (version_of(conn, alpn) >= FORMATTED_SINCE)
		format_reason(conn->schema ? conn->schema : newest, text, phrase);
	else
		hg_buf_add(phrase, text);
	if (conn->unknown_build && conn->stage == HG_STAGE_CONNECT)
		code = conn->build < newest->build ? CLIENT_OUTDATED : SERVER_OUTDATED;
	return (struct hg_close){ HG_CLOSE_APPLICATION, code, hg_buf_span(phrase) };
}
