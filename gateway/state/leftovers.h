/* A start removes the half-written files that a crash has left, which take room and may hold tokens. */
#pragma once

#include "gateway/config/config.h"

/* In the state folder, which must be ours, and the schema folder. */
void hg_leftovers_clear(const struct hg_config *config);
