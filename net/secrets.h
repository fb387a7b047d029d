/* Where a net's TLS secrets go, so that a capture of its connections can be decrypted. */
#pragma once

#include "base/span.h"

/* Zeroed, they go nowhere. */
struct hg_secrets {
	/* One line of an NSS key log, with its line feed. On the net's thread, before the secret is used. */
	void (*line)(void *user, struct hg_span line);
	void *user;
};
