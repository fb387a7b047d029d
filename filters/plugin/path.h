/* Paths with indices and keys, as hygate_plugin.h describes them. Every error starts with the path. */
#pragma once

#include "base/text.h"
#include "decoders/value.h"

enum { HG_PATH_BYTES = 4096, HG_PATH_CURSORS = 4 };

/* Where the latest reads were in their arrays, so that a loop over one does not start afresh each time.
 * Zeroed, it is empty. Clear it before the bytes of its views go. */
struct hg_path_cache {
	size_t used;
	struct hg_path_cursor {
		struct hg_view of;
		struct hg_iter it;
	} cursors[HG_PATH_CURSORS];
};

static inline void hg_path_cache_clear(struct hg_path_cache *cache)
{
	cache->used = 0;
}

/* Moves *view along the path. It may end up absent. *declared is the type of its place, which for a member
 * of a union is the union. */
bool hg_path_read(struct hg_view *view, const struct hg_type **declared, const char *path,
		  struct hg_path_cache *cache, struct hg_error *err);
/* The place that the path names in a value that was just made from `view`, or NULL. It opens, and adds, what
 * it passes through, also if it then fails. */
struct hg_value *hg_path_open(struct hg_value *value, struct hg_view view, const char *path,
			      struct hg_error *err);

/* An array's element or a map's pair, or NULL past the end. Valid until the cache is used again. */
const struct hg_iter *hg_path_element(struct hg_path_cache *cache, struct hg_view view, size_t index);
/* A value that is not made of others, as text: the view's own bytes, or `scratch`. */
struct hg_span hg_path_text(struct hg_view view, char scratch[HG_UUID_TEXT_BYTES]);
