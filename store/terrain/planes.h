/* The two planes of a section, kept for each thread and named by a number. Players who have the same unedited
 * data share one pair, so a section costs each of them four bytes of it. */
#pragma once

#include "store/terrain/patch.h"
#include "store/terrain/section_data.h"

struct hg_overlay {
	size_t count;
	struct hg_edit edits[]; /* one for a cell at most */
};

struct hg_plane {
	struct hg_content *content; /* see section_data.h; NULL if all is zero */
	struct hg_content *patch;   /* over the content; or NULL */
	struct hg_overlay *overlay; /* over both; or NULL */
};

/* It has at most one pair for each section. Pair 0 is all zero, and needs no release. */
struct hg_plane_pool;

struct hg_plane_pool *hg_plane_pool_of(struct hg_shadows *shadows);

/* Both planes. This pointer and the next last until any pair is changed. */
const struct hg_plane *hg_planes_get(const struct hg_plane_pool *pool, uint32_t pair);
/* Makes the pair the caller's alone, so that its patches and overlays may change. */
struct hg_plane *hg_planes_own(struct hg_plane_pool *pool, uint32_t *pair);
/* Replaces one plane with unedited content, which may be NULL, and takes over the caller's hold on that. */
void hg_planes_set(struct hg_plane_pool *pool, uint32_t *pair, enum hg_plane_kind kind,
		   struct hg_content *content);
/* Leaves *pair 0. */
void hg_planes_release(struct hg_plane_pool *pool, uint32_t *pair);
