/* /metrics and /healthz. Without gateway.metrics nothing is counted. */
#include "gateway/service.h"

#include <unistd.h>

#include "base/alloc.h"
#include "gateway/services/metrics/exposition.h"
#include "gateway/services/metrics/meter.h"
#include "gateway/services/metrics/web.h"

enum { FOUND = 200, NOT_FOUND = 404, UNAVAILABLE = 503, LAST_ANSWERS_US = 100000 };

struct hg_metrics {
	struct hg_gateway *gateway;
	struct hg_web *web;
	struct hg_packet_names names;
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

static unsigned metrics_page(struct hg_metrics *metrics, struct hg_buf *body)
{
	struct hg_gateway *gateway = metrics->gateway;
	struct hg_figures sum;

	hg_figures_init(&sum, 1);
	for (size_t i = 0; i < gateway->worker_count; i++)
		hg_meter_read(meter_of(gateway, i), &sum);

	/* After the figures, so that each of their slots has its name. */
	const char **names = hg_packet_names_copy(&metrics->names);

	hg_expose(body, gateway, names, &sum, stuck_workers(gateway));
	free(names);
	hg_figures_fini(&sum);
	return FOUND;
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
}

static void detach(void *meter)
{
	hg_meter_detach(meter);
}

static void close_metrics(void *state)
{
	struct hg_metrics *metrics = state;

	for (size_t i = 0; i < metrics->gateway->worker_count; i++)
		if (meter_of(metrics->gateway, i))
			hg_meter_free(meter_of(metrics->gateway, i));
	hg_packet_names_fini(&metrics->names);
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
