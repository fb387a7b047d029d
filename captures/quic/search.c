#include "captures/quic/search.h"

#include "captures/quic/packet.h"

enum {
	MAX_DEBT_BYTES = 1 << 20,
	REPAID_PER_BYTE = 2,
	TRIAL_BYTES = 512, /* what a decryption costs besides its length */
	UNMASK_BYTES = 64,
	MAX_SEGMENT_BYTES = 9000,
	USUAL_DATAGRAM_BYTES = 1500,
	NEAR_NUMBERS = 64,
	FAR_WINDOWS = 8,
};

struct attempt {
	struct hg_quic_search *search;
	struct hg_quic_keys *keys;
	struct hg_span bytes;
	struct hg_quic_header header;
	uint8_t *room;
	struct hg_span *plain;
};

static bool opens(struct attempt *a, size_t len)
{
	if (hg_quic_keys_open(a->keys, &a->header, hg_span(a->bytes.p, len), a->room, a->plain))
		return true;
	a->search->debt_bytes += len + TRIAL_BYTES;
	return false;
}

static bool has_credit(const struct attempt *a)
{
	return a->search->debt_bytes < MAX_DEBT_BYTES;
}

/* Whether the next datagram could start here: it has the same id, or where ids are too short to tell, a near
 * packet number. */
static bool may_end_at(struct attempt *a, size_t at)
{
	size_t number_at = a->header.number_at;
	struct hg_quic_header next;
	struct hg_quic_long long_header;

	if (!at || at + number_at >= a->bytes.len)
		return false;

	struct hg_span rest = hg_span_skip(a->bytes, at);

	if (rest.p[0] & HG_QUIC_LONG_BIT)
		return hg_quic_long_parse(rest, &long_header);
	if (memcmp(rest.p + 1, a->bytes.p + 1, number_at - 1) != 0)
		return false;
	if (number_at > 2)
		return true;
	a->search->debt_bytes += UNMASK_BYTES;
	return hg_quic_keys_unmask(a->keys, rest, number_at, &next) &&
	       next.number + NEAR_NUMBERS - a->header.number <= (uint64_t)2 * NEAR_NUMBERS;
}

static size_t try_every_end(struct attempt *a)
{
	size_t last = HG_MIN(a->bytes.len, MAX_SEGMENT_BYTES);

	for (size_t at = HG_QUIC_MIN_PACKET_BYTES; at <= last && has_credit(a); at++) {
		a->search->debt_bytes++;
		if (may_end_at(a, at) && opens(a, at))
			return a->search->segment_bytes = at;
	}
	return 0;
}

/* A capture that drops a burst can lose count of a short packet number, which the real receiver never did. */
static size_t try_far_numbers(struct attempt *a, size_t len)
{
	uint64_t near = a->header.number, window = (uint64_t)1 << 8 * a->header.number_bytes;

	for (int i = -1; i <= FAR_WINDOWS && has_credit(a); i++) {
		if (!i || (i < 0 && near < window))
			continue;
		a->header.number = near + (uint64_t)i * window;
		if (opens(a, len))
			return len;
	}
	return 0;
}

static size_t find_end(struct attempt *a)
{
	size_t whole = a->bytes.len, usual = a->search->segment_bytes;
	bool looks_merged = may_end_at(a, usual);

	if (looks_merged && opens(a, usual))
		return usual;
	if (whole <= USUAL_DATAGRAM_BYTES && opens(a, whole))
		return whole;

	size_t len = try_every_end(a);

	if (len)
		return len;
	if (whole > USUAL_DATAGRAM_BYTES && opens(a, whole))
		return whole;
	/* The datagram after this one may be damaged, or be the first to use a new id. */
	if (!looks_merged && usual && usual < whole && opens(a, usual))
		return usual;
	return try_far_numbers(a, looks_merged ? usual : whole);
}

size_t hg_quic_search_open(struct hg_quic_search *search, struct hg_quic_keys *keys, struct hg_span bytes,
			   size_t id_bytes, uint8_t *room, struct hg_span *plain)
{
	struct attempt attempt = { .search = search, .keys = keys, .bytes = bytes, .plain = plain };
	size_t debt = search->debt_bytes;

	attempt.room = room;
	if (!hg_quic_keys_unmask(keys, bytes, 1 + id_bytes, &attempt.header))
		return 0;

	size_t len = find_end(&attempt);

	/* A search that succeeds was for the peer's own packet, and is free. */
	debt = len ? debt : HG_MIN(search->debt_bytes, MAX_DEBT_BYTES);
	search->debt_bytes = debt - HG_MIN(debt, REPAID_PER_BYTE * (len ? len : bytes.len));
	return len;
}
