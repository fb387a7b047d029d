#include "tests/soak/lineage.h"

#include <jansson.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "tests/support/test.h"

static pid_t newest;

/* A new process is not our child, so it would outlive a soak that fails. It takes the old ones with it. */
static void stop_newest(void)
{
	if (newest && !kill(newest, 0))
		kill(newest, SIGTERM);
}

/* A process whose predecessor outlives it is reaped there, so its status cannot be seen. */
static size_t count_lingering(struct lineage *lineage)
{
	for (size_t i = lineage->count; i--;) {
		int status = 0;

		if (waitpid(lineage->old[i], &status, WNOHANG) <= 0 && !kill(lineage->old[i], 0))
			continue;
		assert_int_equal(status, 0);
		lineage->old[i] = lineage->old[--lineage->count];
	}
	return lineage->count;
}

void lineage_upgrade(struct lineage *lineage, struct rig *rig, const char *within)
{
	struct child ctl;

	assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
	child_start(&ctl,
		    ARGS("ctl", "--state-dir", scratch_path("state"), "--json", "upgrade",
			 within ? "--within" : NULL, within),
		    NULL);
	RIG_UNTIL(rig, child_has_ended(&ctl));
	if (child_wait(&ctl))
		fail_msg("the upgrade failed: %s", child_log(&ctl));

	json_t *row = json_loads(child_out(&ctl), 0, NULL);

	if (!newest)
		atexit(stop_newest);
	newest = (pid_t)json_integer_value(json_object_get(row, "pid"));
	assert_true(newest > 0 && newest != rig->gateway.pid);
	HG_APPEND(lineage->old, lineage->count, rig->gateway.pid);
	rig->gateway.pid = newest;
	lineage->upgrades++;
	count_lingering(lineage);
	lineage->most = HG_MAX(lineage->most, lineage->count);
	json_decref(row);
	child_fini(&ctl);
}

void lineage_finish(struct lineage *lineage, struct rig *rig)
{
	RIG_UNTIL(rig, !count_lingering(lineage));
	free(lineage->old);
	lineage->old = NULL;
}
