/* One worker's sessions with no socket and no clock. world.c takes the place of net/link.h, of dialling and
 * of the auth client at link time, so only programs that need none of the real ones can use it. */
#pragma once

#include "gateway/session/session.h"

enum { FAKE_STREAMS = 16, FAKE_LINKS = 24 };

/* The far end of a link. It outlives the link. */
struct hg_link {
	const struct hg_link_events *events; /* NULL once either side has closed */
	void *user;
	union hg_address address;
	struct hg_url url; /* that was dialled */
	struct fake_stream {
		struct hg_buf written; /* and not yet taken by fake_next() */
		size_t queued;         /* until fake_drain() */
		bool paused, finished;
	} streams[FAKE_STREAMS];
	bool was_closed; /* by the session */
	uint64_t close_code;
};

struct fake_world {
	struct hg_sessions sessions;
	const struct hg_schema *schema;
	struct hg_link links[FAKE_LINKS]; /* accepted and dialled, in order */
	size_t link_count;
	struct hg_asker asker;       /* of the question to the auth client that is open, or zeroed */
	struct hg_identity identity; /* that the auth client answers with: Ann, unless it is changed */

	/* private */
	struct hg_records *records;
	struct hg_accounts *accounts;
	struct hg_timers timers;
	struct hg_budget *budget;
	struct hg_arena arena;
	uint64_t now_ms;
};

extern struct fake_world world;

/* `settings` are pairs of a key and its value, and end with NULL. The backend's password is "sesame". */
void fake_start(int build, const char *const *settings);
void fake_stop(void);
void fake_wait(uint64_t ms);

struct hg_link *fake_accept(void);
/* The same for a real worker's sessions. */
struct hg_link *fake_accept_in(struct hg_sessions *sessions);
/* The link that was dialled last. Its handshake is done. */
struct hg_link *fake_server(void);
struct hg_session *fake_session(void);

/* In json, ' stands for ", and fields that are left out are zero or absent. It lasts until fake_stop(). */
struct hg_span fake_frame(const char *name, const char *json);
/* These three do nothing on a link that has closed. */
void fake_send_raw(struct hg_link *from, int64_t stream, struct hg_span bytes);
void fake_hang_up(struct hg_link *link, const struct hg_close *close);
void fake_drain(struct hg_link *link, int64_t stream);
void fake_send(struct hg_link *from, const char *name, const char *json);
/* Takes the next frame that was written to stream 0, which must be this packet. */
struct hg_view fake_next(struct hg_link *link, const char *name);
/* Answers the open question to the auth client, about world.identity. A reason refuses the player. */
void fake_answer(const char *reason);

/* Takes Ann through her half of a verified login, and returns her link. */
struct hg_link *fake_verify(void);
/* The same with this Connect. */
struct hg_link *fake_return(const char *connect);
/* Plays the server's half of an insecure login with the password, as far as WorldSettings. */
void fake_admit(struct hg_link *server);
