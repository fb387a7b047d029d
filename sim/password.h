/* The game's password challenge. */
#pragma once

#include "base/span.h"

enum { HG_SIM_CHALLENGE_BYTES = 32, HG_SIM_ANSWER_BYTES = 32 };

/* SHA-256 of the challenge and then the password. */
void hg_sim_password_answer(struct hg_span challenge, const char *password, uint8_t out[HG_SIM_ANSWER_BYTES]);
