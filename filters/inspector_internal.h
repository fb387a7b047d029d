/* What the inspector's own files share. Each calls only those after it in this list: feed.c, inspector.c,
 * inject.c, deliver.c, chain.c, packet.c and shown.c, echo.c, encode.c, conn.c. */
#pragma once

#include "decoders/decoding.h"
#include "decoders/memo.h"
#include "filters/inspector.h"
#include "filters/moderation/moderation.h"

struct hg_inspector {
	struct hg_inspector_options options;
	struct hg_codec *codec;
	struct hg_memo *memo;
	struct hg_frame_pool frame_pool; /* for servers' frames */
	struct hg_chain *chain;
	struct hg_tracker *tracker; /* or NULL */
	struct hg_moderation moderation;
	LIST_HEAD(, hg_conn) conns;
	struct hg_arena arena; /* for one packet and what it leads to */
	struct hg_buf payload, frame;

	void (*wake)(void *user); /* NULL if no stream may wait */
	void *wake_user;
	TAILQ_HEAD(, hg_waiting) waiting;
	struct hg_decoding *decoding; /* that hg_inspector_resume() gave out last, or NULL */
	struct hg_decoding *decoded;  /* that one, once it is finished and while it is used */

	/* While adapters run, what they send waits here. So the chain is never entered twice. */
	bool busy;
	struct hg_deferred *first, **last;
	unsigned round;
	size_t deferred_bytes;
};

/* A packet or a kick that waits until no adapter is running. */
struct hg_deferred {
	struct hg_deferred *next;
	struct hg_conn *conn;
	unsigned round;

	const struct hg_packet_type *type; /* NULL for a kick */
	enum hg_dir dir;
	struct hg_span payload;
	bool is_notice; /* a chat line from hygate, which is held while the client is in no world */
	const char *reason, *cause;
};

/* What is known of a server's frame that is put off. It starts zeroed. */
struct hg_postponed {
	const struct hg_packet_type *type;
	bool is_repeat;              /* what the memo said before it was decoded */
	struct hg_decoding *decoded; /* or NULL */
};

/* inspector.c. `recorded` is NULL unless the frame comes from a recording. Unless `postponed` is NULL, it may
 * fill that in and return false. It has then done nothing, and is to be given both again. */
bool hg_inspector_handle(struct hg_conn *conn, enum hg_dir dir, int64_t stream, const struct hg_frame *frame,
			 const struct hg_recorded_verdict *recorded, struct hg_postponed *postponed);
/* Shows the watchers that the frame which was relayed in pieces has passed. */
void hg_inspector_note_unread(struct hg_conn *conn);

/* tracker.c. Adds the store's slow work on the packet to a decoding. */
void hg_tracker_prepare(struct hg_decoding *decoding);

/* deliver.c. Shows a packet whose verdict is final to the watchers, and delivers it if it passed. */
void hg_inspector_conclude(const struct hg_route *route, struct hg_packet *packet);
/* What `what` points to must lie in the arena. */
void hg_inspector_defer(struct hg_inspector *inspector, struct hg_deferred what);
/* Unless the inspector is busy, carries out what was deferred and resets the arena. */
void hg_inspector_settle(struct hg_inspector *inspector);
/* Calls hg_chain_announce(), whether the inspector is busy or not. */
void hg_inspector_announce(struct hg_conn *conn, bool players_only, bool opened);

/* packet.c. Sets both views, masking the secrets in the one that adapters read. */
void hg_packet_set_view(struct hg_packet *packet, struct hg_view unmasked);
/* The view is absent if the value does not encode, so its secrets stay hidden then too. */
struct hg_view hg_packet_view_of(const struct hg_packet *packet, const struct hg_value *value);

/* encode.c. The payload lies in the arena. */
bool hg_inspector_encode(struct hg_inspector *inspector, const struct hg_packet_type *type,
			 const struct hg_value *value, struct hg_span *payload, struct hg_error *err);
/* The frame is valid until the next call. */
struct hg_span hg_inspector_frame(struct hg_inspector *inspector, const struct hg_packet_type *type,
				  struct hg_span payload);
