/* How a live server's answers differed from the captured ones. */
#pragma once

#include "replay/replay.h"

/* Prints it for each client that dialled. */
void hg_replay_summarize(const struct hg_replay *replay, bool json);
