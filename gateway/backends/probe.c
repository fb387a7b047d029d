#include "gateway/backends/probe.h"

#include <stdio.h>
#include <uv.h>

#include "base/alloc.h"
#include "game/close_code.h"
#include "game/message.h"
#include "gateway/backends/close_reason.h"

enum { ROUND_MS = 250 };

struct hg_probe {
	LIST_ENTRY(hg_probe) entry;
	struct hg_prober *prober;
	char backend[HG_BACKEND_NAME_BYTES + 1];
	const struct hg_schema *schema;
	uint8_t uuid[HG_UUID_BYTES];
	struct hg_upstream_player nobody;
	struct hg_upstream *upstream;
};

static void finish(struct hg_probe *probe, const struct hg_schema *next)
{
	hg_upstream_close(probe->upstream, &(struct hg_close){ .kind = HG_CLOSE_APPLICATION });
	hg_health_end_probe(probe->prober->health, probe->backend, next);
	LIST_REMOVE(probe, entry);
	free(probe);
}

static void on_ready(void *user)
{
	struct hg_probe *probe = user;

	hg_health_confirm(probe->prober->health, probe->backend, probe->schema,
			  hg_upstream_certificate(probe->upstream),
			  hg_timers_now_ms(probe->prober->dialer->timers));
	finish(probe, NULL);
}

/* The builds are tried in turn, from the newest down. */
static const struct hg_schema *build_after(const struct hg_catalog *catalog, const struct hg_schema *tried)
{
	for (size_t i = 1; i < catalog->count; i++)
		if (catalog->schemas[i] == tried)
			return catalog->schemas[i - 1];
	return hg_catalog_newest(catalog);
}

/* A close can overtake the disconnect packet whose reason it repeats. A server that turns the probe away for
 * a reason of its own is up, whichever of the two comes first. */
static bool is_refusal(const struct hg_probe *probe, const struct hg_close *close)
{
	if (!close || close->kind != HG_CLOSE_APPLICATION || close->code != HG_GAME_NO_ERROR ||
	    !close->reason.len)
		return false;

	struct hg_view reason = hg_message_decode(probe->prober->dialer->codec, probe->schema, close->reason);

	return hg_view_present(reason) && !hg_close_reason_outage(reason);
}

/* A server checks the version first, so a mismatch says nothing of its health. Netty does not even answer an
 * ALPN that it does not know. */
static void on_lost(void *user, const struct hg_upstream_loss *loss)
{
	struct hg_probe *probe = user;
	struct hg_prober *prober = probe->prober;
	bool is_mismatch = loss->close && hg_close_reason_is_mismatch(loss->close);
	struct hg_error why;

	probe->upstream = NULL;
	if (is_refusal(probe, loss->close)) {
		on_ready(probe);
		return;
	}
	if (!loss->close)
		hg_error_set(&why, "%s", loss->cause);
	else if (loss->close->kind == HG_CLOSE_FAILURE)
		hg_error_set(&why, "%.*s", HG_SPAN_ARG(loss->close->reason));
	else
		hg_error_set(&why, "it has closed a probe's connection");
	if (!is_mismatch)
		hg_health_fail(prober->health, probe->backend, why.text,
			       hg_timers_now_ms(prober->dialer->timers));
	finish(probe, is_mismatch ? build_after((*prober->generation)->catalog, probe->schema) : NULL);
}

static void begin(struct hg_prober *prober, const struct hg_backend *backend, const struct hg_schema *schema,
		  bool is_urgent)
{
	static const struct hg_upstream_events events = { .ready = on_ready, .lost = on_lost };
	char alpn[32];

	if (!hg_health_begin_probe(prober->health, backend->name, is_urgent,
				   hg_timers_now_ms(prober->dialer->timers), &schema))
		return;

	struct hg_probe *probe = HG_NEW(struct hg_probe);

	probe->prober = prober;
	probe->schema = schema;
	probe->nobody = (struct hg_upstream_player){ .name = "hygate_probe", .uuid = probe->uuid };
	snprintf(probe->backend, sizeof probe->backend, "%s", backend->name);
	snprintf(alpn, sizeof alpn, "hytale/%d", schema->version);
	uv_random(NULL, NULL, probe->uuid, sizeof probe->uuid, 0, NULL);
	LIST_INSERT_HEAD(&prober->probes, probe, entry);
	probe->upstream = hg_upstream_open(&(struct hg_upstream_options){
		.dialer = prober->dialer,
		.backend = backend,
		.alpn = alpn,
		.schema = schema,
		.player = &probe->nobody,
		.events = &events,
		.user = probe,
	});
}

void hg_prober_check(struct hg_prober *prober, const struct hg_backend *backend,
		     const struct hg_schema *schema)
{
	begin(prober, backend, schema, true);
}

static void on_round(void *user)
{
	struct hg_prober *prober = user;
	const struct hg_generation *generation = *prober->generation;

	for (size_t i = 0; i < generation->backends.count; i++)
		if (hg_health_of(prober->health, generation->backends.all[i].name).state != HG_BACKEND_UP)
			begin(prober, &generation->backends.all[i], hg_catalog_newest(generation->catalog),
			      false);
	hg_prober_start(prober);
}

void hg_prober_start(struct hg_prober *prober)
{
	hg_timer_start(&prober->timer, prober->dialer->timers, ROUND_MS, on_round, prober);
}

void hg_prober_stop(struct hg_prober *prober)
{
	hg_timer_stop(&prober->timer);
	for (struct hg_probe *probe = LIST_FIRST(&prober->probes), *next; probe; probe = next) {
		next = LIST_NEXT(probe, entry);
		finish(probe, NULL);
	}
}
