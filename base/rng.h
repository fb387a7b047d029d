/* Seeded numbers (SplitMix64) for stand-ins and tests. Never for secrets. */
#pragma once

#include <stdint.h>

struct hg_rng {
	uint64_t state; /* starts as the seed */
};

static inline uint64_t hg_rng_next(struct hg_rng *rng)
{
	uint64_t z = rng->state += 0x9e3779b97f4a7c15;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
	z = (z ^ z >> 27) * 0x94d049bb133111eb;
	return z ^ z >> 31;
}

/* From 0 to bound - 1. */
static inline uint32_t hg_rng_below(struct hg_rng *rng, uint32_t bound)
{
	return (hg_rng_next(rng) >> 32) * bound >> 32;
}

/* From 0 to just under 1. */
static inline double hg_rng_unit(struct hg_rng *rng)
{
	return (double)(hg_rng_next(rng) >> 11) * 0x1p-53;
}
