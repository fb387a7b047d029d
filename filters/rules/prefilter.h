/* The rules for one packet type, in order, each with the trigrams that a packet needs for its condition to
 * hold. The packet's texts are read once, and a rule that cannot hold then costs a look at one bit. */
#pragma once

#include "filters/rules/condition.h"
#include "filters/rules/trigrams.h"

struct hg_bound_rule;

/* Zeroed, it has no rules. It lives in the arena that it is given. */
struct hg_prefilter {
	struct hg_prefilter_entry *entries;
	size_t count;
	struct hg_prefilter_source *sources; /* the fields and variables that the entries are about */
};

/* `condition` is the rule's, or NULL. */
void hg_prefilter_add(struct hg_prefilter *prefilter, struct hg_arena *arena,
		      const struct hg_bound_rule *rule, const struct hg_condition_binding *condition);

/* Before hg_prefilter_next(), and again whenever the packet may have changed. */
void hg_prefilter_read(const struct hg_prefilter *prefilter, const struct hg_packet *packet,
		       struct hg_trigram_set *set);
/* The next rule whose condition may hold, or NULL. Start with *cursor 0. */
const struct hg_bound_rule *hg_prefilter_next(const struct hg_prefilter *prefilter,
					      const struct hg_trigram_set *set, size_t *cursor);
