/* /metrics and /healthz. Without gateway.metrics nothing is counted. */
#include "gateway/service.h"

#include "base/alloc.h"
#include "gateway/services/metrics/exposition.h"
#include "gateway/services/metrics/meter.h"
#include "gateway/services/metrics/web.h"

enum { FOUND = 200, NOT_FOUND = 404, UNAVAILABLE = 503 };

struct hg_metrics {
	struct hg_web *web;
	struct hg_packet_names names;
};

static size_t stuck_workers(const struct hg_gateway *gateway)
{
	size_t count = 0;

	for (size_t i = 0; i < gateway->worker_count; i++)
		count += hg_meter_is_stuck(gateway->workers[i].meter);
	return count;
}

static unsigned metrics_page(const struct hg_gateway *gateway, struct hg_buf *body)
{
	struct hg_figures sum;

	hg_figures_init(&sum, 1);
	for (size_t i = 0; i < gateway->worker_count; i++)
		hg_meter_read(gateway->workers[i].meter, &sum);

	/* After the figures, so that each of their slots has its name. */
	const char **names = hg_packet_names_copy(&gateway->metrics->names);

	hg_expose(body, gateway, names, &sum, stuck_workers(gateway));
	free(names);
	hg_figures_fini(&sum);
	return FOUND;
}

static unsigned health_page(const struct hg_gateway *gateway, struct hg_buf *body)
{
	size_t stuck = stuck_workers(gateway);
	bool draining = gateway->draining;

	if (stuck)
		hg_buf_printf(body, "stuck: %zu of %zu workers\n", stuck, gateway->worker_count);
	else
		hg_buf_printf(body, "%s\n", draining ? "draining" : "ok");
	return stuck || draining ? UNAVAILABLE : FOUND;
}

static unsigned page(void *gateway, const char *path, struct hg_buf *body)
{
	if (!strcmp(path, "/metrics"))
		return metrics_page(gateway, body);
	if (!strcmp(path, "/healthz"))
		return health_page(gateway, body);
	hg_buf_printf(body, "hygate serves /metrics and /healthz\n");
	return NOT_FOUND;
}

static bool open_metrics(struct hg_gateway *gateway, struct hg_error *err)
{
	if (!gateway->config->metrics)
		return true;

	struct hg_web *web = hg_web_new(gateway->config->metrics, err);

	if (!web)
		return hg_fail_in(err, "gateway.metrics");
	gateway->metrics = HG_NEW(struct hg_metrics);
	gateway->metrics->web = web;
	hg_packet_names_init(&gateway->metrics->names);
	return true;
}

static void attach(struct hg_worker *worker)
{
	if (!worker->gateway->metrics)
		return;
	worker->meter = hg_meter_new(&worker->gateway->metrics->names);
	hg_meter_attach(worker->meter, worker);
}

static void start(struct hg_gateway *gateway)
{
	if (!gateway->metrics)
		return;

	struct hg_web *web = gateway->metrics->web;

	if (hg_web_start(web, page, gateway))
		hg_log(HG_INFO, "metrics at %s/metrics", hg_web_url(web));
	else
		hg_log(HG_ERROR, "cannot serve %s/metrics: out of threads or descriptors", hg_web_url(web));
}

static void stop(struct hg_gateway *gateway)
{
	if (!gateway->metrics)
		return;
	hg_web_free(gateway->metrics->web);
	gateway->metrics->web = NULL;
}

static void detach(struct hg_worker *worker)
{
	if (worker->meter)
		hg_meter_detach(worker->meter);
}

static void close_metrics(struct hg_gateway *gateway)
{
	if (!gateway->metrics)
		return;
	stop(gateway);
	for (size_t i = 0; i < gateway->worker_count; i++)
		if (gateway->workers[i].meter)
			hg_meter_free(gateway->workers[i].meter);
	hg_packet_names_fini(&gateway->metrics->names);
	free(gateway->metrics);
	gateway->metrics = NULL;
}

const struct hg_service hg_metrics_service = {
	.open = open_metrics,
	.attach = attach,
	.start = start,
	.stop = stop,
	.detach = detach,
	.close = close_metrics,
};
