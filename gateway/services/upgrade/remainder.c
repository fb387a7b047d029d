#include "gateway/services/upgrade/remainder.h"

#include "net/upgrade.h"

#define REASON "The gateway has been upgraded. Please connect again."

struct round {
	struct hg_worker *worker;
	enum hg_remainder_policy policy;
	bool remains;
};

/* The key under which a connection is marked as having been asked to move. */
static char asked;

static void retire_net(void *worker)
{
	hg_net_retire(((struct hg_worker *)worker)->net);
}

void hg_remainder_begin(struct hg_gateway *gateway)
{
	for (size_t i = 0; i < gateway->worker_count; i++)
		hg_thread_call(gateway->workers[i].thread, retire_net, &gateway->workers[i]);
}

/* A player who is still logging in is moved in a later round. */
static void move(struct hg_session *session)
{
	struct hg_conn *conn = hg_session_conn(session);
	enum hg_session_state state = hg_session_state(session);
	struct hg_error err = { "its backend has been removed" };

	if ((state != HG_SESSION_PLAYING && state != HG_SESSION_HELD) || hg_conn_data(conn, &asked))
		return;

	const struct hg_backend *own =
		hg_backend_named(hg_session_backends(session), hg_span_of(conn->backend));

	hg_conn_set_data(conn, &asked, &asked, NULL);
	if (!own || !hg_session_move(session, own, &err))
		hg_conn_kick(conn, REASON, "the upgrade's time is up, and it cannot be moved: %s", err.text);
}

static void tend_worker(void *arg)
{
	struct round *round = arg;

	round->remains |= !hg_net_is_settled(round->worker->net);
	for (struct hg_session *one = NULL; (one = hg_sessions_next(&round->worker->sessions, one));) {
		round->remains = true;
		if (round->policy == HG_REMAINDER_MOVES)
			move(one);
		else if (round->policy == HG_REMAINDER_GOES)
			hg_conn_kick(hg_session_conn(one), REASON,
				     "the upgrade's time is up, and it has not moved");
	}
}

bool hg_remainder_tend(struct hg_gateway *gateway, enum hg_remainder_policy policy)
{
	struct round round = { .policy = policy };

	for (size_t i = 0; i < gateway->worker_count; i++) {
		round.worker = &gateway->workers[i];
		hg_thread_call(round.worker->thread, tend_worker, &round);
	}
	return round.remains;
}
