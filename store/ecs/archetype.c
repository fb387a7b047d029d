#include <stdalign.h>

#include "base/alloc.h"
#include "store/ecs/internal.h"

/* Empty archetypes are kept, since entities come back to them, until there are this many more than entities.
 */
enum { SPARE_ARCHETYPES = 32 };

static struct hg_span key_of(const struct hg_mask *mask)
{
	return hg_span(mask, sizeof *mask);
}

void hg_archetypes_sweep(struct hg_store *store)
{
	size_t kept = 0;

	for (size_t i = 0; i < store->archetype_count; i++) {
		struct hg_archetype *archetype = store->archetypes[i];

		if (archetype->rows) {
			store->archetypes[kept++] = archetype;
			continue;
		}
		hg_table_remove(&store->by_mask, key_of(&archetype->mask));
		free(archetype->chunks);
		free(archetype);
	}
	store->archetype_count = kept;
}

static size_t column_bytes(size_t rows, size_t bytes)
{
	return (rows * bytes + alignof(max_align_t) - 1) / alignof(max_align_t) * alignof(max_align_t);
}

static void lay_out(const struct hg_store *store, struct hg_archetype *archetype, size_t rows)
{
	archetype->chunk_rows = rows;
	archetype->chunk_bytes = column_bytes(rows, sizeof(struct hg_ref));
	for (int c = hg_mask_next(archetype->mask, 0); c >= 0; c = hg_mask_next(archetype->mask, c + 1)) {
		archetype->offsets[c] = archetype->chunk_bytes;
		archetype->chunk_bytes += column_bytes(rows, store->registry->components[c].bytes);
	}
}

static struct hg_archetype *archetype_for(struct hg_store *store, struct hg_mask mask)
{
	struct hg_archetype *archetype = hg_table_get(&store->by_mask, key_of(&mask));

	if (archetype)
		return archetype;
	if (store->archetype_count >= 2 * store->entities + SPARE_ARCHETYPES)
		hg_archetypes_sweep(store);
	archetype = HG_NEW(struct hg_archetype);
	archetype->mask = mask;
	lay_out(store, archetype, 1);
	hg_table_put(&store->by_mask, key_of(&archetype->mask), archetype);
	HG_APPEND(store->archetypes, store->archetype_count, archetype);
	return archetype;
}

static struct hg_ref *ref_at(const struct hg_archetype *archetype, size_t row)
{
	return (struct hg_ref *)(void *)archetype->chunks[row / HG_CHUNK_ROWS] + row % HG_CHUNK_ROWS;
}

static void announce_move(struct hg_store *store, const struct hg_archetype *archetype, size_t row)
{
	if (store->moving)
		store->moving(store, *ref_at(archetype, row));
}

/* from may be NULL. */
static void fill_row(const struct hg_store *store, struct hg_archetype *to, size_t to_row,
		     const struct hg_archetype *from, size_t from_row)
{
	for (int c = hg_mask_next(to->mask, 0); c >= 0; c = hg_mask_next(to->mask, c + 1)) {
		size_t bytes = store->registry->components[c].bytes;

		if (from && from->offsets[c])
			memcpy(hg_archetype_cell(store, to, to_row, c),
			       hg_archetype_cell(store, from, from_row, c), bytes);
		else
			memset(hg_archetype_cell(store, to, to_row, c), 0, bytes);
	}
}

/* Doubles the archetype's only chunk, which is full. */
static void grow_chunk(struct hg_store *store, struct hg_archetype *archetype)
{
	struct hg_archetype old = *archetype;
	uint8_t *old_chunk = archetype->chunks[0];

	for (size_t row = 0; row < old.chunk_rows; row++)
		announce_move(store, archetype, row);
	old.chunks = &old_chunk;
	lay_out(store, archetype, 2 * old.chunk_rows);
	archetype->chunks[0] = hg_resize(NULL, 1, archetype->chunk_bytes);
	for (size_t row = 0; row < old.chunk_rows; row++) {
		*ref_at(archetype, row) = *ref_at(&old, row);
		fill_row(store, archetype, row, &old, row);
	}
	free(old_chunk);
}

void hg_archetype_leave(struct hg_store *store, struct hg_slot *slot)
{
	struct hg_archetype *archetype = slot->archetype;
	size_t last = --archetype->rows;

	announce_move(store, archetype, slot->row);
	if (slot->row != last) {
		struct hg_ref moved = *ref_at(archetype, last);

		announce_move(store, archetype, last);
		fill_row(store, archetype, slot->row, archetype, last);
		*ref_at(archetype, slot->row) = moved;
		store->slots[moved.index].row = slot->row;
	}
	if (last % HG_CHUNK_ROWS == 0)
		free(archetype->chunks[--archetype->chunk_count]);
	slot->archetype = NULL;
}

void hg_archetype_move(struct hg_store *store, struct hg_ref ref, struct hg_mask mask)
{
	struct hg_archetype *to = archetype_for(store, mask);
	struct hg_slot *slot = &store->slots[ref.index];
	size_t row = to->rows++;

	if (row % HG_CHUNK_ROWS == 0)
		HG_APPEND(to->chunks, to->chunk_count, hg_resize(NULL, 1, to->chunk_bytes));
	else if (row == to->chunk_rows)
		grow_chunk(store, to);
	*ref_at(to, row) = ref;
	fill_row(store, to, row, slot->archetype, slot->row);
	if (slot->archetype)
		hg_archetype_leave(store, slot);
	slot->archetype = to;
	slot->row = row;
}

struct hg_chunk hg_archetype_chunk(const struct hg_archetype *archetype, size_t index)
{
	return (struct hg_chunk){ HG_MIN(archetype->rows - index * HG_CHUNK_ROWS, HG_CHUNK_ROWS),
				  ref_at(archetype, index * HG_CHUNK_ROWS), archetype->offsets,
				  archetype->chunks[index] };
}

void *hg_chunk_column(const struct hg_chunk *chunk, int component)
{
	return chunk->offsets[component] ? chunk->bytes + chunk->offsets[component] : NULL;
}
