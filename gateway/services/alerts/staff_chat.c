#include "gateway/services/alerts/staff_chat.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "gateway/services/alerts/format.h"

enum { BURST_LINES = 50, US_PER_LINE = 500000, MAX_UNDER_WAY = 4096 };

struct delivery {
	struct hg_staff_chat *chat;
	struct hg_worker *worker;
	char *for_admins, *for_others;
};

static void deliver(void *arg)
{
	struct delivery *delivery = arg;
	struct hg_worker *worker = delivery->worker;

	for (struct hg_conn *conn = NULL; (conn = hg_inspector_next(worker->inspector, conn));) {
		enum hg_staff_role role = conn->joined && !conn->over
						  ? hg_staff_role_of(worker->gateway->staff, conn->uuid)
						  : HG_STAFF_NONE;

		if (role == HG_STAFF_NONE)
			continue;
		conn->now_us = hg_unix_us();
		hg_conn_tell(conn, role == HG_STAFF_ADMIN ? delivery->for_admins : delivery->for_others);
	}
	delivery->chat->under_way--;
	free(delivery->for_admins);
	free(delivery->for_others);
	free(delivery);
}

static char *line_of(const json_t *alert, size_t left_out)
{
	struct hg_buf line = { 0 };

	hg_buf_printf(&line, "[hygate] ");
	if (left_out)
		hg_buf_printf(&line, "(%zu earlier alerts left out) ", left_out);
	hg_alert_describe(&line, alert, HG_ALERT_PLAIN);
	hg_buf_text(&line);
	return (char *)line.p;
}

static bool may_show(struct hg_staff_chat *chat, const json_t *alert)
{
	int64_t now_us = hg_steady_us();

	if (chat->under_way >= MAX_UNDER_WAY)
		return false;
	if (strcmp(json_string_value(json_object_get(alert, "kind")), "notify") != 0)
		return true;
	if (chat->paid_until_us >= now_us + (int64_t)BURST_LINES * US_PER_LINE)
		return false;
	chat->paid_until_us = HG_MAX(chat->paid_until_us, now_us) + US_PER_LINE;
	return true;
}

void hg_staff_chat_send(struct hg_staff_chat *chat, const json_t *alert, const json_t *without_addresses)
{
	struct hg_gateway *gateway = chat->gateway;

	/* Without verified logins, anyone can claim a staff member's account. */
	if (!gateway->auth || !hg_staff_count(gateway->staff))
		return;
	if (!may_show(chat, alert)) {
		chat->left_out++;
		return;
	}
	for (size_t i = 0; i < gateway->worker_count; i++) {
		struct delivery *delivery = HG_NEW(struct delivery);

		*delivery = (struct delivery){ chat, &gateway->workers[i], line_of(alert, chat->left_out),
					       line_of(without_addresses, chat->left_out) };
		chat->under_way++;
		hg_thread_post(gateway->workers[i].thread, deliver, delivery);
	}
	chat->left_out = 0;
}
