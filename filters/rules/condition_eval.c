#include "base/alloc.h"
#include "filters/rules/condition_tree.h"
#include "filters/rules/search.h"
#include "filters/rules/text_traits.h"

enum {
	BACKTRACK_BYTES = 256 << 10,
	STEP_WORK = 8, /* trying one item of a pattern costs about as much as passing over so many bytes */
	PACKET_WORK = HG_PATTERN_STEPS * STEP_WORK,
};

struct hg_tester {
	pcre2_match_data *match;
	pcre2_match_context *context;
	pcre2_jit_stack *stack;
	struct hg_matcher *matcher;
	size_t allowed_bytes, allowed_work;
	enum hg_overdraft overdraft;
	size_t position; /* of the running pattern's latest step */
	bool refers_back;
};

static bool spend(size_t *allowed, size_t cost)
{
	if (cost > *allowed)
		return false;
	*allowed -= cost;
	return true;
}

/* PCRE2's own match limit counts afresh at each place in the text, and takes a repeat of any length for one
 * step, so it bounds no time. This is called before each item of a pattern. */
static int count_step(pcre2_callout_block *step, void *user)
{
	struct hg_tester *tester = user;
	size_t at = step->current_position;
	size_t work = STEP_WORK + (at > tester->position ? at - tester->position : 0);

	/* A back reference may compare all of a group, and then fail without having moved. */
	for (size_t i = 1; tester->refers_back && i < step->capture_top; i++)
		if (step->offset_vector[2 * i + 1] > step->offset_vector[2 * i])
			work += (step->offset_vector[2 * i + 1] - step->offset_vector[2 * i]) / STEP_WORK;
	tester->position = at;
	return spend(&tester->allowed_work, work) ? 0 : PCRE2_ERROR_CALLOUT;
}

struct hg_tester *hg_tester_new(void)
{
	struct hg_tester *tester = HG_NEW(struct hg_tester);

	tester->match = pcre2_match_data_create(1, NULL);
	tester->context = pcre2_match_context_create(NULL);
	tester->stack = pcre2_jit_stack_create(32 << 10, BACKTRACK_BYTES, NULL);
	tester->matcher = hg_matcher_new();
	pcre2_set_callout(tester->context, count_step, tester);
	pcre2_set_heap_limit(tester->context, BACKTRACK_BYTES >> 10);
	pcre2_jit_stack_assign(tester->context, NULL, tester->stack);
	return tester;
}

void hg_tester_free(struct hg_tester *tester)
{
	pcre2_match_data_free(tester->match);
	pcre2_match_context_free(tester->context);
	pcre2_jit_stack_free(tester->stack);
	hg_matcher_free(tester->matcher);
	free(tester);
}

void hg_tester_allow(struct hg_tester *tester, size_t bytes)
{
	tester->allowed_bytes = bytes;
	tester->allowed_work = PACKET_WORK;
	tester->overdraft = HG_OVERDRAFT_NONE;
}

struct hg_matcher *hg_tester_matcher(struct hg_tester *tester, struct hg_span text)
{
	if (!tester->overdraft && !spend(&tester->allowed_bytes, text.len))
		tester->overdraft = HG_OVERDRAFT_WORDS;
	return tester->overdraft ? NULL : tester->matcher;
}

enum hg_overdraft hg_tester_overdraft(const struct hg_tester *tester)
{
	return tester->overdraft;
}

void hg_tester_forgive(struct hg_tester *tester)
{
	tester->overdraft = HG_OVERDRAFT_NONE;
}

struct trial {
	const struct hg_condition_node *test;
	struct hg_tester *tester;
};

static bool matches(const struct trial *trial, struct hg_span text)
{
	struct hg_tester *tester = trial->tester;
	int result = PCRE2_ERROR_CALLOUT;

	if (tester->overdraft)
		return false;
	tester->position = 0;
	tester->refers_back = trial->test->refers_back;
	/* PCRE2 may scan all of the text for a place to start, without taking a step. */
	if (spend(&tester->allowed_work, STEP_WORK + text.len))
		result = pcre2_match(trial->test->pattern, text.p, text.len, 0, 0, tester->match,
				     tester->context);
	if (result < PCRE2_ERROR_NOMATCH)
		tester->overdraft = HG_OVERDRAFT_PATTERNS;
	return result >= 0;
}

static bool is_address(const struct hg_condition_node *test)
{
	return test->variable && test->variable->is_address;
}

static unsigned compare(const struct hg_condition_node *test, const struct hg_scalar *value)
{
	struct hg_netmask address;

	if (test->counts_capitals) {
		struct hg_scalar share = hg_scalar_real(hg_text_capitals(value->text));

		return value->kind == HG_SCALAR_TEXT ? hg_scalar_compare(&share, &test->literal) : 0;
	}
	if (!is_address(test))
		return hg_scalar_compare(value, &test->literal);
	return hg_netmask_parse(value->text, &address) && hg_netmask_covers(&test->range, &address)
		       ? HG_EQUAL
		       : HG_UNEQUAL;
}

static bool holds_for(struct trial *trial, const struct hg_scalar *value)
{
	const struct hg_condition_node *test = trial->test;
	bool is_text = value->kind == HG_SCALAR_TEXT;

	switch (test->op) {
	case HG_OP_COMPARE:
		return compare(test, value) & test->orders;
	case HG_OP_CONTAINS:
		return is_text && hg_span_contains(value->text, test->literal.text);
	case HG_OP_MATCHES:
		return is_text && matches(trial, value->text);
	case HG_OP_IN:
		return is_address(test) ? hg_list_covers(test->list, value->text)
					: hg_list_holds(test->list, value);
	case HG_OP_HAS:
		return is_text && hg_search_variable(test->words, trial->tester, test->variable, value->text);
	default:
		return value->kind != HG_SCALAR_ABSENT && (value->kind != HG_SCALAR_BOOL || value->whole);
	}
}

static bool visit(void *user, struct hg_view view, struct hg_trail *trail)
{
	char room[HG_UUID_TEXT_BYTES];
	struct hg_scalar value = hg_scalar_of(view, room);

	(void)trail;
	return holds_for(user, &value);
}

static enum hg_reach reach_of(enum hg_operator op)
{
	if (op == HG_OP_TRUE)
		return HG_REACH_FIELDS;
	return op == HG_OP_COMPARE || op == HG_OP_IN ? HG_REACH_ELEMENTS : HG_REACH_TEXTS;
}

static bool test_holds(const struct hg_condition_node *test, const struct hg_field_path *path,
		       struct hg_tester *tester, const struct hg_packet *packet)
{
	struct trial trial = { test, tester };
	char room[HG_UUID_TEXT_BYTES];

	if (test->variable) {
		struct hg_scalar value =
			hg_variable_get(test->variable, (const char *)test->subject.text.p, packet, room);

		return holds_for(&trial, &value);
	}
	/* A packet's name alone selects it even if it does not decode. */
	if (path && !path->depth && test->op == HG_OP_TRUE)
		return true;
	if (path && test->op == HG_OP_HAS)
		return hg_search_finds(test->words, tester, path, packet);
	return path && hg_path_walk(path, packet->view, reach_of(test->op), visit, &trial);
}

static bool node_holds(const struct hg_condition_node *node, const struct hg_condition_binding *binding,
		       struct hg_tester *tester, const struct hg_packet *packet)
{
	if (node->op == HG_OP_NOT)
		return !node_holds(node->first, binding, tester, packet);
	if (node->op != HG_OP_OR && node->op != HG_OP_AND)
		return test_holds(node, binding->paths[node->index], tester, packet);

	bool decisive = node->op == HG_OP_OR;

	for (const struct hg_condition_node *operand = node->first; operand; operand = operand->next)
		if (node_holds(operand, binding, tester, packet) == decisive)
			return decisive;
	return !decisive;
}

bool hg_condition_holds(const struct hg_condition_binding *binding, struct hg_tester *tester,
			const struct hg_packet *packet)
{
	return node_holds(binding->root, binding, tester, packet);
}
