#include "store/pings.h"

#include <strings.h>

#include "base/alloc.h"
#include "store/part.h"

enum { OPEN_PINGS = 64, RING_STEP = HG_PING_SAMPLES / 10 };

const struct hg_ping_window hg_ping_windows[] = { { "1s", 1000000 },
						  { "1m", 60000000 },
						  { "5m", 300000000 } };

struct sample {
	uint32_t at_ms; /* wraps; only differences are used */
	uint32_t us;
};

struct series {
	struct sample *ring;
	size_t count;
};

struct hg_pings {
	struct series series[HG_PING_KINDS];
	struct open_ping {
		int64_t sent_us;
		int32_t id;
		unsigned awaited; /* a bit for each kind of Pong */
	} open[OPEN_PINGS];
	size_t sent;
	int32_t client_queue;
};

const char *hg_ping_kind_name(enum hg_ping_kind kind)
{
	return (const char *[]){ "raw", "direct", "tick", "player_leg", "server_leg", "at_server" }[kind];
}

void hg_pings_add(struct hg_shadow *shadow, enum hg_ping_kind kind, int64_t round_trip_us)
{
	struct series *series = &shadow->pings->series[kind];

	if (round_trip_us < 0)
		return;
	if (series->count < HG_PING_SAMPLES && series->count % RING_STEP == 0)
		series->ring = hg_resize(series->ring, series->count + RING_STEP, sizeof *series->ring);
	series->ring[series->count++ % HG_PING_SAMPLES] =
		(struct sample){ (uint32_t)(shadow->now_us / 1000),
				 (uint32_t)HG_MIN(round_trip_us, UINT32_MAX) };
}

static void on_ping(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	struct hg_pings *pings = shadow->pings;
	int64_t reported_us = hg_view_int(hg_view_get(packet->view, "lastPingValueRaw"));

	pings->open[pings->sent++ % OPEN_PINGS] =
		(struct open_ping){ shadow->now_us, (int32_t)hg_view_int(hg_view_get(packet->view, "id")),
				    ~0u };
	if (reported_us > 0)
		hg_pings_add(shadow, HG_PING_AT_SERVER, reported_us);
}

static void on_pong(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	struct hg_pings *pings = shadow->pings;
	const char *type = hg_view_enum(hg_view_get(packet->view, "type"));
	int64_t id = hg_view_int(hg_view_get(packet->view, "id"));
	enum hg_ping_kind kind = HG_PING_RAW;

	while (kind <= HG_PING_TICK && strcasecmp(type, hg_ping_kind_name(kind)) != 0)
		kind++;
	pings->client_queue = (int32_t)hg_view_int(hg_view_get(packet->view, "packetQueueSize"));
	for (size_t age = 1; kind <= HG_PING_TICK && age <= HG_MIN(pings->sent, OPEN_PINGS); age++) {
		struct open_ping *ping = &pings->open[(pings->sent - age) % OPEN_PINGS];

		if (ping->id == id && ping->awaited & 1u << kind) {
			ping->awaited &= ~(1u << kind);
			hg_pings_add(shadow, kind, shadow->now_us - ping->sent_us);
			return;
		}
	}
}

static int rising(const void *left, const void *right)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return (a > b) - (a < b);
}

struct hg_ping_figures hg_pings_over(const struct hg_shadow *shadow, enum hg_ping_kind kind,
				     int64_t window_us)
{
	const struct series *series = &shadow->pings->series[kind];
	uint32_t values[HG_PING_SAMPLES], now_ms = (uint32_t)(shadow->now_us / 1000);
	size_t count = 0;
	int64_t sum = 0;

	for (size_t i = 0; i < HG_MIN(series->count, HG_PING_SAMPLES); i++)
		if (now_ms - series->ring[i].at_ms <= window_us / 1000)
			sum += values[count++] = series->ring[i].us;
	if (!count)
		return (struct hg_ping_figures){ 0 };
	qsort(values, count, sizeof values[0], rising);
	return (struct hg_ping_figures){ count, values[0], values[count - 1], sum / (int64_t)count,
					 values[(count * 99 + 99) / 100 - 1] };
}

int64_t hg_pings_latest_us(const struct hg_shadow *shadow, enum hg_ping_kind kind)
{
	const struct series *series = &shadow->pings->series[kind];

	return series->count ? (int64_t)series->ring[(series->count - 1) % HG_PING_SAMPLES].us : -1;
}

int32_t hg_pings_client_queue(const struct hg_shadow *shadow)
{
	return shadow->pings->client_queue;
}

static void init(struct hg_shadow *shadow)
{
	shadow->pings = HG_NEW(struct hg_pings);
}

static void fini(struct hg_shadow *shadow)
{
	for (size_t i = 0; i < HG_PING_KINDS; i++)
		free(shadow->pings->series[i].ring);
	free(shadow->pings);
}

static const struct hg_handler handlers[] = {
	{ "Ping", on_ping, NULL, "id,lastPingValueRaw:int" },
	{ "Pong", on_pong, NULL, "id,packetQueueSize:int type=Raw,Direct,Tick" },
	{ 0 },
};

const struct hg_shadow_part hg_pings_part = {
	.name = "pings", .init = init, .fini = fini, .handlers = handlers
};
