/* The wire formats of HyQuery and OneQuery, with which server lists ask a game port for its totals. Nothing
 * here does I/O or reads a clock. */
#pragma once

#include "base/buf.h"
#include "net/address.h"

enum {
	HG_QUERY_KEY_BYTES = 32,
	HG_QUERY_TOKEN_PERIOD_S = 30, /* a token holds for the rest of its period and for the next */
	HG_QUERY_MAX_ANSWER_BYTES = 512,
};

/* What a list is told. The texts are valid UTF-8. They are short because HyQuery answers an address that
 * may be forged. */
struct hg_server_summary {
	char name[64 + 1], motd[256 + 1], version[32 + 1];
	int32_t protocol_version, crc;
	uint32_t players, max_players;
	uint16_t port;
};

enum hg_query_kind {
	HG_HYQUERY_BASIC,
	HG_HYQUERY_FULL,
	HG_ONEQUERY_CHALLENGE,
	HG_ONEQUERY_BASIC,
	HG_ONEQUERY_PLAYERS,
};

struct hg_list_query {
	enum hg_query_kind kind;
	const char *reply_magic;
	struct hg_span token, id; /* in the datagram; empty unless the kind has them */
};

/* What a token is bound to. */
struct hg_query_origin {
	const uint8_t *key; /* HG_QUERY_KEY_BYTES of secret */
	const union hg_address *address;
	uint64_t now_s;
};

/* False unless the datagram is a whole query. */
bool hg_query_parse(struct hg_list_query *query, struct hg_span datagram);
/* Whether the query has a token that was given to this address a short time ago. */
bool hg_query_is_proven(const struct hg_list_query *query, const struct hg_query_origin *origin);
/* Appends the answer, which names no player. */
void hg_query_answer(struct hg_buf *out, const struct hg_list_query *query,
		     const struct hg_query_origin *origin, const struct hg_server_summary *listing);
