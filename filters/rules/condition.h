/* Conditions. One is parsed once, bound to each packet type that it may meet, and checked; from then on any
 * thread may test packets against it. */
#pragma once

#include "decoders/schema/catalog.h"
#include "filters/rules/list.h"
#include "filters/rules/path.h"

struct hg_condition;
struct hg_condition_binding;
struct hg_tester;

/* NULL on error. It lives in the lexer's arena. */
struct hg_condition *hg_condition_parse(struct hg_lexer *lexer, struct hg_lists *lists);
/* These two take NULL. */
void hg_condition_fini(struct hg_condition *condition);
bool hg_condition_needs_store(const struct hg_condition *condition);

/* NULL if it can hold for no packet of this type. For a NULL type only variables have values. */
const struct hg_condition_binding *hg_condition_bind(struct hg_condition *condition, struct hg_arena *arena,
						     const struct hg_packet_type *type);
/* Whether it would read a field of this packet, were it not opaque. Call it after binding the other types. If
 * `is_named`, the rule names the packet, and a field that no other type has is no error: this one may have
 * it. */
bool hg_condition_meets_opaque(struct hg_condition *condition, const struct hg_schema *schema,
			       const struct hg_packet_type *type, bool is_named);
/* After all the binding: reports a name that no type had, or a comparison that none of them allows. */
bool hg_condition_check(struct hg_condition *condition, struct hg_lexer *lexer,
			const struct hg_catalog *catalog);

/* One thread's scratch memory. */
struct hg_tester *hg_tester_new(void);
void hg_tester_free(struct hg_tester *tester);

enum { HG_PATTERN_STEPS = 1000000 };
enum hg_overdraft { HG_OVERDRAFT_NONE, HG_OVERDRAFT_WORDS, HG_OVERDRAFT_PATTERNS };

/* Before each packet. Word lists may search this much of it, and patterns take HG_PATTERN_STEPS in all. */
void hg_tester_allow(struct hg_tester *tester, size_t bytes);
/* The matcher to search this text with, or NULL once there is an overdraft. */
struct hg_matcher *hg_tester_matcher(struct hg_tester *tester, struct hg_span text);
/* Which search was given up. If one was, what a condition answered means nothing. */
enum hg_overdraft hg_tester_overdraft(const struct hg_tester *tester);
/* Lets later searches use what is left of the allowance. */
void hg_tester_forgive(struct hg_tester *tester);

bool hg_condition_holds(const struct hg_condition_binding *binding, struct hg_tester *tester,
			const struct hg_packet *packet);

/* What a path's binding has shown so far, for the errors of conditions and of actions. Zero it at first. */
struct hg_path_use {
	struct hg_path_miss miss;
	unsigned kinds;   /* a bit for each hg_scalar_kind at its end */
	const char *type; /* one of those types' names */
	bool has_many_types;
	bool may_be_opaque;       /* it was meant for a packet whose fields are not known */
	bool has_free_text;       /* text that is no enum */
	struct hg_nearest choice; /* `wrong` is set by the caller, and is offered the values of every enum */
};

void hg_path_use_add(struct hg_path_use *use, const struct hg_field_path *path);
/* Reports a path that fitted no type. */
bool hg_path_use_check(struct hg_path_use *use, struct hg_lexer *lexer, const struct hg_lexeme *at,
		       struct hg_span path);
/* Reports text that can only be an enum's value, and is none. */
bool hg_path_use_check_choice(struct hg_path_use *use, struct hg_lexer *lexer, const struct hg_lexeme *at);
