#include "base/digest.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

static void translate(char *text, size_t len, const char from[2], const char to[2])
{
	for (size_t i = 0; i < len; i++)
		if (text[i] == from[0] || text[i] == from[1])
			text[i] = to[text[i] == from[1]];
}

void hg_base64url_encode(struct hg_buf *out, struct hg_span bytes)
{
	uint8_t *text = hg_buf_reserve(out, bytes.len / 3 * 4 + 5);
	size_t len = (bytes.len * 4 + 2) / 3;

	EVP_EncodeBlock(text, bytes.p, (int)bytes.len);
	translate((char *)text, len, "+/", "-_");
	out->len += len;
}

bool hg_base64url_decode(struct hg_buf *out, struct hg_span text)
{
	struct hg_buf work = { 0 };

	if (text.len && text.len % 4 == 0 && text.p[text.len - 1] == '=')
		text.len -= 1 + (text.p[text.len - 2] == '=');
	if (!text.len)
		return true;
	hg_buf_add(&work, text);
	translate((char *)work.p, work.len, "-_", "+/");
	while (work.len % 4)
		hg_buf_add(&work, hg_span_of("="));

	uint8_t *bytes = hg_buf_reserve(out, work.len);
	size_t len = text.len * 3 / 4;
	bool ok = EVP_DecodeBlock(bytes, work.p, (int)work.len) >= (int)len;

	/* OpenSSL forgives white space and stray bits, which would give one token many spellings. */
	if (ok) {
		work.len = 0;
		hg_base64url_encode(&work, hg_span(bytes, len));
		ok = hg_span_equal(hg_buf_span(&work), text);
	}
	out->len += ok ? len : 0;
	hg_buf_fini(&work);
	return ok;
}

void hg_fingerprint(struct hg_span der, char out[HG_FINGERPRINT_TEXT_BYTES])
{
	uint8_t digest[SHA256_DIGEST_LENGTH];
	struct hg_buf text = { 0 };

	SHA256(der.p, der.len, digest);
	hg_base64url_encode(&text, hg_span(digest, sizeof digest));
	memcpy(out, hg_buf_text(&text), HG_FINGERPRINT_TEXT_BYTES);
	hg_buf_fini(&text);
}
