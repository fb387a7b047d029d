#include "base/alloc.h"
#include "filters/rules/condition_tree.h"

enum { MAX_NESTING = 64, MAX_TESTS = 1024 };

struct parser {
	struct hg_lexer *lexer;
	struct hg_lists *lists;
	struct hg_condition *condition;
	struct hg_condition_node **last_test;
	unsigned nesting;
};

static const struct {
	const char *text;
	enum hg_operator op;
	unsigned orders;
} operators[] = {
	{ "==", HG_OP_COMPARE, HG_EQUAL },
	{ "!=", HG_OP_COMPARE, HG_UNEQUAL },
	{ "<", HG_OP_COMPARE, HG_LESS },
	{ "<=", HG_OP_COMPARE, HG_LESS | HG_EQUAL },
	{ ">", HG_OP_COMPARE, HG_GREATER },
	{ ">=", HG_OP_COMPARE, HG_GREATER | HG_EQUAL },
	{ "contains", HG_OP_CONTAINS, 0 },
	{ "~", HG_OP_MATCHES, 0 },
	{ "in", HG_OP_IN, 0 },
	{ "has", HG_OP_HAS, 0 },
};

static struct hg_condition_node *new_node(struct parser *parser, enum hg_operator op)
{
	struct hg_condition_node *node = hg_arena_alloc(parser->lexer->arena, 1, sizeof *node);

	node->op = op;
	return node;
}

static void compile_pattern(struct hg_lexer *lexer, struct hg_condition_node *test)
{
	struct hg_span text = test->literal.text;
	PCRE2_UCHAR message[128];
	PCRE2_SIZE offset;
	int code;

	test->pattern = pcre2_compile(text.p, text.len, HG_PATTERN_OPTIONS, &code, &offset, NULL);
	if (test->pattern) {
		uint32_t last_reference;

		pcre2_pattern_info(test->pattern, PCRE2_INFO_BACKREFMAX, &last_reference);
		test->refers_back = last_reference;
		test->literals = hg_literals_of_pattern(test->pattern, text);
		pcre2_jit_compile(test->pattern, PCRE2_JIT_COMPLETE);
		return;
	}
	pcre2_get_error_message(code, message, sizeof message);
	hg_lexer_fail(lexer, &test->object, "bad regular expression: %s (at its byte %zu)", message, offset);
}

static void parse_literal(struct hg_lexer *lexer, struct hg_condition_node *test)
{
	bool ordered = test->orders & (HG_LESS | HG_GREATER);

	if (!hg_scalar_parse(lexer, &test->literal))
		return;
	if (test->literal.kind == HG_SCALAR_ABSENT)
		hg_lexer_fail(lexer, &test->object, "write \"%s\" alone to ask whether it is present",
			      test->subject.text.p);
	else if (test->op != HG_OP_COMPARE && test->literal.kind != HG_SCALAR_TEXT)
		hg_lexer_fail(lexer, &test->object, "%s takes text in quotes", test->sign.text.p);
	else if (ordered && test->literal.kind != HG_SCALAR_NUMBER)
		hg_lexer_fail(lexer, &test->object, "%s takes a number", test->sign.text.p);
	else if (test->op == HG_OP_MATCHES)
		compile_pattern(lexer, test);
	else if (test->op == HG_OP_CONTAINS)
		test->literals = hg_literals_of_text(test->literal.text);
	else if (test->op == HG_OP_COMPARE && test->variable && test->variable->is_address &&
		 !hg_netmask_parse(test->literal.text, &test->range))
		hg_lexer_fail(lexer, &test->object, "expected an address, or a range such as \"10.0.0.0/8\"");
	else if (test->op == HG_OP_COMPARE)
		test->use.choice.wrong = test->literal.text;
}

static void parse_object(struct parser *parser, struct hg_condition_node *test)
{
	test->sign = hg_lexer_take(parser->lexer);
	test->object = parser->lexer->token;
	if (test->op != HG_OP_IN && test->op != HG_OP_HAS) {
		parse_literal(parser->lexer, test);
		return;
	}
	test->list = hg_lists_parse(parser->lists, parser->lexer);
	if (test->list && test->op == HG_OP_HAS)
		test->words = hg_list_words(parser->lists, test->list);
	else if (test->list && test->variable && test->variable->is_address)
		hg_list_index_ranges(test->list);
	else if (test->list)
		hg_list_index(test->list);
	if (test->list && test->op == HG_OP_IN && test->variable)
		hg_list_check(parser->lists, test->list, test->variable->name, parser->lexer, &test->object);
}

static void find_variable(struct hg_lexer *lexer, struct hg_condition_node *test)
{
	const char *name = (const char *)test->subject.text.p;
	struct hg_nearest nearest = { .wrong = test->subject.text };

	if (strncasecmp(name, "player.", 7) != 0 && strncasecmp(name, "packet.", 7) != 0)
		return;
	test->variable = hg_variable_find(name, &nearest);
	if (!test->variable)
		hg_lexer_fail(lexer, &test->subject, "no variable named \"%s\"%s", name,
			      hg_nearest_hint(&nearest));
	else if (test->variable->only_selects && !lexer->is_one_statement)
		hg_lexer_fail(lexer, &test->subject, "%s is for filters such as `read -Y`, not for rules",
			      test->variable->name);
}

/* A word here can only be an operator that is misspelt, unless it goes on with the rule. */
static void refuse_other_operator(struct hg_lexer *lexer)
{
	struct hg_nearest nearest = { .wrong = lexer->token.text };

	if (hg_lexer_at(lexer, "="))
		hg_lexer_fail(lexer, &lexer->token, "write == to compare");
	if (lexer->token.kind != HG_TOKEN_WORD || hg_lexer_at(lexer, "and") || hg_lexer_at(lexer, "or") ||
	    hg_lexer_at(lexer, "reply") || hg_lexer_at(lexer, "then"))
		return;
	for (size_t i = 0; i < HG_COUNT(operators); i++)
		hg_nearest_offer(&nearest, operators[i].text);
	hg_lexer_fail(lexer, &lexer->token, "no operator named \"%s\"%s", nearest.wrong.p,
		      hg_nearest_hint(&nearest));
}

static void strip_capitals(struct hg_lexer *lexer, struct hg_condition_node *test)
{
	struct hg_span name = test->subject.text, suffix = hg_span_of(".capitals");

	if (name.len <= suffix.len ||
	    !hg_span_is_like(hg_span_skip(name, name.len - suffix.len), ".capitals"))
		return;
	name.len -= suffix.len;
	test->subject.text = hg_span(hg_arena_dup(lexer->arena, name), name.len);
	test->counts_capitals = true;
}

static void check_capitals(struct hg_lexer *lexer, const struct hg_condition_node *test)
{
	if (test->counts_capitals && (test->op != HG_OP_COMPARE || test->literal.kind != HG_SCALAR_NUMBER ||
				      test->literal.real < 0 || test->literal.real > 1))
		hg_lexer_fail(lexer, &test->subject,
			      "capitals is a share from 0 to 1, as in %s.capitals > 0.7",
			      test->subject.text.p);
}

static struct hg_condition_node *parse_test(struct parser *parser)
{
	struct hg_lexer *lexer = parser->lexer;
	struct hg_condition_node *test = new_node(parser, HG_OP_TRUE);

	*parser->last_test = test;
	parser->last_test = &test->next_test;
	test->index = parser->condition->test_count++;
	if (test->index == MAX_TESTS)
		hg_lexer_fail(lexer, &lexer->token, "a condition has %d tests at most; use a list",
			      MAX_TESTS);
	if (!hg_lexer_require_kind(lexer, HG_TOKEN_WORD, "a field's name", &test->subject))
		return test;
	strip_capitals(lexer, test);
	find_variable(lexer, test);
	for (size_t i = 0; i < HG_COUNT(operators); i++) {
		if (hg_lexer_at(lexer, operators[i].text)) {
			test->op = operators[i].op;
			test->orders = operators[i].orders;
			parse_object(parser, test);
			check_capitals(lexer, test);
			return test;
		}
	}
	refuse_other_operator(lexer);
	check_capitals(lexer, test);
	return test;
}

static struct hg_condition_node *parse_chain(struct parser *parser, enum hg_operator op);

static struct hg_condition_node *parse_operand(struct parser *parser)
{
	struct hg_lexer *lexer = parser->lexer;
	struct hg_condition_node *node;

	if (++parser->nesting > MAX_NESTING)
		hg_lexer_fail(lexer, &lexer->token, "a condition nests %d deep at most", MAX_NESTING);
	if (hg_lexer_accept(lexer, "not")) {
		node = new_node(parser, HG_OP_NOT);
		node->first = parse_operand(parser);
	} else if (hg_lexer_accept(lexer, "(")) {
		node = parse_chain(parser, HG_OP_OR);
		hg_lexer_require(lexer, ")");
	} else {
		node = parse_test(parser);
	}
	parser->nesting--;
	return node;
}

static struct hg_condition_node *parse_chain(struct parser *parser, enum hg_operator op)
{
	struct hg_condition_node *chain = new_node(parser, op), **last = &chain->first;

	do {
		*last = op == HG_OP_OR ? parse_chain(parser, HG_OP_AND) : parse_operand(parser);
		last = &(*last)->next;
	} while (hg_lexer_accept(parser->lexer, op == HG_OP_OR ? "or" : "and"));
	return chain->first->next ? chain : chain->first;
}

struct hg_condition *hg_condition_parse(struct hg_lexer *lexer, struct hg_lists *lists)
{
	struct hg_condition *condition = hg_arena_alloc(lexer->arena, 1, sizeof *condition);

	condition->root =
		parse_chain(&(struct parser){ lexer, lists, condition, &condition->tests, 0 }, HG_OP_OR);
	if (!lexer->failed)
		return condition;
	hg_condition_fini(condition);
	return NULL;
}

void hg_condition_fini(struct hg_condition *condition)
{
	for (struct hg_condition_node *test = condition ? condition->tests : NULL; test;
	     test = test->next_test) {
		pcre2_code_free(test->pattern);
		free(test->literals.keys);
	}
}

bool hg_condition_needs_store(const struct hg_condition *condition)
{
	for (const struct hg_condition_node *test = condition ? condition->tests : NULL; test;
	     test = test->next_test)
		if (test->variable && test->variable->of_entity)
			return true;
	return false;
}
