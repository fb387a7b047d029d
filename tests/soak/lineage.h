/* Upgrades of a rig's gateway, and the old processes that they leave behind. */
#pragma once

#include "tests/support/rig.h"

/* Starts zeroed. */
struct lineage {
	pid_t *old; /* those that have not ended */
	size_t count, most, upgrades;
};

/* Runs `ctl upgrade`, with `--within` unless that is NULL. The rig's gateway is then the new process. */
void lineage_upgrade(struct lineage *lineage, struct rig *rig, const char *within);
/* Waits until every old process has ended by itself. A status other than 0 fails the test. */
void lineage_finish(struct lineage *lineage, struct rig *rig);
