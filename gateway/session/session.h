/* A session owns one player: their link, their verified identity, the Connect that they sent, and the
 * inspected connection. Its upstream, the server's side, can be lost and replaced while all that stays. A
 * session lives on one worker, and frees itself a turn after it has ended. */
#pragma once

#include "gateway/session/sessions.h"

enum hg_session_state {
	HG_SESSION_LOGIN,     /* the player is not admitted yet, and there is no upstream */
	HG_SESSION_ATTACHING, /* the upstream logs in, until the server's WorldSettings */
	HG_SESSION_PLAYING,
	HG_SESSION_HELD,     /* the player waits in their world, with no upstream */
	HG_SESSION_REFERRED, /* the player has a ticket, and is to hang up and come back */
	HG_SESSION_CLOSING,
};

/* An hg_accept_fn whose user is an hg_sessions. */
void hg_session_accept(void *sessions, struct hg_link *link);

/* The session after this one, the first for NULL, and NULL after the last. One that ends meanwhile still
 * leads to the next. */
struct hg_session *hg_sessions_next(const struct hg_sessions *sessions, const struct hg_session *after);
/* From any thread, without waiting. The connection may be gone by then. The texts must last. */
void hg_sessions_kick(struct hg_sessions *sessions, uint64_t conn_id, const char *reason, const char *cause);

/* NULL for a connection that no session owns, or whose session has ended. */
struct hg_session *hg_session_of(const struct hg_conn *conn);
struct hg_conn *hg_session_conn(const struct hg_session *session);
/* The player's link, or NULL once it has closed. */
struct hg_link *hg_session_link(const struct hg_session *session);
enum hg_session_state hg_session_state(const struct hg_session *session);
/* Whether the player has reached a server, at any time. */
bool hg_session_has_joined(const struct hg_session *session);
/* In Unix time. */
int64_t hg_session_accepted_us(const struct hg_session *session);
size_t hg_session_queued_bytes(const struct hg_session *session, enum hg_dir dir);

/* Why a session has ended. */
struct hg_session_ending {
	bool is_refusal; /* the player tried to join, and was turned away */
	char reason[];   /* may have foreign text, but no secret */
};

/* For an adapter's `closed`. NULL for a connection that no session has owned. */
const struct hg_session_ending *hg_session_ending(const struct hg_conn *conn);

/* Gives an admitted player an upstream to this backend, and closes the one before. It takes no seat. The
 * player's streams stay.
 */
void hg_session_connect(struct hg_session *session, const struct hg_backend *backend);
/* Those in force on its worker. */
const struct hg_backend_set *hg_session_backends(const struct hg_session *session);
/* Whether the player's role lets them enter it. */
bool hg_session_may_enter(const struct hg_session *session, const struct hg_backend *backend);
/* Sends the player to that backend, which may be their own, as soon as they are in a world and it has proved
 * to be up. False, with a sentence, if that is known not to work; if it turns out later, the player is told
 * and stays. It may be called from inside an adapter. */
bool hg_session_move(struct hg_session *session, const struct hg_backend *backend, struct hg_error *err);
/* Takes the player off their backend, for its restart: to the next of the route, or into a hold. */
void hg_session_evacuate(struct hg_session *session);
/* Kicks the player if a ban applies, and says whether one does. */
bool hg_session_enforce_bans(struct hg_session *session);
