/* The queries of server lists. Each piece is a datagram. */
#include "gateway/services/lists/query.h"
#include "tests/fuzz/fuzz.h"

enum { MAGIC_BYTES = 8, TOKEN_BYTES = 32 };

static const uint8_t key[HG_QUERY_KEY_BYTES] = { 1 };
static const union hg_address address = { .v4.sin_family = AF_INET };
static const struct hg_query_origin origin = { key, &address, 1000 };

/* No mutation finds a token, so these seeds have the one from a challenge's answer. */
static void seed_proven(uint8_t type)
{
	struct hg_list_query query;
	struct hg_buf answer = { 0 };

	assert_true(hg_query_parse(&query, hg_span("ONEQUERY", MAGIC_BYTES + 1)));
	hg_query_answer(&answer, &query, &origin, &(struct hg_server_summary){ 0 });
	seed_text("ONEQUERY%c", type);
	seed_bytes(hg_span(answer.p + MAGIC_BYTES + 1, TOKEN_BYTES));
	seed_noise(10);
	seed_end();
	hg_buf_fini(&answer);
}

void fuzz_make_seeds(void)
{
	static const char *const magics[] = { "HYQUERY", "ONEQUERY", "HYQUERY2" };

	for (size_t i = 0; i < 3 * HG_COUNT(magics); i++) {
		seed_bytes(hg_span(magics[i / 3], MAGIC_BYTES));
		seed_number(i % 3, 1);
		seed_noise(42);
		seed_end();
	}
	seed_proven(1);
	seed_proven(2);
}

void fuzz_run(struct hg_span *pieces, size_t count)
{
	struct hg_server_summary listing = { 0 };
	struct hg_list_query query;

	memset(listing.name, 'n', sizeof listing.name - 1);
	memset(listing.motd, 'm', sizeof listing.motd - 1);
	memset(listing.version, 'v', sizeof listing.version - 1);
	for (size_t i = 0; i < count; i++) {
		struct hg_buf answer = { 0 };

		if (!hg_query_parse(&query, pieces[i]))
			continue;
		if (hg_query_is_proven(&query, &origin))
			assert_true(query.kind > HG_ONEQUERY_CHALLENGE);
		hg_query_answer(&answer, &query, &origin, &listing);
		assert_true(answer.len <= HG_QUERY_MAX_ANSWER_BYTES);
		/* Two gateways must not be able to answer each other for ever. */
		assert_false(hg_query_parse(&query, hg_buf_span(&answer)));
		hg_buf_fini(&answer);
	}
}
