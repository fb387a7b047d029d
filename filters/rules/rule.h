/* A rule, as the files that parse, bind and enforce it share it.
 *
 * However many targets cover a packet, the condition is tested once, before any edit, and the rule counts one
 * hit. A reply waits until the client is in a world. A `set` does nothing if the struct that holds its field
 * is absent. For an opaque packet, packet.size is that of the body as it came. */
#pragma once

#include "base/table.h"
#include <stdatomic.h>

#include "filters/rules/condition.h"
#include "filters/rules/prefilter.h"
#include "filters/rules/rules.h"

enum hg_rule_action {
	HG_ACT_PASS,
	HG_ACT_DROP,
	HG_ACT_KICK,
	HG_ACT_CENSOR,
	HG_ACT_LIMIT,
	HG_ACT_SET,
	HG_ACT_LOG,
	HG_ACT_DUMP
};

/* Whose packets a limit counts together. */
enum hg_limit_scope { HG_BY_PLAYER, HG_BY_IP, HG_BY_ALL, HG_BY_TEXT };

struct hg_target {
	struct hg_target *next;
	struct hg_lexeme token;
	struct hg_span name, path; /* before and after its first dot */
	bool matched;
	const struct hg_schema *fitted; /* set: the first build in which the value fits */
	struct hg_path_use use;
};

/* An opaque packet that a rule covers, and cannot work on. */
struct hg_disabled {
	struct hg_disabled *next;
	const struct hg_schema *schema;
	const struct hg_packet_type *type;
	bool drops; /* every such packet from a player */
};

struct hg_rule {
	enum hg_rule_action action;
	const char *label; /* its own, or FILE:LINE */
	const char *path;
	unsigned line;
	atomic_uint_fast64_t *hits; /* the only part of a rule that changes after loading */
	uint64_t identity;          /* the same after a reload */
	struct hg_target *targets;
	struct hg_condition *condition; /* or NULL */
	const char *reply;              /* or NULL */
	struct hg_effect_set effects;
	struct hg_lexeme then_token;
	struct hg_disabled *disabled;

	const struct hg_words *words; /* censor */
	size_t count;                 /* limit */
	int64_t period_us;
	enum hg_limit_scope scope;
	struct hg_lexeme scope_token;
	struct hg_scalar value; /* set */
	struct hg_lexeme value_token;
};

struct hg_bound_field {
	struct hg_bound_field *next;
	const struct hg_field_path *path;
};

/* A rule for one packet type and direction. */
struct hg_bound_rule {
	const struct hg_rule *rule;
	const struct hg_condition_binding *condition; /* NULL if it always holds */
	struct hg_bound_field *fields; /* censor, set: one for each target that covers the type */
	bool is_blind; /* it needs a field of an opaque packet, and drops the packet instead */
};

struct hg_rule_chain {
	struct hg_prefilter rules;
	struct hg_bound_rule *last;
};

struct hg_rules {
	struct hg_table label_counts; /* a size_t for each label */
	const struct hg_catalog *catalog;
	struct hg_arena arena;
	struct hg_lists lists;
	struct hg_rule **all;
	size_t count;
	struct hg_step *steps;
	size_t step_count;
	struct hg_rule_chain **chains; /* by schema; in each, two for each packet type */
};

/* Parses and adds the rule or the step that starts with `word`, which has been taken. */
void hg_rule_parse(struct hg_rules *rules, struct hg_lexer *lexer, struct hg_lexeme word);
/* Reports whatever is left of the statement, where `what` was expected. False if the statement has an error.
 */
bool hg_rule_require_end(struct hg_lexer *lexer, const char *what);

/* Adds the rule to the chain of every packet type that it applies to, or reports why it cannot. */
void hg_rule_bind(struct hg_rules *rules, struct hg_rule *rule, struct hg_lexer *lexer);

bool hg_target_selects(const struct hg_target *target, const struct hg_packet_type *type, enum hg_dir dir);
/* Whether it would drop or edit a type that the connection depends on. */
bool hg_rule_passes_over(const struct hg_rule *rule, const struct hg_packet_type *type);
/* Whether a `set` rule's value fits a field at the end of the path. */
bool hg_rule_value_fits(const struct hg_rule *rule, const struct hg_field_path *path);

/* Gives a `set` rule's value to a field. False if it does not fit. */
bool hg_rule_assign(const struct hg_rule *rule, struct hg_value *field);
