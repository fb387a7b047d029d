/* Inside an hg_value. Private to decoders/. */
#pragma once

#include "decoders/value.h"

/* A value is its base, with whatever parts have been opened laid over it. */
struct hg_value {
	const struct hg_type *declared;
	struct hg_view base; /* p is NULL for the default; type is `declared`, or the member of that union */
	struct hg_arena *arena;

	/* NULL until it is opened. Then a struct has one for each field, NULL where the base still holds;
	 * an array has every element, and a map every key and value in turn. */
	struct hg_value **parts;
	uint32_t part_count, part_room;

	bool optional, absent;
	uint8_t number[8]; /* where base.p points once a number has been set */
};

/* Appends the canonical form of a checked map key, in which all NaNs are the same, as they are to the game.
 */
void hg_encode_key(const struct hg_type *type, const uint8_t *p, struct hg_buf *out);
