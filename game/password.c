#include "game/password.h"

#include <openssl/sha.h>

#include "base/buf.h"

void hg_password_answer(struct hg_span challenge, const char *password, uint8_t out[HG_PASSWORD_ANSWER_BYTES])
{
	struct hg_buf both = { 0 };

	hg_buf_add(&both, challenge);
	hg_buf_add(&both, hg_span_of(password));
	SHA256(both.p, both.len, out);
	hg_buf_fini(&both);
}
