/* What the files that parse, bind and test a condition share. */
#pragma once

#include "base/netmask.h"
#include "filters/rules/condition.h"
#include "filters/rules/literals.h"
#include "filters/rules/variable.h"

enum hg_operator {
	HG_OP_OR,
	HG_OP_AND,
	HG_OP_NOT,
	HG_OP_TRUE,
	HG_OP_COMPARE,
	HG_OP_CONTAINS,
	HG_OP_MATCHES,
	HG_OP_IN,
	HG_OP_HAS
};

struct hg_condition_node {
	enum hg_operator op;
	struct hg_condition_node *first, *next; /* the operands of or, and, not; this one's sibling */

	/* The remaining fields are for a test. */
	struct hg_condition_node *next_test;
	size_t index;
	struct hg_lexeme subject, sign, object;
	const struct hg_variable *variable; /* NULL for a path */
	bool counts_capitals;               /* `.capitals` has been taken off the subject */
	unsigned orders;                    /* of a comparison: the hg_scalar_order bits for which it holds */
	struct hg_scalar literal;
	struct hg_netmask range; /* compare, for an address */
	pcre2_code *pattern;
	bool refers_back;            /* the pattern has a back reference */
	struct hg_literals literals; /* contains, matches */
	struct hg_list *list;
	const struct hg_words *words;
	struct hg_path_use use;
	bool names_a_packet; /* the subject has been seen to start with a packet's name */
};

struct hg_condition {
	struct hg_condition_node *root, *tests;
	size_t test_count;
};

struct hg_condition_binding {
	const struct hg_condition_node *root;
	const struct hg_field_path *paths[]; /* by test; NULL where this type lacks it */
};

/* A bit for each hg_scalar_kind that the test can hold for. */
unsigned hg_test_kinds(const struct hg_condition_node *test);
/* Gives the path that a test reads in a packet of this type. False if it reads none there: it asks a
 * variable, names another packet, or only names this one. */
bool hg_test_path_in(const struct hg_condition_node *test, const struct hg_schema *schema,
		     const struct hg_packet_type *type, struct hg_span *path);
