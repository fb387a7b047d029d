/* What the map's files share. North, which is -z, is up. */
#pragma once

#include "tui/tabs/entities.h"

/* Where the map looks. A cell is `blocks` wide and twice that high, and cells keep to a grid in the world, so
 * that the ground does not shimmer as the view moves. */
struct hg_map_view {
	struct hg_area area;
	double blocks;
	int64_t left, top; /* the area's corner, in cells from the world's origin */
	const double *eye; /* the player's position, or NULL; only while it is drawn */
	double radius;     /* of the player's view, in blocks */
};

/* The top blocks that have been looked up. Zeroed, it is ready. */
struct hg_map_ground {
	struct hg_map_patch *patches;
	size_t refreshed;   /* how many cells were ever looked up again */
	size_t stale_cells; /* cells not looked up again since the last invalidation */
};

/* Looks up a bounded number of blocks, so an edit may take some frames to show. False if it needs another. */
bool hg_map_ground_draw(struct hg_map_ground *ground, const struct hg_shadow *shadow,
			const struct hg_map_view *view);
/* Marks every cell as stale, since blocks may have been edited or have come into view. */
void hg_map_ground_invalidate(struct hg_map_ground *ground);
/* Frees it, and leaves it empty and usable. */
void hg_map_ground_fini(struct hg_map_ground *ground);
/* Draws a sign and its meaning, if both fit. Returns the x of the next. */
int hg_map_legend_entry(struct hg_area area, int x, unsigned style, const char *sign, const char *meaning);
void hg_map_ground_legend(struct hg_area area);
