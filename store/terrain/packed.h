/* The data of SetChunk and SetFluids: checking it once, reading cells in place, and writing it anew. */
#pragma once

#include "base/buf.h"

enum {
	HG_CELLS = 32768,
	HG_LAYERS = 3,
	/* No data is read beyond this: three layers of the widest keys, with every entry. */
	HG_PACKED_MAX_BYTES = HG_LAYERS * (3 + UINT16_MAX * 8 + HG_CELLS * 2),
};

/* The two halves of a section, which are sent apart. */
enum hg_plane_kind { HG_BLOCKS, HG_FLUIDS, HG_PLANES };

enum { HG_LAYER_ID, HG_LAYER_FILLER, HG_LAYER_ROTATION, HG_LAYER_LEVEL = HG_LAYER_FILLER };

struct hg_cell {
	int32_t of[HG_LAYERS];
};

struct hg_palette_entry {
	int32_t key, value;
};

struct hg_layer {
	unsigned type;
	size_t keys_at;                   /* in the data */
	struct hg_palette_entry *entries; /* by rising key; every cell's is among them */
	size_t entry_count;
};

struct hg_packed {
	char *damage; /* what is wrong with the data, or NULL. If it is damaged, every cell is zero */
	struct hg_layer layers[HG_LAYERS];
	size_t levels_at; /* or 0 */
	size_t bytes;     /* of memory, without the data */
};

/* The data is untrusted. The result does not point into it: the calls below are given the same bytes again.
 */
struct hg_packed *hg_packed_new(enum hg_plane_kind kind, struct hg_span data);
void hg_packed_free(struct hg_packed *packed);
/* NULL stands for all zero. */
struct hg_cell hg_packed_cell(const struct hg_packed *packed, const uint8_t *data, unsigned index);
/* Whether any cell has this key. */
bool hg_layer_uses(const struct hg_layer *layer, const uint8_t *data, int32_t key);
/* Appends the data for HG_CELLS cells. Equal cells give equal bytes. */
void hg_pack(enum hg_plane_kind kind, const struct hg_cell *cells, struct hg_buf *out);
