/* What auth_client.c (start-up and the key set) and auth_request.c (one request) share. */
#pragma once

#include <sys/queue.h>
#include <time.h>

#include "base/digest.h"
#include "gateway/auth/auth_client.h"
#include "gateway/auth/keys.h"

struct hg_auth_client {
	struct hg_thread *thread;
	char *issuer, *audience;
	char fingerprint[HG_FINGERPRINT_TEXT_BYTES];
	uv_sem_t first_fetch;

	/* The remaining members belong to the auth client's thread. */
	struct hg_http *http;
	struct hg_credentials *credentials;
	bool starting, serving;
	struct hg_signing_keys keys;
	bool fetching, keys_are_fresh;
	uv_timer_t timer;                       /* ends the wait at start-up, and then overdue requests */
	TAILQ_HEAD(, hg_auth_request) requests; /* oldest first */
};

/* Fetches the key set, unless it is too soon. Whether a fetch is now under way. */
bool hg_auth_client_fetch_keys(struct hg_auth_client *client);
/* Lets the requests that wait for keys or for a session try again. user is the client. */
void hg_auth_client_advance(void *user);

static inline struct hg_token_context hg_auth_client_context(const struct hg_auth_client *client)
{
	return (struct hg_token_context){ client->issuer, time(NULL) };
}
