/* CPU time for chunks that never repeat, beside that of inflating them. docs/operate/performance.md has the
 * method, and trial.h the settings. */
#include <stdio.h>
#include <zstd.h>

#include "tests/bench/harness/explore.h"

enum { RUNS = 5 };

/* Returns the CPU seconds. */
static double inflate_all(const struct explore *explore, size_t *inflated_bytes)
{
	static uint8_t payload[1 << 20];
	const struct hg_schema *schema = traffic_get()->world.schema;
	ZSTD_DCtx *context = ZSTD_createDCtx();
	struct hg_framer framer = { 0 };
	struct hg_frame frame;
	double start = cpu_s(0);

	*inflated_bytes = 0;
	for (size_t i = 0; i < EXPLORERS; i++) {
		struct hg_span rest = hg_buf_span(&explore->trails[i].bytes);

		while (hg_framer_next(&framer, &rest, INT32_MAX, &frame) == HG_OK) {
			if (!hg_schema_packet(schema, frame.id)->compressed)
				continue;

			size_t len = ZSTD_decompressDCtx(context, payload, sizeof payload, frame.body.p,
							 frame.body.len);

			if (ZSTD_isError(len))
				bench_fail("a chunk does not inflate: %s", ZSTD_getErrorName(len));
			*inflated_bytes += len;
		}
	}

	double spent = cpu_s(0) - start;

	hg_framer_fini(&framer);
	ZSTD_freeDCtx(context);
	return spent;
}

int main(void)
{
	static struct samples cpu_ms[CONTENDERS], mb_per_s[CONTENDERS], zstd_ms, floor_ms;
	int runs = trial_runs(RUNS);
	struct explore explore;
	size_t inflated_bytes = 0;

	explore_init(&explore);

	double mb = (double)explore.bytes / 1e6;

	printf("Chunks that never repeat: %d players, %zu columns in %.1f MB, %d runs\n", EXPLORERS,
	       explore.columns, mb, runs);
	for (int run = 0; run < runs; run++) {
		for (enum contender it = 0; it < CONTENDERS; it++) {
			if (!trial_is_chosen(it))
				continue;

			struct trial trial = explore_run(&explore, it, 1);

			samples_add(&mb_per_s[it], mb / trial.wall_s);
			if (it != DIRECT)
				samples_add(&cpu_ms[it], trial.proxy_cpu_s * 1e3 / mb);
		}
		samples_add(&zstd_ms, inflate_all(&explore, &inflated_bytes) * 1e3 / mb);
		if (cpu_ms[BARE].count)
			samples_add(&floor_ms, cpu_ms[BARE].values[run] + zstd_ms.values[run]);
	}
	printf("  they inflate to %.0f MB\n", (double)inflated_bytes / 1e6);
	for (enum contender it = 0; it < CONTENDERS; it++)
		trial_print(contender_names[it], &mb_per_s[it], 0, "MB/s");
	for (enum contender it = 0; it < CONTENDERS; it++)
		trial_print(contender_names[it], &cpu_ms[it], 1, "CPU-ms a MB");
	trial_print("zstd", &zstd_ms, 1, "CPU-ms a MB");
	trial_judge("full / (bare + zstd)", &cpu_ms[FULL], &floor_ms, 1.2);
	explore_fini(&explore);
	return 0;
}
