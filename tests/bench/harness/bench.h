/* What the benchmarks share: clocks, and the summary of repeated runs. */
#pragma once

#include <stdnoreturn.h>
#include <sys/types.h>

#include "base/span.h"

enum { BENCH_MAX_RUNS = 32 };

struct samples {
	double values[BENCH_MAX_RUNS];
	size_t count;
};

/* Sorts the values. */
double quantile(double *values, size_t count, double share);

void samples_add(struct samples *samples, double value);
double samples_median(const struct samples *samples);
/* "median (least-most)" with this many decimals. Valid until the next call. */
const char *samples_text(const struct samples *samples, int decimals);

double wall_s(void);
/* User and system time of all threads of a process; pid 0 is this one. */
double cpu_s(pid_t pid);

noreturn void bench_fail(const char *format, ...) HG_PRINTF(1);
