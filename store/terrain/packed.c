#include "store/terrain/packed.h"

#include "base/alloc.h"
#include "base/error.h"

enum { EMPTY, HALF_BYTE, BYTE, SHORT };
enum { LEVEL_BYTES = HG_CELLS / 2 };

static size_t key_bytes(unsigned type)
{
	return type == SHORT ? 2 : 1;
}

static size_t cells_bytes(unsigned type)
{
	return type == HALF_BYTE ? HG_CELLS / 2 : HG_CELLS * key_bytes(type);
}

static uint32_t get_number(const uint8_t *p, size_t bytes)
{
	uint32_t number = 0;

	while (bytes--)
		number = number << 8 | p[bytes];
	return number;
}

static void put_number(uint8_t *p, size_t bytes, uint32_t number)
{
	for (; bytes--; number >>= 8)
		*p++ = (uint8_t)number;
}

static int32_t key_at(const struct hg_layer *layer, size_t index)
{
	if (layer->type == HALF_BYTE)
		return layer->keys[index / 2] >> (index % 2 ? 0 : 4) & 15;
	return layer->type == BYTE ? layer->keys[index] : (int32_t)get_number(layer->keys + 2 * index, 2);
}

/* Of numbers, or of structs that begin with one. */
static int by_number(const void *a, const void *b)
{
	int32_t left = *(const int32_t *)a, right = *(const int32_t *)b;

	return (left > right) - (left < right);
}

static const uint8_t *take(struct hg_span *data, size_t bytes, const char *what, struct hg_error *err)
{
	const uint8_t *p = data->p;

	if (data->len < bytes) {
		hg_error_set(err, "the data ends %zu %s before the end of its %s", bytes - data->len,
			     bytes - data->len == 1 ? "byte" : "bytes", what);
		return NULL;
	}
	*data = hg_span_skip(*data, bytes);
	return p;
}

/* Sets used[key] for each cell. This reads every section that is new, so it goes by words, and terrain's long
 * runs of one block cost a comparison each. */
static void mark_used(const struct hg_layer *layer, bool *used)
{
	uint64_t word, last = 0;
	bool pairs[256] = { 0 }, *bytes = layer->type == HALF_BYTE ? pairs : used;

	for (size_t at = 0, len = cells_bytes(layer->type); at < len; at += sizeof word, last = word) {
		memcpy(&word, layer->keys + at, sizeof word);
		if (word == last && at)
			continue;
		if (layer->type == SHORT) {
#pragma GCC unroll 4
			for (unsigned shift = 0; shift < 64; shift += 16)
				used[(uint16_t)(word >> shift)] = true;
		} else {
#pragma GCC unroll 8
			for (unsigned shift = 0; shift < 64; shift += 8)
				bytes[(uint8_t)(word >> shift)] = true;
		}
	}
	for (size_t pair = 0; layer->type == HALF_BYTE && pair < HG_COUNT(pairs); pair++)
		if (pairs[pair])
			used[pair >> 4] = used[pair & 15] = true;
}

/* Keeps the entries that cells use. The counts that the entries state are not trusted. */
static bool read_palette(struct hg_layer *layer, const uint8_t *entries, size_t count, struct hg_error *err)
{
	size_t width = key_bytes(layer->type), keys = (size_t)1 << 8 * width;
	bool *used = hg_alloc(keys, sizeof *used);

	mark_used(layer, used);
	/* Backwards, since of two entries with one key the later counts. */
	while (count--) {
		const uint8_t *entry = entries + count * (width + 6);
		uint32_t key = get_number(entry, width);

		if (used[key])
			HG_APPEND(layer->used, layer->used_count,
				  (struct hg_palette_entry){ (int32_t)key,
							     (int32_t)get_number(entry + width, 4) });
		used[key] = false;
	}

	const bool *unlisted = memchr(used, true, keys);
	bool ok = !unlisted || hg_fail(err, "a cell uses key %td, which has no entry", unlisted - used);

	if (ok && layer->used_count)
		qsort(layer->used, layer->used_count, sizeof *layer->used, by_number);
	free(used);
	return ok;
}

static bool read_layer(struct hg_layer *layer, struct hg_span *data, struct hg_error *err)
{
	const uint8_t *p = take(data, 1, "type", err);

	if (!p)
		return false;
	layer->type = *p;
	if (layer->type > SHORT)
		return hg_fail(err, "the type is %u, and the highest is %d", layer->type, SHORT);
	if (layer->type == EMPTY)
		return true;
	if (!(p = take(data, 2, "entry count", err)))
		return false;

	size_t count = get_number(p, 2);
	const uint8_t *entries = take(data, count * (key_bytes(layer->type) + 6), "entries", err);

	layer->keys = entries ? take(data, cells_bytes(layer->type), "cells", err) : NULL;
	return layer->keys && read_palette(layer, entries, count, err);
}

static bool read_blocks(struct hg_packed *packed, struct hg_span data, struct hg_error *err)
{
	static const char *const names[HG_LAYERS] = { "block", "filler", "rotation" };

	for (size_t i = 0; i < HG_LAYERS; i++)
		if (!read_layer(&packed->layers[i], &data, err))
			return hg_fail_in(err, "%s layer", names[i]);
	return true;
}

static bool read_fluids(struct hg_packed *packed, struct hg_span data, struct hg_error *err)
{
	if (!read_layer(&packed->layers[HG_LAYER_ID], &data, err))
		return hg_fail_in(err, "fluid layer");

	const uint8_t *has_levels = take(&data, 1, "flag for levels", err);

	if (!has_levels || !*has_levels)
		return has_levels;
	packed->levels = take(&data, LEVEL_BYTES, "levels", err);
	return packed->levels;
}

static void drop_layers(struct hg_packed *packed)
{
	for (size_t i = 0; i < HG_LAYERS; i++) {
		free(packed->layers[i].used);
		packed->layers[i] = (struct hg_layer){ 0 };
	}
}

struct hg_packed *hg_packed_new(enum hg_plane_kind kind, struct hg_span data)
{
	struct hg_packed *packed = HG_NEW(struct hg_packed);
	struct hg_error err;

	packed->bytes = sizeof *packed;
	if (!(kind == HG_BLOCKS ? read_blocks : read_fluids)(packed, data, &err)) {
		drop_layers(packed);
		packed->damage = hg_strdup(err.text);
		packed->bytes += strlen(err.text);
	}
	for (size_t i = 0; i < HG_LAYERS; i++)
		packed->bytes += 2 * packed->layers[i].used_count * sizeof(struct hg_palette_entry);
	return packed;
}

void hg_packed_free(void *packed)
{
	drop_layers(packed);
	free(((struct hg_packed *)packed)->damage);
	free(packed);
}

static int32_t value_at(const struct hg_layer *layer, unsigned index)
{
	if (layer->type == EMPTY)
		return 0;

	int32_t key = key_at(layer, index);
	const struct hg_palette_entry *entry = layer->used;

	if ((size_t)key < layer->used_count && entry[key].key == key)
		return entry[key].value;
	entry = bsearch(&key, entry, layer->used_count, sizeof *entry, by_number);
	return entry->value;
}

struct hg_cell hg_packed_cell(const struct hg_packed *packed, unsigned index)
{
	struct hg_cell cell = { 0 };

	for (size_t i = 0; packed && i < HG_LAYERS; i++)
		cell.of[i] = value_at(&packed->layers[i], index);
	/* Unlike keys, levels have the even cell in the low half. */
	if (packed && packed->levels)
		cell.of[HG_LAYER_LEVEL] = packed->levels[index / 2] >> (index % 2 ? 4 : 0) & 15;
	return cell;
}

/* Puts a layer's distinct values in order, and returns how many there are. */
static size_t list_values(const struct hg_cell *cells, size_t layer, int32_t *values)
{
	size_t runs = 0, count = 1;

	for (size_t i = 0; i < HG_CELLS; i++)
		if (!runs || values[runs - 1] != cells[i].of[layer])
			values[runs++] = cells[i].of[layer];
	qsort(values, runs, sizeof *values, by_number);
	for (size_t i = 1; i < runs; i++)
		if (values[i] != values[count - 1])
			values[count++] = values[i];
	return count;
}

static void pack_cells(const struct hg_cell *cells, size_t layer, const int32_t *values, size_t count,
		       struct hg_buf *out)
{
	unsigned type = count <= 16 ? HALF_BYTE : count <= 256 ? BYTE : SHORT;
	size_t width = key_bytes(type), entry_bytes = width + 6, key = 0;
	uint8_t *head = hg_buf_extend(out, 3 + count * entry_bytes + cells_bytes(type));
	uint8_t *entry = head + 3, *keys = entry + count * entry_bytes;
	uint32_t *uses = hg_alloc(count, sizeof *uses);

	head[0] = (uint8_t)type;
	put_number(head + 1, 2, count);
	for (size_t i = 0; i < HG_CELLS; i++) {
		const int32_t *value = &cells[i].of[layer];

		if (*value != values[key])
			key = (const int32_t *)bsearch(value, values, count, sizeof *values, by_number) -
			      values;
		uses[key]++;
		if (type == HALF_BYTE)
			keys[i / 2] |= key << (i % 2 ? 0 : 4);
		else
			put_number(keys + i * width, width, key);
	}
	for (key = 0; key < count; key++, entry += entry_bytes) {
		put_number(entry, width, key);
		put_number(entry + width, 4, values[key]);
		put_number(entry + width + 4, 2, uses[key]);
	}
	free(uses);
}

static void pack_layer(const struct hg_cell *cells, size_t layer, struct hg_buf *out)
{
	int32_t *values = hg_resize(NULL, HG_CELLS, sizeof *values);
	size_t count = list_values(cells, layer, values);

	if (count == 1 && !values[0])
		*hg_buf_extend(out, 1) = EMPTY;
	else
		pack_cells(cells, layer, values, count, out);
	free(values);
}

void hg_pack(enum hg_plane_kind kind, const struct hg_cell *cells, struct hg_buf *out)
{
	pack_layer(cells, HG_LAYER_ID, out);
	if (kind == HG_BLOCKS) {
		pack_layer(cells, HG_LAYER_FILLER, out);
		pack_layer(cells, HG_LAYER_ROTATION, out);
		return;
	}
	*hg_buf_extend(out, 1) = true;

	uint8_t *levels = hg_buf_extend(out, LEVEL_BYTES);

	for (size_t i = 0; i < HG_CELLS; i++)
		levels[i / 2] |= cells[i].of[HG_LAYER_LEVEL] << (i % 2 ? 4 : 0);
}
