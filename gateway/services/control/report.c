/* The verb with which any player calls the staff's attention to another. */
#include "filters/rules/quota.h"
#include "gateway/services/alerts/alerts.h"
#include "gateway/services/control/order.h"
#include "gateway/services/history/events.h"

enum { REPORTS = 3, PERIOD_MINUTES = 5 };

static void take_quota(struct hg_session *session, void *is_taken)
{
	static const char key;

	*(bool *)is_taken = hg_quota_take_for_player(hg_session_conn(session), (uintptr_t)&key, REPORTS,
						     PERIOD_MINUTES * INT64_C(60000000));
}

static bool text_fits(struct hg_order *order)
{
	return hg_order_fits(order, "a report", order->request.args[1], HG_ALERT_TEXT_BYTES);
}

/* The quota is in the reporter's process, which takes from it before it forwards a report. */
static bool is_within_limit(struct hg_order *order)
{
	bool is_taken = !order->conn_id || order->is_forwarded;

	if (!is_taken)
		hg_visit_connection(order->gateway, order->conn_id, take_quota, &is_taken);
	if (!is_taken)
		hg_problem(&order->problems, "you may make %d reports in %d minutes", REPORTS,
			   PERIOD_MINUTES);
	return is_taken;
}

bool hg_may_forward_report(struct hg_order *order)
{
	return text_fits(order) && is_within_limit(order);
}

/* It is saved as an incident, because those are bounded in rate and number however many players report. */
static void save_last_minute(struct hg_session *session, void *unused)
{
	(void)unused;
	hg_conn_dump(hg_session_conn(session), "report");
}

void hg_verb_report(struct hg_order *order)
{
	const char *text = order->request.args[1];
	struct hg_online accused;

	if (!text_fits(order) || !hg_online_find_account(order, order->request.args[0], &accused))
		return;
	if (!accused.name[0]) {
		hg_problem(&order->problems, "no player \"%s\" is known", order->request.args[0]);
		return;
	}
	if (!is_within_limit(order))
		return;
	if (accused.conn_id)
		hg_visit_connection(order->gateway, accused.conn_id, save_last_minute, NULL);

	json_t *entry = json_pack("{so ss so ss}", "player", hg_order_text(accused.name), "uuid",
				  accused.uuid, "by", hg_order_text(order->by), "text", text);

	/* It is no `control` event, because the history would keep that for good. */
	json_array_append_new(order->rows, json_deep_copy(entry));
	hg_event_record(order->gateway, "report", entry);
	hg_alert_raise(order->gateway, &(struct hg_alert){ .kind = HG_ALERT_REPORT,
							   .player = accused.name,
							   .uuid = accused.uuid,
							   .by = order->by,
							   .text = hg_span_of(text) });
	hg_error_set(&order->note, "Your report about %s has gone to the staff.", accused.name);
}
