/* The inside of a session, for session.c (its life and the player's side), admission.c (who is let in),
 * attach.c (the server's side), route.c (choosing a backend for a login), move.c (referrals and holding) and
 * kick_check.c (telling a stop from a kick). */
#pragma once

#include "gateway/session/login.h"
#include "gateway/session/session.h"

/* The way into a backend. */
struct hg_route_state {
	enum { HG_SEAT_NONE, HG_SEAT_TAKEN, HG_SEAT_ADMITTED } seat; /* at conn->backend */
	uint8_t tried[HG_HEALTH_NAMES / 8];       /* a bit for each backend, in this login */
	char ticketed[HG_BACKEND_NAME_BYTES + 1]; /* the backend of a valid ticket, or "" */
	uint8_t moves;                            /* in a row, without reaching a world */
	bool has_answer; /* a relayed login has had a packet from a server, and so cannot begin again */
	bool has_world;  /* JoinWorld has been delivered */
};

/* The way out of one. */
struct hg_move_state {
	enum { HG_MOVE_NONE, HG_MOVE_TO_TARGET, HG_MOVE_ANYWHERE } intent;
	char target[HG_BACKEND_NAME_BYTES + 1];
	struct hg_buf data; /* of the backend's own referral */
	uint64_t since_ms, held_ms, pinged_ms;
	struct hg_timer timer;
};

/* What a server has sent to dismiss the player, while a probe finds out whether it is stopping. */
struct hg_kick_check {
	bool is_pending, has_stream_ended;
	uint64_t since_ms;
	struct hg_buf packet;  /* the disconnect packet's frame, or empty */
	struct hg_close close; /* once the upstream is gone; its reason is in `phrase` */
	struct hg_buf phrase;
	enum hg_scheme scheme;
	struct hg_timer timer;
};

struct hg_session {
	LIST_ENTRY(hg_session) entry;
	struct hg_sessions *home;
	enum hg_session_state state;
	enum hg_outcome
		outcome; /* of the login: HG_LOGIN_JOINED for good, or what it would be if it ended now */
	int64_t accepted_us;

	struct hg_link *link; /* NULL once it has closed */
	struct hg_conn *conn;
	struct hg_login *login; /* NULL with --auth none */
	/* The frame of the Connect that a server gets. It is empty if that is the verified login's,
	 * unchanged. */
	struct hg_buf connect;
	struct hg_upstream_player player; /* with a verified login */
	struct hg_route_state route;
	struct hg_move_state move;
	struct hg_seat seat;

	struct hg_upstream *upstream; /* or NULL */
	struct hg_relay relays[2];    /* by direction */
	struct hg_budget_account account;
	uint64_t held_ms; /* when the player was last held back, or 0 */

	struct hg_timer timer; /* a step's deadline, a pause, or the wait before it is freed */
	const char *awaited;   /* what the deadline is for, or NULL if the timer is no deadline */
	char *end_reason;      /* or NULL */
	/* Who sent the first disconnect packet. The gateway's own counts as the server's. */
	enum { HG_GOODBYE_NONE, HG_GOODBYE_BY_PLAYER, HG_GOODBYE_BY_SERVER } goodbye;
	struct hg_kick_check kick_check;
};

static inline void hg_session_keep_warm(const struct hg_session *session, struct hg_link *link)
{
	hg_link_keep_warm(link, session, sizeof *session);
	hg_link_keep_warm(link, session->conn, sizeof *session->conn);
}

/* session.c */

extern const struct hg_sink hg_session_sink;

/* Kicks the player, unless something else is awaited or they have joined before the time for a step is up. */
void hg_session_await(struct hg_session *session, const char *what);
/* Gives the reason for the end, unless the session has one already. */
void hg_session_explain(struct hg_session *session, const char *format, ...) HG_PRINTF(2);
/* Closes both sides. to_player and to_server say how. */
void hg_session_end(struct hg_session *session, const struct hg_close *to_player,
		    const struct hg_close *to_server);
/* Records how the login ended, unless the player has joined. */
void hg_session_set_outcome(struct hg_session *session, enum hg_outcome outcome);
/* One side has ended a stream, so the other side's does the same. */
void hg_session_end_stream(struct hg_session *session, enum hg_dir dir, int64_t stream, bool reset,
			   uint64_t code);
void hg_session_set_state(struct hg_session *session, enum hg_session_state state);
/* Calls `then` after so long, in place of the present deadline. With NULL it only ends that. */
void hg_session_after(struct hg_session *session, uint64_t ms, void (*then)(void *session));

/* admission.c */

/* Starts the login of a new connection, or kicks it if too many are under way. */
void hg_admission_begin(struct hg_session *session);
/* The player has a new address, to which bans and limits apply. */
void hg_admission_move(struct hg_session *session, const union hg_address *address);
/* These two are shown the packets of a login. True if they have kicked the player. */
bool hg_admission_turn_away(struct hg_session *session);
bool hg_admission_lacks_ticket(struct hg_session *session, const struct hg_packet *packet);
/* With --auth none the player's Connect is all that admission takes. True if it is to be relayed as it is. */
bool hg_admission_admit_unverified(struct hg_session *session, const struct hg_packet *connect);

/* attach.c */

/* Closes the upstream, if there is one, and gives its seat back. False if the player has a part of a frame.
 */
bool hg_session_leave_server(struct hg_session *session);
/* Ends the session as the server's close asks. */
void hg_session_follow_close(struct hg_session *session, const struct hg_upstream_loss *loss);

/* route.c */

/* Takes a ticket out of the player's Connect, and keeps what a server is to get. True if that differs from
 * it. */
bool hg_route_read_connect(struct hg_session *session, struct hg_view connect);
/* The other players whom other processes have on a backend that has a limit. */
size_t hg_route_count_elsewhere(const struct hg_session *session, const struct hg_backend *backend);
/* Connects to the first backend that will have the player, or kicks. */
void hg_route_begin(struct hg_session *session);
/* The backend has failed. True if the same login goes on at another. */
bool hg_route_fail_over(struct hg_session *session);
/* The backend has let the player in. */
void hg_route_note_admitted(struct hg_session *session);
void hg_route_give_up_seat(struct hg_session *session);

/* move.c */

/* Is shown each of the server's packets. True for a referral to a backend, or a stop, which it acts on. */
bool hg_move_take(struct hg_session *session, const struct hg_packet *packet);
/* The backend has stopped or died. True if the player is passed on, moved or held, and so stays connected.
 * With NULL for `outage`, only this player's link is known to have failed. */
bool hg_move_survive(struct hg_session *session, const char *outage);
/* Whether the player could wait for another server. */
bool hg_move_can_hold(const struct hg_session *session);
void hg_move_fini(struct hg_move_state *move);

/* kick_check.c */

/* True if they keep the server's disconnect packet, or its close, until it is known whether it is stopping.
 * The player is then held, or gets both as they came. */
bool hg_kick_check_take_packet(struct hg_session *session, const struct hg_packet *disconnect);
bool hg_kick_check_take_loss(struct hg_session *session, const struct hg_upstream_loss *loss);
void hg_kick_check_fini(struct hg_kick_check *check);
