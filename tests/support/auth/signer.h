/* Tokens with whatever flaw a test wants. A key is named by a number, and its kid is "key" and that number.
 * What is returned is the caller's. */
#pragma once

#include <jansson.h>

#define SIGNER_UUID "00112233-4455-4677-8899-aabbccddeeff"

/* Signs two texts as they are. */
char *signer_sign_text(int key, const char *header, const char *claims);
/* The claims of a good identity and access token in one, of Alice, with `changes` laid over them: the members
 * of a JSON object, with ' for ". A null leaves a claim out. */
char *signer_sign(int key, const char *issuer, int64_t issued_s, const char *changes);
/* The key set that holds keys first to last. */
json_t *signer_key_set(int first, int last);
