#include "gateway/session/budget.h"

#include "base/clock.h"
#include "gateway/session/session.h"

enum {
	PERIOD_MS = 50,
	/* ngtcp2's pools grow with honest traffic and never shrink, so this much is a player's own size. */
	PLAYER_LIBRARY_BYTES = 512 << 10,
	/* More than a login takes. */
	STRANGER_BYTES = 256 << 10,
	/* So much waits for any player who is slow, and needs no reservation. */
	PLAYER_QUEUE_BYTES = 640 << 10,
	/* A review that comes this late shows that the worker was not reading its sockets either. */
	STALL_MS = 3 * PERIOD_MS,
};

static size_t bound_of(const struct hg_worker *worker)
{
	return (size_t)worker->gateway->config->buffer_megabytes << 20;
}

static size_t held_in(const struct hg_session *session, enum hg_dir dir)
{
	return hg_conn_unfinished_bytes(session->conn, dir) + hg_relay_queued(&session->relays[dir]);
}

/* What the player has made us hold. */
static size_t held_by(const struct hg_session *session)
{
	size_t library = hg_link_library_bytes(session->relays[HG_INBOUND].from);

	return library - HG_MIN(library, session->joined ? PLAYER_LIBRARY_BYTES : 0) +
	       held_in(session, HG_INBOUND);
}

static size_t room_needed(const struct hg_session *session)
{
	size_t queued = hg_relay_queued(&session->relays[HG_OUTBOUND]);

	return hg_conn_large_bytes(session->conn) + queued - HG_MIN(queued, PLAYER_QUEUE_BYTES);
}

static void shrink_reservation(struct hg_session *session, size_t bytes)
{
	if (bytes >= session->reservation.bytes)
		return;
	session->worker->gateway->reserved_bytes -= session->reservation.bytes - bytes;
	session->reservation.bytes = bytes;
}

/* Frames that can go unread get half of the bound, so that they never keep out those which cannot. One of the
 * latter that is larger than the bound still passes, alone. */
static bool reserve(struct hg_session *session, bool is_read)
{
	atomic_size_t *all = &session->worker->gateway->reserved_bytes;
	size_t bytes = room_needed(session), limit = bound_of(session->worker) / (is_read ? 1 : 2);

	shrink_reservation(session, bytes);

	size_t own = session->reservation.bytes, others = atomic_fetch_add(all, bytes - own) - own;

	session->reservation.bytes = bytes;
	if (bytes == own || others + bytes <= limit || (is_read && !others))
		return true;
	shrink_reservation(session, own);
	return false;
}

bool hg_budget_admit(struct hg_session *session, int64_t stream, bool is_read)
{
	if (reserve(session, is_read))
		return true;
	if (is_read) {
		session->reservation.is_waiting = true;
		hg_relay_await_room(&session->relays[HG_OUTBOUND], stream);
	}
	return is_read;
}

void hg_budget_release(struct hg_session *session)
{
	shrink_reservation(session, 0);
}

static void review_reservation(struct hg_session *session)
{
	if (session->reservation.bytes)
		shrink_reservation(session, room_needed(session));
	if (session->reservation.is_waiting &&
	    (!hg_conn_large_bytes(session->conn) || reserve(session, true))) {
		session->reservation.is_waiting = false;
		hg_relay_has_room(&session->relays[HG_OUTBOUND]);
	}
}

int64_t hg_budget_stalled_us(struct hg_budget *budget, int64_t now_us)
{
	if (now_us - budget->reviewed_us > STALL_MS * 1000)
		budget->stalled_us = now_us;
	return budget->stalled_us;
}

/* The highest goes first. */
static uint64_t rank_of(const struct hg_session *session, size_t bytes)
{
	return (uint64_t)(!session->joined && bytes > STRANGER_BYTES) << 63 | bytes;
}

/* Publishes this worker's part, and returns its session of the highest rank, if any holds something. */
static struct hg_session *take_stock(struct hg_worker *worker)
{
	struct hg_session *worst = NULL;
	uint64_t worst_rank = 0;
	size_t inbound = 0, outbound = 0;

	for (struct hg_session *session = LIST_FIRST(&worker->sessions); session;
	     session = LIST_NEXT(session, entry)) {
		size_t bytes = held_by(session);

		inbound += bytes;
		outbound += held_in(session, HG_OUTBOUND);
		review_reservation(session);
		if (rank_of(session, bytes) > worst_rank) {
			worst_rank = rank_of(session, bytes);
			worst = session;
		}
	}
	worker->budget.inbound_bytes = inbound;
	worker->budget.outbound_bytes = outbound;
	worker->budget.worst_rank = worst_rank;
	return worst;
}

struct totals {
	size_t held_bytes, inbound_bytes, leaving_bytes;
	uint64_t worst_rank;
};

static struct totals add_up(const struct hg_gateway *gateway)
{
	struct totals all = { 0 };

	for (size_t i = 0; i < gateway->worker_count; i++) {
		const struct hg_budget *part = &gateway->workers[i].budget;
		uint64_t rank = part->worst_rank;

		all.held_bytes += part->inbound_bytes + part->outbound_bytes;
		all.inbound_bytes += part->inbound_bytes;
		all.leaving_bytes += part->leaving_bytes;
		all.worst_rank = HG_MAX(all.worst_rank, rank);
	}
	return all;
}

static void review(uv_timer_t *timer)
{
	struct hg_worker *worker = timer->data;
	struct hg_budget *own = &worker->budget;
	size_t max_bytes = bound_of(worker);
	int64_t now_us = hg_steady_us();
	struct hg_session *worst = take_stock(worker);
	struct totals all = add_up(worker->gateway);

	hg_budget_stalled_us(own, now_us);
	own->reviewed_us = now_us;
	own->is_tight = all.held_bytes > max_bytes / 2;
	/* Half of the highest rank is enough, or the workers would wait for each other after every kick. */
	while (worst && all.held_bytes > max_bytes && all.inbound_bytes > max_bytes / 2 &&
	       own->worst_rank > all.worst_rank / 2) {
		hg_conn_kick(worst->conn, "The server is overloaded. Please try again in a moment.",
			     "it holds %zu KiB, and all connections together over %zu MiB "
			     "(gateway.max_buffer_megabytes)",
			     held_by(worst) >> 10, max_bytes >> 20);
		worst = take_stock(worker);
		all = add_up(worker->gateway);
	}
	own->leaving_bytes = hg_net_leaving_bytes(worker->net);
	if (all.held_bytes + add_up(worker->gateway).leaving_bytes > max_bytes)
		hg_net_hurry(worker->net);
}

void hg_budget_start(struct hg_worker *worker)
{
	uv_timer_init(hg_thread_loop(worker->thread), &worker->budget.timer);
	worker->budget.timer.data = worker;
	worker->budget.reviewed_us = hg_steady_us();
	uv_timer_start(&worker->budget.timer, review, PERIOD_MS, PERIOD_MS);
}

void hg_budget_stop(struct hg_worker *worker)
{
	uv_close((uv_handle_t *)&worker->budget.timer, NULL);
}
