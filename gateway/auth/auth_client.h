/* The auth client checks players' tokens and talks to the session service, on a thread of its own, so that
 * a slow service delays only those who wait for it. A login asks it twice: for a grant, then for admission.
 */
#pragma once

#include "base/runtime/thread.h"
#include "base/text.h"
#include "gateway/auth/credentials.h"

enum { HG_USERNAME_BYTES = 16 };

struct hg_auth_client;
struct hg_auth_request;

struct hg_identity {
	uint8_t uuid[HG_UUID_BYTES];
	char name[HG_USERNAME_BYTES + 1]; /* printable ASCII, not empty */
};

/* Valid for the call. No text in `reason` or `cause` is a token or a grant. */
struct hg_auth_answer {
	const char *reason; /* NULL on success; otherwise what the player is told */
	const char *cause;  /* and what the log is told */

	/* The answer to hg_auth_client_grant(). */
	struct hg_identity identity; /* as the identity token has it, which proves nothing yet */
	const char *skin;            /* its profile.skin, unparsed, or NULL */
	const char *grant, *server_identity_token;

	/* The answer to hg_auth_client_admit(). */
	const char *server_access_token;
};

typedef void hg_auth_fn(void *user, const struct hg_auth_answer *answer);

/* The caller of a request. `done` is called once, on the caller's thread. */
struct hg_asker {
	struct hg_thread *thread;
	hg_auth_fn *done;
	void *user;
};

/* Opens the credentials, fetches the key set (or falls back on the copy in the state folder), and checks
 * supplied tokens, which must be valid. Waits up to 10 s for that. A service that is down is only a warning.
 * certificate is the gateway's own, in DER. */
struct hg_auth_client *hg_auth_client_new(const struct hg_auth_options *options, struct hg_span certificate,
					  struct hg_error *err);
/* Call this after every request was answered or cancelled, while the callers' threads still run. */
void hg_auth_client_free(struct hg_auth_client *client);
/* hg_credentials_follow(), from a thread that may wait. */
bool hg_auth_client_follow(struct hg_auth_client *client, bool follows);

/* These two copy their arguments, and answer within 30 s. The caller bounds the requests under way. */

/* Checks an identity token, with the editor's scope if `editor`, and gets a grant for our audience. */
struct hg_auth_request *hg_auth_client_grant(struct hg_auth_client *client, struct hg_span identity_token,
					     bool editor, struct hg_asker asker);
/* Checks that the access token is for us, for this identity and for the player's certificate (DER), and
 * redeems the player's grant for a token that is bound to ours. */
struct hg_auth_request *hg_auth_client_admit(struct hg_auth_client *client,
					     const struct hg_identity *identity, struct hg_span access_token,
					     struct hg_span server_grant, struct hg_span player_certificate,
					     struct hg_asker asker);
/* Call this on the caller's thread, before `done`, which is then not called. */
void hg_auth_request_cancel(struct hg_auth_request *request);
