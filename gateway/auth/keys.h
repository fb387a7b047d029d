/* The session service's public keys, their copy in the state folder, and when they may be fetched again.
 * The caller fetches, and brings the time. */
#pragma once

#include "gateway/auth/token.h"

enum {
	HG_MAX_KEYS = 32,
	HG_KID_BYTES = 256,
	HG_KEYS_PAUSE_MS = 10000,   /* between fetches, so that forged tokens cannot flood the service */
	HG_KEYS_TIMEOUT_MS = 15000, /* with the pause, a fetch that hangs costs less than 30 s */
	HG_KEYS_OLD_MS = 3600000,   /* so that a key which the service withdraws is not trusted for ever */
};

struct hg_signing_key {
	char kid[HG_KID_BYTES + 1];
	uint8_t x[HG_KEY_BYTES];
};

struct hg_key_set {
	struct hg_signing_key keys[HG_MAX_KEYS];
	size_t count;
};

struct hg_signing_keys {
	struct hg_key_set set;
	const char *issuer;
	char *path; /* the path of the copy in the state folder, or NULL */
	bool fetched_before;
	bool unsaved;           /* the copy could not be written, and the next fetch tries again */
	uint64_t fetched_ms;    /* when a fetch last succeeded, or else when the first one ended */
	uint64_t next_fetch_ms; /* no fetch may start before this */
};

/* Starts from the copy in state_dir (or NULL), if there is one for this issuer, which must outlive the keys.
 * A damaged copy is a warning in the log. */
void hg_signing_keys_init(struct hg_signing_keys *keys, const char *issuer, const char *state_dir);
void hg_signing_keys_fini(struct hg_signing_keys *keys);

/* Ends a fetch; jwks is NULL if it failed. A set with a usable key replaces ours and the copy, which waits
 * for the disk. Otherwise the result is false and ours stay. Every fetch but the first starts a pause. */
bool hg_signing_keys_fetched(struct hg_signing_keys *keys, const json_t *jwks, uint64_t now_ms);

bool hg_signing_keys_are_old(const struct hg_signing_keys *keys, uint64_t now_ms);

/* Whether the key that the token names has signed it; the first key, if it names none. */
bool hg_signing_keys_verify(const struct hg_signing_keys *keys, const struct hg_token *token,
			    struct hg_error *err);
