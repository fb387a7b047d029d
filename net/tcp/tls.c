#include "net/tcp/tls.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "net/alpn.h"

struct hg_tls_context {
	SSL_CTX *ssl;
	BIO_METHOD *sender;
	struct hg_secrets secrets;
};

struct hg_tls {
	SSL *ssl;
	int fd;
	char fault[128];
};

/* OpenSSL's own socket writer would raise SIGPIPE. */
static int on_send(BIO *bio, const char *data, int len)
{
	const struct hg_tls *tls = BIO_get_data(bio);
	ssize_t sent = send(tls->fd, data, len, MSG_NOSIGNAL);

	BIO_clear_retry_flags(bio);
	if (sent < 0 && errno == EAGAIN)
		BIO_set_retry_write(bio);
	return (int)sent;
}

static long on_control(BIO *bio, int command, long number, void *pointer)
{
	(void)bio, (void)number, (void)pointer;
	return command == BIO_CTRL_FLUSH;
}

/* The handshake still proves that the peer holds the key. */
static int trust_any_issuer(X509_STORE_CTX *chain, void *user)
{
	(void)chain, (void)user;
	return 1;
}

static int on_alpn(SSL *ssl, const uint8_t **out, uint8_t *out_len, const uint8_t *offer, unsigned len,
		   void *user)
{
	struct hg_span chosen = hg_alpn_choose(hg_span(offer, len));

	(void)ssl, (void)user;
	*out = chosen.p;
	*out_len = chosen.len;
	return chosen.len ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

static void on_secret(const SSL *ssl, const char *text)
{
	const struct hg_secrets *secrets = SSL_CTX_get_app_data(SSL_get_SSL_CTX(ssl));

	if (!secrets->line)
		return;

	char *line = hg_format("%s\n", text);

	secrets->line(secrets->user, hg_span_of(line));
	free(line);
}

static const char *last_reason(void)
{
	const char *reason = ERR_reason_error_string(ERR_peek_error());

	ERR_clear_error();
	return reason ? reason : "unknown error";
}

static bool configure(SSL_CTX *ssl, const struct hg_certificate *certificate)
{
	struct hg_span der = hg_certificate_der(certificate), key_der = hg_certificate_key(certificate);
	EVP_PKEY *key = d2i_AutoPrivateKey(NULL, &key_der.p, (long)key_der.len);
	bool ok = key && SSL_CTX_use_certificate_ASN1(ssl, (int)der.len, der.p) &&
		  SSL_CTX_use_PrivateKey(ssl, key) && SSL_CTX_set_min_proto_version(ssl, TLS1_3_VERSION) &&
		  SSL_CTX_set_num_tickets(ssl, 0);

	EVP_PKEY_free(key);
	/* Frames carry their length, so a stream that is cut short shows without TLS's help. */
	SSL_CTX_set_options(ssl, SSL_OP_IGNORE_UNEXPECTED_EOF);
	SSL_CTX_set_mode(ssl, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS);
	SSL_CTX_set_session_cache_mode(ssl, SSL_SESS_CACHE_OFF);
	SSL_CTX_set_verify(ssl, SSL_VERIFY_PEER, NULL);
	SSL_CTX_set_cert_verify_callback(ssl, trust_any_issuer, NULL);
	SSL_CTX_set_alpn_select_cb(ssl, on_alpn, NULL);
	SSL_CTX_set_keylog_callback(ssl, on_secret);
	return ok;
}

struct hg_tls_context *hg_tls_context_new(const struct hg_certificate *certificate, struct hg_secrets secrets,
					  struct hg_error *err)
{
	struct hg_tls_context *context = HG_NEW(struct hg_tls_context);

	context->secrets = secrets;
	context->ssl = SSL_CTX_new(TLS_method());
	context->sender = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "send");
	if (context->ssl && context->sender && BIO_meth_set_write(context->sender, on_send) &&
	    BIO_meth_set_ctrl(context->sender, on_control) &&
	    SSL_CTX_set_app_data(context->ssl, &context->secrets) && configure(context->ssl, certificate))
		return context;
	hg_error_set(err, "OpenSSL cannot use the certificate: %s", last_reason());
	hg_tls_context_free(context);
	return NULL;
}

void hg_tls_context_free(struct hg_tls_context *context)
{
	if (!context)
		return;
	SSL_CTX_free(context->ssl);
	BIO_meth_free(context->sender);
	free(context);
}

static struct hg_tls *tls_new(struct hg_tls_context *context, int fd)
{
	struct hg_tls *tls = HG_NEW(struct hg_tls);

	tls->fd = fd;
	tls->ssl = SSL_new(context->ssl);
	BIO *sender = tls->ssl && SSL_set_rfd(tls->ssl, fd) ? BIO_new(context->sender) : NULL;
	if (!sender) {
		hg_tls_free(tls);
		return NULL;
	}
	BIO_set_data(sender, tls);
	BIO_set_init(sender, 1);
	SSL_set0_wbio(tls->ssl, sender);
	return tls;
}

struct hg_tls *hg_tls_server(struct hg_tls_context *context, int fd)
{
	struct hg_tls *tls = tls_new(context, fd);

	if (tls)
		SSL_set_accept_state(tls->ssl);
	return tls;
}

struct hg_tls *hg_tls_client(struct hg_tls_context *context, int fd, const char *host, const char *alpn)
{
	struct hg_tls *tls = tls_new(context, fd);
	char offer[1 + HG_ALPN_BYTES], name[256];
	int len = snprintf(offer, sizeof offer, "%c%s", (int)strlen(alpn), alpn);

	if (!tls)
		return NULL;
	SSL_set_connect_state(tls->ssl);
	snprintf(name, sizeof name, "%s", host ? host : ""); /* OpenSSL takes no const */
	if ((!host || SSL_set_tlsext_host_name(tls->ssl, name)) &&
	    (!*alpn || !SSL_set_alpn_protos(tls->ssl, (const uint8_t *)offer, len)))
		return tls;
	hg_tls_free(tls);
	return NULL;
}

void hg_tls_free(struct hg_tls *tls)
{
	if (tls)
		SSL_free(tls->ssl);
	free(tls);
}

static ssize_t outcome(struct hg_tls *tls, int result)
{
	int error = errno;

	if (result > 0)
		return result;
	switch (SSL_get_error(tls->ssl, result)) {
	case SSL_ERROR_ZERO_RETURN:
		return 0;
	case SSL_ERROR_WANT_READ:
	case SSL_ERROR_WANT_WRITE:
		error = EAGAIN;
		break;
	case SSL_ERROR_SYSCALL:
		ERR_clear_error();
		if (!error || error == EAGAIN)
			return 0;
		break;
	default:
		snprintf(tls->fault, sizeof tls->fault, "TLS error: %s", last_reason());
		error = EPROTO;
	}
	errno = error;
	return -1;
}

/* SSL_get_error() would take what other users of OpenSSL left on this thread for our own error. */
static SSL *begin(struct hg_tls *tls)
{
	ERR_clear_error();
	errno = 0;
	return tls->ssl;
}

ssize_t hg_tls_handshake(struct hg_tls *tls)
{
	return outcome(tls, SSL_do_handshake(begin(tls)));
}

ssize_t hg_tls_read(struct hg_tls *tls, void *out, size_t room)
{
	return outcome(tls, SSL_read(begin(tls), out, (int)room));
}

ssize_t hg_tls_write(struct hg_tls *tls, struct hg_span bytes)
{
	return outcome(tls, SSL_write(begin(tls), bytes.p, (int)bytes.len));
}

void hg_tls_finish(struct hg_tls *tls)
{
	SSL_shutdown(tls->ssl);
	ERR_clear_error();
}

bool hg_tls_wants_write(const struct hg_tls *tls)
{
	return SSL_want_write(tls->ssl);
}

const char *hg_tls_fault(const struct hg_tls *tls)
{
	return tls->fault;
}

const char *hg_tls_server_name(const struct hg_tls *tls)
{
	const char *name = SSL_get_servername(tls->ssl, TLSEXT_NAMETYPE_host_name);

	return name ? name : "";
}

struct hg_span hg_tls_alpn(const struct hg_tls *tls)
{
	const uint8_t *name;
	unsigned len;

	SSL_get0_alpn_selected(tls->ssl, &name, &len);
	return hg_span(name, len);
}

void hg_tls_peer_certificate(const struct hg_tls *tls, struct hg_buf *out)
{
	X509 *certificate = SSL_get0_peer_certificate(tls->ssl);
	uint8_t *der = NULL;
	int len = certificate ? i2d_X509(certificate, &der) : 0;

	if (len > 0)
		hg_buf_add(out, hg_span(der, len));
	OPENSSL_free(der);
}
