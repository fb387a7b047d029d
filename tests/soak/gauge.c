#include "tests/soak/gauge.h"

#include <dirent.h>
#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "tests/support/test.h"

void gauge_fini(struct gauge *gauge)
{
	free(gauge->samples);
}

long gauge_descriptors(pid_t pid)
{
	char path[64];
	long count = 0;

	snprintf(path, sizeof path, "/proc/%d/fd", (int)pid);

	DIR *folder = opendir(path);

	assert_non_null(folder);
	for (const struct dirent *entry; (entry = readdir(folder));)
		count += *entry->d_name != '.';
	closedir(folder);
	return count;
}

static long resident_kib(pid_t pid)
{
	char text[128], *resident;

	snprintf(text, sizeof text, "/proc/%d/statm", (int)pid);

	FILE *file = fopen(text, "re");

	assert_non_null(file);
	assert_non_null(fgets(text, sizeof text, file));
	fclose(file);
	resident = strchr(text, ' ');
	assert_non_null(resident);
	return strtol(resident, NULL, 10) * (sysconf(_SC_PAGESIZE) / 1024);
}

void gauge_sample(struct gauge *gauge, pid_t pid)
{
	struct gauge_sample sample = { { resident_kib(pid), gauge_descriptors(pid) } };

	HG_APPEND(gauge->samples, gauge->count, sample);
}

static int rising(const void *a, const void *b)
{
	return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

long gauge_median(const struct gauge *gauge, enum gauge_kind kind, size_t from, size_t to)
{
	assert_true(from < to);

	long *values = hg_alloc(to - from, sizeof *values);

	for (size_t i = from; i < to; i++)
		values[i - from] = gauge->samples[i].values[kind];
	qsort(values, to - from, sizeof *values, rising);

	long median = values[(to - from) / 2];

	free(values);
	return median;
}

bool gauge_is_flat(const struct gauge *gauge, enum gauge_kind kind, long allowed)
{
	size_t third = gauge->count / 3;
	long earlier = gauge_median(gauge, kind, third, 2 * third);
	long later = gauge_median(gauge, kind, 2 * third, gauge->count);

	printf("%s: %ld in the middle third, %ld in the last; %+ld, of %ld allowed\n",
	       kind == GAUGE_KIB ? "resident KiB" : "descriptors", earlier, later, later - earlier, allowed);
	return later - earlier <= allowed;
}
