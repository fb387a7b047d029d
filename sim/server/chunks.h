/* The terrain as the server streams it: a square of columns around the origin, with nothing beyond.
 * A column's frames are made once for each build and kept until it is edited. A `schema_index` is a schema's
 * place in the catalog. */
#pragma once

#include "sim/server/server.h"
#include "sim/walker.h"

enum { HG_SIM_WORLD_SIDE = 32 }; /* in columns */

struct hg_sim_chunks;

/* The columns that one player has loaded. A zeroed struct has none. */
struct hg_sim_loaded_chunks {
	bool loaded[HG_SIM_WORLD_SIDE][HG_SIM_WORLD_SIDE];
	int x, z, radius; /* what was last asked for */
	bool complete;
	bool withheld[HG_SIM_WORLD_SIDE][HG_SIM_WORLD_SIDE];
};

struct hg_sim_edit {
	int x, y, z, block;
};

struct hg_sim_chunks *hg_sim_chunks_new(const struct hg_sim_options *options);
void hg_sim_chunks_free(struct hg_sim_chunks *chunks);

/* One tick's worth: unloads what is left behind, and sends a few columns, the nearest first, unless the
 * stream is backed up. */
void hg_sim_chunks_stream(struct hg_sim_chunks *chunks, struct hg_sim_loaded_chunks *loaded,
			  struct hg_point at, int radius, struct hg_endpoint *endpoint, size_t schema_index);
/* The map's tile for that place. */
void hg_sim_chunks_send_map(const struct hg_sim_chunks *chunks, struct hg_endpoint *endpoint,
			    struct hg_point at);

/* Places or breaks a block in the column of that place. False if it is beyond the terrain. */
bool hg_sim_chunks_edit(struct hg_sim_chunks *chunks, struct hg_point at, struct hg_rng *rng,
			struct hg_sim_edit *edit);
void hg_sim_chunks_send_edit(struct hg_endpoint *endpoint, const struct hg_sim_edit *edit);
/* Sends the edit if the player has its column. */
void hg_sim_chunks_tell(const struct hg_sim_loaded_chunks *loaded, struct hg_endpoint *endpoint,
			const struct hg_sim_edit *edit);

/* Faults. The first unloads the column of that place, and never sends it again. The second sends that
 * column's lowest section with half of its data. */
void hg_sim_chunks_withhold(struct hg_sim_loaded_chunks *loaded, struct hg_endpoint *endpoint,
			    struct hg_point at);
void hg_sim_chunks_send_damaged(struct hg_sim_chunks *chunks, struct hg_endpoint *endpoint,
				struct hg_point at);
