/* The stand-in world as frames, compressed as the game does it, and made before anything is measured. */
#pragma once

#include "tests/bench/harness/world.h"

/* Frames in numbered parts, each of which is sent in one go. Zeroed, it is empty. */
struct reel {
	struct hg_buf bytes;
	size_t *ends, count;
	size_t sections; /* that it leaves loaded */
};

struct hg_span reel_part(const struct reel *reel, size_t part);
void reel_fini(struct reel *reel);

struct traffic {
	struct world world;
	struct hg_buf tables, herd; /* the herd that players see who have none of their own */
	struct reel view;           /* the columns around the players */
};

/* Made at the first call, and kept. */
struct traffic *traffic_get(void);

/* Begins a packet with the world's pen. */
struct hg_value *traffic_begin(const char *name);
/* The frame of that packet, until the next call. */
struct hg_span traffic_frame(void);
/* Adds that packet to the reel, as a part of its own. */
void traffic_add(struct reel *reel);
/* Adds a column as one part. */
void traffic_add_column(struct reel *reel, int x, int z);
/* Adds columns until the reel has so many bytes, and unloads those that fall out of view. No two trails have
 * a column in common, nor has one with the view. */
void traffic_add_trail(struct reel *reel, size_t trail, size_t bytes);
