#include "gateway/budget.h"

#include "gateway/session.h"

enum {
	PERIOD_MS = 50,
	/* ngtcp2's pools grow with honest traffic and never shrink, so this much is a player's own size. */
	PLAYER_LIBRARY_BYTES = 512 << 10,
	/* More than a login takes. */
	STRANGER_BYTES = 256 << 10,
};

static size_t held_by(const struct hg_session *session)
{
	size_t library = hg_link_library_bytes(session->relays[HG_INBOUND].from);
	size_t bytes = library - HG_MIN(library, session->joined ? PLAYER_LIBRARY_BYTES : 0);

	for (enum hg_dir dir = HG_INBOUND; dir <= HG_OUTBOUND; dir++)
		bytes +=
			hg_conn_unfinished_bytes(session->conn, dir) + hg_relay_queued(&session->relays[dir]);
	return bytes;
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
	size_t total = 0;

	for (struct hg_session *session = LIST_FIRST(&worker->sessions); session;
	     session = LIST_NEXT(session, entry)) {
		size_t bytes = held_by(session);

		total += bytes;
		if (rank_of(session, bytes) > worst_rank) {
			worst_rank = rank_of(session, bytes);
			worst = session;
		}
	}
	worker->budget.held_bytes = total;
	worker->budget.worst_rank = worst_rank;
	return worst;
}

struct totals {
	size_t held_bytes, leaving_bytes;
	uint64_t worst_rank;
};

static struct totals add_up(const struct hg_gateway *gateway)
{
	struct totals all = { 0 };

	for (size_t i = 0; i < gateway->worker_count; i++) {
		const struct hg_budget *part = &gateway->workers[i].budget;
		uint64_t rank = part->worst_rank;

		all.held_bytes += part->held_bytes;
		all.leaving_bytes += part->leaving_bytes;
		all.worst_rank = HG_MAX(all.worst_rank, rank);
	}
	return all;
}

static void review(uv_timer_t *timer)
{
	struct hg_worker *worker = timer->data;
	struct hg_budget *own = &worker->budget;
	size_t max_bytes = (size_t)worker->gateway->config->buffer_megabytes << 20;
	struct hg_session *worst = take_stock(worker);
	struct totals all = add_up(worker->gateway);

	own->is_tight = all.held_bytes > max_bytes / 2;
	/* Half of the highest rank is enough, or the workers would wait for each other after every kick. */
	while (worst && all.held_bytes > max_bytes && own->worst_rank > all.worst_rank / 2) {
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
	uv_timer_start(&worker->budget.timer, review, PERIOD_MS, PERIOD_MS);
}

void hg_budget_stop(struct hg_worker *worker)
{
	uv_close((uv_handle_t *)&worker->budget.timer, NULL);
}
