/* A QUIC capture of the stand-in world, with its secrets embedded. */
#pragma once

#include <stdint.h>

/* The players join, and play until the capture has at least this size and this much time has passed. */
struct scene {
	int build, players, creatures;
	uint64_t bytes, play_ms;
};

struct footage {
	uint64_t bytes, packets, sections, entity_updates, movements;
	double seconds;
};

/* It is made in a child, because a program's peak memory starts at that of its parent. */
struct footage footage_make(const char *path, struct scene scene);
