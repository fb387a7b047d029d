#include "tests/support/captures/sealer.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>

#include "tests/support/test.h"

size_t sealer_secret_bytes(uint16_t suite)
{
	return suite == SEALER_AES_256 ? 48 : 32;
}

static void derive(uint16_t suite, const uint8_t *secret, const char *label, uint8_t *out, size_t len)
{
	struct hg_buf info = { 0 };
	uint8_t block[EVP_MAX_MD_SIZE];

	hg_buf_printf(&info, "%c%c%ctls13 %s%c%c", 0, (int)len, 6 + (int)strlen(label), label, 0, 1);
	assert_non_null(HMAC(suite == SEALER_AES_256 ? EVP_sha384() : EVP_sha256(), secret,
			     (int)sealer_secret_bytes(suite), info.p, info.len, block, NULL));
	memcpy(out, block, len);
	hg_buf_fini(&info);
}

static void rekey(struct sealer *s)
{
	derive(s->suite, s->secret, "quic key", s->key, s->suite == SEALER_AES_128 ? 16 : 32);
	derive(s->suite, s->secret, "quic iv", s->iv, sizeof s->iv);
}

struct sealer sealer_of(uint16_t suite, const uint8_t *secret)
{
	struct sealer s = { .suite = suite, .number_bytes = 2 };

	memcpy(s.secret, secret, sealer_secret_bytes(suite));
	derive(suite, secret, "quic hp", s.mask_key, suite == SEALER_AES_128 ? 16 : 32);
	rekey(&s);
	return s;
}

struct sealer sealer_initial(struct hg_span id, bool is_client)
{
	static const char salt[] =
		"\x38\x76\x2c\xf7\xf5\x59\x34\xb3\x4d\x17\x9a\xe6\xa4\xc8\x0c\xad\xcc\xbb\x7f\x0a";
	uint8_t secret[EVP_MAX_MD_SIZE];

	assert_non_null(HMAC(EVP_sha256(), salt, sizeof salt - 1, id.p, id.len, secret, NULL));
	derive(SEALER_AES_128, secret, is_client ? "client in" : "server in", secret, 32);
	return sealer_of(SEALER_AES_128, secret);
}

void sealer_update(struct sealer *s)
{
	derive(s->suite, s->secret, "quic ku", s->secret, sealer_secret_bytes(s->suite));
	s->is_odd_phase = !s->is_odd_phase;
	rekey(s);
}

static void protect_header(const struct sealer *s, EVP_CIPHER_CTX *context, uint8_t *packet, size_t number_at)
{
	const EVP_CIPHER *ciphers[] = { EVP_aes_128_ecb(), EVP_aes_256_ecb(), EVP_chacha20() };
	const uint8_t *sample = packet + number_at + 4;
	bool is_stream = s->suite == SEALER_CHACHA20;
	uint8_t mask[16] = { 0 };
	int len;

	EVP_CIPHER_CTX_reset(context);
	assert_true(EVP_EncryptInit(context, ciphers[s->suite - SEALER_AES_128], s->mask_key,
				    is_stream ? sample : NULL));
	assert_true(EVP_EncryptUpdate(context, mask, &len, is_stream ? mask : sample, sizeof mask));
	packet[0] ^= mask[0] & (packet[0] & 0x80 ? 0x0f : 0x1f);
	for (size_t i = 0; i < s->number_bytes; i++)
		packet[number_at + i] ^= mask[1 + i];
}

void sealer_seal(struct sealer *s, struct hg_buf *out, struct hg_span header, struct hg_span frames)
{
	const EVP_CIPHER *ciphers[] = { EVP_aes_128_gcm(), EVP_aes_256_gcm(), EVP_chacha20_poly1305() };
	size_t body_at = header.len + s->number_bytes;
	uint8_t *packet = hg_buf_extend(out, body_at + frames.len + 16), nonce[12];
	EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
	int len;

	memcpy(packet, header.p, header.len);
	packet[0] |= (uint8_t)((s->number_bytes - 1) | (s->is_odd_phase ? 4 : 0));
	memcpy(nonce, s->iv, sizeof nonce);
	for (size_t i = 0; i < 8; i++) {
		nonce[11 - i] ^= (uint8_t)(s->number >> 8 * i);
		if (i < s->number_bytes)
			packet[body_at - 1 - i] = (uint8_t)(s->number >> 8 * i);
	}
	assert_true(EVP_EncryptInit(context, ciphers[s->suite - SEALER_AES_128], s->key, nonce));
	assert_true(EVP_EncryptUpdate(context, NULL, &len, packet, (int)body_at));
	assert_true(EVP_EncryptUpdate(context, packet + body_at, &len, frames.p, (int)frames.len));
	assert_true(EVP_EncryptFinal(context, packet + body_at + frames.len, &len));
	assert_true(EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, 16, packet + body_at + frames.len));
	protect_header(s, context, packet, header.len);
	EVP_CIPHER_CTX_free(context);
	s->number++;
}
