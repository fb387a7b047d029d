/* Takes alerts from any thread, and hands them out on the admin thread. */
#include "gateway/service.h"

#include <pthread.h>

#include "base/alloc.h"
#include "base/runtime/local_time.h"
#include "gateway/services/alerts/alerts.h"

enum { MAX_WAITING = 1024 };

struct hg_alerts {
	struct hg_gateway *gateway;
	pthread_mutex_t lock; /* for the next four */
	json_t *waiting;
	size_t lost;
	bool is_running, is_posted;
};

static json_t *text_json(struct hg_span text)
{
	text = hg_utf8_cut(text, HG_ALERT_TEXT_BYTES);
	return text.len ? json_stringn((const char *)text.p, text.len) : json_null();
}

static json_t *name_json(const char *name)
{
	return text_json(hg_span_of(name ? name : ""));
}

static json_t *to_json(const struct hg_alert *alert)
{
	static const char *const kinds[] = {
		[HG_ALERT_NOTIFY] = "notify", [HG_ALERT_REPORT] = "report", [HG_ALERT_BAN] = "ban"
	};

	return json_pack("{ss so so so so so so}", "kind", kinds[alert->kind], "player",
			 name_json(alert->player), "uuid", name_json(alert->uuid), "rule",
			 name_json(alert->rule), "by", name_json(alert->by), "line", text_json(alert->line),
			 "text", text_json(alert->text));
}

static void hand_out(void *arg)
{
	struct hg_alerts *alerts = arg;

	pthread_mutex_lock(&alerts->lock);
	json_array_clear(alerts->waiting);
	alerts->is_posted = false;
	pthread_mutex_unlock(&alerts->lock);
}

void hg_alert_raise(struct hg_gateway *gateway, const struct hg_alert *alert)
{
	struct hg_alerts *alerts = hg_service_state(gateway, &hg_alert_service);

	pthread_mutex_lock(&alerts->lock);
	if (json_array_size(alerts->waiting) < MAX_WAITING)
		json_array_append_new(alerts->waiting, to_json(alert));
	else
		alerts->lost++;
	if (alerts->is_running && !alerts->is_posted) {
		alerts->is_posted = true;
		hg_thread_post(gateway->admin, hand_out, alerts);
	}
	pthread_mutex_unlock(&alerts->lock);
}

static void *open_alerts(struct hg_gateway *gateway, struct hg_error *err)
{
	struct hg_alerts *alerts = HG_NEW(struct hg_alerts);

	(void)err;
	alerts->gateway = gateway;
	alerts->waiting = json_array();
	pthread_mutex_init(&alerts->lock, NULL);
	return alerts;
}

static void set_running(struct hg_alerts *alerts, bool is_running)
{
	pthread_mutex_lock(&alerts->lock);
	alerts->is_running = is_running;
	pthread_mutex_unlock(&alerts->lock);
}

static void start(void *alerts)
{
	set_running(alerts, true);
}

static void stop(void *alerts)
{
	set_running(alerts, false);
}

static void close_alerts(void *state)
{
	struct hg_alerts *alerts = state;

	json_decref(alerts->waiting);
	pthread_mutex_destroy(&alerts->lock);
	free(alerts);
}

const struct hg_service hg_alert_service = {
	.open = open_alerts, .start = start, .stop = stop, .close = close_alerts
};
