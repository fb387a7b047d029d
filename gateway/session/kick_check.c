/* A server that stops with a text of its own sends the same packet and close as one that kicks. Only a
 * stopping server turns newcomers away, however, so a kick waits here until a probe has been answered. */
#include "decoders/stream.h"
#include "game/close_code.h"
#include "gateway/session/session_internal.h"

/* A server that is up answers within a round trip or two. Without any verdict the kick stands. */
enum { STEP_MS = 10, VERDICT_MS = 2000 };

void hg_kick_check_fini(struct hg_kick_check *check)
{
	hg_timer_stop(&check->timer);
	hg_buf_fini(&check->packet);
	hg_buf_fini(&check->phrase);
	*check = (struct hg_kick_check){ 0 };
}

static void pass_kick_on(struct hg_session *session)
{
	struct hg_kick_check *check = &session->kick_check;

	check->is_pending = false;
	if (check->packet.len)
		hg_link_write(session->link, HG_STREAM_DEFAULT, hg_buf_span(&check->packet));
	if (session->upstream && check->has_stream_ended)
		hg_session_end_stream(session, HG_OUTBOUND, HG_STREAM_DEFAULT, false, 0);
	else if (!session->upstream)
		hg_session_follow_close(session, &(struct hg_upstream_loss){
							 .kind = HG_UPSTREAM_CLOSED,
							 .url = &(struct hg_url){ .scheme = check->scheme },
							 .close = &check->close });
}

static void survive_stop(struct hg_session *session)
{
	session->goodbye = HG_GOODBYE_NONE;
	free(session->end_reason);
	session->end_reason = NULL;
	if (!hg_move_survive(session, "it is stopping"))
		hg_conn_kick(session->conn, "The connection to the server was lost.",
			     "its server has stopped");
}

static void step(void *user)
{
	struct hg_session *session = user;
	struct hg_sessions *home = session->home;
	struct hg_kick_check *check = &session->kick_check;
	const struct hg_backend *backend =
		hg_backend_named(hg_session_backends(session), hg_span_of(session->conn->backend));
	struct hg_backend_status status = hg_health_of(home->health, session->conn->backend);

	if (status.is_down && status.failed_ms >= check->since_ms) {
		survive_stop(session);
	} else if (!backend || status.confirmed_ms > check->since_ms ||
		   hg_timers_now_ms(home->timers) - check->since_ms >= VERDICT_MS) {
		pass_kick_on(session);
	} else {
		hg_prober_check(&home->prober, backend, session->conn->schema);
		hg_timer_start(&check->timer, home->timers, STEP_MS, step, session);
	}
}

static bool begin(struct hg_session *session)
{
	struct hg_kick_check *check = &session->kick_check;

	if (session->goodbye || !hg_move_can_hold(session) ||
	    hg_relay_is_inside_frame(&session->relays[HG_OUTBOUND]))
		return false;
	hg_move_fini(&session->move);
	check->is_pending = true;
	check->since_ms = hg_timers_now_ms(session->home->timers);
	hg_timer_start(&check->timer, session->home->timers, 0, step, session);
	return true;
}

bool hg_kick_check_take_packet(struct hg_session *session, const struct hg_packet *disconnect)
{
	if (disconnect->dir != HG_OUTBOUND || disconnect->injected || !begin(session))
		return false;
	hg_buf_add(&session->kick_check.packet, disconnect->out);
	return true;
}

bool hg_kick_check_take_loss(struct hg_session *session, const struct hg_upstream_loss *loss)
{
	struct hg_kick_check *check = &session->kick_check;
	const struct hg_close *close = loss->close;

	if (!close)
		return false;
	/* The close can overtake the packet. */
	if (!check->is_pending &&
	    (close->kind != HG_CLOSE_APPLICATION || close->code != HG_GAME_NO_ERROR || !begin(session)))
		return false;
	hg_buf_add(&check->phrase, close->reason);
	check->close = (struct hg_close){ close->kind, close->code, hg_buf_span(&check->phrase) };
	check->scheme = loss->url->scheme;
	return true;
}
