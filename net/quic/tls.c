#include "net/quic/tls.h"

#include <ctype.h>
#include <gnutls/x509.h>
#include <ngtcp2/ngtcp2_crypto_gnutls.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/text.h"
#include "net/alpn.h"

enum { NAME_EXTENSION = 0, NAME_HEADER_BYTES = 5, ALPN_EXTENSION = 16 };

/* %COMPAT accepts a certificate whose keyUsage lacks digitalSignature. Its signature is still checked. */
static const char priorities[] = "NORMAL:-VERS-ALL:+VERS-TLS1.3:-CIPHER-ALL:+AES-128-GCM:+AES-256-GCM:"
				 "+CHACHA20-POLY1305:%COMPAT:%DISABLE_TLS13_COMPAT_MODE";

struct hg_quic_tls {
	gnutls_certificate_credentials_t credentials;
	gnutls_priority_t priorities;
	struct hg_secrets secrets;
};

/* The cast drops const, which is safe because GnuTLS only reads the bytes. */
static gnutls_datum_t datum(struct hg_span bytes)
{
	gnutls_datum_t out = { .size = bytes.len };

	memcpy(&out.data, &bytes.p, sizeof out.data);
	return out;
}

struct hg_quic_tls *hg_quic_tls_new(const struct hg_certificate *certificate, struct hg_secrets secrets,
				    struct hg_error *err)
{
	struct hg_quic_tls *tls = HG_NEW(struct hg_quic_tls);
	gnutls_datum_t der = datum(hg_certificate_der(certificate));
	gnutls_datum_t key = datum(hg_certificate_key(certificate));
	int status = gnutls_certificate_allocate_credentials(&tls->credentials);

	tls->secrets = secrets;
	if (status >= 0)
		status = gnutls_certificate_set_x509_key_mem(tls->credentials, &der, &key,
							     GNUTLS_X509_FMT_DER);
	if (status >= 0)
		status = gnutls_priority_init(&tls->priorities, priorities, NULL);
	if (status >= 0)
		return tls;
	hg_error_set(err, "GnuTLS cannot use the certificate: %s", gnutls_strerror(status));
	hg_quic_tls_free(tls);
	return NULL;
}

void hg_quic_tls_free(struct hg_quic_tls *tls)
{
	if (!tls)
		return;
	if (tls->credentials)
		gnutls_certificate_free_credentials(tls->credentials);
	if (tls->priorities)
		gnutls_priority_deinit(tls->priorities);
	free(tls);
}

/* Set even where secrets go nowhere, because GnuTLS's own function would write them to $SSLKEYLOGFILE. */
static int on_secret(gnutls_session_t session, const char *label, const gnutls_datum_t *secret)
{
	const struct hg_secrets *secrets = gnutls_db_get_ptr(session);
	gnutls_datum_t client_random;
	struct hg_buf line = { 0 };

	if (!secrets->line)
		return 0;
	gnutls_session_get_random(session, &client_random, NULL);
	hg_buf_printf(&line, "%s ", label);
	hg_hex_encode(&line, hg_span(client_random.data, client_random.size));
	hg_buf_add(&line, hg_span_of(" "));
	hg_hex_encode(&line, hg_span(secret->data, secret->size));
	hg_buf_add(&line, hg_span_of("\n"));
	secrets->line(secrets->user, hg_buf_span(&line));
	hg_buf_fini(&line);
	return 0;
}

static gnutls_session_t session_new(struct hg_quic_tls *tls, struct hg_quic_handshake *handshake,
				    unsigned flags)
{
	gnutls_session_t session;

	if (gnutls_init(&session, flags | GNUTLS_NO_TICKETS | GNUTLS_NO_END_OF_EARLY_DATA))
		return NULL;
	gnutls_session_set_ptr(session, handshake);
	gnutls_db_set_ptr(session, &tls->secrets); /* ngtcp2 has the usual pointer, and nothing is resumed */
	gnutls_session_set_keylog_function(session, on_secret);
	if (!gnutls_priority_set(session, tls->priorities) &&
	    !gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, tls->credentials) &&
	    !(flags & GNUTLS_SERVER ? ngtcp2_crypto_gnutls_configure_server_session(session)
				    : ngtcp2_crypto_gnutls_configure_client_session(session)))
		return session;
	gnutls_deinit(session);
	return NULL;
}

static int set_alpn(gnutls_session_t session, struct hg_span name)
{
	gnutls_datum_t only = datum(name);

	return gnutls_alpn_set_protocols(session, &only, 1, GNUTLS_ALPN_MANDATORY);
}

static bool is_host_name(struct hg_span name, const char *punctuation)
{
	for (size_t i = 0; i < name.len; i++)
		if (!name.p[i] || name.p[i] > 0x7f ||
		    (!isalnum(name.p[i]) && !strchr(punctuation, name.p[i])))
			return false;
	return true;
}

static int ignore_extension(gnutls_session_t session, const unsigned char *data, size_t len)
{
	(void)session, (void)data, (void)len;
	return 0;
}

/* GnuTLS's parser of the name refuses an underscore, which DNS allows, and it declines a replacement under
 * the extension's own number. It keeps only 16 bits of a number, however, so this one takes the parser's
 * place. */
static bool skip_name_parser(gnutls_session_t session)
{
	return !gnutls_session_ext_register(session, "server_name", 0x10000 | NAME_EXTENSION,
					    GNUTLS_EXT_MANDATORY, ignore_extension, NULL, NULL, NULL, NULL,
					    GNUTLS_EXT_FLAG_TLS | GNUTLS_EXT_FLAG_CLIENT_HELLO);
}

/* False if GnuTLS is going to refuse the name. */
static bool accept_name(gnutls_session_t session, struct hg_span name)
{
	return is_host_name(name, "-.") || (is_host_name(name, "-._") && skip_name_parser(session));
}

struct offer {
	struct hg_span alpn, name;
};

static int on_extension(void *user, unsigned type, const uint8_t *data, unsigned len)
{
	struct offer *offer = user;

	if (type == ALPN_EXTENSION && len > 2)
		offer->alpn = hg_alpn_choose(hg_span(data + 2, len - 2));
	else if (type == NAME_EXTENSION && len > NAME_HEADER_BYTES)
		offer->name = hg_span(data + NAME_HEADER_BYTES, len - NAME_HEADER_BYTES);
	return 0;
}

/* GnuTLS matches against a fixed list, so the list is made from the offer just before it looks. */
static int on_client_hello(gnutls_session_t session, unsigned type, unsigned when, unsigned incoming,
			   const gnutls_datum_t *hello)
{
	struct hg_quic_handshake *handshake = gnutls_session_get_ptr(session);
	struct offer offer = { 0 };

	(void)type, (void)incoming;
	handshake->odd_name[0] = '\0';
	if (when == GNUTLS_HOOK_POST)
		return 0;
	int status = gnutls_ext_raw_parse(&offer, on_extension, hello, GNUTLS_EXT_RAW_FLAG_TLS_CLIENT_HELLO);

	if (status < 0)
		return status;
	if (!offer.alpn.len)
		return GNUTLS_E_NO_APPLICATION_PROTOCOL;
	if (accept_name(session, offer.name))
		snprintf(handshake->server_name, HG_QUIC_NAME_BYTES, "%.*s", HG_SPAN_ARG(offer.name));
	else
		snprintf(handshake->odd_name, sizeof handshake->odd_name, "%.*s", HG_SPAN_ARG(offer.name));
	return set_alpn(session, offer.alpn);
}

gnutls_session_t hg_quic_tls_server(struct hg_quic_tls *tls, struct hg_quic_handshake *handshake)
{
	gnutls_session_t session = session_new(tls, handshake, GNUTLS_SERVER);

	if (!session)
		return NULL;
	gnutls_certificate_server_set_request(session, GNUTLS_CERT_REQUIRE);
	gnutls_handshake_set_hook_function(session, GNUTLS_HANDSHAKE_CLIENT_HELLO, GNUTLS_HOOK_BOTH,
					   on_client_hello);
	return session;
}

gnutls_session_t hg_quic_tls_client(struct hg_quic_tls *tls, struct hg_quic_handshake *handshake,
				    const char *host, const char *alpn)
{
	gnutls_session_t session = session_new(tls, handshake, GNUTLS_CLIENT | GNUTLS_FORCE_CLIENT_CERT);

	if (!session)
		return NULL;
	/* Servers only log the name, so one that GnuTLS would refuse at either end is left out. */
	if (host && is_host_name(hg_span_of(host), "-."))
		(void)gnutls_server_name_set(session, GNUTLS_NAME_DNS, host, strlen(host));
	if (!*alpn || !set_alpn(session, hg_span_of(alpn)))
		return session;
	gnutls_deinit(session);
	return NULL;
}

struct hg_span hg_quic_tls_alpn(gnutls_session_t session)
{
	gnutls_datum_t name;

	return gnutls_alpn_get_selected_protocol(session, &name) ? hg_span("", 0)
								 : hg_span(name.data, name.size);
}

struct hg_span hg_quic_tls_peer_certificate(gnutls_session_t session)
{
	unsigned count = 0;
	const gnutls_datum_t *chain = gnutls_certificate_get_peers(session, &count);

	return chain && count ? hg_span(chain->data, chain->size) : hg_span(NULL, 0);
}

void hg_quic_tls_explain(gnutls_session_t session, uint8_t alert, struct hg_error *why)
{
	gnutls_datum_t der = datum(hg_quic_tls_peer_certificate(session));
	const char *name = gnutls_alert_get_name((gnutls_alert_description_t)alert);
	const struct hg_quic_handshake *handshake = gnutls_session_get_ptr(session);
	gnutls_x509_crt_t certificate;
	unsigned usage = 0;

	hg_error_set(why, "TLS alert %u (%s)", alert, name ? name : "unknown");
	if (handshake->odd_name[0])
		hg_error_prefix(why,
				"the client dialled \"%s\", which GnuTLS does not take as a host name; give "
				"players one of letters, digits, hyphens and dots",
				handshake->odd_name);
	if (!der.size || gnutls_x509_crt_init(&certificate))
		return;
	if (!gnutls_x509_crt_import(certificate, &der, GNUTLS_X509_FMT_DER)) {
		const char *kind =
			gnutls_pk_algorithm_get_name(gnutls_x509_crt_get_pk_algorithm(certificate, NULL));

		(void)gnutls_x509_crt_get_key_usage(certificate, &usage, NULL);
		hg_error_prefix(why, "peer's key %s, keyUsage %#x", kind ? kind : "unknown", usage);
	}
	gnutls_x509_crt_deinit(certificate);
}
