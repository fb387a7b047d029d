/* QUIC's TLS handshake, through GnuTLS. */
#pragma once

#include <gnutls/gnutls.h>
#include <ngtcp2/ngtcp2_crypto.h>

#include "net/certificate.h"
#include "net/secrets.h"

/* What one net's sessions share. */
struct hg_quic_tls;

enum { HG_QUIC_NAME_BYTES = 256 };

/* What one session's callbacks share. */
struct hg_quic_handshake {
	ngtcp2_crypto_conn_ref ref; /* first, because ngtcp2 takes the session's pointer for this */
	char *server_name;          /* where a server puts the name that was dialled, of HG_QUIC_NAME_BYTES */
	/* The name in a client's hello, cut short, if it is no host name and GnuTLS has not let it pass. */
	char odd_name[64];
};

struct hg_quic_tls *hg_quic_tls_new(const struct hg_certificate *certificate, struct hg_secrets secrets,
				    struct hg_error *err);
void hg_quic_tls_free(struct hg_quic_tls *tls);

/* NULL on failure. `handshake` outlives the session. `host` is the name for SNI, or NULL. */
gnutls_session_t hg_quic_tls_server(struct hg_quic_tls *tls, struct hg_quic_handshake *handshake);
gnutls_session_t hg_quic_tls_client(struct hg_quic_tls *tls, struct hg_quic_handshake *handshake,
				    const char *host, const char *alpn);

/* Empty if there is none. They last as long as the session. */
struct hg_span hg_quic_tls_alpn(gnutls_session_t session);
struct hg_span hg_quic_tls_peer_certificate(gnutls_session_t session);
/* Why a handshake ended with this alert, with the kind and usage of the peer's key if it showed one. */
void hg_quic_tls_explain(gnutls_session_t session, uint8_t alert, struct hg_error *why);
