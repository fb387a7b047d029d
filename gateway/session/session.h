/* A session: one player's link, the link to the server that is dialled for it, and the inspected
 * connection between them. It lives on one worker. */
#pragma once

#include "gateway/session/login.h"
#include "gateway/session/relay.h"
#include "gateway/worker.h"

enum { HG_LOGIN_STEP_MS = 30000 };

struct hg_session {
	LIST_ENTRY(hg_session) entry;
	struct hg_worker *worker;
	struct hg_conn *conn;
	struct hg_relay relays[2]; /* by direction */
	struct hg_login *login;    /* NULL with --auth none */
	struct hg_seat seat;
	struct hg_reservation reservation;
	int64_t held_us; /* when the player was last held back, by hg_steady_us() */
	uv_timer_t timer;
	void (*then)(struct hg_session *session); /* what the timer is for */
	const char *awaited;
	bool server_answered;
	bool joined;
	bool verified;           /* conn->name and conn->uuid are as good as they get */
	enum hg_outcome outcome; /* of its login, should it end now */
	int64_t accepted_s;      /* Unix time */
	bool has_quit;           /* the player's came first */
	bool goodbye;            /* either side has sent its disconnect packet */
};

/* An hg_accept_fn whose user is the worker. The session frees itself when either link ends, or on a kick. */
void hg_session_accept(void *worker, struct hg_link *link);

/* For the login. A session has one timer, so each of these two replaces what was set before. */
void hg_session_after(struct hg_session *session, uint64_t ms, void (*then)(struct hg_session *session));
/* Kicks the player unless they have joined by then, or something else is awaited. */
void hg_session_await(struct hg_session *session, const char *what, uint64_t ms);
void hg_session_dial(struct hg_session *session);
void hg_session_refuse_as_full(struct hg_session *session);
/* Takes note of the first disconnect packet of either side, and logs a kick or a crash. */
void hg_session_note_goodbye(struct hg_session *session, const struct hg_packet *disconnect);

/* Kicks the player if a ban applies, and says whether one does. */
bool hg_session_enforce_bans(struct hg_session *session);
