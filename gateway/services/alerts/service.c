/* Takes alerts from any thread, and hands them out on the admin thread. */
#include "gateway/service.h"

#include <pthread.h>

#include "base/alloc.h"
#include "gateway/services/alerts/followers.h"
#include "gateway/services/alerts/format.h"
#include "gateway/services/alerts/staff_chat.h"
#include "gateway/services/alerts/webhook.h"
#include "gateway/services/bulletins.h"
#include "gateway/services/control/protocol.h"

/* Alerts past this many are left out and counted. */
enum { MAX_WAITING = 4096 };

struct hg_alerts {
	struct hg_gateway *gateway;

	pthread_mutex_t lock; /* for the next four */
	json_t *waiting;
	size_t lost;
	bool is_running, is_posted;

	/* These belong to the admin thread. */
	struct hg_webhook *webhook; /* NULL unless the service runs */
	struct hg_followers followers;
	struct hg_staff_chat staff_chat;
};

static json_t *take_waiting(struct hg_alerts *alerts)
{
	pthread_mutex_lock(&alerts->lock);

	json_t *taken = alerts->waiting;

	if (alerts->lost)
		json_array_append_new(taken, hg_alert_lost(alerts->lost));
	alerts->waiting = json_array();
	alerts->lost = 0;
	alerts->is_posted = false;
	pthread_mutex_unlock(&alerts->lock);
	return taken;
}

void hg_alerts_show(struct hg_gateway *gateway, const json_t *alert)
{
	struct hg_alerts *alerts = hg_service_state(gateway, &hg_alert_service);

	if (!alerts->webhook || !json_is_string(json_object_get(alert, "kind")))
		return;

	json_t *without_addresses = hg_alert_without_addresses(alert);

	hg_staff_chat_send(&alerts->staff_chat, alert, without_addresses);
	hg_followers_send(&alerts->followers, alert, without_addresses);
	json_decref(without_addresses);
}

static void hand_out(void *arg)
{
	struct hg_alerts *alerts = arg;

	if (!alerts->webhook)
		return;

	json_t *taken = take_waiting(alerts), *alert;
	size_t i;

	json_array_foreach(taken, i, alert) {
		hg_alert_hide_secrets(alert, &alerts->gateway->generation->config.commands);

		json_t *without_addresses = hg_alert_without_addresses(alert);

		hg_alerts_show(alerts->gateway, alert);
		hg_bulletins_post_alert(alerts->gateway, alert);
		hg_webhook_add(alerts->webhook, without_addresses);
		json_decref(without_addresses);
	}
	json_decref(taken);
}

void hg_alert_raise(struct hg_gateway *gateway, const struct hg_alert *alert)
{
	struct hg_alerts *alerts = hg_service_state(gateway, &hg_alert_service);

	pthread_mutex_lock(&alerts->lock);
	if (json_array_size(alerts->waiting) < MAX_WAITING)
		json_array_append_new(alerts->waiting, hg_alert_json(alert));
	else
		alerts->lost++;
	if (alerts->is_running && !alerts->is_posted) {
		alerts->is_posted = true;
		hg_thread_post(gateway->admin, hand_out, alerts);
	}
	pthread_mutex_unlock(&alerts->lock);
}

bool hg_alerts_follow(struct hg_gateway *gateway, int fd, bool sees_addresses, struct hg_error *err)
{
	struct hg_alerts *alerts = hg_service_state(gateway, &hg_alert_service);

	if (!alerts->webhook)
		return hg_fail(err, "the gateway is stopping");

	json_t *answer =
		json_pack("{si s[] s[] sn}", "version", HG_CONTROL_VERSION, "errors", "rows", "note");
	bool ok = hg_followers_add(&alerts->followers, hg_thread_loop(gateway->admin), fd, sees_addresses,
				   answer, err);

	json_decref(answer);
	return ok;
}

static void on_added(void *gateway, enum hg_sanction_kind kind, const struct hg_sanction *sanction)
{
	if (kind == HG_BAN)
		hg_alert_raise(gateway, &(struct hg_alert){
						.kind = HG_ALERT_BAN,
						.player = sanction->target,
						.uuid = sanction->uuid,
						.by = sanction->by,
						.text = hg_span_of(sanction->reason ? sanction->reason : ""),
						.expires_s = sanction->expires_s });
}

static void *open_alerts(struct hg_gateway *gateway, struct hg_error *err)
{
	struct hg_alerts *alerts = HG_NEW(struct hg_alerts);

	(void)err;
	alerts->gateway = alerts->staff_chat.gateway = gateway;
	alerts->waiting = json_array();
	pthread_mutex_init(&alerts->lock, NULL);
	hg_sanctions_on_added(gateway->sanctions, on_added, gateway);
	return alerts;
}

static void set_running(struct hg_alerts *alerts, bool is_running)
{
	pthread_mutex_lock(&alerts->lock);
	alerts->is_running = is_running;
	pthread_mutex_unlock(&alerts->lock);
}

static void begin(void *arg)
{
	struct hg_alerts *alerts = arg;

	alerts->webhook = hg_webhook_new(hg_thread_loop(alerts->gateway->admin));
	hg_webhook_set_url(alerts->webhook, alerts->gateway->generation->config.webhook);
	hg_followers_inherit(&alerts->followers, hg_thread_loop(alerts->gateway->admin),
			     alerts->gateway->extras.inherited);
	set_running(alerts, true);
	hand_out(alerts);
}

static void end(void *arg)
{
	struct hg_alerts *alerts = arg;

	set_running(alerts, false);
	hand_out(alerts);
	hg_followers_close(&alerts->followers);
	if (alerts->webhook)
		hg_webhook_close(alerts->webhook);
	alerts->webhook = NULL;
}

static void hand_over(void *alerts, struct hg_handover *handover)
{
	hg_followers_hand_over(&((struct hg_alerts *)alerts)->followers, handover);
}

static void retire(void *alerts)
{
	hg_followers_close(&((struct hg_alerts *)alerts)->followers);
}

static void start(void *alerts)
{
	hg_thread_call(((struct hg_alerts *)alerts)->gateway->admin, begin, alerts);
}

static void reload(void *state, const struct hg_config *config, struct hg_problems *problems)
{
	struct hg_alerts *alerts = state;

	(void)problems;
	if (alerts->webhook)
		hg_webhook_set_url(alerts->webhook, config->webhook);
}

static void stop(void *alerts)
{
	hg_thread_call(((struct hg_alerts *)alerts)->gateway->admin, end, alerts);
}

static void close_alerts(void *state)
{
	struct hg_alerts *alerts = state;

	hg_sanctions_on_added(alerts->gateway->sanctions, NULL, NULL);
	json_decref(alerts->waiting);
	pthread_mutex_destroy(&alerts->lock);
	free(alerts);
}

const struct hg_service hg_alert_service = { .open = open_alerts,
					     .start = start,
					     .hand_over = hand_over,
					     .retire = retire,
					     .reload = reload,
					     .stop = stop,
					     .close = close_alerts };
