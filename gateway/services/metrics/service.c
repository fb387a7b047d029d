/* /metrics and /healthz. Without gateway.metrics nothing is counted. */
#include "gateway/services/metrics/metrics.h"

#include <unistd.h>

#include "base/alloc.h"
#include "gateway/services/metrics/counts.h"
#include "gateway/services/metrics/exposition.h"
#include "gateway/services/metrics/meter.h"
#include "gateway/services/metrics/web.h"

enum { FOUND = 200, NOT_FOUND = 404, UNAVAILABLE = 503, LAST_ANSWERS_US = 100000 };

struct hg_metrics {
	struct hg_gateway *gateway;
	struct hg_web *web;
	struct hg_packet_names names;

	pthread_mutex_t lock; /* for `rises` */
	json_t *rises;        /* what old processes have counted since this one started */
	json_t *reported;     /* how far the newest process knows this one's counts */
	int channel;          /* to the newest process, or -1 */
};

static struct hg_meter *meter_of(const struct hg_gateway *gateway, size_t worker)
{
	return hg_service_part(&gateway->workers[worker], &hg_metrics_service);
}

static size_t stuck_workers(const struct hg_gateway *gateway)
{
	size_t count = 0;

	for (size_t i = 0; i < gateway->worker_count; i++)
		count += hg_meter_is_stuck(meter_of(gateway, i));
	return count;
}

static void write_own_page(struct hg_metrics *metrics, struct hg_buf *body, bool counts_only)
{
	struct hg_gateway *gateway = metrics->gateway;
	struct hg_figures sum;

	hg_figures_init(&sum, 1);
	for (size_t i = 0; i < gateway->worker_count; i++)
		hg_meter_read(meter_of(gateway, i), &sum);

	/* After the figures, so that each of their slots has its name. */
	const char **names = hg_packet_names_copy(&metrics->names);

	if (counts_only)
		hg_expose_counts(body, gateway, names, &sum);
	else
		hg_expose(body, gateway, names, &sum, stuck_workers(gateway));
	free(names);
	hg_figures_fini(&sum);
}

static unsigned metrics_page(struct hg_metrics *metrics, struct hg_buf *body)
{
	struct hg_buf own = { 0 };

	write_own_page(metrics, &own, false);
	pthread_mutex_lock(&metrics->lock);
	hg_counts_add_to_page(body, hg_buf_span(&own), metrics->rises);
	pthread_mutex_unlock(&metrics->lock);
	hg_buf_fini(&own);
	return FOUND;
}

/* Without a channel the report is only noted as known. */
static bool send_report(void *metrics, const char *report)
{
	int channel = ((struct hg_metrics *)metrics)->channel;

	return channel < 0 || hg_handover_send(channel, "count", hg_span_of(report), -1);
}

static void report_counts(struct hg_metrics *metrics)
{
	struct hg_buf own = { 0 };

	write_own_page(metrics, &own, true);
	hg_counts_report(metrics->reported, hg_buf_span(&own), send_report, metrics);
	hg_buf_fini(&own);
}

void hg_metrics_send_counts(struct hg_gateway *gateway, int channel)
{
	struct hg_metrics *metrics = hg_service_state(gateway, &hg_metrics_service);

	if (!metrics)
		return;
	metrics->channel = channel;
	report_counts(metrics);
}

void hg_metrics_take_counts(struct hg_gateway *gateway, const struct hg_handover *heard)
{
	struct hg_metrics *metrics = hg_service_state(gateway, &hg_metrics_service);

	if (!metrics)
		return;
	pthread_mutex_lock(&metrics->lock);
	for (const struct hg_handover_item *item = NULL; (item = hg_handover_next(heard, "count", item));)
		hg_counts_take(metrics->rises, (const char *)item->value.p);
	pthread_mutex_unlock(&metrics->lock);
}

static unsigned health_page(const struct hg_gateway *gateway, struct hg_buf *body)
{
	size_t stuck = stuck_workers(gateway);
	bool draining = hg_roster_is_draining(gateway->roster);

	if (stuck)
		hg_buf_printf(body, "stuck: %zu of %zu workers\n", stuck, gateway->worker_count);
	else
		hg_buf_printf(body, "%s\n", draining ? "draining" : "ok");
	return stuck || draining ? UNAVAILABLE : FOUND;
}

static unsigned ready_page(struct hg_metrics *metrics, struct hg_buf *body)
{
	size_t up = 0;

	if (stuck_workers(metrics->gateway) || hg_roster_is_draining(metrics->gateway->roster))
		return health_page(metrics->gateway, body);

	struct hg_generation *generation = hg_gateway_hold_generation(metrics->gateway);

	for (size_t i = 0; i < generation->backends.count; i++)
		up += hg_health_of(metrics->gateway->health, generation->backends.all[i].name).state ==
		      HG_BACKEND_UP;
	hg_generation_release(generation);
	hg_buf_printf(body, "%s\n", up ? "ok" : "no backend is up");
	return up ? FOUND : UNAVAILABLE;
}

static unsigned page(void *metrics, const char *path, struct hg_buf *body)
{
	if (!strcmp(path, "/metrics"))
		return metrics_page(metrics, body);
	if (!strcmp(path, "/healthz"))
		return health_page(((struct hg_metrics *)metrics)->gateway, body);
	if (!strcmp(path, "/readyz"))
		return ready_page(metrics, body);
	hg_buf_printf(body, "hygate serves /metrics, /healthz and /readyz\n");
	return NOT_FOUND;
}

static bool is_wanted(const struct hg_config *config)
{
	return config->metrics;
}

static void *open_metrics(struct hg_gateway *gateway, struct hg_error *err)
{
	const char *address = gateway->startup->metrics;
	struct hg_web *web =
		hg_web_new(address, hg_handover_take_fd(gateway->extras.inherited, "metrics", address), err);

	if (!web) {
		hg_error_prefix(err, "gateway.metrics");
		return NULL;
	}

	struct hg_metrics *metrics = HG_NEW(struct hg_metrics);

	metrics->gateway = gateway;
	metrics->web = web;
	metrics->rises = json_object();
	metrics->reported = json_object();
	metrics->channel = -1;
	pthread_mutex_init(&metrics->lock, NULL);
	hg_packet_names_init(&metrics->names);
	return metrics;
}

static void *attach(void *metrics, struct hg_worker *worker)
{
	struct hg_meter *meter = hg_meter_new(&((struct hg_metrics *)metrics)->names);

	hg_meter_attach(meter, worker);
	return meter;
}

static void start(void *metrics)
{
	struct hg_web *web = ((struct hg_metrics *)metrics)->web;

	if (hg_web_start(web, page, metrics))
		hg_log(HG_INFO, "metrics at %s/metrics", hg_web_url(web));
	else
		hg_log(HG_ERROR, "cannot serve %s/metrics: out of threads or descriptors", hg_web_url(web));
}

static void stop(void *metrics)
{
	hg_web_free(((struct hg_metrics *)metrics)->web);
}

static void hand_over(void *state, struct hg_handover *handover)
{
	struct hg_metrics *metrics = state;

	if (metrics->web)
		hg_handover_add(handover, "metrics", hg_span_of(metrics->gateway->startup->metrics),
				hg_web_fd(metrics->web));
}

static void retire(void *state)
{
	struct hg_metrics *metrics = state;

	hg_web_quiesce(metrics->web);
	usleep(LAST_ANSWERS_US);
	hg_web_free(metrics->web);
	metrics->web = NULL;
	/* What was counted so far has been scraped here, and would count twice. */
	report_counts(metrics);
}

static void detach(void *meter)
{
	hg_meter_detach(meter);
}

static void close_metrics(void *state)
{
	struct hg_metrics *metrics = state;

	if (metrics->channel >= 0)
		report_counts(metrics);
	for (size_t i = 0; i < metrics->gateway->worker_count; i++)
		if (meter_of(metrics->gateway, i))
			hg_meter_free(meter_of(metrics->gateway, i));
	hg_packet_names_fini(&metrics->names);
	json_decref(metrics->rises);
	json_decref(metrics->reported);
	pthread_mutex_destroy(&metrics->lock);
	free(metrics);
}

const struct hg_service hg_metrics_service = {
	.is_wanted = is_wanted,
	.open = open_metrics,
	.attach = attach,
	.start = start,
	.hand_over = hand_over,
	.retire = retire,
	.stop = stop,
	.detach = detach,
	.close = close_metrics,
};
