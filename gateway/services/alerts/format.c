#include "gateway/services/alerts/format.h"

#include "base/log.h"
#include "base/text.h"
#include "gateway/services/control/redact.h"
#include "gateway/services/history/events.h"

enum { SHOWN_NAME_BYTES = 100, SHOWN_TEXT_BYTES = 600 };

static json_t *text_json(struct hg_span text)
{
	if (hg_utf8_valid_bytes(text) == text.len)
		text = hg_utf8_cut(text, HG_ALERT_TEXT_BYTES);
	return text.len ? hg_event_text(hg_span(text.p, HG_MIN(text.len, HG_ALERT_TEXT_BYTES))) : json_null();
}

static json_t *name_json(const char *name)
{
	return text_json(hg_span_of(name ? name : ""));
}

static json_t *time_json(int64_t unix_s)
{
	char text[HG_LOG_TIME_BYTES];
	struct tm utc;

	if (!unix_s || !gmtime_r(&(time_t){ unix_s }, &utc) || !strftime(text, sizeof text, "%FT%TZ", &utc))
		return json_null();
	return json_string(text);
}

json_t *hg_alert_json(const struct hg_alert *alert)
{
	static const char *const kinds[] = {
		[HG_ALERT_NOTIFY] = "notify", [HG_ALERT_REPORT] = "report", [HG_ALERT_BAN] = "ban"
	};
	char now[HG_LOG_TIME_BYTES];

	return json_pack("{ss ss so so so so so so so}", "time", hg_log_time(now), "kind", kinds[alert->kind],
			 "player", name_json(alert->player), "uuid", name_json(alert->uuid), "rule",
			 name_json(alert->rule), "by", name_json(alert->by), "line", text_json(alert->line),
			 "text", text_json(alert->text), "expires", time_json(alert->expires_s));
}

json_t *hg_alert_lost(size_t count)
{
	char now[HG_LOG_TIME_BYTES];

	return json_pack("{ss ss sI}", "time", hg_log_time(now), "kind", "lost", "count", (json_int_t)count);
}

static struct hg_span field(const json_t *alert, const char *key)
{
	const json_t *text = json_object_get(alert, key);

	return hg_span(json_string_value(text), json_string_length(text));
}

static void hide_secret(json_t *alert, const char *key, const struct hg_chat_commands *commands)
{
	struct hg_span text = field(alert, key);

	if (!text.len)
		return;

	size_t hidden = HG_MAX(hg_chat_secret(commands, text).len, hg_chat_quoted_secret(commands, text).len);

	if (hidden)
		json_object_set_new(alert, key,
				    json_sprintf("%.*s ***", HG_SPAN_ARG(hg_text_trim(
								     hg_span(text.p, text.len - hidden)))));
}

void hg_alert_hide_secrets(json_t *alert, const struct hg_chat_commands *commands)
{
	hide_secret(alert, "line", commands);
	hide_secret(alert, "text", commands);
}

/* An address in `line` stays, because a player has said it: it is the evidence of an advert. */
json_t *hg_alert_without_addresses(const json_t *alert)
{
	json_t *copy = json_deep_copy(alert);

	hg_redact_addresses(copy);
	if (json_object_get(alert, "line"))
		json_object_set(copy, "line", json_object_get(alert, "line"));
	return copy;
}

/* Inline code has no escapes, so a backtick in it becomes a look-alike. */
static void add_part(struct hg_buf *out, const char *before, struct hg_span text, size_t max_bytes,
		     enum hg_alert_style style)
{
	const char *quote = style == HG_ALERT_MARKDOWN ? "`" : "";
	struct hg_buf escaped = { 0 }, shown = { 0 };

	if (!text.len)
		return;
	hg_text_escape(&escaped, text);
	for (size_t i = 0; i < escaped.len; i++)
		hg_buf_add(&shown, escaped.p[i] == (uint8_t)*quote ? hg_span_of("\u02cb")
								   : hg_span(escaped.p + i, 1));
	hg_buf_printf(out, "%s%s%.*s%s", before, quote,
		      HG_SPAN_ARG(hg_utf8_cut(hg_buf_span(&shown), max_bytes)), quote);
	hg_buf_fini(&escaped);
	hg_buf_fini(&shown);
}

void hg_alert_describe(struct hg_buf *out, const json_t *alert, enum hg_alert_style style)
{
	struct hg_span kind = field(alert, "kind");
	bool is_ban = hg_span_is(kind, "ban"), is_report = hg_span_is(kind, "report");

	if (hg_span_is(kind, "lost")) {
		hg_buf_printf(out, "Too many alerts: %" JSON_INTEGER_FORMAT " left out",
			      json_integer_value(json_object_get(alert, "count")));
		return;
	}
	hg_buf_printf(out, "%s", is_ban ? "Ban" : is_report ? "Report" : "Alert");
	add_part(out, is_ban ? " of " : " about ", field(alert, "player"), SHOWN_NAME_BYTES, style);
	add_part(out, " by ", field(alert, "by"), SHOWN_NAME_BYTES, style);
	add_part(out, ", rule ", field(alert, "rule"), SHOWN_NAME_BYTES, style);
	add_part(out, ", until ", field(alert, "expires"), SHOWN_NAME_BYTES, HG_ALERT_PLAIN);
	add_part(out, ": ", field(alert, "text"), SHOWN_TEXT_BYTES, style);
	add_part(out, field(alert, "text").len ? "; said: " : ": ", field(alert, "line"), SHOWN_TEXT_BYTES,
		 style);
}
