/* Immutable bytes with a reference count, so that the memo, the store and the flight recorder keep one copy
 * of a packet that many players get. Any thread that holds a blob may read and release it. */
#pragma once

#include <stdatomic.h>

#include "base/span.h"

struct hg_blob {
	atomic_uint holders;
	atomic_uint budget_holders; /* for the one module that counts each blob once towards a budget */
	size_t len;
	uint8_t bytes[];
};

/* A copy of the bytes, with one holder. */
struct hg_blob *hg_blob_new(struct hg_span bytes);
struct hg_blob *hg_blob_retain(struct hg_blob *blob);
/* Takes NULL. */
void hg_blob_release(struct hg_blob *blob);

static inline struct hg_span hg_blob_span(const struct hg_blob *blob)
{
	return hg_span(blob->bytes, blob->len);
}

/* Borrowed bytes that several modules may want to keep. The first of them has the copy made. */
struct hg_shareable {
	struct hg_span bytes;
	uint64_t hash;        /* hg_hash() of the bytes */
	struct hg_blob *blob; /* NULL until there is a copy; whoever made the shareable releases it */
};

/* The copy, which the caller must retain in order to keep it. */
struct hg_blob *hg_shareable_blob(struct hg_shareable *shareable);
