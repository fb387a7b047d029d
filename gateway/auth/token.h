/* The session service's tokens: compact JWTs, signed with Ed25519. No I/O and no clock. A token is good once
 * it parses, is signed by a key of the service, and passes the check for its kind.
 * Errors are clauses about "it", and may quote a claim but never the token. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/text.h"

enum {
	HG_TOKEN_BYTES = 8192, /* what the game's packets can carry */
	HG_GRANT_BYTES = 4096,
	HG_TOKEN_SKEW_S = 300,
	HG_KEY_BYTES = 32,
	HG_SIGNATURE_BYTES = 64,
};

/* Zeroed, it holds nothing. */
struct hg_token {
	json_t *header, *claims;
	const char *kid;            /* NULL if the header names no key */
	struct hg_span signed_part; /* in the text, which must outlive this */
	uint8_t signature[HG_SIGNATURE_BYTES];
};

/* The player whom a token names. The strings point into the token. */
struct hg_token_subject {
	uint8_t uuid[HG_UUID_BYTES];
	const char *name, *skin; /* NULL where it has none */
};

struct hg_token_context {
	const char *issuer;
	int64_t now_s; /* Unix time */
};

/* Checks the form and the algorithm. Call hg_token_fini() whatever the result. */
bool hg_token_parse(struct hg_token *token, struct hg_span text, struct hg_error *err);
void hg_token_fini(struct hg_token *token);
/* The claims, unverified: a new reference, or NULL if this is no token. */
json_t *hg_token_claims(struct hg_span token);

bool hg_token_signed_by(const struct hg_token *token, const uint8_t key[HG_KEY_BYTES]);

/* Both check the issuer, the subject and the times, and then what is particular to the kind. */
bool hg_token_check_identity(const struct hg_token *token, struct hg_token_context context, const char *scope,
			     struct hg_token_subject *subject, struct hg_error *err);
/* fingerprint is that of the certificate which the bearer has shown. */
bool hg_token_check_access(const struct hg_token *token, struct hg_token_context context,
			   const char *audience, const char *fingerprint, struct hg_token_subject *subject,
			   struct hg_error *err);
