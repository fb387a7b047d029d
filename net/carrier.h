/* The inside of links and nets, for this folder only.
 *
 * A link holds what its user sees: streams, queues, events. Its carrier (QUIC, or TCP with or without TLS)
 * moves the bytes, and a dialled link gets a new carrier for each address that it tries.
 *
 * The calls of link.h only note what is wanted and mark the link dirty. The net acts on that later, in
 * the link's turn, so no user's call ever re-enters a carrier or frees a link. */
#pragma once

#include <sys/queue.h>

#include "base/buf.h"
#include "base/table.h"
#include "base/working_set.h"
#include "net/alpn.h"
#include "net/net.h"
#include "net/queue.h"

/* Times are uv_hrtime()'s nanoseconds. */
#define HG_MS UINT64_C(1000000)
#define HG_NEVER UINT64_MAX

enum {
	HG_HANDSHAKE_MS = 10000,
	/* A peer that answers nothing for so long, not even keep-alives, is given up. */
	HG_SERVER_SILENCE_MS = 14000,
	HG_CLIENT_SILENCE_MS = 60000,
};

#define HG_SILENCE_TEXT "timed out: the peer fell silent"
#define HG_BAD_HEADER_TEXT "sent a PROXY header that is not valid"

/* A stream's state, which lasts as long as its link. */
struct hg_stream {
	int64_t id;
	struct hg_queue queue;
	struct hg_queue backlog; /* received, and not yet given to the user */
	/* What the user has asked for. */
	bool paused, finish, reset, stop;
	uint64_t reset_code, stop_code;
	bool shut; /* takes no more writes */
	bool high; /* `drained` is due when the queue falls */
	/* QUIC's progress. */
	bool open, blocked, fin_sent, reset_sent, stop_sent, ended, closed, replaced;
	bool stopped, stop_reported;
	uint64_t stopped_code, owed_bytes;
	uint64_t unacked_since; /* when it last made progress with data in flight, or 0 */
};

struct hg_carrier {
	/* Sends what can be sent. May end the link. */
	void (*flush)(struct hg_link *link, uint64_t now);
	/* Releases link->state, without a word to the peer. */
	void (*drop)(struct hg_link *link);
	int64_t (*round_trip_us)(const struct hg_link *link);
};

/* What every packet reads comes first, up to the working set. */
struct hg_link {
	struct hg_net *net;
	const struct hg_carrier *carrier;    /* NULL until a dial has an address */
	void *state;                         /* the carrier's */
	const struct hg_link_events *events; /* never NULL */
	void *user;
	struct hg_stream **streams; /* stream 0 is the first */
	size_t stream_count;
	size_t library_bytes; /* the memory that ngtcp2 has allocated for this link */
	enum hg_scheme scheme;
	bool dialled, established, dirty, gone;
	bool behind; /* a stream has a backlog */
	bool corked; /* its turn waits for the end of a visit to a backlog */
	/* The user has closed the link or was told of its close, and only the closing handshake is left. */
	bool leaving;
	bool hurried;      /* the close is sent once, and nothing is waited for */
	uint64_t deadline; /* of the handshake, or of leaving */
	uint64_t timer_ms; /* when the link last asked to have its turn */
	size_t alarm;      /* its place in the net's alarms */
	TAILQ_ENTRY(hg_link) in_dirty;
	struct hg_working_set working_set;

	struct hg_close close;
	struct hg_buf close_reason;

	struct hg_dial *dial;             /* until a dialled link is established */
	struct hg_server *server;         /* of an accepted link */
	struct hg_address_bucket *bucket; /* until an accepted link is established */

	union hg_address peer;
	char alpn[HG_ALPN_BYTES];
	char server_name[256];
	struct hg_buf peer_certificate;
	LIST_ENTRY(hg_link) in_net; /* in its net's links, or once it is gone in those to free */
	TAILQ_ENTRY(hg_link) in_behind;
	LIST_ENTRY(hg_link) in_corked;
};

/* One share of a listener. It is the first member of the QUIC or TCP server. */
struct hg_server {
	struct hg_net *net;
	const struct hg_url *url; /* the listener's, as is the socket */
	int fd;
	size_t share;
	const struct hg_listener *listener;
	struct hg_flows *flows; /* the listener's, like the next; QUIC only */
	struct hg_inboxes *inboxes;
	hg_accept_fn *accept;
	void *user;
	void (*retire)(struct hg_server *server);
	/* Whether a client is on its way that does not count as a handshake yet. */
	bool (*expects_link)(const struct hg_server *server);
	void (*free)(struct hg_server *server);
	struct hg_server *next;
};

struct hg_net {
	uv_loop_t *loop;
	uv_idle_t turn;
	LIST_HEAD(, hg_link) links, gone;
	size_t leaving_count;
	struct hg_alarms {
		uv_timer_t timer;
		uint64_t armed_ms; /* when it fires, or HG_NEVER */
		struct hg_alarm {
			uint64_t due_ms;
			struct hg_link *link;
		} * all;
		size_t count;
	} alarms;
	struct hg_deferred_queue {
		TAILQ_HEAD(, hg_deferred_datagram) queue;
		size_t bytes;
		uint64_t spent_ns; /* of this turn's slice for handshakes */
	} deferred;
	TAILQ_HEAD(, hg_link) dirty;
	size_t dirty_count;
	bool is_gateway;
	uv_prepare_t before_wait;
	struct hg_gathering {
		uint64_t read_at, period_start, messages;
		bool is_busy;
	} gathering;
	LIST_HEAD(, hg_uplink) uplinks;
	uint64_t slice_ns; /* how much of this turn's slice is spent */
	TAILQ_HEAD(, hg_link) behind;
	unsigned visit_slices; /* how many the first of those has had in a row */
	bool is_corking;
	LIST_HEAD(, hg_link) corked;
	struct hg_server *servers;
	struct hg_handshake_limiter *limiter, *own_limiter;
	size_t handshakes; /* how many of the limiter's open handshakes are this net's */
	bool closing, is_retired;
	uint64_t refusal_log_busy_until, proxy_log_busy_until;
	struct hg_trusted_proxies proxies;

	const struct hg_certificate *certificate;
	struct hg_pool pool;
	struct hg_udp_io *udp;
	struct hg_quic_tls *quic_tls;
	struct hg_tls_context *tls;
	uint8_t tcp_input[256 << 10];
};

/* alarms.c */

void hg_alarm_add(struct hg_link *link);
void hg_alarm_remove(struct hg_link *link);
/* Asks for a turn at this time. Each turn must ask for the next time anew. */
void hg_link_wake_at(struct hg_link *link, uint64_t when);

/* backlog.c */

/* Gives a QUIC stream's bytes to the user: now, or if it returns false later, when they are added to its
 * owed_bytes. */
bool hg_backlog_deliver(struct hg_link *link, struct hg_stream *stream, struct hg_span bytes);
/* Delivers the stream's whole backlog, as is needed before its end is reported. */
void hg_backlog_drain(struct hg_link *link, struct hg_stream *stream);
void hg_backlog_forget(struct hg_link *link);
/* Starts a slice, and spends it on what waits. Returns whether any is left. */
bool hg_backlog_work(struct hg_net *net);

/* gather.c */

/* Runs before the loop waits. The handle's data is the net. */
void hg_gather(uv_prepare_t *handle);

/* net.c */

/* Has the net take a turn before the loop next waits. */
void hg_net_wake(struct hg_net *net);
/* Whether the caps allow this address another handshake. */
enum hg_admission hg_net_admits(const struct hg_net *net, const union hg_address *peer);
/* A link that counts as an open handshake until hg_net_end_handshake(). The caller gives it a carrier. */
struct hg_link *hg_net_begin_handshake(struct hg_server *server, const union hg_address *peer);
void hg_net_end_handshake(struct hg_link *link);
/* Logs, at a bounded rate, what a trusted balancer did. */
void hg_net_warn_of_proxy(struct hg_net *net, const union hg_address *proxy, const char *what);

/* link.c */

struct hg_link *hg_link_new(struct hg_net *net, enum hg_scheme scheme, bool dialled);
/* Has the caches fetch what the link will need. */
void hg_link_warm(struct hg_link *link);
/* Asks for a turn before the loop next waits. */
void hg_link_touch(struct hg_link *link);
void hg_link_take_turn(struct hg_link *link);
/* NULL if the link has had no such stream. */
struct hg_stream *hg_link_find_stream(const struct hg_link *link, int64_t id);
/* Finds or adds the stream. Returns NULL if adding it would pass the bound. */
struct hg_stream *hg_link_stream(struct hg_link *link, int64_t id);
bool hg_link_opens(const struct hg_link *link, int64_t id);
/* These raise events: `ready` or the listener's accept, `drained` if it is due, and `closed`. */
void hg_link_establish(struct hg_link *link);
void hg_link_check_drained(struct hg_link *link, struct hg_stream *stream);
void hg_link_report(struct hg_link *link, const struct hg_close *close);
void hg_link_report_failure(struct hg_link *link, const char *why);
/* Logs, at a bounded rate, why TLS ended a handshake, if the link has no user who would. */
void hg_link_log_refusal(struct hg_link *link, const char *why);
/* These two drop the carrier, which must return at once. The link's memory lasts until the loop's next
 * turn. A failure is reported, unless a dial has another address to try. */
void hg_link_free(struct hg_link *link);
void hg_link_fail(struct hg_link *link, const char *why);

static inline bool hg_stream_is_uni(int64_t id)
{
	return id & 2;
}

/* Describes an errno for the operator. */
const char *hg_socket_error(int error);

/* quic/deferred.c */

/* Starts a slice, and spends it on the handshakes' datagrams that wait. Returns whether any is left. */
bool hg_deferred_work(struct hg_net *net);

/* dial.c */

/* Takes the turn of a dialled link that has no carrier yet. */
void hg_dial_proceed(struct hg_link *link, uint64_t now);
/* The foreign address from which to dial link->peer, or NULL. */
const union hg_address *hg_dial_source(const struct hg_link *link);
bool hg_dial_has_more(const struct hg_dial *dial);
void hg_dial_free(struct hg_dial *dial);

/* The carriers. A dial goes to link->peer, and returns what went wrong, or NULL. */

const char *hg_quic_dial(struct hg_link *link, const char *host, const char *alpn);
const char *hg_tcp_dial(struct hg_link *link, const char *host, const char *alpn);
/* Takes over the socket. */
void hg_tcp_accept(struct hg_link *link, int fd);
struct hg_server *hg_quic_serve(const struct hg_server *base);
struct hg_server *hg_tcp_serve(const struct hg_server *base);
