#include "base/table.h"

#include <assert.h>
#include <sys/random.h>
#include <xxhash.h>

#include "base/alloc.h"

/* Each player has several tables, so a slot is small: it keeps only the low half of the hash. */
struct hg_table_slot {
	const uint8_t *key;
	uint32_t key_bytes, hash;
	void *value;
};

static uint8_t secret[192];

__attribute__((constructor)) static void draw_secret(void)
{
	if (getentropy(secret, sizeof secret))
		abort();
}

uint64_t hg_hash(struct hg_span bytes)
{
	return XXH3_64bits_withSecret(bytes.p, bytes.len, secret, sizeof secret);
}

void hg_table_fini(struct hg_table *table)
{
	free(table->slots);
	*table = (struct hg_table){ 0 };
}

static struct hg_span key_of(const struct hg_table_slot *slot)
{
	return hg_span(slot->key, slot->key_bytes);
}

/* A key that is being removed is usually the very bytes that were put, which may be long. */
static bool is_same(struct hg_span a, struct hg_span b)
{
	return (a.p == b.p && a.len == b.len) || hg_span_equal(a, b);
}

/* The key's slot, or the empty one where it would go. */
static struct hg_table_slot *find(const struct hg_table *table, struct hg_span key, uint32_t hash)
{
	for (size_t i = hash;; i++) {
		struct hg_table_slot *slot = &table->slots[i & (table->room - 1)];

		if (!slot->value || (slot->hash == hash && is_same(key_of(slot), key)))
			return slot;
	}
}

void *hg_table_get(const struct hg_table *table, struct hg_span key)
{
	return hg_table_get_hashed(table, key, hg_hash(key));
}

void *hg_table_get_hashed(const struct hg_table *table, struct hg_span key, uint64_t hash)
{
	return table->count ? find(table, key, hash)->value : NULL;
}

static void grow(struct hg_table *table)
{
	struct hg_table old = *table;

	table->room = old.room ? 2 * old.room : 8;
	table->slots = hg_alloc(table->room, sizeof *table->slots);
	for (size_t i = 0; i < old.room; i++)
		if (old.slots[i].value)
			*find(table, key_of(&old.slots[i]), old.slots[i].hash) = old.slots[i];
	free(old.slots);
}

void *hg_table_put(struct hg_table *table, struct hg_span key, void *value)
{
	return hg_table_put_hashed(table, key, hg_hash(key), value);
}

void *hg_table_put_hashed(struct hg_table *table, struct hg_span key, uint64_t hash, void *value)
{
	assert(value && key.len <= UINT32_MAX);
	if (4 * (table->count + 1) > 3 * table->room)
		grow(table);

	struct hg_table_slot *slot = find(table, key, hash);
	void *old = slot->value;

	*slot = (struct hg_table_slot){ key.p, (uint32_t)key.len, (uint32_t)hash, value };
	table->count += !old;
	return old;
}

void *hg_table_remove(struct hg_table *table, struct hg_span key)
{
	return hg_table_remove_hashed(table, key, hg_hash(key));
}

void *hg_table_remove_hashed(struct hg_table *table, struct hg_span key, uint64_t hash)
{
	if (!table->count)
		return NULL;

	struct hg_table_slot *slots = table->slots;
	size_t mask = table->room - 1, hole = find(table, key, hash) - slots;
	void *old = slots[hole].value;

	if (!old)
		return NULL;
	/* Later entries of the run move back, so that no tombstone is needed. */
	for (size_t i = (hole + 1) & mask; slots[i].value; i = (i + 1) & mask) {
		if (((i - slots[i].hash) & mask) >= ((i - hole) & mask)) {
			slots[hole] = slots[i];
			hole = i;
		}
	}
	slots[hole].value = NULL;
	table->count--;
	return old;
}

void *hg_table_next(const struct hg_table *table, size_t *cursor)
{
	while (*cursor < table->room)
		if (table->slots[(*cursor)++].value)
			return table->slots[*cursor - 1].value;
	return NULL;
}
