/* The time by which old state is deleted. A clock that has jumped ahead may be wrong, and a deletion cannot
 * be undone, so a jump counts only once it has lasted for a week. Until then, time passes as before. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A zeroed one believes its first reading. */
struct hg_settled_clock {
	bool is_set;
	int64_t offset_us; /* of Unix time from the steady clock */
	int64_t agreed_us; /* by the steady clock, when the two last agreed */
};

/* In Unix microseconds. */
int64_t hg_settled_clock_read(struct hg_settled_clock *clock, int64_t unix_us, int64_t steady_us);
/* Reads the process's own, from any thread. */
int64_t hg_settled_us(void);
