/* The QUIC carrier's inside, for this folder. Each group of functions names the file that has them. */
#pragma once

#include <ngtcp2/ngtcp2.h>

#include "net/carrier.h"
#include "net/quic/tls.h"
#include "net/quic/udp.h"

enum {
	HG_QUIC_ID_BYTES = 8,
	HG_QUIC_LONG_HEADER = 0x80,
	/* Every path that QUIC can use at all carries this much. */
	HG_QUIC_SAFE_DATAGRAM_BYTES = 1200,
	/* Just over a tick of the game, so that an acknowledgement can wait for the next tick's data. */
	HG_QUIC_ACK_HOLD_MS = 35,
};

struct hg_quic_path_state {
	union hg_address remote;       /* the validated address in use, which may be a balancer's */
	union hg_address validated[8]; /* the peer's latest addresses, as a ring */
	size_t validated_count;
	uint64_t large_sent_at; /* when a datagram of more than the safe size last left */
	/* The end and the length of the latest period of safe-sized datagrams. */
	uint64_t narrow_until, narrow_ms;
	double round_trip_ns;
	uint64_t sampled_at;
	uint64_t heard_at, grace_until;
};

/* The cipher states of one direction, as keys.c last saw them. */
struct hg_quic_ciphers {
	struct hg_quic_cipher {
		const void *handle, *state;
	} aead, mask;
};

struct hg_quic {
	struct hg_link *link;
	ngtcp2_conn *conn;
	gnutls_session_t tls;
	struct hg_quic_handshake handshake;
	struct hg_udp *udp;
	struct hg_uplink *uplink; /* of a dialled link */
	LIST_ENTRY(hg_quic) in_uplink;
	struct hg_impairer *impairer; /* or NULL */
	struct hg_table *route_table; /* its server's or its uplink's */
	LIST_HEAD(, hg_quic_route) routes;
	size_t route_count;
	ngtcp2_mem memory;
	struct hg_quic_ciphers receiving_keys, sending_keys;
	struct hg_quic_path_state path;
	bool confirmed;    /* both ends are through the handshake */
	const char *fault; /* why a callback ended the connection */

	int64_t next_id[2];     /* the next stream ids of ours: bidirectional, unidirectional */
	size_t granted_streams; /* how many streams the peer has been allowed so far */
	size_t rotation;        /* the stream that last had a turn */

	bool got_data, got_ack; /* in the datagram that is being read */
	bool holding_ack;
	uint64_t paced_at;
	int64_t budget_bytes;

	/* The closing period. */
	struct hg_buf close_packet;
	struct hg_path close_path;
	unsigned close_repeats, late_datagrams;
	uint64_t repeat_at;
};

extern const struct hg_carrier hg_quic_carrier;

static inline ngtcp2_path hg_quic_path(struct hg_path *path)
{
	return (ngtcp2_path){ .local = { &path->local.any, hg_address_size(&path->local) },
			      .remote = { &path->remote.any, hg_address_size(&path->remote) } };
}

/* A code must fit a variable-length integer. */
static inline uint64_t hg_quic_code(uint64_t code)
{
	return HG_MIN(code, NGTCP2_MAX_VARINT);
}

/* quic.c. May end the link. Returns whether the sender is due a Retry instead of this connection. */
bool hg_quic_receive(struct hg_quic *quic, struct hg_path *path, struct hg_span datagram);

/* The same for a datagram that the impairer has let through. */
bool hg_quic_receive_now(struct hg_quic *quic, struct hg_path *path, struct hg_span datagram);

/* deferred.c */

/* Has `take` called with a handshake's datagram: now, in a later turn, or never if too many wait. */
void hg_deferred_offer(struct hg_net *net, bool is_dialled, hg_datagram_fn *take, void *user,
		       struct hg_path *path, struct hg_span datagram);
void hg_deferred_forget(struct hg_net *net, const void *user);

/* impair.c */

/* These two lose the datagram, or copy it and pass it on later. */
void hg_impairer_receive(struct hg_impairer *impairer, const struct hg_path *path, struct hg_span datagram);
void hg_impairer_send(struct hg_impairer *impairer, const struct hg_path *path, struct hg_span datagram);
/* Ends the impairment. What waits is passed on shortly. */
void hg_impairer_lift(struct hg_impairer *impairer);
/* Takes it off its connection, and discards what waits. */
void hg_impairer_drop(struct hg_impairer *impairer);

/* setup.c */

void hg_quic_random(void *out, size_t len);
/* Gives the link a carrier, even on failure. `original_id` is from a valid Retry token, or NULL. */
bool hg_quic_accept(struct hg_link *link, struct hg_udp *udp, struct hg_path *path,
		    const ngtcp2_pkt_hd *initial, const ngtcp2_cid *original_id);

/* path.c */

void hg_quic_note_validated(struct hg_quic *quic, const ngtcp2_path *path);
/* Before an established link writes. Raises `moved` if it is due. */
void hg_quic_watch_path(struct hg_quic *quic, uint64_t now);
/* The most that a datagram may hold now. */
size_t hg_quic_datagram_room(const struct hg_quic *quic, uint64_t now);
/* Gives ngtcp2 a datagram, and measures the path by it. Returns 0 or ngtcp2's error. */
int hg_quic_read(struct hg_quic *quic, const ngtcp2_path *from, struct hg_span datagram, uint64_t now);
int hg_quic_decrypt(uint8_t *plain, const ngtcp2_crypto_aead *aead, const ngtcp2_crypto_aead_ctx *context,
		    const uint8_t *sealed, size_t len, const uint8_t *nonce, size_t nonce_len,
		    const uint8_t *header, size_t header_len);
int64_t hg_quic_round_trip_us(const struct hg_link *link);
/* When a server that stays silent is given up, or HG_NEVER. */
uint64_t hg_quic_silence_deadline(struct hg_quic *quic, uint64_t now);

/* keys.c */

/* Says whose keys this thread's next calls of ngtcp2 will use, or with NULL that those calls are over. */
void hg_quic_watch_keys(struct hg_quic *quic, struct hg_quic_ciphers *keys);
void hg_quic_note_aead(const ngtcp2_crypto_aead_ctx *context);
/* ngtcp2's callbacks. */
int hg_quic_encrypt(uint8_t *sealed, const ngtcp2_crypto_aead *aead, const ngtcp2_crypto_aead_ctx *context,
		    const uint8_t *plain, size_t len, const uint8_t *nonce, size_t nonce_len,
		    const uint8_t *header, size_t header_len);
int hg_quic_mask(uint8_t *mask, const ngtcp2_crypto_cipher *cipher, const ngtcp2_crypto_cipher_ctx *context,
		 const uint8_t *sample);

/* memory.c */

/* Has ngtcp2's allocations counted in the link. */
ngtcp2_mem hg_quic_counted_memory(struct hg_link *link);

/* streams.c */

void hg_quic_set_stream_callbacks(ngtcp2_callbacks *callbacks);
/* Tells ngtcp2 what the user has asked for since the last turn, and raises the events that are due. */
void hg_quic_settle_streams(struct hg_quic *quic);
/* Fills one datagram, with new stream data or without. Returns its length, 0, or ngtcp2's error. */
ngtcp2_ssize hg_quic_write_datagram(struct hg_quic *quic, ngtcp2_path *path, uint8_t *out, bool with_data,
				    uint64_t now);

/* server.c, for accepted links */

/* Makes an id that the kernel steers to this share, routes it, and gives its stateless reset token. False if
 * the link has too many. */
bool hg_quic_issue_id(struct hg_quic *quic, ngtcp2_cid *id, uint8_t *reset_token);
/* Gives the player behind an address that sends to the link, which is that address unless it is a balancer's.
 * Leaves *player as it is if the balancer has named nobody. */
void hg_quic_find_player(const struct hg_quic *quic, const union hg_address *sender,
			 union hg_address *player);

/* uplink.c, for dialled links */

/* Gives the link a socket to link->peer, and says which path that is. False and errno on failure. */
bool hg_uplink_join(struct hg_quic *quic, struct hg_path *path);
/* The link must have no routes left. */
void hg_uplink_leave(struct hg_quic *quic);

/* routes.c */

/* Empty if the datagram has no destination connection id. */
struct hg_span hg_quic_id_of(struct hg_span datagram);
/* Also warms the link that it finds. */
struct hg_quic *hg_quic_find(const struct hg_table *routes, struct hg_span id);
/* False if the link has too many routes, or the id is taken. */
bool hg_quic_add_route(struct hg_quic *quic, const ngtcp2_cid *id);
/* NULL stands for every id of the link. */
void hg_quic_retire_id(struct hg_quic *quic, const ngtcp2_cid *id);
