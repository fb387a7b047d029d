/* The inside of a session, for session.c (its life and the player's side) and attach.c (the server's side).
 */
#pragma once

#include "gateway/session/login.h"
#include "gateway/session/session.h"

struct hg_session {
	LIST_ENTRY(hg_session) entry;
	struct hg_sessions *home;
	enum hg_session_state state;
	enum hg_outcome
		outcome; /* of the login: HG_LOGIN_JOINED for good, or what it would be if it ended now */
	int64_t accepted_s;

	struct hg_link *link; /* NULL once it has closed */
	struct hg_conn *conn;
	struct hg_login *login; /* NULL with --auth none */
	struct hg_buf
		connect; /* the Connect's frame, kept only with --auth none; otherwise the login has it */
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
};

/* session.c */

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
