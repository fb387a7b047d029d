#include "store/terrain/packed.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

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

static inline int32_t key_at(const struct hg_layer *layer, const uint8_t *data, size_t index)
{
	const uint8_t *keys = data + layer->keys_at;

	if (layer->type == HALF_BYTE)
		return keys[index / 2] >> (index % 2 ? 0 : 4) & 15;
	return layer->type == BYTE ? keys[index] : (int32_t)get_number(keys + 2 * index, 2);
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

bool hg_layer_uses(const struct hg_layer *layer, const uint8_t *data, int32_t key)
{
	for (size_t i = 0; i < HG_CELLS; i++)
		if (key_at(layer, data, i) == key)
			return true;
	return false;
}

#ifdef __x86_64__
/* Looks up 32 bytes at a time. The valid bytes are a matrix of bits, where a byte's low half picks the row
 * and its high half the column. A shuffle gives zero for an index whose top bit is set, so each half of the
 * columns has a table of its own. */
__attribute__((target("avx2"))) static bool all_bytes_listed(unsigned type, const uint8_t *keys,
							     const bool *listed)
{
	uint8_t rows[2][16] = { 0 };

	for (unsigned high = 0; high < 16; high++) {
		if (type == HALF_BYTE && !listed[high])
			continue;
		for (unsigned low = 0; low < 16; low++)
			rows[high / 8][low] |= listed[type == BYTE ? high << 4 | low : low] << high % 8;
	}

	__m256i left = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)rows[0]));
	__m256i right = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)rows[1]));
	__m256i columns = _mm256_set1_epi64x((long long)0x8040201008040201);
	__m256i half = _mm256_set1_epi8(15), top = _mm256_set1_epi8(INT8_MIN), missing = { 0 };

	for (size_t at = 0, len = cells_bytes(type); at < len; at += sizeof missing) {
		__m256i bytes = _mm256_loadu_si256((const void *)(keys + at));
		__m256i row = _mm256_shuffle_epi8(left, bytes) | _mm256_shuffle_epi8(right, bytes ^ top);

		missing |= ~row & _mm256_shuffle_epi8(columns, _mm256_srli_epi16(bytes, 4) & half);
	}
	return _mm256_testz_si256(missing, missing);
}
#endif

/* This reads every section that is new, so it goes by words, and a long run of one block costs little. */
static bool all_listed(unsigned type, const uint8_t *keys, const bool *listed)
{
	uint64_t word, last = 0;
	bool all = true;

#ifdef __x86_64__
	if (type != SHORT && __builtin_cpu_supports("avx2"))
		return all_bytes_listed(type, keys, listed);
#endif
	for (size_t at = 0, len = cells_bytes(type); at < len; at += sizeof word, last = word) {
		memcpy(&word, keys + at, sizeof word);
		if (word == last && at)
			continue;
		if (type == BYTE) {
#pragma GCC unroll 8
			for (size_t i = 0; i < sizeof word; i++)
				all &= listed[keys[at + i]];
		} else {
			for (unsigned shift = 0, bits = type == SHORT ? 16 : 4; shift < 64; shift += bits)
				all &= listed[word >> shift & ((1U << bits) - 1)];
		}
	}
	return all;
}

/* The counts that the entries state are not trusted. */
static bool read_palette(struct hg_layer *layer, const uint8_t *data, const uint8_t *entries, size_t count,
			 struct hg_error *err)
{
	size_t width = key_bytes(layer->type), keys = layer->type == HALF_BYTE ? 16 : (size_t)1 << 8 * width;
	bool *listed = hg_alloc(keys, sizeof *listed);

	/* Backwards, since of two entries with one key the later counts. */
	while (count--) {
		const uint8_t *entry = entries + count * (width + 6);
		uint32_t key = get_number(entry, width);

		if (key >= keys || listed[key])
			continue;
		listed[key] = true;
		HG_APPEND(layer->entries, layer->entry_count,
			  (struct hg_palette_entry){ (int32_t)key, (int32_t)get_number(entry + width, 4) });
	}

	bool ok = all_listed(layer->type, data + layer->keys_at, listed);
	size_t cell = 0;

	while (!ok && listed[key_at(layer, data, cell)])
		cell++;
	if (!ok)
		hg_error_set(err, "a cell uses key %d, which has no entry", key_at(layer, data, cell));

	else if (layer->entries)
		qsort(layer->entries, layer->entry_count, sizeof *layer->entries, by_number);
	free(listed);
	return ok;
}

static bool read_layer(struct hg_layer *layer, const uint8_t *start, struct hg_span *data,
		       struct hg_error *err)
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

	layer->keys_at = data->p - start;
	return entries && take(data, cells_bytes(layer->type), "cells", err) &&
	       read_palette(layer, start, entries, count, err);
}

static bool read_blocks(struct hg_packed *packed, struct hg_span data, struct hg_error *err)
{
	static const char *const names[HG_LAYERS] = { "block", "filler", "rotation" };
	const uint8_t *start = data.p;

	for (size_t i = 0; i < HG_LAYERS; i++)
		if (!read_layer(&packed->layers[i], start, &data, err))
			return hg_fail_in(err, "%s layer", names[i]);
	return true;
}

static bool read_fluids(struct hg_packed *packed, struct hg_span data, struct hg_error *err)
{
	const uint8_t *start = data.p;

	if (!read_layer(&packed->layers[HG_LAYER_ID], start, &data, err))
		return hg_fail_in(err, "fluid layer");

	const uint8_t *has_levels = take(&data, 1, "flag for levels", err);

	if (!has_levels || !*has_levels)
		return has_levels;
	if (!take(&data, LEVEL_BYTES, "levels", err))
		return false;
	packed->levels_at = has_levels + 1 - start;
	return true;
}

static void drop_layers(struct hg_packed *packed)
{
	for (size_t i = 0; i < HG_LAYERS; i++) {
		free(packed->layers[i].entries);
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
		packed->bytes += 2 * packed->layers[i].entry_count * sizeof(struct hg_palette_entry);
	return packed;
}

void hg_packed_free(struct hg_packed *packed)
{
	drop_layers(packed);
	free(packed->damage);
	free(packed);
}

static int32_t value_at(const struct hg_layer *layer, const uint8_t *data, unsigned index)
{
	if (layer->type == EMPTY)
		return 0;

	int32_t key = key_at(layer, data, index);
	const struct hg_palette_entry *entry = layer->entries;

	if ((size_t)key < layer->entry_count && entry[key].key == key)
		return entry[key].value;
	entry = bsearch(&key, entry, layer->entry_count, sizeof *entry, by_number);
	return entry->value;
}

struct hg_cell hg_packed_cell(const struct hg_packed *packed, const uint8_t *data, unsigned index)
{
	struct hg_cell cell = { 0 };

	for (size_t i = 0; packed && i < HG_LAYERS; i++)
		cell.of[i] = value_at(&packed->layers[i], data, index);
	/* Unlike keys, levels have the even cell in the low half. */
	if (packed && packed->levels_at)
		cell.of[HG_LAYER_LEVEL] = data[packed->levels_at + index / 2] >> (index % 2 ? 4 : 0) & 15;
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
