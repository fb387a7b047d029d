/* TLS 1.3 on a non-blocking socket, through OpenSSL. */
#pragma once

#include <sys/types.h>

#include "base/buf.h"
#include "net/certificate.h"
#include "net/secrets.h"

/* A read into this much room leaves nothing behind in OpenSSL, where polling would not see it. */
enum { HG_TLS_RECORD_BYTES = 16 << 10 };

/* What one net's sessions share. */
struct hg_tls_context;
struct hg_tls;

struct hg_tls_context *hg_tls_context_new(const struct hg_certificate *certificate, struct hg_secrets secrets,
					  struct hg_error *err);
void hg_tls_context_free(struct hg_tls_context *context);

/* NULL on failure. The socket stays the caller's. `host` is the name for SNI, or NULL; alpn may be "". */
struct hg_tls *hg_tls_server(struct hg_tls_context *context, int fd);
struct hg_tls *hg_tls_client(struct hg_tls_context *context, int fd, const char *host, const char *alpn);
void hg_tls_free(struct hg_tls *tls);

/* Like recv() and send(): 0 at the peer's end, or -1 and errno, which is EPROTO if TLS itself failed.
 * A finished handshake gives 1. A write that must wait is repeated with the same bytes first. */
ssize_t hg_tls_handshake(struct hg_tls *tls);
ssize_t hg_tls_read(struct hg_tls *tls, void *out, size_t room);
ssize_t hg_tls_write(struct hg_tls *tls, struct hg_span bytes);
/* Says that nothing more will be written, if the socket has room for that. */
void hg_tls_finish(struct hg_tls *tls);
/* Whether the last EAGAIN was for want of room to write. */
bool hg_tls_wants_write(const struct hg_tls *tls);
/* The words for the last EPROTO. */
const char *hg_tls_fault(const struct hg_tls *tls);

struct hg_span hg_tls_alpn(const struct hg_tls *tls);
/* "" if none was given. */
const char *hg_tls_server_name(const struct hg_tls *tls);
/* Appends the certificate as DER, if the peer showed one. */
void hg_tls_peer_certificate(const struct hg_tls *tls, struct hg_buf *out);
