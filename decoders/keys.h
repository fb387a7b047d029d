/* Finding a map's duplicate keys, in linear time whoever chose them. Private to decoders/.
 * A zeroed hg_map_keys is empty. It takes at most 40 bytes for each key, and a copy of it. */
#pragma once

#include "base/buf.h"
#include "decoders/schema/schema.h"

struct hg_map_key {
	uint32_t at, len; /* in the payload */
};

struct hg_map_keys {
	struct hg_buf stack; /* the hg_map_key of every map that is being walked, the innermost last */
	struct hg_buf slots, canonical;
};

/* Empties it, and gives back the memory of each part that has more than keep_bytes. */
void hg_map_keys_clear(struct hg_map_keys *keys, size_t keep_bytes);

static inline void hg_map_keys_push(struct hg_map_keys *keys, struct hg_map_key key)
{
	if (keys->stack.room - keys->stack.len < sizeof key)
		hg_buf_reserve(&keys->stack, sizeof key);
	memcpy(keys->stack.p + keys->stack.len, &key, sizeof key);
	keys->stack.len += sizeof key;
}

/* Takes the last `count` keys off, all checked and of this type. Returns the index of the first that
 * equals an earlier one, as the game compares them, or count. */
size_t hg_map_keys_pop(struct hg_map_keys *keys, const struct hg_type *type, const uint8_t *payload,
		       size_t count);
