/* Bytes that many players hold, kept once for each thread: immutable and reference-counted. They are found by
 * a keyed hash and then compared, so no peer can make two collide. */
#pragma once

#include "base/span.h"

struct hg_contents;
struct hg_observed_packet;

struct hg_content {
	struct hg_span bytes;
	struct hg_blob *blob; /* that has the bytes, or NULL if they follow this struct */
	/* What its first holder has worked out from the bytes, for the others. */
	void *derived;

	/* private */
	const void *kind;
	uint64_t hash;
	size_t holders, charge;
	void (*free_derived)(void *derived);
};

struct hg_contents *hg_contents_new(size_t max_bytes);
/* What is held already stays, even if it is more than max_bytes. */
void hg_contents_limit(struct hg_contents *contents, size_t max_bytes);
/* Once nothing is held. */
void hg_contents_free(struct hg_contents *contents);
size_t hg_contents_bytes(const struct hg_contents *contents);

/* Holds the content with these bytes, making it if it is new. Contents of different kinds, which are any
 * addresses, are apart. NULL if a new one would take the total past its bound; the caller may then release
 * some and try again. */
struct hg_content *hg_content_hold(struct hg_contents *contents, const void *kind, struct hg_span bytes);
/* The same for a packet's compressed bytes, with its type as their kind. They are shared with whoever else
 * keeps the packet, and so may move at the next such call. */
struct hg_content *hg_content_hold_deflated(struct hg_contents *contents,
					    const struct hg_observed_packet *packet);
/* These two take NULL. */
void hg_content_retain(struct hg_content *content);
void hg_content_release(struct hg_contents *contents, struct hg_content *content);
/* Once for a content. `bytes` counts toward the total, and free_derived may be NULL. */
void hg_content_derive(struct hg_contents *contents, struct hg_content *content, void *derived, size_t bytes,
		       void (*free_derived)(void *derived));
