/* The filter that takes out a muted player's speech, ahead of any rule. */
#pragma once

#include "gateway/worker.h"

void hg_mute_register(struct hg_worker *worker);
