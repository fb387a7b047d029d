/* Moderation for a capture. It counts strikes in memory by the capture's clock, so that each packet gets the
 * effects that it would set off, and it mutes, bans and alerts nobody. */
#pragma once

#include "filters/moderation/moderation.h"

struct hg_dry_run;

struct hg_dry_run *hg_dry_run_new(struct hg_inspector *inspector);
/* Before the inspector. */
void hg_dry_run_free(struct hg_dry_run *run);
