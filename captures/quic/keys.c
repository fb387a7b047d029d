/* GnuTLS opens a packet in one call, which takes a quarter less time than OpenSSL 3.0's five. */
#include "captures/quic/keys.h"

#include <gnutls/crypto.h>
#include <stdio.h>

#include "base/alloc.h"

enum { IV_BYTES = 12, TAG_BYTES = 16, SAMPLE_BYTES = 16, MAX_NUMBER_BYTES = 4, MAX_KEY_BYTES = 32 };
enum {
	LONG_MASKED = 0x0f,
	LONG_RESERVED = 0x0c,
	SHORT_MASKED = 0x1f,
	SHORT_RESERVED = 0x18,
	KEY_PHASE = 0x04
};
enum { REACH = 2, GENERATIONS = 2 * REACH + 1 };

static const struct suite {
	uint16_t id;
	size_t secret_bytes, key_bytes;
	gnutls_mac_algorithm_t hash;
	gnutls_cipher_algorithm_t aead, mask;
} suites[] = {
	/* The first is also that of Initial packets. */
	{ 0x1301, 32, 16, GNUTLS_MAC_SHA256, GNUTLS_CIPHER_AES_128_GCM, GNUTLS_CIPHER_AES_128_CBC },
	{ 0x1302, 48, 32, GNUTLS_MAC_SHA384, GNUTLS_CIPHER_AES_256_GCM, GNUTLS_CIPHER_AES_256_CBC },
	{ 0x1303, 32, 32, GNUTLS_MAC_SHA256, GNUTLS_CIPHER_CHACHA20_POLY1305, GNUTLS_CIPHER_CHACHA20_32 },
};

static const struct version {
	uint8_t salt[20];
	const char *key, *iv, *hp, *ku; /* the labels */
} versions[] = {
	[HG_QUIC_V1] = { { 0x38, 0x76, 0x2c, 0xf7, 0xf5, 0x59, 0x34, 0xb3, 0x4d, 0x17,
			   0x9a, 0xe6, 0xa4, 0xc8, 0x0c, 0xad, 0xcc, 0xbb, 0x7f, 0x0a },
			 "quic key",
			 "quic iv",
			 "quic hp",
			 "quic ku" },
	[HG_QUIC_V2] = { { 0x0d, 0xed, 0xe3, 0xde, 0xf7, 0x00, 0xa6, 0xdb, 0x81, 0x93,
			   0x81, 0xbe, 0x6e, 0x26, 0x9d, 0xcb, 0xf9, 0xbd, 0x2e, 0xd9 },
			 "quicv2 key",
			 "quicv2 iv",
			 "quicv2 hp",
			 "quicv2 ku" },
};

struct generation {
	uint8_t secret[HG_QUIC_MAX_SECRET_BYTES], iv[IV_BYTES];
	gnutls_aead_cipher_hd_t aead; /* keyed at first use */
};

struct hg_quic_keys {
	const struct version *version;
	const struct suite *suite;
	gnutls_cipher_hd_t mask;
	uint64_t next_number;
	uint64_t current, derived; /* the newest generation that opened a packet, and that has a secret */
	struct generation ring[GENERATIONS]; /* by generation, modulo its size */
};

/* With our own arguments, GnuTLS fails only when memory has run out. */
static void must(bool succeeded)
{
	if (!succeeded)
		abort();
}

/* HKDF-Expand-Label. No output is longer than the hash, so it is a single HMAC. */
static void expand(const struct suite *suite, const uint8_t *secret, const char *label, uint8_t *out,
		   size_t len)
{
	uint8_t info[32] = { 0, (uint8_t)len }, block[HG_QUIC_MAX_SECRET_BYTES];
	size_t label_bytes = (size_t)snprintf((char *)info + 3, sizeof info - 3, "tls13 %s", label);

	info[2] = (uint8_t)label_bytes;
	info[label_bytes + 4] = 1;
	must(!gnutls_hmac_fast(suite->hash, secret, suite->secret_bytes, info, label_bytes + 5, block));
	memcpy(out, block, len);
}

static gnutls_datum_t expand_key(const struct suite *suite, const uint8_t *secret, const char *label,
				 uint8_t key[MAX_KEY_BYTES])
{
	expand(suite, secret, label, key, suite->key_bytes);
	return (gnutls_datum_t){ key, (unsigned)suite->key_bytes };
}

struct hg_quic_keys *hg_quic_keys_new(enum hg_quic_version version, uint16_t suite, struct hg_span secret)
{
	for (const struct suite *s = suites; s < suites + HG_COUNT(suites); s++) {
		if (s->id != suite || s->secret_bytes != secret.len)
			continue;
		struct hg_quic_keys *keys = HG_NEW(struct hg_quic_keys);
		uint8_t room[MAX_KEY_BYTES];
		gnutls_datum_t key = expand_key(s, secret.p, versions[version].hp, room);

		keys->version = &versions[version];
		keys->suite = s;
		must(!gnutls_cipher_init(&keys->mask, s->mask, &key, NULL));
		memcpy(keys->ring[0].secret, secret.p, secret.len);
		return keys;
	}
	return NULL;
}

struct hg_quic_keys *hg_quic_keys_new_initial(enum hg_quic_version version, struct hg_span id,
					      enum hg_dir dir)
{
	uint8_t both[HG_QUIC_MAX_SECRET_BYTES], secret[HG_QUIC_MAX_SECRET_BYTES];

	must(!gnutls_hmac_fast(suites->hash, versions[version].salt, sizeof versions[version].salt, id.p,
			       id.len, both));
	expand(suites, both, dir == HG_INBOUND ? "client in" : "server in", secret, suites->secret_bytes);
	return hg_quic_keys_new(version, suites->id, hg_span(secret, suites->secret_bytes));
}

static void drop_key(struct generation *generation)
{
	if (generation->aead)
		gnutls_aead_cipher_deinit(generation->aead);
	generation->aead = NULL;
}

void hg_quic_keys_free(struct hg_quic_keys *keys)
{
	if (!keys)
		return;
	for (size_t i = 0; i < GENERATIONS; i++)
		drop_key(&keys->ring[i]);
	gnutls_cipher_deinit(keys->mask);
	free(keys);
}

/* GnuTLS has no ECB, but one block of CBC with an IV of zeros is the same. ChaCha20 takes the sample as its
 * IV. */
static void make_mask(struct hg_quic_keys *keys, const uint8_t *sample, uint8_t mask[SAMPLE_BYTES])
{
	uint8_t iv[SAMPLE_BYTES] = { 0 };

	memset(mask, 0, SAMPLE_BYTES);
	memcpy(keys->suite->mask == GNUTLS_CIPHER_CHACHA20_32 ? iv : mask, sample, SAMPLE_BYTES);
	gnutls_cipher_set_iv(keys->mask, iv, sizeof iv);
	must(!gnutls_cipher_encrypt(keys->mask, mask, SAMPLE_BYTES));
}

/* Of the numbers that end in these bytes, the nearest to the one expected. */
static uint64_t widen(uint64_t expected, uint64_t low, size_t bytes)
{
	uint64_t window = (uint64_t)1 << 8 * bytes, number = (expected & ~(window - 1)) | low;

	if (number + window / 2 <= expected)
		return number + window;
	return number > expected + window / 2 && number >= window ? number - window : number;
}

bool hg_quic_keys_unmask(struct hg_quic_keys *keys, struct hg_span bytes, size_t number_at,
			 struct hg_quic_header *out)
{
	uint8_t mask[SAMPLE_BYTES];
	uint64_t low = 0;

	if (bytes.len < number_at + MAX_NUMBER_BYTES + SAMPLE_BYTES)
		return false;
	make_mask(keys, bytes.p + number_at + MAX_NUMBER_BYTES, mask);

	bool is_long = bytes.p[0] & HG_QUIC_LONG_BIT;

	out->first = bytes.p[0] ^ (mask[0] & (is_long ? LONG_MASKED : SHORT_MASKED));
	out->number_at = number_at;
	out->number_bytes = (out->first & 3u) + 1;
	for (size_t i = 0; i < out->number_bytes; i++)
		low = low << 8 | (uint8_t)(bytes.p[number_at + i] ^ mask[1 + i]);
	out->number = widen(keys->next_number, low, out->number_bytes);
	return !(out->first & (is_long ? LONG_RESERVED : SHORT_RESERVED));
}

static struct generation *generation(struct hg_quic_keys *keys, uint64_t n)
{
	const struct suite *suite = keys->suite;
	struct generation *wanted = &keys->ring[n % GENERATIONS];

	for (; keys->derived < n; keys->derived++) {
		struct generation *next = &keys->ring[(keys->derived + 1) % GENERATIONS];

		drop_key(next);
		expand(suite, keys->ring[keys->derived % GENERATIONS].secret, keys->version->ku, next->secret,
		       suite->secret_bytes);
	}
	if (!wanted->aead) {
		uint8_t room[MAX_KEY_BYTES];
		gnutls_datum_t key = expand_key(suite, wanted->secret, keys->version->key, room);

		must(!gnutls_aead_cipher_init(&wanted->aead, suite->aead, &key));
		expand(suite, wanted->secret, keys->version->iv, wanted->iv, IV_BYTES);
	}
	return wanted;
}

static bool decrypt(const struct generation *key, const struct hg_quic_header *header, struct hg_span packet,
		    uint8_t *room, struct hg_span *plain)
{
	size_t header_bytes = header->number_at + header->number_bytes;
	size_t body_bytes = packet.len - header_bytes - TAG_BYTES;
	uint8_t nonce[IV_BYTES];

	memcpy(room, packet.p, header->number_at);
	room[0] = header->first;
	for (size_t i = 0; i < header->number_bytes; i++)
		room[header_bytes - 1 - i] = (uint8_t)(header->number >> 8 * i);
	memcpy(nonce, key->iv, IV_BYTES);
	for (size_t i = 0; i < sizeof header->number; i++)
		nonce[IV_BYTES - 1 - i] ^= (uint8_t)(header->number >> 8 * i);
	*plain = hg_span(room + header_bytes, body_bytes);
	return !gnutls_aead_cipher_decrypt(key->aead, nonce, IV_BYTES, room, header_bytes, TAG_BYTES,
					   packet.p + header_bytes, body_bytes + TAG_BYTES,
					   room + header_bytes, &body_bytes);
}

bool hg_quic_keys_open(struct hg_quic_keys *keys, const struct hg_quic_header *header, struct hg_span packet,
		       uint8_t *room, struct hg_span *plain)
{
	static const int likeliest_first[GENERATIONS] = { 0, 1, -1, -REACH, REACH };
	bool is_long = header->first & HG_QUIC_LONG_BIT, is_odd = !is_long && header->first & KEY_PHASE;

	if (packet.len < header->number_at + MAX_NUMBER_BYTES + TAG_BYTES)
		return false;
	for (size_t i = 0; i < (is_long ? 1 : GENERATIONS); i++) {
		int64_t n = (int64_t)keys->current + likeliest_first[i];

		if (n < 0 || n % 2 != is_odd ||
		    !decrypt(generation(keys, (uint64_t)n), header, packet, room, plain))
			continue;
		keys->current = HG_MAX(keys->current, (uint64_t)n);
		keys->next_number = HG_MAX(keys->next_number, header->number + 1);
		return true;
	}
	return false;
}
