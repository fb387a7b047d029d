#include "gateway/services/metrics/meter.h"

#include "base/alloc.h"
#include "gateway/session/session.h"
#include "store/content.h"
#include "store/entities/entities.h"
#include "store/part.h"
#include "store/terrain/terrain.h"

/* The loop's delay is how late the beat fires. A scrape sees figures that are up to PUBLISH_MS old. */
enum { BEAT_MS = 50, PUBLISH_MS = 250, NS_PER_MS = 1000000 };

struct dialect {
	const struct hg_schema *schema;
	size_t *slots; /* by the packet's index */
};

struct hg_meter {
	struct hg_packet_names *names;
	struct dialect *dialects; /* one for each schema that it has met */
	size_t dialect_count;
	struct hg_worker *worker;
	struct hg_figures live;
	uv_timer_t timer;
	uint64_t published_ns;
	_Atomic uint64_t beat_ns;

	pthread_mutex_t lock;
	struct hg_figures published;
};

struct hg_meter *hg_meter_new(struct hg_packet_names *names)
{
	struct hg_meter *meter = HG_NEW(struct hg_meter);

	meter->names = names;
	hg_figures_init(&meter->live, 1);
	hg_figures_init(&meter->published, 1);
	pthread_mutex_init(&meter->lock, NULL);
	return meter;
}

void hg_meter_free(struct hg_meter *meter)
{
	for (size_t i = 0; i < meter->dialect_count; i++)
		free(meter->dialects[i].slots);
	free(meter->dialects);
	hg_figures_fini(&meter->live);
	hg_figures_fini(&meter->published);
	pthread_mutex_destroy(&meter->lock);
	free(meter);
}

/* At the server's Ping, so that no player weighs more by sending more Pongs. */
static void sample_pings(struct hg_totals *totals, const struct hg_shadow *shadow)
{
	for (enum hg_ping_kind kind = 0; shadow && kind < HG_PING_KINDS; kind++) {
		int64_t us = hg_pings_latest_us(shadow, kind);

		if (us >= 0)
			hg_histogram_add(&totals->pings[kind], us);
	}
}

/* What the gateway's own login answers is not a verdict on anyone. */
static void count_verdict(struct hg_figures *figures, const struct hg_packet *packet)
{
	const char *rule = packet->rule ? packet->rule : "(gateway)";

	if (!hg_role_is_login(hg_packet_role(packet)) || strcmp(rule, HG_RULE_LOGIN) != 0)
		hg_figures_rule(figures, rule, HG_METER_RULES)->verdicts[packet->verdict]++;
}

static size_t slot_of(struct hg_meter *meter, const struct hg_packet *packet)
{
	const struct hg_schema *schema = packet->conn->schema;
	size_t slot_count;

	if (!packet->type || !schema)
		return HG_UNKNOWN_PACKET;
	for (size_t i = 0; i < meter->dialect_count; i++)
		if (meter->dialects[i].schema == schema)
			return meter->dialects[i].slots[packet->type->index];

	size_t *slots = hg_packet_names_learn(meter->names, schema, &slot_count);

	hg_figures_widen(&meter->live, slot_count);
	HG_APPEND(meter->dialects, meter->dialect_count, (struct dialect){ schema, slots });
	return slots[packet->type->index];
}

static void watch(void *user, const struct hg_packet *packet)
{
	struct hg_meter *meter = user;
	struct hg_totals *totals = &meter->live.totals;

	if (packet->injected) {
		totals->injected[packet->dir]++;
		return;
	}

	size_t slot = slot_of(meter, packet);
	struct hg_traffic *traffic = &meter->live.traffic[slot];

	traffic->packets[packet->dir]++;
	traffic->bytes[packet->dir] += packet->frame.len + packet->unread_bytes;
	if (packet->error && !hg_packet_is_opaque(packet))
		totals->decode_errors[packet->dir]++;
	if (packet->rule || packet->verdict != HG_PASS)
		count_verdict(&meter->live, packet);
	if (hg_packet_role(packet) == HG_ROLE_PING)
		sample_pings(totals, hg_conn_shadow(packet->conn));
}

static void survey(struct hg_totals *totals, const struct hg_worker *worker)
{
	totals->accepted = worker->sessions.accepted;
	memcpy(totals->logins, worker->sessions.logins, sizeof totals->logins);
	memcpy(totals->findings, worker->findings, sizeof totals->findings);
	totals->shared_bytes = hg_contents_bytes(hg_shadows_contents(hg_tracker_shadows(worker->inspector)));
	for (const struct hg_session *one = NULL; (one = hg_sessions_next(&worker->sessions, one));) {
		const struct hg_shadow *shadow = hg_conn_shadow(hg_session_conn(one));

		totals->connections++;
		totals->players += hg_session_has_joined(one);
		for (enum hg_dir dir = HG_INBOUND; dir <= HG_OUTBOUND; dir++)
			totals->queued_bytes[dir] += hg_session_queued_bytes(one, dir);
		if (shadow) {
			totals->entities += hg_store_count(hg_entities_store(shadow)).entities;
			totals->sections += hg_terrain_count(shadow);
		}
	}
}

/* If a reader has the copy, the next beat tries again. */
static void publish(struct hg_meter *meter, uint64_t now_ns)
{
	if (pthread_mutex_trylock(&meter->lock))
		return;
	hg_figures_zero(&meter->published);
	hg_figures_add(&meter->published, &meter->live);
	survey(&meter->published.totals, meter->worker);
	pthread_mutex_unlock(&meter->lock);
	meter->published_ns = now_ns;
}

static void on_beat(uv_timer_t *timer);

static void await_beat(struct hg_meter *meter)
{
	uv_update_time(meter->timer.loop);
	meter->beat_ns = uv_hrtime();
	uv_timer_start(&meter->timer, on_beat, BEAT_MS, 0);
}

static void on_beat(uv_timer_t *timer)
{
	struct hg_meter *meter = timer->data;
	uint64_t now_ns = uv_hrtime();
	int64_t late_us = (int64_t)(now_ns - meter->beat_ns) / 1000 - INT64_C(1000) * BEAT_MS;

	hg_histogram_add(&meter->live.totals.loop_delay, HG_MAX(late_us, 0));
	if ((now_ns - meter->published_ns) / NS_PER_MS > PUBLISH_MS - BEAT_MS / 2)
		publish(meter, now_ns);
	await_beat(meter);
}

void hg_meter_attach(struct hg_meter *meter, struct hg_worker *worker)
{
	struct hg_adapter adapter = { .watch = watch, .inbound = true, .outbound = true, .user = meter };

	meter->worker = worker;
	hg_chain_register(hg_inspector_chain(worker->inspector), &adapter);
	uv_timer_init(hg_thread_loop(worker->thread), &meter->timer);
	meter->timer.data = meter;
	await_beat(meter);
}

void hg_meter_detach(struct hg_meter *meter)
{
	publish(meter, uv_hrtime()); /* an old process has yet to report its last counts */
	uv_close((uv_handle_t *)&meter->timer, NULL);
}

void hg_meter_read(struct hg_meter *meter, struct hg_figures *sum)
{
	pthread_mutex_lock(&meter->lock);
	hg_figures_add(sum, &meter->published);
	pthread_mutex_unlock(&meter->lock);
}

bool hg_meter_is_stuck(const struct hg_meter *meter)
{
	uint64_t beat_ns = meter->beat_ns;

	return (uv_hrtime() - beat_ns) / NS_PER_MS > HG_METER_STUCK_MS;
}
