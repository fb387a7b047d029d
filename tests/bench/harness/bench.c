#include "tests/bench/harness/bench.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void samples_add(struct samples *samples, double value)
{
	if (samples->count == BENCH_MAX_RUNS)
		bench_fail("more than %d runs", BENCH_MAX_RUNS);
	samples->values[samples->count++] = value;
}

static int rising(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double quantile(double *values, size_t count, double share)
{
	double place = share * (double)(count - 1);

	qsort(values, count, sizeof *values, rising);
	return (values[(size_t)floor(place)] + values[(size_t)ceil(place)]) / 2;
}

double samples_median(const struct samples *samples)
{
	struct samples sorted = *samples;

	return quantile(sorted.values, sorted.count, 0.5);
}

const char *samples_text(const struct samples *samples, int decimals)
{
	static char text[96];
	struct samples sorted = *samples;
	double median = quantile(sorted.values, sorted.count, 0.5);

	snprintf(text, sizeof text, "%.*f (%.*f-%.*f)", decimals, median, decimals, sorted.values[0],
		 decimals, sorted.values[sorted.count - 1]);
	return text;
}

static double seconds(clockid_t clock)
{
	struct timespec time;

	if (clock_gettime(clock, &time))
		bench_fail("a process that is being measured has ended");
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

double wall_s(void)
{
	return seconds(CLOCK_MONOTONIC);
}

double cpu_s(pid_t pid)
{
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock))
		bench_fail("process %d has ended", (int)pid);
	return seconds(clock);
}

void bench_fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	exit(1);
}
