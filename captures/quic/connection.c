#include "captures/quic/connection.h"

#include <stdio.h>

#include "base/alloc.h"

enum {
	/* Any connection may keep a reordered handshake. The game's may keep more, while there is room. */
	SURE_WAITING_BYTES = 8 << 10,
	OTHER_WAITING_BYTES = 256 << 10,
	GAME_WAITING_BYTES = 16 << 20,
	MAX_WAITING_BYTES_IN_ALL = 32 << 20,
	ALPN_PATIENCE_US = 2000000,
};

struct hg_quic_waiting {
	STAILQ_ENTRY(hg_quic_waiting) link;
	enum hg_dir dir;
	int64_t time_us;
	size_t len;
	uint8_t bytes[];
};

/* A payload on its way through. */
struct reading {
	struct hg_quic_conn *conn;
	enum hg_dir dir;
	int64_t time_us;
	enum hg_quic_outcome outcome;
};

static void keep(struct reading *r, struct hg_span bytes)
{
	struct hg_quic_conn *conn = r->conn;
	size_t size = sizeof(struct hg_quic_waiting) + bytes.len, limit = SURE_WAITING_BYTES;

	r->outcome = HG_MAX(r->outcome, HG_QUIC_UNCHECKED);
	if (conn->commons->waiting_bytes + size <= MAX_WAITING_BYTES_IN_ALL)
		limit = conn->hello.is_game ? GAME_WAITING_BYTES : OTHER_WAITING_BYTES;
	if (conn->waiting_bytes + size > limit) {
		conn->dropped_waiting = true;
		return;
	}

	struct hg_quic_waiting *packet = hg_resize(NULL, 1, size);

	*packet = (struct hg_quic_waiting){ .dir = r->dir, .time_us = r->time_us, .len = bytes.len };
	memcpy(packet->bytes, bytes.p, bytes.len);
	STAILQ_INSERT_TAIL(&conn->waiting, packet, link);
	conn->waiting_bytes += size;
	conn->commons->waiting_bytes += size;
}

static void queue_to_open(struct hg_quic_conn *conn)
{
	struct hg_quic_conns *queue = &conn->commons->unopened;
	struct hg_quic_conn *before = TAILQ_LAST(queue, hg_quic_conns);

	while (before && before->serial > conn->serial)
		before = TAILQ_PREV(before, hg_quic_conns, in_unopened);
	if (before)
		TAILQ_INSERT_AFTER(queue, before, conn, in_unopened);
	else
		TAILQ_INSERT_HEAD(queue, conn, in_unopened);
	conn->is_queued = true;
}

/* A flow opens as late as it can, so that one which was seen earlier but is slower still comes first. */
static void open_flow(struct hg_quic_conn *conn)
{
	struct hg_quic_commons *commons = conn->commons;

	if (!conn->is_queued)
		queue_to_open(conn);
	while (!conn->is_open) {
		struct hg_quic_conn *first = TAILQ_FIRST(&commons->unopened);

		TAILQ_REMOVE(&commons->unopened, first, in_unopened);
		first->is_open = true;
		snprintf(first->flow.alpn, sizeof first->flow.alpn, "%s", first->hello.alpn);
		commons->sink.events.opened(commons->sink.user, &first->flow);
	}
}

static void read_frames(struct reading *r, enum hg_quic_level level, struct hg_span plain)
{
	struct hg_quic_conn *conn = r->conn;
	struct hg_quic_frame frame;

	r->outcome = HG_QUIC_DECRYPTED;
	conn->spaces[level][r->dir].decrypted = true;
	while (hg_quic_frame_next(&plain, &frame)) {
		if (frame.kind == HG_QUIC_FRAME_CRYPTO) {
			conn->has_news |=
				hg_quic_hello_add(&conn->hello, level, r->dir, frame.offset, frame.bytes);
		} else if (frame.kind == HG_QUIC_FRAME_CLOSE) {
			conn->saw_close = true;
		} else if (frame.kind == HG_QUIC_FRAME_OTHER || level != HG_QUIC_LEVEL_DATA) {
			continue;
		} else if (frame.kind == HG_QUIC_FRAME_NEW_ID) {
			hg_quic_ids_add(&conn->ids[!r->dir], &conn->commons->ids, frame.bytes, false);
		} else {
			open_flow(conn);
			hg_quic_streams_add(&conn->streams, r->dir, &frame, r->time_us);
		}
	}
	if (level != HG_QUIC_LEVEL_INITIAL && !conn->is_queued && conn->hello.alpn_is_sure)
		queue_to_open(conn);
}

static bool open_long(struct hg_quic_commons *commons, struct hg_quic_keys *keys,
		      const struct hg_quic_long *header, struct hg_span *plain)
{
	struct hg_quic_header unmasked;

	return keys && hg_quic_keys_unmask(keys, header->packet, header->number_at, &unmasked) &&
	       hg_quic_keys_open(keys, &unmasked, header->packet, commons->room, plain);
}

struct hg_quic_keys *hg_quic_conn_probe(struct hg_quic_commons *commons, const struct hg_quic_long *header)
{
	struct hg_span plain;

	if (header->type != HG_QUIC_INITIAL)
		return NULL;

	struct hg_quic_keys *keys = hg_quic_keys_new_initial(header->version, header->to_id, HG_INBOUND);

	if (open_long(commons, keys, header, &plain))
		return keys;
	hg_quic_keys_free(keys);
	return NULL;
}

static void drop_keys(struct hg_quic_conn *conn, size_t level)
{
	for (size_t dir = 0; dir < 2; dir++) {
		hg_quic_keys_free(conn->spaces[level][dir].keys);
		conn->spaces[level][dir].keys = NULL;
	}
}

static void set_initial_keys(struct hg_quic_conn *conn, const struct hg_quic_long *header,
			     struct hg_quic_keys *inbound)
{
	struct hg_span id = header->to_id;

	conn->version = header->version;
	conn->initial_id_bytes = id.len;
	memcpy(conn->initial_id, id.p, id.len);
	drop_keys(conn, HG_QUIC_LEVEL_INITIAL);
	conn->spaces[HG_QUIC_LEVEL_INITIAL][HG_INBOUND].keys = inbound;
	conn->spaces[HG_QUIC_LEVEL_INITIAL][HG_OUTBOUND].keys =
		hg_quic_keys_new_initial(conn->version, id, HG_OUTBOUND);
	hg_quic_ids_add(&conn->ids[HG_INBOUND], &conn->commons->ids, id, false);
}

void hg_quic_conn_init(struct hg_quic_conn *conn, struct hg_quic_commons *commons,
		       const struct hg_quic_long *header, struct hg_quic_keys *keys)
{
	conn->commons = commons;
	conn->streams = (struct hg_quic_streams){ .sink = &commons->sink, .flow = &conn->flow };
	conn->ids[HG_INBOUND] = (struct hg_quic_ids){ .owner = conn, .dir = HG_INBOUND };
	conn->ids[HG_OUTBOUND] = (struct hg_quic_ids){ .owner = conn, .dir = HG_OUTBOUND };
	STAILQ_INIT(&conn->waiting);
	set_initial_keys(conn, header, keys);
}

/* A Retry is believed only once the client has followed it, with an Initial under new keys. */
static bool follow_retry(struct reading *r, const struct hg_quic_long *header)
{
	struct hg_quic_conn *conn = r->conn;
	bool may = conn->saw_retry && r->dir == HG_INBOUND;
	struct hg_quic_keys *keys = may ? hg_quic_conn_probe(conn->commons, header) : NULL;

	if (!keys)
		return false;
	conn->saw_retry = false;
	set_initial_keys(conn, header, keys);
	return true;
}

/* A server may answer in the other version, which the client then takes up (RFC 9368). */
static bool open_in_other_version(struct reading *r, const struct hg_quic_long *header, struct hg_span *plain)
{
	struct hg_quic_conn *conn = r->conn;

	if (header->type != HG_QUIC_INITIAL)
		return false;

	struct hg_quic_space *space = &conn->spaces[HG_QUIC_LEVEL_INITIAL][r->dir];
	struct hg_quic_keys *keys = hg_quic_keys_new_initial(
		header->version, hg_span(conn->initial_id, conn->initial_id_bytes), r->dir);
	bool opens = open_long(conn->commons, keys, header, plain);

	hg_quic_keys_free(opens ? space->keys : keys);
	if (opens)
		space->keys = keys;
	if (opens && r->dir == HG_OUTBOUND)
		conn->version = header->version;
	return opens;
}

static void read_long(struct reading *r, const struct hg_quic_long *header)
{
	struct hg_quic_conn *conn = r->conn;
	enum hg_quic_level level =
		header->type == HG_QUIC_INITIAL ? HG_QUIC_LEVEL_INITIAL : HG_QUIC_LEVEL_HANDSHAKE;
	struct hg_quic_space *space = &conn->spaces[level][r->dir];
	struct hg_span plain;

	if (conn->is_open || header->type == HG_QUIC_0RTT) {
		r->outcome = HG_MAX(r->outcome, HG_QUIC_UNCHECKED);
	} else if (header->type == HG_QUIC_RETRY) {
		if (r->dir == HG_INBOUND || conn->hello.has[HG_QUIC_SERVER_HELLO] ||
		    conn->ids[HG_INBOUND].added == HG_QUIC_MAX_IDS)
			return;
		conn->saw_retry = true;
		hg_quic_ids_add(&conn->ids[HG_INBOUND], &conn->commons->ids, header->from_id, false);
	} else if (!space->keys && !space->failed) {
		keep(r, header->packet);
	} else if (open_long(conn->commons, space->keys, header, &plain) ||
		   open_in_other_version(r, header, &plain) ||
		   (follow_retry(r, header) && open_long(conn->commons, space->keys, header, &plain))) {
		hg_quic_ids_add(&conn->ids[!r->dir], &conn->commons->ids, header->from_id, true);
		read_frames(r, level, plain);
	} else {
		space->failed = true;
	}
}

/* Returns the length of the packet, or 0 if it does not decrypt. */
static size_t decrypt_short(struct reading *r, struct hg_span bytes)
{
	struct hg_quic_conn *conn = r->conn;
	struct hg_quic_keys *keys = conn->spaces[HG_QUIC_LEVEL_DATA][r->dir].keys;
	size_t id_bytes = hg_quic_ids_length(&conn->ids[r->dir], bytes);
	struct hg_span plain;
	size_t len = keys ? hg_quic_search_open(&conn->search[r->dir], keys, bytes, id_bytes,
						conn->commons->room, &plain)
			  : 0;

	if (len)
		read_frames(r, HG_QUIC_LEVEL_DATA, plain);
	return len;
}

static bool can_read_data(const struct hg_quic_conn *conn, enum hg_dir dir)
{
	const struct hg_quic_space *space = &conn->spaces[HG_QUIC_LEVEL_DATA][dir];

	return (space->keys || space->failed) && (conn->hello.alpn_is_sure || conn->guesses_alpn);
}

/* Returns how many bytes it is done with. */
static size_t read_short(struct reading *r, struct hg_span bytes)
{
	if (!can_read_data(r->conn, r->dir)) {
		keep(r, bytes);
		return bytes.len;
	}

	size_t len = decrypt_short(r, bytes), segment = r->conn->search[r->dir].segment_bytes;

	if (len)
		return len;
	/* Some stacks pad a datagram with zeros, after its last packet. */
	while (len < bytes.len && !bytes.p[len])
		len++;
	if (len > 1)
		return len;
	r->conn->spaces[HG_QUIC_LEVEL_DATA][r->dir].failed = true;

	/* One damaged datagram need not cost those that are merged with it. */
	bool goes_on = segment && segment < bytes.len &&
		       hg_quic_ids_match(&r->conn->ids[r->dir], hg_span_skip(bytes, segment));

	return goes_on && r->outcome == HG_QUIC_DECRYPTED ? segment : bytes.len;
}

/* Takes one packet off *rest. False once there is no more to read. */
static bool read_packet(struct reading *r, struct hg_span *rest)
{
	struct hg_quic_long header;

	if (rest->len < HG_QUIC_MIN_PACKET_BYTES)
		return false;
	if (!(rest->p[0] & HG_QUIC_LONG_BIT)) {
		*rest = hg_span_skip(*rest, read_short(r, *rest));
		return true;
	}
	if (!hg_quic_long_parse(*rest, &header))
		return false;
	read_long(r, &header);
	*rest = hg_span_skip(*rest, header.packet.len);
	return true;
}

/* Empties the list. With `reads`, packets that still have to wait join it again. */
static void release_waiting(struct hg_quic_conn *conn, bool reads)
{
	struct hg_quic_waiting *packet = STAILQ_FIRST(&conn->waiting), *next;

	STAILQ_INIT(&conn->waiting);
	conn->commons->waiting_bytes -= conn->waiting_bytes;
	conn->waiting_bytes = 0;
	for (; packet; packet = next) {
		struct reading r = { conn, packet->dir, packet->time_us, HG_QUIC_REFUSED };
		struct hg_span rest = hg_span(packet->bytes, packet->len);

		while (reads && read_packet(&r, &rest))
			continue;
		next = STAILQ_NEXT(packet, link);
		free(packet);
	}
}

static void find_keys(struct hg_quic_conn *conn, enum hg_quic_level level, enum hg_dir dir)
{
	struct hg_quic_space *space = &conn->spaces[level][dir];

	if (!conn->hello.has[HG_QUIC_CLIENT_HELLO] || space->keys || space->failed ||
	    (conn->is_open && level != HG_QUIC_LEVEL_DATA))
		return;

	struct hg_span secret = hg_quic_secrets_find(&conn->commons->secrets, conn->hello.random, level, dir);

	space->has_secret = secret.len > 0;
	if (!secret.len || !conn->hello.has[HG_QUIC_SERVER_HELLO])
		return;
	space->keys = hg_quic_keys_new(conn->version, conn->hello.suite, secret);
	space->failed = !space->keys;
	conn->has_news = true;
}

void hg_quic_conn_wake(struct hg_quic_conn *conn)
{
	for (;;) {
		for (enum hg_quic_level level = HG_QUIC_LEVEL_HANDSHAKE; level < HG_QUIC_LEVELS; level++) {
			find_keys(conn, level, HG_INBOUND);
			find_keys(conn, level, HG_OUTBOUND);
		}
		if (!conn->has_news)
			return;
		conn->has_news = false;
		release_waiting(conn, true);
	}
}

/* The capture or the key log may lack the server's choice for good. */
static void guess_alpn(struct hg_quic_conn *conn)
{
	conn->guesses_alpn = conn->has_news = true;
	hg_quic_conn_wake(conn);
}

enum hg_quic_outcome hg_quic_conn_read(struct hg_quic_conn *conn, enum hg_dir dir, struct hg_span payload,
				       int64_t time_us)
{
	struct reading r = { conn, dir, time_us, HG_QUIC_REFUSED };
	const struct hg_quic_waiting *oldest = STAILQ_FIRST(&conn->waiting);

	if (oldest && !conn->guesses_alpn && conn->spaces[HG_QUIC_LEVEL_DATA][dir].keys &&
	    hg_quic_has_passed(oldest->time_us, time_us, ALPN_PATIENCE_US))
		guess_alpn(conn);
	while (read_packet(&r, &payload))
		if (conn->has_news)
			hg_quic_conn_wake(conn);
	if (conn->is_open && conn->spaces[HG_QUIC_LEVEL_INITIAL][HG_INBOUND].keys) {
		drop_keys(conn, HG_QUIC_LEVEL_INITIAL);
		drop_keys(conn, HG_QUIC_LEVEL_HANDSHAKE);
	}
	return r.outcome;
}

bool hg_quic_conn_try(struct hg_quic_conn *conn, enum hg_dir dir, struct hg_span payload, int64_t time_us)
{
	struct reading r = { conn, dir, time_us, HG_QUIC_REFUSED };
	size_t len = can_read_data(conn, dir) ? decrypt_short(&r, payload) : 0;

	if (len)
		hg_quic_conn_read(conn, dir, hg_span_skip(payload, len), time_us);
	return len > 0;
}

bool hg_quic_conn_lacks_secrets(const struct hg_quic_conn *conn)
{
	const struct hg_quic_space *data = conn->spaces[HG_QUIC_LEVEL_DATA];
	bool lacks_choice = !conn->is_open && !conn->spaces[HG_QUIC_LEVEL_HANDSHAKE][HG_OUTBOUND].has_secret;

	return conn->hello.has[HG_QUIC_CLIENT_HELLO] &&
	       (!data[HG_INBOUND].has_secret || !data[HG_OUTBOUND].has_secret || lacks_choice);
}

static bool never_decrypts(const struct hg_quic_space *space)
{
	return space->failed && !space->decrypted;
}

static enum hg_quic_trouble diagnose(const struct hg_quic_conn *conn)
{
	const struct hg_quic_space *data = conn->spaces[HG_QUIC_LEVEL_DATA];
	const struct hg_quic_space *handshake = conn->spaces[HG_QUIC_LEVEL_HANDSHAKE];
	bool has_unread = conn->dropped_waiting;

	/* Zeros that pad an Initial are no sign that the server ever answered. */
	for (const struct hg_quic_waiting *p = STAILQ_FIRST(&conn->waiting); p; p = STAILQ_NEXT(p, link))
		has_unread |= p->bytes[0] != 0;
	if (!conn->hello.has[HG_QUIC_CLIENT_HELLO] || !conn->hello.has[HG_QUIC_SERVER_HELLO])
		return has_unread ? HG_QUIC_MISSED_HANDSHAKE : HG_QUIC_NO_TROUBLE;
	if (has_unread && hg_quic_conn_lacks_secrets(conn))
		return HG_QUIC_NO_SECRET;
	if (never_decrypts(&data[HG_INBOUND]) || never_decrypts(&data[HG_OUTBOUND]) ||
	    (!conn->is_open && never_decrypts(&handshake[HG_OUTBOUND])))
		return HG_QUIC_WRONG_SECRET;
	if (conn->dropped_waiting)
		return HG_QUIC_LATE_SECRET;
	return conn->streams.has_gap ? HG_QUIC_GAP : HG_QUIC_NO_TROUBLE;
}

enum hg_quic_trouble hg_quic_conn_end(struct hg_quic_conn *conn)
{
	struct hg_quic_commons *commons = conn->commons;

	if (!conn->hello.alpn_is_sure)
		guess_alpn(conn);
	for (size_t level = HG_QUIC_LEVEL_HANDSHAKE; level < HG_QUIC_LEVELS; level++)
		if (conn->spaces[level][HG_INBOUND].decrypted || conn->spaces[level][HG_OUTBOUND].decrypted)
			open_flow(conn);
	hg_quic_streams_end(&conn->streams);
	if (conn->is_open)
		commons->sink.events.closed(commons->sink.user, &conn->flow);

	enum hg_quic_trouble trouble = diagnose(conn);

	release_waiting(conn, false);
	for (size_t level = 0; level < HG_QUIC_LEVELS; level++)
		drop_keys(conn, level);
	hg_quic_ids_withdraw(&conn->ids[HG_INBOUND], &commons->ids);
	hg_quic_ids_withdraw(&conn->ids[HG_OUTBOUND], &commons->ids);
	hg_quic_hello_fini(&conn->hello);
	return trouble;
}
