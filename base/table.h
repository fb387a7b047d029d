/* A hash table from bytes to pointers. A zeroed hg_table is empty. Keys are borrowed: they usually lie
 * inside the value. The hash has a secret, so a peer who chooses keys cannot make them collide.
 * Whoever fills a table states its bound. */
#pragma once

#include "base/span.h"

struct hg_table {
	struct hg_table_slot *slots;
	size_t count, room;
};

/* Keyed with a secret of this process. */
uint64_t hg_hash(struct hg_span bytes);

void hg_table_fini(struct hg_table *table);
/* NULL if there is none. */
void *hg_table_get(const struct hg_table *table, struct hg_span key);
/* value is not NULL. Returns the value that it replaces, or NULL. */
void *hg_table_put(struct hg_table *table, struct hg_span key, void *value);
/* Returns the value that it removes, or NULL. */
void *hg_table_remove(struct hg_table *table, struct hg_span key);
/* The same three for a caller that has hg_hash() of the key. */
void *hg_table_get_hashed(const struct hg_table *table, struct hg_span key, uint64_t hash);
void *hg_table_put_hashed(struct hg_table *table, struct hg_span key, uint64_t hash, void *value);
void *hg_table_remove_hashed(struct hg_table *table, struct hg_span key, uint64_t hash);
/* The next value, in no order, or NULL. Start with *cursor 0, and change nothing in between. */
void *hg_table_next(const struct hg_table *table, size_t *cursor);
