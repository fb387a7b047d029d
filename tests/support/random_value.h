/* Seeded values of any type, for property tests. */
#pragma once

#include "base/rng.h"
#include "decoders/value.h"

/* A small value that encodes. Over many calls every field, member and enum value occurs, and so do the
 * extremes of numbers, non-finite floats, and text with NUL, control characters and all UTF-8 lengths. */
struct hg_value *random_value(struct hg_rng *rng, struct hg_arena *arena, const struct hg_type *type);
