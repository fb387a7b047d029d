/* Delays and loses a QUIC connection's datagrams. A connection has an impairer only while it is impaired. */
#include "net/impair.h"

#include "base/alloc.h"
#include "net/quic/quic.h"

struct held {
	STAILQ_ENTRY(held) entry;
	uint64_t due;
	struct hg_path path;
	size_t len;
	uint8_t bytes[];
};

struct lane {
	STAILQ_HEAD(, held) queue;
	size_t bytes;
};

struct hg_impairer {
	struct hg_quic *quic; /* NULL once it is dropped */
	struct hg_impairment settings;
	uint64_t ends_at;
	struct lane received, sent;
	uv_timer_t timer;
};

/* From 0 to just under 1. */
static double chance(void)
{
	uint32_t bits;

	hg_quic_random(&bits, sizeof bits);
	return bits / 0x1p32;
}

/* The first datagram if it is due by then, which the caller frees. */
static struct held *take(struct lane *lane, uint64_t by)
{
	struct held *first = STAILQ_FIRST(&lane->queue);

	if (!first || first->due > by)
		return NULL;
	STAILQ_REMOVE_HEAD(&lane->queue, entry);
	lane->bytes -= sizeof *first + first->len;
	return first;
}

static void on_closed(uv_handle_t *timer)
{
	struct hg_impairer *impairer = timer->data;

	for (struct held *held; (held = take(&impairer->received, HG_NEVER));)
		free(held);
	for (struct held *held; (held = take(&impairer->sent, HG_NEVER));)
		free(held);
	free(impairer);
}

void hg_impairer_drop(struct hg_impairer *impairer)
{
	impairer->quic->impairer = NULL;
	impairer->quic = NULL;
	uv_close((uv_handle_t *)&impairer->timer, on_closed);
}

static uint64_t next_due(const struct lane *lane)
{
	return STAILQ_EMPTY(&lane->queue) ? HG_NEVER : STAILQ_FIRST(&lane->queue)->due;
}

static void on_timer(uv_timer_t *timer);

static void schedule(struct hg_impairer *impairer)
{
	uint64_t due = HG_MIN(next_due(&impairer->received), next_due(&impairer->sent));
	uint64_t due_ms = HG_MIN(due, impairer->ends_at) / HG_MS + 1, now_ms = uv_now(impairer->timer.loop);

	uv_timer_start(&impairer->timer, on_timer, due_ms > now_ms ? due_ms - now_ms : 1, 0);
}

/* When the impairment is over, all that waits goes on at once. A datagram that is read may end the link. */
static void on_timer(uv_timer_t *timer)
{
	struct hg_impairer *impairer = timer->data;
	uint64_t now = uv_hrtime(), by = now >= impairer->ends_at ? HG_NEVER : now;

	for (struct held *held; (held = take(&impairer->sent, by)); free(held))
		hg_udp_send(impairer->quic->udp, &held->path, hg_span(held->bytes, held->len));
	hg_net_wake(impairer->quic->link->net);
	for (struct held *held; impairer->quic && (held = take(&impairer->received, by)); free(held))
		hg_quic_receive_now(impairer->quic, &held->path, hg_span(held->bytes, held->len));
	if (impairer->quic && now >= impairer->ends_at)
		hg_impairer_drop(impairer);
	else if (impairer->quic)
		schedule(impairer);
}

static void hold(struct hg_impairer *impairer, struct lane *lane, const struct hg_path *path,
		 struct hg_span datagram)
{
	const struct hg_impairment *settings = &impairer->settings;
	size_t bytes = sizeof(struct held) + datagram.len;
	uint64_t now = uv_hrtime();

	if (lane->bytes + bytes > HG_IMPAIR_QUEUE_BYTES ||
	    (now < impairer->ends_at && chance() < settings->loss))
		return;

	double round_trip_us = (double)settings->delay_us + (double)settings->jitter_us * (2 * chance() - 1);
	struct held *held = hg_alloc(1, bytes);

	held->due = now + (uint64_t)(HG_MAX(round_trip_us, 0) * 1000 / 2);
	held->path = *path;
	held->len = datagram.len;
	memcpy(held->bytes, datagram.p, datagram.len);
	STAILQ_INSERT_TAIL(&lane->queue, held, entry);
	lane->bytes += bytes;
	if (held == STAILQ_FIRST(&lane->queue))
		schedule(impairer);
}

void hg_impairer_receive(struct hg_impairer *impairer, const struct hg_path *path, struct hg_span datagram)
{
	hold(impairer, &impairer->received, path, datagram);
}

void hg_impairer_send(struct hg_impairer *impairer, const struct hg_path *path, struct hg_span datagram)
{
	hold(impairer, &impairer->sent, path, datagram);
}

static struct hg_impairer *impairer_new(struct hg_quic *quic)
{
	struct hg_impairer *impairer = HG_NEW(struct hg_impairer);

	impairer->quic = quic;
	STAILQ_INIT(&impairer->received.queue);
	STAILQ_INIT(&impairer->sent.queue);
	uv_timer_init(quic->link->net->loop, &impairer->timer);
	impairer->timer.data = impairer;
	return impairer;
}

void hg_impairer_lift(struct hg_impairer *impairer)
{
	if (!impairer->ends_at)
		return;
	impairer->ends_at = 0;
	schedule(impairer);
}

bool hg_link_impair(struct hg_link *link, const struct hg_impairment *impairment)
{
	if (link->carrier != &hg_quic_carrier)
		return false;

	struct hg_quic *quic = link->state;

	if (!impairment) {
		if (quic->impairer)
			hg_impairer_lift(quic->impairer);
		return true;
	}
	if (!quic->impairer)
		quic->impairer = impairer_new(quic);
	quic->impairer->settings = *impairment;
	quic->impairer->ends_at = uv_hrtime() + (uint64_t)impairment->duration_us * 1000;
	schedule(quic->impairer);
	return true;
}

bool hg_link_is_impaired(const struct hg_link *link)
{
	const struct hg_quic *quic = link->carrier == &hg_quic_carrier ? link->state : NULL;

	return quic && quic->impairer && uv_hrtime() < quic->impairer->ends_at;
}
