#include "gateway/backends/close_reason.h"

#include <inttypes.h>

#include "decoders/codec.h"
#include "decoders/text/summary.h"

/* The game's application close codes. */
enum { NO_ERROR = 0, CLIENT_OUTDATED = 5, SERVER_OUTDATED = 6 };
static const char *const code_names[] = { "NoError", "RateLimited",    "AuthFailed",     "InvalidVersion",
					  "Timeout", "ClientOutdated", "ServerOutdated", "Crash" };
/* QUIC's transport error for TLS's alert no_application_protocol (RFC 9001, 8.1). */
enum { NO_COMMON_ALPN = 0x178, PROTOCOL_VIOLATION = 0xa };
enum { LOGGED_BYTES = 200 };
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

struct hg_close hg_close_reason_make(const struct hg_conn *conn, const struct hg_catalog *catalog,
				     const char *alpn, const char *reason, struct hg_buf *phrase)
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

void hg_close_reason_read(struct hg_view disconnect, struct hg_buf *out)
{
	struct hg_view reason = hg_view_get(disconnect, "reason");

	if (hg_view_is(reason, HG_STRUCT))
		hg_message_text(reason, LOGGED_BYTES, out);
	else if (hg_view_is(reason, HG_ENUM))
		hg_buf_add(out, hg_span_of(hg_view_enum(reason)));
	else
		hg_buf_add(out, hg_utf8_cut(hg_view_bytes(reason), LOGGED_BYTES));
}

/* A phrase that is no FormattedMessage is taken as text, whatever the version. */
static void read_phrase(const struct hg_schema *schema, bool is_formatted, struct hg_span phrase,
			struct hg_buf *out)
{
	const struct hg_type *type = is_formatted ? hg_schema_type(schema, "FormattedMessage") : NULL;
	struct hg_codec *codec = type ? hg_codec_new(HG_DEFAULT_ZSTD_LEVEL) : NULL;
	size_t before = out->len;
	struct hg_view message;
	struct hg_error err;

	if (codec && hg_type_is_known(type, &err) && !hg_codec_check(codec, type, phrase, &message, &err))
		hg_message_text(message, LOGGED_BYTES, out);
	if (out->len == before)
		hg_buf_add(out, hg_span(phrase.p, HG_MIN(phrase.len, LOGGED_BYTES)));
	if (codec)
		hg_codec_free(codec);
}

bool hg_close_reason_is_mismatch(const struct hg_close *close)
{
	if (close->kind == HG_CLOSE_APPLICATION)
		return close->code == CLIENT_OUTDATED || close->code == SERVER_OUTDATED;
	return close->kind == HG_CLOSE_TRANSPORT && close->code == NO_COMMON_ALPN;
}

void hg_close_reason_describe(const struct hg_conn *conn, const struct hg_catalog *catalog, const char *alpn,
			      const struct hg_close *close, struct hg_buf *out)
{
	bool is_games = close->kind == HG_CLOSE_APPLICATION;

	if (close->kind == HG_CLOSE_FAILURE) {
		hg_buf_add(out, close->reason);
		return;
	}
	if (is_games)
		hg_buf_printf(out, "application close %" PRIu64 ", %s", close->code,
			      close->code < HG_COUNT(code_names) ? code_names[close->code] : "unknown");
	else
		hg_buf_printf(out, "transport error 0x%" PRIx64 "%s", close->code,
			      close->code == NO_COMMON_ALPN       ? ", no common protocol version"
			      : close->code == PROTOCOL_VIOLATION ? ", protocol violation"
								  : "");
	if (close->reason.len) {
		hg_buf_printf(out, ": ");
		read_phrase(conn->schema ? conn->schema : hg_catalog_newest(catalog),
			    is_games && version_of(conn, alpn) >= FORMATTED_SINCE, close->reason, out);
	}
}
