#include "tests/bench/bench.h"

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

double samples_median(struct samples *samples)
{
	qsort(samples->values, samples->count, sizeof samples->values[0], rising);
	return (samples->values[samples->count / 2] + samples->values[(samples->count - 1) / 2]) / 2;
}

const char *samples_text(struct samples *samples, int decimals)
{
	static char text[96];
	double median = samples_median(samples);

	snprintf(text, sizeof text, "%.*f (%.*f-%.*f)", decimals, median, decimals, samples->values[0],
		 decimals, samples->values[samples->count - 1]);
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
