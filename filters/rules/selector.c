#include "filters/rules/selector.h"

#include "base/alloc.h"
#include "decoders/text/json.h"
#include "filters/conn.h"
#include "filters/rules/condition_tree.h"

struct hg_selector {
	const struct hg_catalog *catalog;
	struct hg_arena arena;
	struct hg_lists lists;
	struct hg_condition *condition;
	struct hg_tester *tester;
	const struct hg_condition_binding ***bindings; /* by schema and packet type */
	const struct hg_condition_binding *untyped;
};

static void bind_everywhere(struct hg_selector *selector)
{
	const struct hg_catalog *catalog = selector->catalog;
	struct hg_arena *arena = &selector->arena;

	selector->untyped = hg_condition_bind(selector->condition, arena, NULL);
	selector->bindings = hg_arena_alloc(arena, catalog->count, sizeof *selector->bindings);
	for (size_t s = 0; s < catalog->count; s++) {
		const struct hg_schema *schema = catalog->schemas[s];

		selector->bindings[s] =
			hg_arena_alloc(arena, schema->packet_count, sizeof **selector->bindings);
		for (size_t i = 0; i < schema->packet_count; i++)
			selector->bindings[s][i] =
				hg_condition_bind(selector->condition, arena, &schema->packets[i]);
	}
}

struct hg_selector *hg_selector_new(const char *text, const char *name, const struct hg_catalog *catalog,
				    struct hg_problems *problems)
{
	struct hg_selector *selector = HG_NEW(struct hg_selector);
	struct hg_span sound = hg_span(text, hg_utf8_valid_bytes(hg_span_of(text)));
	struct hg_lexer lexer = { .path = name,
				  .rest = sound,
				  .arena = &selector->arena,
				  .problems = problems,
				  .is_one_statement = true };

	selector->catalog = catalog;
	selector->tester = hg_tester_new();
	hg_lexer_begin(&lexer);
	if (text[sound.len])
		hg_lexer_fail(&lexer, &lexer.token, "this is not UTF-8");
	selector->condition = hg_condition_parse(&lexer, &selector->lists);
	if (lexer.token.kind != HG_TOKEN_END)
		hg_lexer_expected(&lexer, "and, or, or the end");
	if (!lexer.failed) {
		bind_everywhere(selector);
		if (hg_condition_check(selector->condition, &lexer, catalog))
			return selector;
	}
	hg_selector_free(selector);
	return NULL;
}

void hg_selector_free(struct hg_selector *selector)
{
	if (!selector)
		return;
	hg_condition_fini(selector->condition);
	hg_lists_fini(&selector->lists);
	hg_tester_free(selector->tester);
	hg_arena_fini(&selector->arena);
	free(selector);
}

struct hg_selector *hg_selector_new_field(const char *text, const char *name,
					  const struct hg_catalog *catalog, struct hg_problems *problems)
{
	struct hg_selector *selector = hg_selector_new(text, name, catalog, problems);

	if (!selector || selector->condition->root->op == HG_OP_TRUE)
		return selector;
	hg_problem(problems, "%s takes one field's name, such as ChatMessage.message, not a condition", name);
	hg_selector_free(selector);
	return NULL;
}

static const struct hg_condition_binding *binding_for(const struct hg_selector *selector,
						      const struct hg_packet *packet)
{
	for (size_t s = 0; packet->type && s < selector->catalog->count; s++)
		if (selector->catalog->schemas[s] == packet->conn->schema)
			return selector->bindings[s][packet->type->index];
	return selector->untyped;
}

static bool collect(void *values, struct hg_view view, struct hg_trail *trail)
{
	(void)trail;
	if (hg_view_present(view))
		json_array_append_new(values, hg_json_from_view(view));
	return false;
}

static json_t *scalar_json(struct hg_scalar value)
{
	switch (value.kind) {
	case HG_SCALAR_BOOL:
		return json_boolean(value.whole);
	case HG_SCALAR_NUMBER:
		return value.is_whole ? json_integer(value.whole) : hg_json_from_float(value.real);
	default:
		return json_stringn((const char *)value.text.p, hg_utf8_valid_bytes(value.text));
	}
}

json_t *hg_selector_values(const struct hg_selector *selector, const struct hg_packet *packet)
{
	const struct hg_condition_binding *binding = selector ? binding_for(selector, packet) : NULL;
	json_t *values = json_array();
	char room[HG_UUID_TEXT_BYTES];

	if (binding && binding->root->variable) {
		struct hg_scalar value = hg_variable_get(
			binding->root->variable, (const char *)binding->root->subject.text.p, packet, room);

		if (value.kind != HG_SCALAR_ABSENT)
			json_array_append_new(values, scalar_json(value));
	} else if (binding && !packet->error) {
		hg_path_walk(binding->paths[0], hg_packet_shown(packet, packet->original), HG_REACH_ELEMENTS,
			     collect, values);
	}
	return values;
}

bool hg_selector_picks(struct hg_selector *selector, const struct hg_packet *packet)
{
	if (!selector)
		return true;

	const struct hg_condition_binding *binding = binding_for(selector, packet);
	struct hg_packet as_it_came = *packet;

	as_it_came.view = packet->original;
	hg_tester_allow(selector->tester, SIZE_MAX);
	return binding && (hg_condition_holds(binding, selector->tester, &as_it_came) ||
			   hg_tester_overdraft(selector->tester));
}

bool hg_selector_needs_store(const struct hg_selector *selector)
{
	return selector && hg_condition_needs_store(selector->condition);
}
