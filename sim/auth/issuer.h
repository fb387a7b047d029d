/* The stand-in session service's tokens. A grant or a session is a signed token like any other, so an
 * issuer keeps nothing but its key, however many players there are, and any thread may use it.
 *
 * A token that is returned is the caller's to free. NULL is a refusal. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "game/profile.h"

enum { HG_ISSUER_TOKEN_LIFE_S = 3600 };

#define HG_SCOPE_CLIENT "hytale:client"
#define HG_SCOPE_SERVER "hytale:server"

struct hg_issuer;

/* With a new Ed25519 key. The URL is each token's `iss`, and outlives the issuer. */
struct hg_issuer *hg_issuer_new(const char *url, struct hg_error *err);
/* With a key that follows from the URL, so that other processes and later runs have it too. It is no secret.
 */
struct hg_issuer *hg_issuer_new_shared(const char *url, struct hg_error *err);
void hg_issuer_free(struct hg_issuer *issuer);
/* A new reference. */
json_t *hg_issuer_key_set(const struct hg_issuer *issuer);

char *hg_issuer_session(const struct hg_issuer *issuer, const struct hg_game_profile *account);
bool hg_issuer_is_session(const struct hg_issuer *issuer, struct hg_span token,
			  const struct hg_game_profile *account);

/* skin is the text of a JSON object, or NULL. */
char *hg_issuer_identity(const struct hg_issuer *issuer, const struct hg_game_profile *account,
			 const char *scope, const char *skin);
/* A grant that lets the owner of an identity token with this scope prove themselves to the audience. */
char *hg_issuer_grant(const struct hg_issuer *issuer, struct hg_span identity_token, const char *scope,
		      const char *audience);
/* An access token that is bound to a certificate, if the grant is this account's. */
char *hg_issuer_redeem(const struct hg_issuer *issuer, struct hg_span grant,
		       const struct hg_game_profile *account, const char *fingerprint);
bool hg_issuer_is_access(const struct hg_issuer *issuer, struct hg_span token, const char *audience,
			 const char *fingerprint);
