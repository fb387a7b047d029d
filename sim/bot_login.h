/* A bot's login to a server in insecure mode: from Connect until set-up begins. */
#pragma once

#include "base/text.h"
#include "sim/endpoint.h"

struct hg_bot_login {
	char name[17];
	uint8_t uuid[HG_UUID_BYTES]; /* follows from the name */
	const char *password;
};

void hg_bot_login_init(struct hg_bot_login *login, const char *name, const char *password);
void hg_bot_login_start(const struct hg_bot_login *login, struct hg_endpoint *endpoint);
/* Answers a packet whose role is part of the login. False if it cannot go on. */
bool hg_bot_login_take(const struct hg_bot_login *login, struct hg_endpoint *endpoint,
		       const struct hg_arrival *in, struct hg_error *err);
