#include "gateway/services/history/events.h"

#include <inttypes.h>

#include "gateway/service.h"
#include "gateway/services/audit/audit.h"

json_t *hg_event_text(struct hg_span text)
{
	if (hg_utf8_valid_bytes(text) == text.len && !hg_span_contains(text, hg_span("", 1))) {
		text = hg_utf8_cut(text, HG_EVENT_TEXT_BYTES);
		return json_stringn(text.len ? (const char *)text.p : "", text.len);
	}

	struct hg_buf escaped = { 0 };

	hg_text_escape(&escaped, hg_span(text.p, HG_MIN(text.len, HG_EVENT_TEXT_BYTES)));

	json_t *string = json_string(hg_buf_text(&escaped));

	hg_buf_fini(&escaped);
	return string;
}

json_t *hg_event_about(const struct hg_conn *conn)
{
	char uuid[HG_UUID_TEXT_BYTES];

	hg_uuid_format(conn->uuid, uuid);
	return json_pack("{so ss ss ss*}", "player", hg_event_text(hg_span_of(conn->name)), "uuid", uuid,
			 "ip", conn->ip, "backend", conn->backend[0] ? conn->backend : NULL);
}

json_t *hg_events_stamp(struct hg_events *events, const char *event, json_t *details)
{
	char now[HG_LOG_TIME_BYTES];
	json_t *entry = json_pack("{sssoss}", "time", hg_log_time(now), "id",
				  json_sprintf("%016" PRIx64, (uint64_t)events->next_id++), "event", event);

	json_object_update_missing_new(entry, details);
	return entry;
}

void hg_events_write(struct hg_events *events, json_t *entry, bool is_audited)
{
	if (is_audited)
		hg_audit_add(hg_service_state(events->gateway, &hg_audit_service), entry);
	hg_history_add(&events->history, strtoll(json_string_value(json_object_get(entry, "id")), NULL, 16),
		       entry);
	json_decref(entry);
}

void hg_event_record(struct hg_gateway *gateway, const char *event, json_t *details)
{
	struct hg_events *events = hg_service_state(gateway, &hg_history_service);

	hg_events_write(events, hg_events_stamp(events, event, details), true);
}

/* The database logs its own trouble, and writes the rows as soon as it can. */
void hg_events_flush(struct hg_gateway *gateway)
{
	struct hg_error ignored;

	hg_audit_flush(hg_service_state(gateway, &hg_audit_service));
	hg_database_save(gateway->database, &ignored);
}
