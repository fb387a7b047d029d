/* Finds the connection that a datagram belongs to: by its pair of addresses, by its connection id, and
 * failing both, by trying the keys of that server's connections. */
#include "captures/quic/tracker.h"

#include "base/alloc.h"
#include "captures/quic/connection.h"

enum {
	MAX_CONNS = 4096,
	MAX_CLOSING = 512,
	MAX_PATHS = 4, /* of one connection */
	MAX_STRANGERS = 4096,
	LINGER_US = 10 * 1000000,
	IDLE_US = 15 * 60 * 1000000,
	MAX_TRIALS = 256, /* connections, for one datagram */
	FREE_MISSES = 4,  /* on one path; after these, trials get ever rarer */
	QUIC_LIKE_PACKETS = 6,
};

/* The two ends of a path, in the same order whichever of them sends. */
struct pair {
	struct hg_flow_end low, high;
};

struct path {
	struct pair pair;
	struct tracked *tracked; /* NULL while the slot is unused */
	bool low_is_client;
	uint64_t misses;
};

/* A path on which no connection is known. */
struct stranger {
	struct pair pair;
	TAILQ_ENTRY(stranger) link;
	uint64_t packets;
	uint8_t first_byte;
	bool sent[2], varies, is_unlike_quic, is_to_game;
};

TAILQ_HEAD(tracked_list, tracked);

struct server {
	struct hg_flow_end end;
	struct tracked_list conns; /* latest first */
	bool is_game;
};

struct tracked {
	struct hg_quic_conn conn; /* first, so that an id's owner is this too */
	struct server *server;
	struct path paths[MAX_PATHS];
	size_t paths_added;
	int64_t last_us;
	bool is_closing, is_keyless;
	TAILQ_ENTRY(tracked) by_age, in_server, in_keyless;
};

struct hg_quic_tracker {
	struct hg_table paths, servers, strangers;
	struct tracked_list live, closing; /* longest silent first */
	struct tracked_list keyless;
	TAILQ_HEAD(, stranger) strangers_by_age;
	size_t count, closing_count;
	uint64_t serial;
	struct hg_quic_tally tally;
	struct hg_quic_commons commons;
};

struct datagram {
	const struct hg_flow_end *from, *to;
	struct pair pair;
	bool is_from_low;
	struct hg_span payload;
	int64_t time_us;
};

#define KEY(object) hg_span(&(object), sizeof(object))

struct hg_quic_tracker *hg_quic_tracker_new(const struct hg_flow_events *events, void *user)
{
	struct hg_quic_tracker *tracker = HG_NEW(struct hg_quic_tracker);

	tracker->commons.sink = (struct hg_quic_sink){ .events = *events, .user = user };
	TAILQ_INIT(&tracker->commons.unopened);
	TAILQ_INIT(&tracker->live);
	TAILQ_INIT(&tracker->closing);
	TAILQ_INIT(&tracker->keyless);
	TAILQ_INIT(&tracker->strangers_by_age);
	return tracker;
}

static bool is_game_server(const struct hg_quic_tracker *tracker, const struct hg_flow_end *end)
{
	const struct server *server = hg_table_get(&tracker->servers, KEY(*end));

	return server && server->is_game;
}

static bool leads_to_game(const struct hg_quic_tracker *tracker, const struct pair *pair)
{
	return is_game_server(tracker, &pair->low) || is_game_server(tracker, &pair->high);
}

/* Header protection makes the first byte vary, which tells QUIC from most protocols that start with a type.
 */
static bool looks_like_quic(const struct stranger *s)
{
	return s->packets >= QUIC_LIKE_PACKETS && s->sent[0] && s->sent[1] && s->varies && !s->is_unlike_quic;
}

static void drop_stranger(struct hg_quic_tracker *tracker, struct stranger *s)
{
	if (looks_like_quic(s))
		hg_quic_tally_add(&tracker->tally, HG_QUIC_MISSED_HANDSHAKE,
				  s->is_to_game || leads_to_game(tracker, &s->pair));
	hg_table_remove(&tracker->strangers, KEY(s->pair));
	TAILQ_REMOVE(&tracker->strangers_by_age, s, link);
	free(s);
}

/* Returns how many packets that path has had. */
static uint64_t note_stranger(struct hg_quic_tracker *tracker, const struct datagram *d, bool may_be_quic)
{
	struct stranger *s = hg_table_get(&tracker->strangers, KEY(d->pair));

	if (s) {
		TAILQ_REMOVE(&tracker->strangers_by_age, s, link);
	} else {
		if (!may_be_quic)
			return 0;
		if (tracker->strangers.count == MAX_STRANGERS)
			drop_stranger(tracker, TAILQ_FIRST(&tracker->strangers_by_age));
		s = HG_NEW(struct stranger);
		s->pair = d->pair;
		s->first_byte = d->payload.p[0];
		hg_table_put(&tracker->strangers, KEY(s->pair), s);
	}
	TAILQ_INSERT_TAIL(&tracker->strangers_by_age, s, link);
	s->is_unlike_quic |= !may_be_quic;
	s->varies |= may_be_quic && d->payload.p[0] != s->first_byte && d->payload.p[0] & HG_QUIC_FIXED_BIT;
	s->sent[d->is_from_low] = true;
	if (looks_like_quic(s) && !s->is_to_game)
		s->is_to_game = leads_to_game(tracker, &s->pair);
	return ++s->packets;
}

static void unbind(struct hg_quic_tracker *tracker, struct path *path)
{
	if (path && path->tracked) {
		hg_table_remove(&tracker->paths, KEY(path->pair));
		path->tracked = NULL;
	}
}

/* A late packet of an earlier connection does not take the path back from a later one. */
static void bind_path(struct hg_quic_tracker *tracker, struct tracked *t, const struct datagram *d,
		      enum hg_dir dir)
{
	struct path *path = hg_table_get(&tracker->paths, KEY(d->pair));
	struct stranger *stranger = hg_table_get(&tracker->strangers, KEY(d->pair));

	if (path && path->tracked->conn.serial >= t->conn.serial)
		return;
	if (stranger) {
		/* If the connection is not new, those packets were its own. */
		stranger->is_unlike_quic |= t->paths_added > 0;
		drop_stranger(tracker, stranger);
	}
	unbind(tracker, path);
	path = &t->paths[t->paths_added++ % MAX_PATHS];
	unbind(tracker, path);
	*path = (struct path){ d->pair, t, d->is_from_low == (dir == HG_INBOUND), 0 };
	hg_table_put(&tracker->paths, KEY(path->pair), path);
}

static void set_keyless(struct hg_quic_tracker *tracker, struct tracked *t, bool is_keyless)
{
	if (is_keyless && !t->is_keyless)
		TAILQ_INSERT_TAIL(&tracker->keyless, t, in_keyless);
	else if (!is_keyless && t->is_keyless)
		TAILQ_REMOVE(&tracker->keyless, t, in_keyless);
	t->is_keyless = is_keyless;
}

static void unlist(struct hg_quic_tracker *tracker, struct tracked *t)
{
	struct tracked_list *list = t->is_closing ? &tracker->closing : &tracker->live;

	TAILQ_REMOVE(list, t, by_age);
	tracker->closing_count -= t->is_closing;
}

static void touch(struct hg_quic_tracker *tracker, struct tracked *t, int64_t time_us)
{
	struct tracked_list *list = t->conn.saw_close ? &tracker->closing : &tracker->live;

	unlist(tracker, t);
	TAILQ_INSERT_TAIL(list, t, by_age);
	t->is_closing = t->conn.saw_close;
	tracker->closing_count += t->is_closing;
	t->last_us = time_us;
	t->server->is_game |= t->conn.hello.is_game;
	set_keyless(tracker, t, hg_quic_conn_lacks_secrets(&t->conn));
}

static void drop(struct hg_quic_tracker *tracker, struct tracked *t, bool is_evicted)
{
	enum hg_quic_trouble trouble = hg_quic_conn_end(&t->conn);
	struct server *server = t->server;

	if (is_evicted && !trouble && t->conn.is_open && !t->conn.saw_close)
		trouble = HG_QUIC_CROWDED_OUT;
	hg_quic_tally_add(&tracker->tally, trouble, t->conn.hello.is_game);
	tracker->tally.read_a_game |= t->conn.is_open && t->conn.hello.is_game;
	for (size_t i = 0; i < MAX_PATHS; i++)
		unbind(tracker, &t->paths[i]);
	set_keyless(tracker, t, false);
	unlist(tracker, t);
	TAILQ_REMOVE(&server->conns, t, in_server);
	if (TAILQ_EMPTY(&server->conns))
		free(hg_table_remove(&tracker->servers, KEY(server->end)));
	tracker->count--;
	free(t);
}

static void expire(struct hg_quic_tracker *tracker, int64_t now_us)
{
	struct tracked *t;

	while ((t = TAILQ_FIRST(&tracker->closing)) &&
	       (tracker->closing_count > MAX_CLOSING || hg_quic_has_passed(t->last_us, now_us, LINGER_US)))
		drop(tracker, t, false);
	while ((t = TAILQ_FIRST(&tracker->live)) && hg_quic_has_passed(t->last_us, now_us, IDLE_US))
		drop(tracker, t, false);
	if (tracker->count > MAX_CONNS)
		drop(tracker, TAILQ_FIRST(tracker->closing_count ? &tracker->closing : &tracker->live), true);
}

static struct server *server_at(struct hg_quic_tracker *tracker, const struct hg_flow_end *end)
{
	struct server *server = hg_table_get(&tracker->servers, KEY(*end));

	if (!server) {
		server = HG_NEW(struct server);
		server->end = *end;
		TAILQ_INIT(&server->conns);
		hg_table_put(&tracker->servers, KEY(server->end), server);
	}
	return server;
}

static enum hg_quic_outcome offer(struct hg_quic_tracker *tracker, struct tracked *t, enum hg_dir dir,
				  const struct datagram *d)
{
	enum hg_quic_outcome outcome = hg_quic_conn_read(&t->conn, dir, d->payload, d->time_us);

	if (outcome != HG_QUIC_REFUSED)
		touch(tracker, t, d->time_us);
	return outcome;
}

static bool start(struct hg_quic_tracker *tracker, const struct datagram *d,
		  const struct hg_quic_long *header)
{
	struct hg_quic_keys *keys = hg_quic_conn_probe(&tracker->commons, header);

	if (!keys)
		return false;

	struct tracked *t = HG_NEW(struct tracked);

	t->conn.flow = (struct hg_flow){
		.client = *d->from, .server = *d->to, .is_quic = true, .first_us = d->time_us
	};
	t->conn.serial = tracker->serial++;
	hg_quic_conn_init(&t->conn, &tracker->commons, header, keys);
	t->server = server_at(tracker, d->to);
	TAILQ_INSERT_HEAD(&t->server->conns, t, in_server);
	TAILQ_INSERT_TAIL(&tracker->live, t, by_age);
	tracker->count++;
	bind_path(tracker, t, d, HG_INBOUND);
	offer(tracker, t, HG_INBOUND, d);
	return true;
}

static bool is_same_end(const struct hg_flow_end *a, const struct hg_flow_end *b)
{
	return !memcmp(a, b, sizeof *a);
}

static bool offer_by_id(struct hg_quic_tracker *tracker, const struct datagram *d,
			const struct tracked *tried)
{
	const struct hg_quic_ids *ids = hg_quic_ids_find(&tracker->commons.ids, d->payload);

	if (!ids || ids->owner == tried)
		return false;

	struct tracked *t = ids->owner;
	bool is_its_server = is_same_end(&t->server->end, ids->dir == HG_INBOUND ? d->to : d->from);
	enum hg_quic_outcome outcome = offer(tracker, t, ids->dir, d);

	/* A short id can match by chance. */
	bool is_its = outcome == HG_QUIC_DECRYPTED || (outcome == HG_QUIC_UNCHECKED && is_its_server);

	if (outcome == HG_QUIC_DECRYPTED || (is_its && !hg_table_get(&tracker->paths, KEY(d->pair))))
		bind_path(tracker, t, d, ids->dir);
	return is_its;
}

/* For a new port with an id that is empty, or was announced in a packet that the capture lacks. */
static bool offer_by_trial(struct hg_quic_tracker *tracker, const struct datagram *d, enum hg_dir dir,
			   const struct tracked *tried)
{
	const struct hg_flow_end *end = dir == HG_INBOUND ? d->to : d->from;
	struct server *server = hg_table_get(&tracker->servers, KEY(*end));
	struct tracked *t = server ? TAILQ_FIRST(&server->conns) : NULL;

	for (size_t i = 0; t && i < MAX_TRIALS; i++, t = TAILQ_NEXT(t, in_server)) {
		if (t != tried && hg_quic_conn_try(&t->conn, dir, d->payload, d->time_us)) {
			touch(tracker, t, d->time_us);
			bind_path(tracker, t, d, dir);
			return true;
		}
	}
	return false;
}

static void route(struct hg_quic_tracker *tracker, const struct datagram *d,
		  const struct hg_quic_long *header)
{
	struct path *path = hg_table_get(&tracker->paths, KEY(d->pair));
	struct tracked *usual = path ? path->tracked : NULL, *tried = NULL;
	enum hg_dir dir = path && path->low_is_client == d->is_from_low ? HG_INBOUND : HG_OUTBOUND;

	if (usual && (hg_quic_ids_match(&usual->conn.ids[dir], d->payload) ||
		      (!header && !hg_quic_ids_length(&usual->conn.ids[dir], d->payload)))) {
		if (offer(tracker, usual, dir, d) != HG_QUIC_REFUSED)
			return;
		tried = usual;
	}
	if (offer_by_id(tracker, d, tried) || (header && start(tracker, d, header)))
		return;
	if (usual && !tried && offer(tracker, usual, dir, d) != HG_QUIC_REFUSED)
		return;

	uint64_t misses = path ? ++path->misses : note_stranger(tracker, d, true);

	if (header || (misses > FREE_MISSES && misses & (misses - 1)))
		return;
	if (!offer_by_trial(tracker, d, HG_INBOUND, usual))
		offer_by_trial(tracker, d, HG_OUTBOUND, usual);
}

void hg_quic_tracker_feed(struct hg_quic_tracker *tracker, const struct hg_flow_end *from,
			  const struct hg_flow_end *to, struct hg_span payload, int64_t time_us)
{
	bool is_from_low = memcmp(from, to, sizeof *from) < 0;
	struct pair pair = { is_from_low ? *from : *to, is_from_low ? *to : *from };
	struct datagram d = { from, to, pair, is_from_low, payload, time_us };
	bool fits = payload.len >= HG_QUIC_MIN_PACKET_BYTES && payload.len <= HG_QUIC_MAX_PAYLOAD_BYTES;
	struct hg_quic_long header;

	expire(tracker, time_us);
	if (fits && !(payload.p[0] & HG_QUIC_LONG_BIT))
		route(tracker, &d, NULL);
	else if (fits && hg_quic_long_parse(payload, &header))
		route(tracker, &d, &header);
	else
		note_stranger(tracker, &d, false);
}

void hg_quic_tracker_add_keys(struct hg_quic_tracker *tracker, struct hg_span lines)
{
	if (!hg_quic_secrets_add(&tracker->commons.secrets, lines))
		return;
	for (struct tracked *t = TAILQ_FIRST(&tracker->keyless), *next; t; t = next) {
		next = TAILQ_NEXT(t, in_keyless);
		hg_quic_conn_wake(&t->conn);
		if (!hg_quic_conn_lacks_secrets(&t->conn))
			touch(tracker, t, t->last_us);
	}
}

bool hg_quic_tracker_lacks_keys(const struct hg_quic_tracker *tracker)
{
	return !TAILQ_EMPTY(&tracker->keyless);
}

static int by_serial(const void *a, const void *b)
{
	const struct tracked *const *x = a, *const *y = b;

	return ((*x)->conn.serial > (*y)->conn.serial) - ((*x)->conn.serial < (*y)->conn.serial);
}

/* Connections close in order of first sight. */
static void drop_all(struct hg_quic_tracker *tracker)
{
	struct tracked **all = hg_alloc(tracker->count + 1, sizeof(struct tracked *));
	size_t count = 0;

	for (struct stranger *s = TAILQ_FIRST(&tracker->strangers_by_age), *next; s; s = next) {
		next = TAILQ_NEXT(s, link);
		drop_stranger(tracker, s);
	}
	for (struct tracked *t = TAILQ_FIRST(&tracker->live); t; t = TAILQ_NEXT(t, by_age))
		all[count++] = t;
	for (struct tracked *t = TAILQ_FIRST(&tracker->closing); t; t = TAILQ_NEXT(t, by_age))
		all[count++] = t;
	qsort(all, count, sizeof(struct tracked *), by_serial);
	for (size_t i = 0; i < count; i++)
		drop(tracker, all[i], false);
	free(all);
}

void hg_quic_tracker_stop_early(struct hg_quic_tracker *tracker, int64_t now_us)
{
	tracker->commons.sink.stops_early = true;
	tracker->commons.sink.stop_us = now_us;
}

void hg_quic_tracker_finish(struct hg_quic_tracker *tracker, struct hg_problems *notes)
{
	drop_all(tracker);
	hg_quic_tally_explain(&tracker->tally, tracker->commons.secrets.count, notes);
}

static void ignore_flow(void *user, struct hg_flow *flow)
{
	(void)user, (void)flow;
}

static void ignore_broken(void *user, struct hg_flow *flow, enum hg_dir dir, int64_t stream)
{
	(void)user, (void)flow, (void)dir, (void)stream;
}

static void ignore_data(void *user, struct hg_flow *flow, enum hg_dir dir, int64_t stream,
			struct hg_span bytes, int64_t time_us)
{
	(void)user, (void)flow, (void)dir, (void)stream, (void)bytes, (void)time_us;
}

void hg_quic_tracker_free(struct hg_quic_tracker *tracker)
{
	if (!tracker)
		return;
	/* Whoever listened may be gone by now. */
	tracker->commons.sink.events =
		(struct hg_flow_events){ ignore_flow, ignore_data, ignore_broken, ignore_flow, NULL, NULL };
	drop_all(tracker);
	hg_table_fini(&tracker->paths);
	hg_table_fini(&tracker->servers);
	hg_table_fini(&tracker->strangers);
	hg_table_fini(&tracker->commons.ids.table);
	hg_quic_secrets_fini(&tracker->commons.secrets);
	free(tracker);
}
