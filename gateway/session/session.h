/* A session owns one player: their link, their verified identity, the Connect that they sent, and the
 * inspected connection. Its upstream, the server's side, can be lost and replaced while all that stays. A
 * session lives on one worker, and frees itself a turn after it has ended. */
#pragma once

#include "gateway/session/sessions.h"

enum hg_session_state {
	HG_SESSION_LOGIN,     /* the player is not admitted yet, and there is no upstream */
	HG_SESSION_ATTACHING, /* the upstream logs in, until the server's WorldSettings */
	HG_SESSION_PLAYING,
	HG_SESSION_CLOSING,
};

/* An hg_accept_fn whose user is an hg_sessions. */
void hg_session_accept(void *sessions, struct hg_link *link);

/* The session after this one, the first for NULL, and NULL after the last. One that ends meanwhile still
 * leads to the next. */
struct hg_session *hg_sessions_next(const struct hg_sessions *sessions, const struct hg_session *after);
/* From any thread, without waiting. The connection may be gone by then. The texts must last. */
void hg_sessions_kick(struct hg_sessions *sessions, uint64_t conn_id, const char *reason, const char *cause);

struct hg_conn *hg_session_conn(const struct hg_session *session);
/* The player's link, or NULL once it has closed. */
struct hg_link *hg_session_link(const struct hg_session *session);
enum hg_session_state hg_session_state(const struct hg_session *session);
/* Whether the player has reached a server, at any time. */
bool hg_session_has_joined(const struct hg_session *session);
/* In Unix time. */
int64_t hg_session_accepted_s(const struct hg_session *session);
size_t hg_session_queued_bytes(const struct hg_session *session, enum hg_dir dir);

/* Why a session has ended. */
struct hg_session_ending {
	bool is_refusal; /* the player tried to join, and was turned away */
	char reason[];   /* may have foreign text, but no secret */
};

/* For an adapter's `closed`. NULL for a connection that no session has owned. */
const struct hg_session_ending *hg_session_ending(const struct hg_conn *conn);

/* Gives an admitted player an upstream to this backend, and closes the one before. The player's streams stay.
 */
void hg_session_connect(struct hg_session *session, const struct hg_backend *backend);
/* Kicks the player if a ban applies, and says whether one does. */
bool hg_session_enforce_bans(struct hg_session *session);
