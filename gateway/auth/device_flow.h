/* Signing the operator in, with the OAuth device flow (RFC 8628), as far as a first game session. It waits
 * for the network and for a person, so it is for a command. The terminal and the pauses are the caller's. */
#pragma once

#include "gateway/auth/account.h"
#include "gateway/auth/credentials.h"

enum { HG_MAX_PROFILES = 64 };

struct hg_device_flow {
	const struct hg_auth_options *options; /* with checked URLs */
	int64_t min_interval_ms; /* above 0; polls are never closer, whatever the service allows */

	/* Shows where to sign in. The texts come from the service, and must be escaped. */
	void (*show)(void *user, const char *url, const char *code, int64_t expires_s);
	void (*pause)(void *user, int64_t ms);
	/* Picks one of the profiles, of which there is at least one. Returns NULL after setting err. */
	const struct hg_profile *(*choose)(void *user, const struct hg_profile *profiles, size_t count,
					   struct hg_error *err);
	void *user;
};

/* Runs the flow. The caller stores the resulting account. */
bool hg_device_flow_run(const struct hg_device_flow *flow, struct hg_operator_account *login,
			struct hg_error *err);
/* The least pause between polls that is polite to this service, whose URL has been checked. */
int64_t hg_device_flow_min_interval_ms(const char *oauth_url);
