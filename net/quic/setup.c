#include <errno.h>
#include <gnutls/crypto.h>
#include <stdio.h>

#include "base/alloc.h"
#include "net/quic/quic.h"

enum {
	FIRST_RTT_MS = 100, /* with the usual 333, a loss in a handshake or on a new path costs a second */
	IDLE_MS = 60000,
	KEEP_ALIVE_MS = 5000, /* the game's shortest idle timeout is 15 s */
	FIRST_ID_BYTES = 16,  /* the game's quiche listener loses connections that start with a longer one */
};

/* What a peer may have open, and in flight. The Chunks stream is unidirectional, and its whole window may
 * come to wait in the pacer. A slow player holds a whole window of each stream from the server. */
static const struct allowance {
	uint64_t streams, stream_bytes, uni_stream_bytes, connection_bytes;
} of_server = { 32, 256 << 10, 128 << 10, 4 << 20 }, of_client = { 8, 256 << 10, 128 << 10, 1 << 20 };

void hg_quic_random(void *out, size_t len)
{
	if (gnutls_rnd(GNUTLS_RND_RANDOM, out, len))
		abort();
}

static void on_rand(uint8_t *out, size_t len, const ngtcp2_rand_ctx *context)
{
	(void)context;
	hg_quic_random(out, len);
}

static ngtcp2_cid random_id(size_t len)
{
	ngtcp2_cid id = { .datalen = len };

	hg_quic_random(id.data, len);
	return id;
}

static int on_new_id(ngtcp2_conn *conn, ngtcp2_cid *id, uint8_t *reset_token, size_t len, void *user)
{
	struct hg_quic *quic = user;

	(void)conn;
	if (quic->link->dialled) {
		*id = random_id(len);
		hg_quic_random(reset_token, NGTCP2_STATELESS_RESET_TOKENLEN);
	}
	if (quic->link->dialled ? hg_quic_add_route(quic, id) : hg_quic_issue_id(quic, id, reset_token))
		return 0;
	quic->fault = "the peer used up connection ids too fast";
	return NGTCP2_ERR_CALLBACK_FAILURE;
}

/* Routes the stateless reset that belongs to the id that we send to. */
static int on_server_id(ngtcp2_conn *conn, ngtcp2_connection_id_status_type type, uint64_t sequence,
			const ngtcp2_cid *id, const uint8_t *reset_token, void *user)
{
	ngtcp2_cid key;

	(void)conn, (void)sequence, (void)id;
	if (!reset_token)
		return 0;
	ngtcp2_cid_init(&key, reset_token, NGTCP2_STATELESS_RESET_TOKENLEN);
	if (type == NGTCP2_CONNECTION_ID_STATUS_TYPE_ACTIVATE)
		hg_quic_add_route(user, &key);
	else if (type == NGTCP2_CONNECTION_ID_STATUS_TYPE_DEACTIVATE)
		hg_quic_retire_id(user, &key);
	return 0;
}

static int on_retired_id(ngtcp2_conn *conn, const ngtcp2_cid *id, void *user)
{
	(void)conn;
	hg_quic_retire_id(user, id);
	return 0;
}

/* After the handshake TLS has only tickets to send, which we do not use, and messages that QUIC forbids. */
static int on_crypto_data(ngtcp2_conn *conn, ngtcp2_encryption_level level, uint64_t offset,
			  const uint8_t *data, size_t len, void *user)
{
	const struct hg_quic *quic = user;

	if (quic->link->established)
		return 0;
	return ngtcp2_crypto_recv_crypto_data_cb(conn, level, offset, data, len, user);
}

static int on_completed(ngtcp2_conn *conn, void *user)
{
	struct hg_quic *quic = user;
	struct hg_link *link = quic->link;

	snprintf(link->alpn, sizeof link->alpn, "%.*s", HG_SPAN_ARG(hg_quic_tls_alpn(quic->tls)));
	hg_buf_add(&link->peer_certificate, hg_quic_tls_peer_certificate(quic->tls));
	ngtcp2_conn_set_keep_alive_timeout(conn, KEEP_ALIVE_MS * HG_MS);
	quic->confirmed |= !link->dialled;
	hg_quic_note_validated(quic, ngtcp2_conn_get_path(conn));
	hg_link_establish(link);
	return 0;
}

static int on_confirmed(ngtcp2_conn *conn, void *user)
{
	(void)conn;
	((struct hg_quic *)user)->confirmed = true;
	return 0;
}

static int on_path_validation(ngtcp2_conn *conn, uint32_t flags, const ngtcp2_path *path,
			      const ngtcp2_path *fallback, ngtcp2_path_validation_result result, void *user)
{
	(void)conn, (void)flags, (void)fallback;
	if (result == NGTCP2_PATH_VALIDATION_RESULT_SUCCESS)
		hg_quic_note_validated(user, path);
	return 0;
}

static int on_stateless_reset(ngtcp2_conn *conn, const ngtcp2_pkt_stateless_reset *reset, void *user)
{
	(void)conn, (void)reset;
	((struct hg_quic *)user)->fault = "the peer no longer knows this connection";
	return 0;
}

static ngtcp2_conn *get_conn(ngtcp2_crypto_conn_ref *ref)
{
	return ((struct hg_quic *)ref->user_data)->conn;
}

static const ngtcp2_callbacks callbacks = {
	.client_initial = ngtcp2_crypto_client_initial_cb,
	.recv_client_initial = ngtcp2_crypto_recv_client_initial_cb,
	.recv_retry = ngtcp2_crypto_recv_retry_cb,
	.encrypt = hg_quic_encrypt,
	.decrypt = hg_quic_decrypt,
	.hp_mask = hg_quic_mask,
	.update_key = ngtcp2_crypto_update_key_cb,
	.delete_crypto_aead_ctx = ngtcp2_crypto_delete_crypto_aead_ctx_cb,
	.delete_crypto_cipher_ctx = ngtcp2_crypto_delete_crypto_cipher_ctx_cb,
	.get_path_challenge_data = ngtcp2_crypto_get_path_challenge_data_cb,
	.version_negotiation = ngtcp2_crypto_version_negotiation_cb,
	.recv_crypto_data = on_crypto_data,
	.handshake_completed = on_completed,
	.handshake_confirmed = on_confirmed,
	.recv_stateless_reset = on_stateless_reset,
	.path_validation = on_path_validation,
	.rand = on_rand,
	.get_new_connection_id = on_new_id,
	.remove_connection_id = on_retired_id,
};

struct setup {
	ngtcp2_callbacks callbacks;
	ngtcp2_settings settings;
	ngtcp2_transport_params params;
};

static struct hg_quic *quic_new(struct hg_link *link, struct setup *setup)
{
	const struct allowance *allowance = link->dialled ? &of_server : &of_client;
	struct hg_quic *quic = HG_NEW(struct hg_quic);
	ngtcp2_transport_params *params = &setup->params;

	quic->link = link;
	quic->memory = hg_quic_counted_memory(link);
	quic->handshake.ref = (ngtcp2_crypto_conn_ref){ get_conn, quic };
	quic->next_id[0] = link->dialled ? 0 : 1;
	quic->next_id[1] = link->dialled ? 2 : 3;
	quic->granted_streams = 2 * allowance->streams;
	link->carrier = &hg_quic_carrier;
	link->state = quic;
	hg_working_set_add(&link->working_set, quic, sizeof *quic);

	setup->callbacks = callbacks;
	hg_quic_set_stream_callbacks(&setup->callbacks);
	ngtcp2_settings_default(&setup->settings);
	setup->settings.initial_ts = quic->paced_at = uv_hrtime();
	setup->settings.initial_rtt = FIRST_RTT_MS * HG_MS;
	setup->settings.max_tx_udp_payload_size = HG_DATAGRAM_BYTES;
	setup->settings.handshake_timeout = HG_NEVER; /* the link has its own deadline */
	ngtcp2_transport_params_default(params);
	params->initial_max_streams_bidi = params->initial_max_streams_uni = allowance->streams;
	params->initial_max_stream_data_bidi_local = allowance->stream_bytes;
	params->initial_max_stream_data_bidi_remote = allowance->stream_bytes;
	params->initial_max_stream_data_uni = allowance->uni_stream_bytes;
	params->initial_max_data = allowance->connection_bytes;
	params->max_idle_timeout = IDLE_MS * HG_MS;
	params->max_ack_delay = (HG_QUIC_ACK_HOLD_MS + 5) * HG_MS;
	params->active_connection_id_limit = 7;
	return quic;
}

const char *hg_quic_dial(struct hg_link *link, const char *host, const char *alpn)
{
	struct setup setup;
	struct hg_quic *quic = quic_new(link, &setup);
	struct hg_path path;
	ngtcp2_cid theirs = random_id(FIRST_ID_BYTES), ours = random_id(HG_QUIC_ID_BYTES);

	setup.callbacks.dcid_status = on_server_id;
	if (!hg_uplink_join(quic, &path))
		return hg_socket_error(errno);
	ngtcp2_path first = hg_quic_path(&path);

	link->peer = quic->path.remote = path.remote;
	quic->tls = hg_quic_tls_client(link->net->quic_tls, &quic->handshake, host, alpn);
	if (!quic->tls || !hg_quic_add_route(quic, &ours) ||
	    ngtcp2_conn_client_new(&quic->conn, &theirs, &ours, &first, NGTCP2_PROTO_VER_V1, &setup.callbacks,
				   &setup.settings, &setup.params, &quic->memory, quic)) {
		quic->conn = NULL;
		return "cannot set up a QUIC connection";
	}
	ngtcp2_conn_set_tls_native_handle(quic->conn, quic->tls);
	return NULL;
}

bool hg_quic_accept(struct hg_link *link, struct hg_udp *udp, struct hg_path *path,
		    const ngtcp2_pkt_hd *initial, const ngtcp2_cid *original_id)
{
	struct setup setup;
	struct hg_quic *quic = quic_new(link, &setup);
	ngtcp2_path first = hg_quic_path(path);
	ngtcp2_cid ours;

	quic->udp = udp;
	quic->path.remote = path->remote;
	setup.params.original_dcid = original_id ? *original_id : initial->dcid;
	setup.params.original_dcid_present = 1;
	setup.params.stateless_reset_token_present = 1;
	if (original_id) {
		setup.settings.token = initial->token;
		setup.settings.tokenlen = initial->tokenlen;
		setup.settings.token_type = NGTCP2_TOKEN_TYPE_RETRY;
		setup.params.retry_scid = initial->dcid;
		setup.params.retry_scid_present = 1;
	}
	_Static_assert(sizeof link->server_name == HG_QUIC_NAME_BYTES, "the handshake fills it");
	quic->handshake.server_name = link->server_name;
	quic->tls = hg_quic_tls_server(link->net->quic_tls, &quic->handshake);
	if (!quic->tls || !hg_quic_issue_id(quic, &ours, setup.params.stateless_reset_token) ||
	    ngtcp2_conn_server_new(&quic->conn, &initial->scid, &ours, &first, initial->version,
				   &setup.callbacks, &setup.settings, &setup.params, &quic->memory, quic)) {
		quic->conn = NULL;
		return false;
	}
	ngtcp2_conn_set_tls_native_handle(quic->conn, quic->tls);
	return true;
}
