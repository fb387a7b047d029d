/* ngtcp2 0.12 (Debian 12) under the names of 1.x. */
#pragma once

#include <ngtcp2/ngtcp2.h>

#include "base/span.h"

#if NGTCP2_VERSION_NUM >= 0x010000

static inline ngtcp2_ccerr hg_quic_peer_close(ngtcp2_conn *conn)
{
	return *ngtcp2_conn_get_ccerr(conn);
}

static inline struct hg_span hg_quic_token(const ngtcp2_pkt_hd *header)
{
	return hg_span(header->token, header->tokenlen);
}

static inline void hg_quic_set_retry_token(ngtcp2_settings *settings, const ngtcp2_pkt_hd *header)
{
	settings->token = header->token;
	settings->tokenlen = header->tokenlen;
	settings->token_type = NGTCP2_TOKEN_TYPE_RETRY;
}

static inline void hg_quic_set_original_id(ngtcp2_transport_params *params, const ngtcp2_cid *id)
{
	params->original_dcid = *id;
	params->original_dcid_present = 1;
}

#else

typedef ngtcp2_connection_close_error ngtcp2_ccerr;
typedef ngtcp2_conn_stat ngtcp2_conn_info;
typedef ngtcp2_crypto_level ngtcp2_encryption_level;

#define NGTCP2_CCERR_TYPE_APPLICATION NGTCP2_CONNECTION_CLOSE_ERROR_CODE_TYPE_APPLICATION
#define ngtcp2_ccerr_default ngtcp2_connection_close_error_default
#define ngtcp2_ccerr_set_application_error ngtcp2_connection_close_error_set_application_error
#define ngtcp2_ccerr_set_transport_error ngtcp2_connection_close_error_set_transport_error
#define ngtcp2_conn_get_conn_info ngtcp2_conn_get_conn_stat
#define ngtcp2_conn_shutdown_stream_read(conn, flags, id, code)                                              \
	ngtcp2_conn_shutdown_stream_read(conn, id, code)
#define ngtcp2_conn_shutdown_stream_write(conn, flags, id, code)                                             \
	ngtcp2_conn_shutdown_stream_write(conn, id, code)

static inline ngtcp2_ccerr hg_quic_peer_close(ngtcp2_conn *conn)
{
	ngtcp2_ccerr close;

	ngtcp2_conn_get_connection_close_error(conn, &close);
	return close;
}

static inline struct hg_span hg_quic_token(const ngtcp2_pkt_hd *header)
{
	return hg_span(header->token.base, header->token.len);
}

static inline void hg_quic_set_retry_token(ngtcp2_settings *settings, const ngtcp2_pkt_hd *header)
{
	settings->token = header->token;
}

static inline void hg_quic_set_original_id(ngtcp2_transport_params *params, const ngtcp2_cid *id)
{
	params->original_dcid = *id;
}

#endif
