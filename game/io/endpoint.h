/* One end of a game connection: packets go out on their streams, and come in checked.
 * An endpoint must not be finished or moved during one of its own events. */
#pragma once

#include "decoders/schema/catalog.h"
#include "decoders/stream.h"
#include "game/builder.h"
#include "game/close_code.h"
#include "net/link.h"

/* Valid for the call. */
struct hg_arrival {
	int64_t stream;
	struct hg_frame frame;
	const struct hg_packet_type *packet; /* NULL if the id or the build is unknown */
	struct hg_span payload;
	struct hg_view view; /* absent if it does not decode, or was skimmed */
	const char *fault;   /* why the game would refuse it, or NULL */
};

struct hg_endpoint_events {
	void (*packet)(void *user, const struct hg_arrival *arrival);
	/* Optional. The last event, whichever side closed; hg_endpoint_close() raises it at once. */
	void (*closed)(void *user, const struct hg_close *close, bool by_us);
	/* Optional, and for a tap only. Whole frames, as they go to the link. */
	void (*sent)(void *user, int64_t stream, struct hg_span frames);
};

struct hg_endpoint_observer {
	const struct hg_endpoint_events *events;
	void *user;
};

/* Fill in the fields down to `owner`, and give the link hg_endpoint_link_events with this as its user. */
struct hg_endpoint {
	struct hg_link *link; /* NULL once closed */
	enum hg_dir sends;
	struct hg_builder *builder;
	const struct hg_schema *schema;
	const struct hg_catalog *catalog; /* while schema is NULL, a Connect chooses it from here */
	struct hg_endpoint_observer owner;

	struct hg_endpoint_observer tap; /* optional; hears of everything before the owner does */
	bool skim;                       /* leave compressed packets undecoded */
	uint64_t packets_in, bytes_in;

	struct hg_stream_reader *readers; /* one for each stream, so at most HG_LINK_MAX_STREAMS */
	size_t reader_count;
	bool stalled;
	struct hg_buf backlog; /* what was written during a stall */
};

extern const struct hg_link_events hg_endpoint_link_events;

/* Closes it, if it is open. */
void hg_endpoint_fini(struct hg_endpoint *endpoint);

/* Begins a packet of this connection's build with its builder. */
struct hg_value *hg_endpoint_begin(struct hg_endpoint *endpoint, const char *name);
/* Sends the builder's packet on that packet's stream. On a closed endpoint, sending and closing do nothing.
 */
void hg_endpoint_send(struct hg_endpoint *endpoint);
/* The same for a value that may not encode, since its schema may be foreign. Then it returns false. */
bool hg_endpoint_send_value(struct hg_endpoint *endpoint, int64_t stream, const struct hg_packet_type *type,
			    const struct hg_value *value, struct hg_error *err);
void hg_endpoint_write(struct hg_endpoint *endpoint, int64_t stream, struct hg_span frames);
/* While it is stalled, what it writes on the default stream waits. The caller keeps that short. */
void hg_endpoint_stall(struct hg_endpoint *endpoint, bool stalled);
void hg_endpoint_close(struct hg_endpoint *endpoint, const struct hg_close *close);
size_t hg_endpoint_queued(const struct hg_endpoint *endpoint, int64_t stream);
