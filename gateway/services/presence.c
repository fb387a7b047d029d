#include "gateway/services/presence.h"

#include "base/alloc.h"
#include "base/table.h"
#include "gateway/backends/ticket.h"

/* A worker's players are published in several parts, so that one join rewrites few of them. */
enum { PERIOD_MS = 100, PARTS = 8 };

struct presence {
	struct hg_gateway *gateway;
	uv_timer_t timer;
	bool is_started;
};

struct part {
	struct hg_worker *worker;
	struct hg_timer timer;
	uint64_t digests[PARTS]; /* of what was published */
	uint64_t peers_version;  /* against which the players were last checked */
};

static bool is_seated(const struct hg_session *session)
{
	if (hg_session_state(session) == HG_SESSION_LOGIN)
		return hg_session_conn(session)->name[0]; /* it is verified, and about to be connected */
	return hg_session_state(session) < HG_SESSION_REFERRED;
}

static const char *backend_of(const struct hg_session *session)
{
	return hg_session_state(session) == HG_SESSION_HELD ? "" : hg_session_conn(session)->backend;
}

static void publish_part(const struct part *part, size_t index)
{
	const struct hg_gateway *gateway = part->worker->gateway;
	json_t *seats = json_array();

	for (const struct hg_session *one = NULL; (one = hg_sessions_next(&part->worker->sessions, one));) {
		const struct hg_conn *conn = hg_session_conn(one);

		if (is_seated(one) && conn->id % PARTS == index)
			hg_peer_seat_add(seats, conn->id, conn->name, gateway->auth ? conn->uuid : NULL,
					 backend_of(one), hg_session_accepted_us(one));
	}
	hg_peers_publish(gateway->peers, (part->worker - gateway->workers) * PARTS + index, seats);
}

static void publish(void *user)
{
	struct part *part = user;
	uint64_t digests[PARTS] = { 0 };

	for (const struct hg_session *one = NULL; (one = hg_sessions_next(&part->worker->sessions, one));) {
		const struct hg_conn *conn = hg_session_conn(one);

		if (is_seated(one))
			digests[conn->id % PARTS] +=
				(hg_hash(hg_span_of(conn->name)) + hg_hash(hg_span_of(backend_of(one)))) *
				(2 * conn->id + 1);
	}
	for (size_t i = 0; i < PARTS; i++)
		if (digests[i] != part->digests[i])
			publish_part(part, i);
	memcpy(part->digests, digests, sizeof digests);
}

static void evict_replaced(struct part *part)
{
	struct hg_peers *peers = part->worker->gateway->peers;

	if (!part->worker->gateway->auth || part->peers_version == hg_peers_version(peers))
		return;
	part->peers_version = hg_peers_version(peers);
	for (const struct hg_session *one = NULL; (one = hg_sessions_next(&part->worker->sessions, one));)
		if (is_seated(one) &&
		    hg_peers_seated_us(peers, hg_session_conn(one)->uuid) > hg_session_accepted_us(one))
			hg_conn_kick(hg_session_conn(one), "You logged in from somewhere else.",
				     "the same account has logged in again, at another process");
}

static void on_period(void *user)
{
	struct part *part = user;

	hg_timer_start(&part->timer, &part->worker->timers, PERIOD_MS, on_period, part);
	if (!hg_peers_is_announced(part->worker->gateway->peers))
		return;
	evict_replaced(part);
	publish(part);
}

void hg_presence_publish(struct hg_gateway *gateway)
{
	hg_peers_announce(gateway->peers);
	for (size_t i = 0; i < gateway->worker_count; i++)
		hg_thread_call(gateway->workers[i].thread, publish,
			       hg_service_part(&gateway->workers[i], &hg_presence_service));
}

static bool is_here(void *roster, const uint8_t uuid[HG_UUID_BYTES])
{
	return hg_roster_has_account(roster, uuid);
}

static void *open_presence(struct hg_gateway *gateway, struct hg_error *err)
{
	struct presence *presence = HG_NEW(struct presence);

	(void)err;
	presence->gateway = gateway;
	hg_peers_leave_out(gateway->peers, is_here, gateway->roster);
	hg_peers_tick(gateway->peers);
	return presence;
}

static void *attach(void *state, struct hg_worker *worker)
{
	struct part *part = HG_NEW(struct part);

	(void)state;
	part->worker = worker;
	hg_timer_start(&part->timer, &worker->timers, PERIOD_MS, on_period, part);
	return part;
}

static void on_tick(uv_timer_t *timer)
{
	struct hg_gateway *gateway = timer->data;

	hg_peers_tick(gateway->peers);
	hg_tickets_expire(gateway->tickets, time(NULL));
}

static void start_ticking(void *state)
{
	struct presence *presence = state;

	uv_timer_init(hg_thread_loop(presence->gateway->admin), &presence->timer);
	presence->timer.data = presence->gateway;
	uv_timer_start(&presence->timer, on_tick, PERIOD_MS, PERIOD_MS);
	presence->is_started = true;
}

static void start(void *state)
{
	hg_thread_call(((struct presence *)state)->gateway->admin, start_ticking, state);
}

static void stop_ticking(void *state)
{
	struct presence *presence = state;

	if (presence->is_started)
		uv_close((uv_handle_t *)&presence->timer, NULL);
}

static void stop(void *state)
{
	hg_thread_call(((struct presence *)state)->gateway->admin, stop_ticking, state);
}

static void detach(void *part)
{
	hg_timer_stop(&((struct part *)part)->timer);
	free(part);
}

const struct hg_service hg_presence_service = {
	.open = open_presence,
	.attach = attach,
	.start = start,
	.stop = stop,
	.detach = detach,
	.close = free,
};
