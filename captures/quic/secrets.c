#include "captures/quic/secrets.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/text.h"

enum { SHORT_SECRET_BYTES = 32, MAX_LINE_BYTES = 512 };

/* By level, then by direction. */
static const char *const labels[] = { "CLIENT_HANDSHAKE_TRAFFIC_SECRET", "SERVER_HANDSHAKE_TRAFFIC_SECRET",
				      "CLIENT_TRAFFIC_SECRET_0", "SERVER_TRAFFIC_SECRET_0" };

struct hg_quic_logged {
	struct hg_quic_logged *newer;
	uint8_t random[HG_QUIC_RANDOM_BYTES];
	uint8_t lens[HG_COUNT(labels)], secrets[HG_COUNT(labels)][HG_QUIC_MAX_SECRET_BYTES];
};

static void forget_oldest(struct hg_quic_secrets *secrets)
{
	struct hg_quic_logged *oldest = secrets->oldest;

	hg_table_remove(&secrets->by_random, hg_span(oldest->random, sizeof oldest->random));
	secrets->oldest = oldest->newer;
	free(oldest);
}

void hg_quic_secrets_fini(struct hg_quic_secrets *secrets)
{
	while (secrets->oldest)
		forget_oldest(secrets);
	hg_table_fini(&secrets->by_random);
}

static struct hg_quic_logged *entry_for(struct hg_quic_secrets *secrets, const uint8_t *random)
{
	struct hg_quic_logged *entry =
		hg_table_get(&secrets->by_random, hg_span(random, HG_QUIC_RANDOM_BYTES));

	if (entry)
		return entry;
	if (++secrets->count > HG_QUIC_MAX_LOGGED)
		forget_oldest(secrets);
	entry = HG_NEW(struct hg_quic_logged);
	memcpy(entry->random, random, sizeof entry->random);
	hg_table_put(&secrets->by_random, hg_span(entry->random, sizeof entry->random), entry);
	*(secrets->oldest ? &secrets->newest->newer : &secrets->oldest) = entry;
	secrets->newest = entry;
	return entry;
}

static struct hg_span take_word(struct hg_span *line)
{
	struct hg_span rest = hg_text_trim(*line);
	size_t len = 0;

	while (len < rest.len && !isspace(rest.p[len]))
		len++;
	*line = hg_span_skip(rest, len);
	return hg_span(rest.p, len);
}

static bool add_line(struct hg_quic_secrets *secrets, struct hg_span line, struct hg_buf *bytes)
{
	struct hg_span label = take_word(&line);
	size_t which = 0;

	while (which < HG_COUNT(labels) && !hg_span_is_like(label, labels[which]))
		which++;
	bytes->len = 0;
	if (which == HG_COUNT(labels) || !hg_hex_decode(bytes, take_word(&line)) ||
	    bytes->len != HG_QUIC_RANDOM_BYTES || !hg_hex_decode(bytes, take_word(&line)))
		return false;

	struct hg_span secret = hg_span_skip(hg_buf_span(bytes), HG_QUIC_RANDOM_BYTES);

	if (secret.len != SHORT_SECRET_BYTES && secret.len != HG_QUIC_MAX_SECRET_BYTES)
		return false;

	struct hg_quic_logged *entry = entry_for(secrets, bytes->p);

	/* A long secret that is cut can pass for a short one. */
	if (secret.len >= entry->lens[which]) {
		entry->lens[which] = (uint8_t)secret.len;
		memcpy(entry->secrets[which], secret.p, secret.len);
	}
	return true;
}

bool hg_quic_secrets_add(struct hg_quic_secrets *secrets, struct hg_span lines)
{
	struct hg_span line, mark = hg_span_of("\xef\xbb\xbf");
	struct hg_buf bytes = { 0 };
	bool added = false;

	while (hg_text_split(&lines, '\n', &line)) {
		if (line.len >= mark.len && !memcmp(line.p, mark.p, mark.len))
			line = hg_span_skip(line, mark.len);
		added |= line.len <= MAX_LINE_BYTES && add_line(secrets, line, &bytes);
	}
	hg_buf_fini(&bytes);
	return added;
}

struct hg_span hg_quic_secrets_find(const struct hg_quic_secrets *secrets,
				    const uint8_t random[HG_QUIC_RANDOM_BYTES], enum hg_quic_level level,
				    enum hg_dir dir)
{
	const struct hg_quic_logged *entry =
		hg_table_get(&secrets->by_random, hg_span(random, HG_QUIC_RANDOM_BYTES));
	size_t which = 2 * (size_t)(level - HG_QUIC_LEVEL_HANDSHAKE) + dir;

	return entry ? hg_span(entry->secrets[which], entry->lens[which]) : hg_span(NULL, 0);
}
