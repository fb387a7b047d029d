/* The clocks, in microseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline int64_t hg_clock_us(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static inline int64_t hg_unix_us(void)
{
	return hg_clock_us(CLOCK_REALTIME);
}

static inline int64_t hg_steady_us(void)
{
	return hg_clock_us(CLOCK_MONOTONIC);
}
