/* The time that one more ban takes, through the control socket and until it is saved, beside 100,000 others.
 *
 *   make bench T=bans
 */
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "gateway/services/control/protocol.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

enum { BANS = 100000, RUNS = 200, TARGET_US = 10000 };

/* Names and addresses take turns. */
static json_t *target_numbered(int n)
{
	return n % 2 ? json_sprintf("Player%d", n)
		     : json_sprintf("10.%d.%d.%d", n >> 16, n >> 8 & 255, n & 255);
}

static void write_bans(void)
{
	json_t *rows = json_array(), *file = json_pack("{si so}", "format", 1, "sanctions", rows);
	struct hg_error err;

	for (int n = 0; n < BANS; n++)
		json_array_append_new(rows,
				      json_pack("{ss so}", "kind", "ban", "target", target_numbered(n)));
	assert_true(hg_folder_make(scratch_path("state"), &err));
	assert_int_equal(json_dump_file(file, scratch_path("state/bans.json"), 0), 0);
	json_decref(file);
}

static int64_t time_ban(const char *socket, int n)
{
	json_t *request = json_pack("{si ss s[o]}", "version", HG_CONTROL_VERSION, "verb", "ban", "args",
				    target_numbered(n));
	struct hg_error err;
	int64_t start_us = hg_steady_us();
	json_t *answer = hg_control_ask(socket, request, &err);
	int64_t took_us = hg_steady_us() - start_us;

	assert_non_null(answer);
	assert_int_equal(json_array_size(json_object_get(answer, "errors")), 0);
	json_decref(answer);
	json_decref(request);
	return took_us;
}

static int compare(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

int main(void)
{
	int64_t took_us[RUNS];

	write_bans();

	const char *socket = scratch_path("state/control.sock");
	struct rig *rig = RIG(.args = ARGS("--state-dir", scratch_path("state")));

	for (int run = 0; run < RUNS; run++)
		took_us[run] = time_ban(socket, BANS + run);
	rig_stop(rig);
	qsort(took_us, RUNS, sizeof *took_us, compare);

	int64_t median_us = took_us[RUNS / 2], p95_us = took_us[RUNS * 95 / 100];

	printf("Bans: %d more beside %d\n  median %.2f ms, 95th percentile %.2f ms; the target of %d ms is "
	       "%s\n",
	       RUNS, BANS, (double)median_us / 1000, (double)p95_us / 1000, TARGET_US / 1000,
	       p95_us < TARGET_US ? "met" : "missed");
	return 0;
}
