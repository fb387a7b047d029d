/* The game's password challenge. */
#pragma once

#include "base/span.h"

enum { HG_PASSWORD_ANSWER_BYTES = 32 };

/* SHA-256 of the challenge and then the password. */
void hg_password_answer(struct hg_span challenge, const char *password,
			uint8_t out[HG_PASSWORD_ANSWER_BYTES]);
