#include "gateway/services/control/order.h"

#include <pwd.h>
#include <stdarg.h>
#include <stdio.h>

#include "gateway/services/history/events.h"

json_t *hg_order_text(const char *text)
{
	return text && text[0] ? json_stringn(text, hg_utf8_valid_bytes(hg_span_of(text))) : json_null();
}

void hg_order_done(struct hg_order *order, json_t *entry, const char *format, ...)
{
	json_t *row =
		json_pack("{s:s, s:o}", "action", order->request.verb->name, "by", hg_order_text(order->by));
	va_list list;

	va_start(list, format);
	vsnprintf(order->note.text, sizeof order->note.text, format, list);
	va_end(list);
	json_object_update_new(row, entry);
	hg_event_record(order->gateway, "control", json_deep_copy(row));
	hg_events_flush(order->gateway);
	json_array_append_new(order->rows, row);
	hg_log(HG_INFO, "ctl %s, by %s: %s", order->request.verb->name, order->by, order->note.text);
}

static void name_user(struct hg_order *order)
{
	struct passwd user, *found = NULL;
	char room[4096];

	if (!getpwuid_r(order->uid, &user, room, sizeof room, &found) && found)
		snprintf(order->by, sizeof order->by, "%s", user.pw_name);
	else
		snprintf(order->by, sizeof order->by, "uid %u", (unsigned)order->uid);
}

static void carry_out(struct hg_order *order, struct hg_span line)
{
	if (line.len >= HG_CONTROL_REQUEST_BYTES) {
		hg_problem(&order->problems, "a request has %d bytes at most", HG_CONTROL_REQUEST_BYTES);
		return;
	}

	struct hg_error err;
	json_error_t why;
	json_t *json = json_loadb((const char *)line.p, line.len, JSON_REJECT_DUPLICATES, &why);

	if (!json) {
		hg_problem(&order->problems, "a request is one line of JSON: %s", why.text);
	} else if (!hg_request_read(json, &order->request, &err)) {
		hg_problem(&order->problems, "%s", err.text);
	} else {
		name_user(order);
		order->request.verb->run(order);
	}
	json_decref(json);
}

json_t *hg_order_answer(struct hg_gateway *gateway, uid_t uid, struct hg_span line)
{
	struct hg_order order = { .gateway = gateway, .uid = uid, .rows = json_array() };
	json_t *errors = json_array();

	carry_out(&order, line);
	for (size_t i = 0; i < HG_MIN(order.problems.count, HG_MAX_PROBLEMS); i++)
		json_array_append_new(errors, hg_order_text(order.problems.lines[i]));
	hg_problems_fini(&order.problems);
	return json_pack("{s:i, s:o, s:o, s:o, s:o}", "version", HG_CONTROL_VERSION, "errors", errors, "rows",
			 order.rows, "note", hg_order_text(order.note.text), "warning",
			 hg_order_text(order.warning.text));
}
