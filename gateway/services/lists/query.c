#include "gateway/services/lists/query.h"

#include <inttypes.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <stdio.h>

enum {
	MAGIC_BYTES = 8,
	TOKEN_BYTES = 32,
	ID_BYTES = 4,
	HEAD_BYTES = MAGIC_BYTES + 1,
	ONEQUERY_BYTES = HEAD_BYTES + TOKEN_BYTES + ID_BYTES + 2 + 4, /* it ends with flags and an offset */
	CHALLENGE_PADDING_BYTES = 7,
	ONEQUERY_VERSION = 1,
	FLAG_IS_NETWORK = 0x10,
	RECORD_HEAD_BYTES = 4,
	RECORD_SERVER_INFO = 1,
	RECORD_PLAYER_LIST = 2,
};

/* A request's type counts from `first`. HYQUERY2 is OneQuery under the HyQuery plugin's own name. */
static const struct family {
	char request[MAGIC_BYTES + 1], reply[MAGIC_BYTES + 1];
	enum hg_query_kind first, last;
} families[] = {
	{ "HYQUERY", "HYREPLY", HG_HYQUERY_BASIC, HG_HYQUERY_FULL },
	{ "ONEQUERY", "ONEREPLY", HG_ONEQUERY_CHALLENGE, HG_ONEQUERY_PLAYERS },
	{ "HYQUERY2", "HYREPLY2", HG_ONEQUERY_CHALLENGE, HG_ONEQUERY_PLAYERS },
};

bool hg_query_parse(struct hg_list_query *query, struct hg_span datagram)
{
	for (size_t i = 0; datagram.len >= HEAD_BYTES && i < HG_COUNT(families); i++) {
		const struct family *family = &families[i];
		unsigned kind = family->first + datagram.p[MAGIC_BYTES];

		if (memcmp(datagram.p, family->request, MAGIC_BYTES) != 0 || kind > family->last)
			continue;
		*query = (struct hg_list_query){ .kind = kind, .reply_magic = family->reply };
		if (kind <= HG_ONEQUERY_CHALLENGE)
			return true;
		if (datagram.len < ONEQUERY_BYTES)
			return false;
		query->token = hg_span(datagram.p + HEAD_BYTES, TOKEN_BYTES);
		query->id = hg_span(datagram.p + HEAD_BYTES + TOKEN_BYTES, ID_BYTES);
		return true;
	}
	return false;
}

static bool make_token(const struct hg_query_origin *origin, unsigned periods_ago, uint8_t *token)
{
	char ip[INET6_ADDRSTRLEN], text[INET6_ADDRSTRLEN + 24];
	int len = snprintf(text, sizeof text, "%s %" PRIu64, hg_address_ip(origin->address, ip),
			   origin->now_s / HG_QUERY_TOKEN_PERIOD_S - periods_ago);

	return HMAC(EVP_sha256(), origin->key, HG_QUERY_KEY_BYTES, (const uint8_t *)text, len, token, NULL);
}

bool hg_query_is_proven(const struct hg_list_query *query, const struct hg_query_origin *origin)
{
	uint8_t token[TOKEN_BYTES];

	for (unsigned ago = 0; query->token.len && ago < 2; ago++)
		if (make_token(origin, ago, token) && !CRYPTO_memcmp(token, query->token.p, sizeof token))
			return true;
	return false;
}

static void add_number(struct hg_buf *out, uint32_t number, size_t bytes)
{
	for (size_t i = 0; i < bytes; i++)
		*hg_buf_extend(out, 1) = (uint8_t)(number >> 8 * i);
}

static void add_text(struct hg_buf *out, const char *text)
{
	add_number(out, strlen(text), 2);
	hg_buf_add(out, hg_span_of(text));
}

static void add_totals(struct hg_buf *out, const struct hg_server_summary *listing)
{
	add_text(out, listing->name);
	add_text(out, listing->motd);
	add_number(out, listing->players, 4);
	add_number(out, listing->max_players, 4);
}

static void answer_hyquery(struct hg_buf *out, bool is_full, const struct hg_server_summary *listing)
{
	add_number(out, is_full, 1);
	add_totals(out, listing);
	/* The HyQuery plugin gives the port in four bytes here, though the OneQuery plugin uses two. */
	add_number(out, listing->port, 4);
	add_text(out, listing->version);
	/* The lists of players, plugins and other servers are empty. */
	if (is_full)
		hg_buf_extend(out, 3 * sizeof(uint32_t));
}

static void answer_onequery(struct hg_buf *out, const struct hg_list_query *query,
			    const struct hg_server_summary *listing)
{
	bool is_basic = query->kind == HG_ONEQUERY_BASIC;
	struct hg_buf record = { 0 };
	char crc[9];

	if (is_basic) {
		snprintf(crc, sizeof crc, "%08" PRIX32, (uint32_t)listing->crc);
		add_totals(&record, listing);
		add_text(&record, listing->version);
		add_number(&record, listing->protocol_version, 4);
		add_text(&record, crc);
	} else {
		/* The total is followed by a page of no players, at offset 0. */
		add_number(&record, listing->players, 4);
		hg_buf_extend(&record, 2 * sizeof(uint32_t));
	}
	add_number(out, ONEQUERY_VERSION, 1);
	add_number(out, FLAG_IS_NETWORK, 2);
	hg_buf_add(out, query->id);
	add_number(out, RECORD_HEAD_BYTES + record.len, 2);
	add_number(out, is_basic ? RECORD_SERVER_INFO : RECORD_PLAYER_LIST, 2);
	add_number(out, record.len, 2);
	hg_buf_add(out, hg_buf_span(&record));
	hg_buf_fini(&record);
}

void hg_query_answer(struct hg_buf *out, const struct hg_list_query *query,
		     const struct hg_query_origin *origin, const struct hg_server_summary *listing)
{
	hg_buf_add(out, hg_span(query->reply_magic, MAGIC_BYTES));
	if (query->kind == HG_ONEQUERY_CHALLENGE)
		make_token(origin, 0, hg_buf_extend(out, 1 + TOKEN_BYTES + CHALLENGE_PADDING_BYTES) + 1);
	else if (query->kind < HG_ONEQUERY_CHALLENGE)
		answer_hyquery(out, query->kind == HG_HYQUERY_FULL, listing);
	else
		answer_onequery(out, query, listing);
}
