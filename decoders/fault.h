/* Errors that name a field: `updates[2].model.id: REASON`. A walk that fails gives the reason, and each
 * level adds its step on the way out, so a walk that succeeds pays nothing. Private to decoders/.
 * All of these return false. */
#pragma once

#include "base/error.h"

#define HG_COLD __attribute__((cold))

#define hg_fault(err, ...) hg_fail(err, ": " __VA_ARGS__)
HG_COLD bool hg_fault_in_field(struct hg_error *err, const char *name);
HG_COLD bool hg_fault_in_element(struct hg_error *err, size_t index);
/* Called last, it makes the text fit to show. */
HG_COLD bool hg_fault_finish(struct hg_error *err);
