/* The `limit` action: whose packets count together.
 *
 * The counts are shared by all workers. `by text` ignores case, accents, look-alikes, spaces and
 * punctuation. */
#pragma once

#include "filters/rules/rule.h"

/* Counts the packet, or returns true if it is one too many. Folding a text uses the tester's allowance. */
bool hg_limit_is_exceeded(const struct hg_rule *rule, struct hg_tester *tester,
			  const struct hg_packet *packet);
