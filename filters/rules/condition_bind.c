#include <ctype.h>

#include "filters/rules/condition_tree.h"

void hg_path_use_add(struct hg_path_use *use, const struct hg_field_path *path)
{
	const struct hg_path_step *last = path->depth ? &path->steps[path->depth - 1] : NULL;

	if (!last) {
		use->kinds |= 1u << HG_SCALAR_OTHER;
		use->type = "a whole packet";
	}
	for (size_t i = 0; last && i < last->count; i++) {
		const struct hg_type *type = hg_type_innermost(last->fields[i]->type);

		use->kinds |= 1u << hg_scalar_kind_of(type);
		use->has_many_types |= use->type && strcmp(use->type, type->name) != 0;
		use->type = type->name;
		use->has_free_text |= hg_scalar_kind_of(type) == HG_SCALAR_TEXT && type->kind != HG_ENUM;
		for (size_t c = 0; type->kind == HG_ENUM && use->choice.wrong.p && c < type->choice_count;
		     c++)
			hg_nearest_offer(&use->choice, type->choices[c].name);
	}
}

bool hg_path_use_check(struct hg_path_use *use, struct hg_lexer *lexer, const struct hg_lexeme *at,
		       struct hg_span path)
{
	struct hg_nearest *nearest = &use->miss.nearest;
	struct hg_lexeme place = *at;

	if (use->kinds)
		return true;
	if (!nearest->wrong.p)
		nearest->wrong = path;
	place.column += nearest->wrong.p - at->text.p;
	if (nearest->wrong.p == at->text.p)
		return hg_lexer_fail(lexer, &place, "no field named \"%.*s\" in any build of this packet%s",
				     HG_SPAN_ARG(nearest->wrong), hg_nearest_hint(nearest));
	return hg_lexer_fail(lexer, &place, "%.*s has no field named \"%.*s\" in any build%s",
			     (int)(nearest->wrong.p - at->text.p - 1), at->text.p,
			     HG_SPAN_ARG(nearest->wrong), hg_nearest_hint(nearest));
}

bool hg_path_use_check_choice(struct hg_path_use *use, struct hg_lexer *lexer, const struct hg_lexeme *at)
{
	if (use->has_free_text || !use->choice.wrong.p || (use->choice.best && !use->choice.distance))
		return true;
	return hg_lexer_fail(lexer, at, "%s has no value named \"%s\"%s", use->type, use->choice.wrong.p,
			     hg_nearest_hint(&use->choice));
}

/* A path may start with a packet's name, and then holds only for that packet. */
static const struct hg_field_path *bind_test(struct hg_condition_node *test, struct hg_arena *arena,
					     const struct hg_packet_type *type)
{
	struct hg_span rest = test->subject.text, first = rest;
	const struct hg_field_path *path = NULL;

	hg_text_split(&rest, '.', &first);
	if (!hg_span_is(first, type->name) && !test->names_a_packet)
		path = hg_path_bind(arena, type->type, test->subject.text, &test->use.miss);
	if (!path && hg_span_is_like(first, type->name)) {
		if (!test->names_a_packet)
			test->use.miss = (struct hg_path_miss){ 0 };
		test->names_a_packet = true;
		path = hg_path_bind(arena, type->type, rest, &test->use.miss);
	}
	if (path)
		hg_path_use_add(&test->use, path);
	return path;
}

/* Whether the node can come out as `wanted`, given the paths that this type lacks. */
static bool can_be(const struct hg_condition_node *node, const struct hg_condition_binding *binding,
		   bool wanted)
{
	if (node->op == HG_OP_NOT)
		return can_be(node->first, binding, !wanted);
	if (node->op != HG_OP_OR && node->op != HG_OP_AND)
		return !wanted || node->variable || binding->paths[node->index];

	bool one_will_do = (node->op == HG_OP_OR) == wanted;

	for (const struct hg_condition_node *operand = node->first; operand; operand = operand->next)
		if (can_be(operand, binding, wanted) == one_will_do)
			return one_will_do;
	return !one_will_do;
}

const struct hg_condition_binding *hg_condition_bind(struct hg_condition *condition, struct hg_arena *arena,
						     const struct hg_packet_type *type)
{
	struct hg_condition_binding *binding =
		hg_arena_alloc(arena, 1, sizeof *binding + condition->test_count * sizeof binding->paths[0]);

	binding->root = condition->root;
	for (struct hg_condition_node *test = condition->tests; type && test; test = test->next_test)
		if (!test->variable)
			binding->paths[test->index] = bind_test(test, arena, type);
	return can_be(binding->root, binding, true) ? binding : NULL;
}

bool hg_test_path_in(const struct hg_condition_node *test, const struct hg_schema *schema,
		     const struct hg_packet_type *type, struct hg_span *path)
{
	struct hg_span rest = test->subject.text, first = rest;

	*path = rest;
	if (test->variable)
		return false;
	hg_text_split(&rest, '.', &first);
	if (test->names_a_packet ? hg_span_is_like(first, type->name) : hg_span_is(first, type->name)) {
		*path = rest;
		return rest.len || test->op != HG_OP_TRUE;
	}
	for (size_t i = 0; type->opaque && i < schema->packet_count; i++)
		if (hg_span_is(first, schema->packets[i].name))
			return false;
	return !test->names_a_packet;
}

bool hg_condition_meets_opaque(struct hg_condition *condition, const struct hg_schema *schema,
			       const struct hg_packet_type *type, bool is_named)
{
	bool reads = false;
	struct hg_span path;

	for (struct hg_condition_node *test = condition->tests; test; test = test->next_test) {
		if (hg_test_path_in(test, schema, type, &path)) {
			test->use.may_be_opaque |= is_named || path.len != test->subject.text.len;
			reads = true;
		}
	}
	return reads;
}

static bool check_name(struct hg_condition_node *test, struct hg_lexer *lexer,
		       const struct hg_catalog *catalog)
{
	struct hg_span rest = test->subject.text;
	struct hg_nearest packet = { 0 };

	/* Fields start with a small letter, and packets with a capital. */
	if (test->use.kinds || test->names_a_packet || !isupper(rest.p[0]) || test->use.miss.depth)
		return hg_path_use_check(&test->use, lexer, &test->subject, test->subject.text);
	hg_text_split(&rest, '.', &packet.wrong);
	for (size_t s = 0; s < catalog->count; s++)
		for (size_t i = 0; i < catalog->schemas[s]->packet_count; i++)
			hg_nearest_offer(&packet, catalog->schemas[s]->packets[i].name);
	if (packet.best && !packet.distance)
		return hg_lexer_fail(lexer, &test->subject, "this rule does not apply to %s", packet.best);
	if (!packet.best && test->use.miss.nearest.best)
		packet.best = test->use.miss.nearest.best;
	return hg_lexer_fail(lexer, &test->subject, "no packet or field named \"%.*s\"%s",
			     HG_SPAN_ARG(packet.wrong), hg_nearest_hint(&packet));
}

unsigned hg_test_kinds(const struct hg_condition_node *test)
{
	switch (test->op) {
	case HG_OP_TRUE:
		return ~0u;
	case HG_OP_COMPARE:
		return 1u << (test->counts_capitals ? HG_SCALAR_TEXT : test->literal.kind);
	case HG_OP_IN:
		return 1u << HG_SCALAR_TEXT | 1u << HG_SCALAR_NUMBER;
	default:
		return 1u << HG_SCALAR_TEXT | 1u << HG_SCALAR_OTHER;
	}
}

/* Each entry of a list that an enum is looked up in must be a value of it. */
static bool check_entries(struct hg_condition_node *test, struct hg_lexer *lexer,
			  const struct hg_catalog *catalog)
{
	const struct hg_entries *entries = hg_list_entries(test->list);

	for (size_t e = 0; e < entries->count; e++) {
		struct hg_nearest choice = { .wrong = entries->all[e] };

		for (size_t s = 0; s < catalog->count; s++) {
			const struct hg_type *type = hg_schema_type(catalog->schemas[s], test->use.type);

			for (size_t c = 0; type && c < type->choice_count; c++)
				hg_nearest_offer(&choice, type->choices[c].name);
		}
		if (!choice.best || choice.distance)
			return hg_lexer_fail(lexer, &test->object, "%s has no value named \"%.*s\"%s",
					     test->use.type, HG_SPAN_ARG(choice.wrong),
					     hg_nearest_hint(&choice));
	}
	return true;
}

static bool check_flag(const struct hg_condition_node *test, struct hg_lexer *lexer,
		       const struct hg_catalog *catalog)
{
	struct hg_nearest flag = { .wrong = hg_span_skip(test->subject.text, strlen(test->variable->name)) };

	for (size_t s = 0; s < catalog->count; s++) {
		const struct hg_type *states = hg_schema_type(catalog->schemas[s], "MovementStates");

		for (size_t i = 0; states && i < states->field_count; i++)
			if (states->fields[i].type->kind == HG_BOOL)
				hg_nearest_offer(&flag, states->fields[i].name);
	}
	return (flag.best && !flag.distance) ||
	       hg_lexer_fail(lexer, &test->subject, "no movement flag named \"%s\"%s", flag.wrong.p,
			     hg_nearest_hint(&flag));
}

static bool check_choice(const struct hg_condition_node *test, struct hg_lexer *lexer, struct hg_span value)
{
	for (struct hg_span rest = hg_span_of(test->variable->choices), choice;
	     hg_text_split(&rest, ',', &choice);) {
		choice = hg_text_trim(choice);
		if (choice.len == value.len &&
		    !strncasecmp((const char *)choice.p, (const char *)value.p, value.len))
			return true;
	}
	return hg_lexer_fail(lexer, &test->object, "%s is never \"%.*s\"; its values are %s",
			     test->variable->name, HG_SPAN_ARG(value), test->variable->choices);
}

static bool check_choices(const struct hg_condition_node *test, struct hg_lexer *lexer)
{
	if (test->op == HG_OP_COMPARE && !test->counts_capitals)
		return check_choice(test, lexer, test->literal.text);
	for (size_t i = 0; test->op == HG_OP_IN && i < hg_list_entries(test->list)->count; i++)
		if (!check_choice(test, lexer, hg_list_entries(test->list)->all[i]))
			return false;
	return true;
}

static bool check_test(struct hg_condition_node *test, struct hg_lexer *lexer,
		       const struct hg_catalog *catalog)
{
	static const char *const kinds[] = {
		[HG_SCALAR_BOOL] = "true or false", [HG_SCALAR_NUMBER] = "a number", [HG_SCALAR_TEXT] = "text"
	};
	struct hg_path_use *use = &test->use;

	if (use->may_be_opaque && !use->kinds)
		return true;
	if (test->variable && hg_variable_is_flag(test->variable) && !check_flag(test, lexer, catalog))
		return false;
	if (test->variable)
		*use = (struct hg_path_use){ .kinds = 1u << test->variable->kind,
					     .type = kinds[test->variable->kind],
					     .has_free_text = test->variable->kind == HG_SCALAR_TEXT };
	else if (!check_name(test, lexer, catalog))
		return false;
	if (test->counts_capitals && !use->has_free_text)
		return hg_lexer_fail(lexer, &test->subject, "%s is %s, and only text has capitals",
				     test->subject.text.p, use->type);
	if (!(use->kinds & hg_test_kinds(test)))
		return hg_lexer_fail(lexer, &test->object, "%s is %s, so %s %s cannot hold for it",
				     test->subject.text.p, use->type, test->sign.text.p,
				     test->list ? "a list" : kinds[test->literal.kind]);
	if (test->variable && test->variable->choices)
		return check_choices(test, lexer);
	if (test->op == HG_OP_IN && use->kinds == 1u << HG_SCALAR_TEXT && !use->has_free_text &&
	    !use->has_many_types)
		return check_entries(test, lexer, catalog);
	return hg_path_use_check_choice(use, lexer, &test->object);
}

bool hg_condition_check(struct hg_condition *condition, struct hg_lexer *lexer,
			const struct hg_catalog *catalog)
{
	bool ok = true;

	for (struct hg_condition_node *test = condition->tests; test; test = test->next_test) {
		lexer->failed = false; /* the syntax is sound, so each of these is an error of its own */
		ok &= check_test(test, lexer, catalog);
	}
	lexer->failed = !ok;
	return ok;
}
