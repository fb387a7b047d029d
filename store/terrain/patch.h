/* A patch: edits by rising index, one for a cell at most. Making one costs by the edits, where packing costs
 * by the cells. Equal edits give equal bytes, so players can share it. */
#pragma once

#include "store/terrain/packed.h"

struct hg_edit {
	unsigned index; /* below HG_CELLS */
	struct hg_cell cell;
};

struct hg_edits {
	const struct hg_edit *p;
	size_t count;
};

/* The patch that does what these lists do, in order. The caller frees it. */
struct hg_edit *hg_patch_merge(const struct hg_edits *lists, size_t list_count, size_t *count);
/* NULL if the patch leaves that cell alone. */
const struct hg_edit *hg_patch_find(struct hg_edits patch, unsigned index);
