/* Base64url (RFC 4648 section 5) and certificate fingerprints, as tokens spell them. */
#pragma once

#include "base/buf.h"

enum { HG_FINGERPRINT_TEXT_BYTES = 44 };

/* Appends, without padding. */
void hg_base64url_encode(struct hg_buf *out, struct hg_span bytes);
/* Appends the bytes. False, with nothing appended, unless text is what encoding them gives, padded or not. */
bool hg_base64url_decode(struct hg_buf *out, struct hg_span text);

/* The SHA-256 of a certificate, in base64url, with a terminator. */
void hg_fingerprint(struct hg_span der, char out[HG_FINGERPRINT_TEXT_BYTES]);
