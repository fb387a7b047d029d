#include "gateway/services/control/order.h"

#include <pwd.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "gateway/services/control/redact.h"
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
	if (!order->is_echo) {
		hg_event_record(order->gateway, "control", json_deep_copy(row));
		hg_events_flush(order->gateway);
	}
	json_array_append_new(order->rows, row);
	hg_log(HG_INFO, "ctl %s, by %s: %s", order->request.verb->name, order->by, order->note.text);
}

bool hg_order_deny(struct hg_order *order, const char *format, ...)
{
	const struct hg_request *request = &order->request;
	struct hg_error why;
	va_list list;

	va_start(list, format);
	vsnprintf(why.text, sizeof why.text, format, list);
	va_end(list);
	hg_problem(&order->problems, "%s", why.text);
	hg_event_record(
		order->gateway, "denied",
		json_pack("{ss so so so}", "verb", request->verb->name, "by", hg_order_text(order->by),
			  "argument",
			  request->args[0] ? hg_event_text(hg_span_of(request->args[0])) : json_null(),
			  "reason", hg_order_text(why.text)));
	return false;
}

bool hg_order_fits(struct hg_order *order, const char *what, const char *text, size_t max_bytes)
{
	if (!text || strlen(text) <= max_bytes)
		return true;
	hg_problem(&order->problems, "%s has %zu bytes at most, and this has %zu", what, max_bytes,
		   strlen(text));
	return false;
}

bool hg_order_save(struct hg_order *order)
{
	struct hg_error why;

	if (hg_database_save(order->gateway->database, &why))
		return true;
	hg_problem(&order->problems,
		   "the change is in force but unsaved: %s; it is saved as soon as that is fixed, and a "
		   "restart before then undoes it",
		   why.text);
	return false;
}

static bool is_permitted(struct hg_order *order)
{
	const struct hg_verb *verb = order->request.verb;

	if (!hg_verb_allows(verb, order->role) && !(verb->is_for_group && !order->conn_id))
		return hg_order_deny(order, "%s needs the role %s, and you have %s", verb->name,
				     hg_staff_role_name(hg_verb_least_role(verb)),
				     order->role ? "a lower one" : "none");
	/* The gateway writes the file with its own rights, which nobody else may borrow. */
	return !order->request.file || order->is_owner ||
	       hg_order_deny(order, "only the gateway's own user and root may give --file; without it the "
				    "recording goes to record.dir");
}

static void carry_out(struct hg_order *order, json_t *json)
{
	struct hg_error err;

	if (!hg_request_read(json, &order->request, &err))
		hg_problem(&order->problems, "%s", err.text);
	else if (is_permitted(order))
		hg_forward_run(order, json);
}

static json_t *conclude(struct hg_order *order)
{
	json_t *errors = json_array();

	for (size_t i = 0; i < HG_MIN(order->problems.count, HG_MAX_PROBLEMS); i++)
		json_array_append_new(errors, hg_order_text(order->problems.lines[i]));
	hg_problems_fini(&order->problems);

	json_t *answer = json_pack("{s:i, s:o, s:O, s:o, s:o}", "version", HG_CONTROL_VERSION, "errors",
				   errors, "rows", order->rows, "note", hg_order_text(order->note.text),
				   "warning", hg_order_text(order->warning.text));

	/* Rows may share strings with the gateway's own state, so the ones to redact are copies. */
	if (order->role < HG_STAFF_ADMIN) {
		json_object_set_new(answer, "rows", json_deep_copy(order->rows));
		hg_redact_addresses(answer);
	}
	json_decref(order->rows);
	return answer;
}

json_t *hg_order_run(struct hg_order *order, json_t *request)
{
	order->rows = json_array();
	carry_out(order, request);
	while (order->resume_at)
		order->request.verb->run(order);
	return conclude(order);
}

static void name_user(struct hg_order *order, uid_t uid)
{
	struct passwd user, *found = NULL;
	char room[4096];

	if (!getpwuid_r(uid, &user, room, sizeof room, &found) && found)
		snprintf(order->by, sizeof order->by, "%s", user.pw_name);
	else
		snprintf(order->by, sizeof order->by, "uid %u", (unsigned)uid);
}

enum hg_staff_role hg_order_role_of_user(uid_t uid)
{
	return uid == geteuid() || uid == 0 ? HG_STAFF_ADMIN : HG_STAFF_MODERATOR;
}

struct hg_order *hg_order_begin(struct hg_gateway *gateway, uid_t uid, struct hg_span line)
{
	struct hg_order *order = HG_NEW(struct hg_order);
	json_error_t why;

	order->gateway = gateway;
	order->role = hg_order_role_of_user(uid);
	order->is_owner = order->role == HG_STAFF_ADMIN;
	order->rows = json_array();
	order->json = json_loadb((const char *)line.p, line.len, JSON_REJECT_DUPLICATES, &why);
	name_user(order, uid);
	if (line.len >= HG_CONTROL_REQUEST_BYTES)
		hg_problem(&order->problems, "a request has %d bytes at most", HG_CONTROL_REQUEST_BYTES);
	else if (!order->json)
		hg_problem(&order->problems, "a request is one line of JSON: %s", why.text);
	else
		carry_out(order, order->json);
	return order;
}

json_t *hg_order_end(struct hg_order *order)
{
	json_t *answer = conclude(order);

	json_decref(order->json);
	free(order);
	return answer;
}

struct hg_order *hg_order_begin_in_chat(struct hg_gateway *gateway, const struct hg_online *player,
					json_t *request)
{
	struct hg_order *order = HG_NEW(struct hg_order);

	order->gateway = gateway;
	order->role = hg_online_role(gateway, player);
	order->conn_id = player->conn_id;
	order->rows = json_array();
	order->json = json_incref(request);
	snprintf(order->by, sizeof order->by, "%s", player->name);
	carry_out(order, request);
	return order;
}
