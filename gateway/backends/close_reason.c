#include "gateway/backends/close_reason.h"

#include <inttypes.h>

#include "filters/echo.h"
#include "game/close_code.h"
#include "game/message.h"

/* QUIC's transport error for TLS's alert no_application_protocol (RFC 9001, 8.1). */
enum { NO_COMMON_ALPN = 0x178, PROTOCOL_VIOLATION = 0xa };
enum { LOGGED_BYTES = 200, REASON_BYTES = 800 };

static int64_t version_of(const struct hg_conn *conn, const char *alpn)
{
	const char *slash = strchr(alpn, '/');
	int64_t version = conn->schema ? conn->schema->version : 0;

	if (slash)
		hg_text_to_int(slash + 1, 0, INT32_MAX, &version);
	return version;
}

struct hg_close hg_close_reason_make(const struct hg_conn *conn, const struct hg_catalog *catalog,
				     const char *alpn, const char *reason, struct hg_buf *phrase)
{
	const struct hg_schema *newest = hg_catalog_newest(catalog);
	struct hg_span text = hg_utf8_cut(hg_span_of(reason), REASON_BYTES);
	uint64_t code = HG_GAME_NO_ERROR;

	if (version_of(conn, alpn) >= HG_GAME_FORMATTED_CLOSE_VERSION)
		hg_message_encode(conn->schema ? conn->schema : newest, text, phrase);
	else
		hg_buf_add(phrase, text);
	if (conn->unknown_build && conn->stage == HG_STAGE_CONNECT)
		code = conn->build < newest->build ? HG_GAME_CLIENT_OUTDATED : HG_GAME_SERVER_OUTDATED;
	return (struct hg_close){ HG_CLOSE_APPLICATION, code, hg_buf_span(phrase) };
}

void hg_close_reason_read(struct hg_view disconnect, struct hg_buf *out)
{
	hg_message_text(hg_view_get(disconnect, "reason"), LOGGED_BYTES, out);
}

/* A phrase that is no FormattedMessage is taken as text, whatever the version. */
static void read_phrase(const struct hg_schema *schema, bool is_formatted, struct hg_span phrase,
			struct hg_buf *out)
{
	size_t before = out->len;

	if (is_formatted) {
		struct hg_codec *codec = hg_codec_new(HG_DEFAULT_ZSTD_LEVEL);

		hg_message_text(hg_message_decode(codec, schema, phrase), LOGGED_BYTES, out);
		hg_codec_free(codec);
	}
	if (out->len == before)
		hg_buf_add(out, hg_span(phrase.p, HG_MIN(phrase.len, LOGGED_BYTES)));
}

bool hg_close_reason_is_mismatch(const struct hg_close *close)
{
	if (close->kind == HG_CLOSE_APPLICATION)
		return close->code == HG_GAME_CLIENT_OUTDATED || close->code == HG_GAME_SERVER_OUTDATED;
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
			      hg_game_close_name(close->code) ? hg_game_close_name(close->code) : "unknown");
	else
		hg_buf_printf(out, "transport error 0x%" PRIx64 "%s", close->code,
			      close->code == NO_COMMON_ALPN       ? ", no common protocol version"
			      : close->code == PROTOCOL_VIOLATION ? ", protocol violation"
								  : "");
	if (close->reason.len) {
		hg_buf_printf(out, ": ");

		size_t start = out->len;

		read_phrase(conn->schema ? conn->schema : hg_catalog_newest(catalog),
			    is_games && version_of(conn, alpn) >= HG_GAME_FORMATTED_CLOSE_VERSION,
			    close->reason, out);

		size_t hidden = hg_echo_secret(conn, hg_span_skip(hg_buf_span(out), start)).len;

		out->len -= hidden;
		if (hidden)
			hg_buf_printf(out, " ***");
	}
}

/* Build 20 has English text where later builds have a translation's key. */
const char *hg_close_reason_outage(struct hg_view reason)
{
	static const char booting[] = "Server is booting up! Please try again in a moment.";
	struct hg_span key = hg_view_bytes(hg_view_get(reason, "messageId")), text = hg_view_bytes(reason);

	if (hg_span_is(key, "client.general.disconnect.serverBooting") ||
	    hg_span_is(hg_span(text.p, HG_MIN(text.len, strlen(booting))), booting))
		return "it is booting";
	if (hg_span_is(key, "client.general.disconnect.serverShuttingDown") ||
	    hg_span_is(key, "server.general.disconnect.stoppingServer") ||
	    hg_span_is(text, "Server is shutting down!") || hg_span_is(text, "Stopping server!"))
		return "it is stopping";
	return NULL;
}

const char *hg_close_outage(struct hg_codec *codec, const struct hg_schema *schema,
			    const struct hg_close *close)
{
	if (!schema || close->kind != HG_CLOSE_APPLICATION || !close->reason.len)
		return NULL;
	return hg_close_reason_outage(hg_message_decode(codec, schema, close->reason));
}
