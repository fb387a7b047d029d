#include "decoders/keys.h"

#include "decoders/tree.h"
#include "decoders/wire.h"

/* Up to here, comparing every two keys is faster than hashing them. */
enum { FEW = 8 };

void hg_map_keys_clear(struct hg_map_keys *keys, size_t keep_bytes)
{
	hg_buf_clear(&keys->stack, keep_bytes);
	hg_buf_clear(&keys->slots, keep_bytes);
	hg_buf_clear(&keys->canonical, keep_bytes);
}

static struct hg_span bytes_of(const uint8_t *base, struct hg_map_key key)
{
	return hg_span(base + key.at, key.len);
}

/* The game's id tables come this way. */
static bool are_rising(const struct hg_type *type, const uint8_t *base, const struct hg_map_key *list,
		       size_t count)
{
	for (size_t i = 1; i < count; i++)
		if (hg_load_int(type, base + list[i - 1].at) >= hg_load_int(type, base + list[i].at))
			return false;
	return true;
}

static size_t find_among_few(const uint8_t *base, const struct hg_map_key *list, size_t count)
{
	for (size_t i = 1; i < count; i++)
		for (size_t j = 0; j < i; j++)
			if (hg_span_equal(bytes_of(base, list[i]), bytes_of(base, list[j])))
				return i;
	return count;
}

/* Not an hg_table, which cannot be emptied without freeing it, and whose slots are eight times these. */
static size_t find_by_hash(struct hg_buf *scratch, const uint8_t *base, const struct hg_map_key *list,
			   size_t count)
{
	size_t room = FEW;

	while (room < 2 * count)
		room *= 2;
	scratch->len = 0;

	uint32_t *slots = (void *)hg_buf_extend(scratch, room * sizeof *slots); /* a key's index + 1 */

	for (size_t i = 0; i < count; i++) {
		struct hg_span key = bytes_of(base, list[i]);
		size_t at = hg_hash(key) & (room - 1);

		for (; slots[at]; at = (at + 1) & (room - 1))
			if (hg_span_equal(key, bytes_of(base, list[slots[at] - 1])))
				return i;
		slots[at] = i + 1;
	}
	return count;
}

/* Points the list at copies of the keys that have equal bytes if their values are equal. */
static const uint8_t *make_comparable(struct hg_buf *copies, const struct hg_type *type, const uint8_t *base,
				      struct hg_map_key *list, size_t count)
{
	copies->len = 0;
	for (size_t i = 0; i < count; i++) {
		size_t at = copies->len;

		hg_encode_key(type, base + list[i].at, copies);
		list[i] = (struct hg_map_key){ at, copies->len - at };
	}
	return copies->p;
}

size_t hg_map_keys_pop(struct hg_map_keys *keys, const struct hg_type *type, const uint8_t *payload,
		       size_t count)
{
	keys->stack.len -= count * sizeof(struct hg_map_key);

	struct hg_map_key *list = (void *)(keys->stack.p + keys->stack.len);
	const uint8_t *base = payload;

	if (type->kind == HG_INT || type->kind == HG_ENUM) {
		if (are_rising(type, base, list, count))
			return count;
	} else if (type->kind != HG_UUID && (type->kind != HG_TEXT || type->fixed)) {
		base = make_comparable(&keys->canonical, type, base, list, count);
	}
	return count <= FEW ? find_among_few(base, list, count)
			    : find_by_hash(&keys->slots, base, list, count);
}
