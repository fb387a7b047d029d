/* Sessions as the rest of the gateway sees them. */
#include "base/alloc.h"
#include "gateway/session/session_internal.h"

struct hg_session *hg_sessions_next(const struct hg_sessions *sessions, const struct hg_session *after)
{
	return after ? LIST_NEXT(after, entry) : LIST_FIRST(&sessions->all);
}

struct kick {
	struct hg_sessions *sessions;
	uint64_t conn_id;
	const char *reason, *cause;
};

static void kick(void *arg)
{
	struct kick *job = arg;
	struct hg_session *session = hg_sessions_next(job->sessions, NULL);

	while (session && session->conn->id != job->conn_id)
		session = hg_sessions_next(job->sessions, session);
	if (session)
		hg_conn_kick(session->conn, job->reason, "%s", job->cause);
	free(job);
}

void hg_sessions_kick(struct hg_sessions *sessions, uint64_t conn_id, const char *reason, const char *cause)
{
	struct kick *job = HG_NEW(struct kick);

	*job = (struct kick){ sessions, conn_id, reason, cause };
	hg_thread_post(sessions->thread, kick, job);
}

struct hg_session *hg_session_of(const struct hg_conn *conn)
{
	return conn->sink == &hg_session_sink ? conn->user : NULL;
}

struct hg_conn *hg_session_conn(const struct hg_session *session)
{
	return session->conn;
}

struct hg_link *hg_session_link(const struct hg_session *session)
{
	return session->link;
}

enum hg_session_state hg_session_state(const struct hg_session *session)
{
	return session->state;
}

bool hg_session_has_joined(const struct hg_session *session)
{
	return session->outcome == HG_LOGIN_JOINED;
}

int64_t hg_session_accepted_us(const struct hg_session *session)
{
	return session->accepted_us;
}

size_t hg_session_queued_bytes(const struct hg_session *session, enum hg_dir dir)
{
	return hg_relay_queued(&session->relays[dir]);
}

const struct hg_backend_set *hg_session_backends(const struct hg_session *session)
{
	return &session->home->generation->backends;
}
