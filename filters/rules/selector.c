#include "filters/rules/selector.h"

#include "base/alloc.h"
#include "filters/conn.h"
#include "filters/rules/condition.h"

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

bool hg_selector_picks(struct hg_selector *selector, const struct hg_packet *packet)
{
	if (!selector)
		return true;

	const struct hg_condition_binding *binding = selector->untyped;
	struct hg_packet as_it_came = *packet;

	for (size_t s = 0; packet->type && s < selector->catalog->count; s++)
		if (selector->catalog->schemas[s] == packet->conn->schema)
			binding = selector->bindings[s][packet->type->index];
	as_it_came.view = packet->original;
	hg_tester_allow(selector->tester, SIZE_MAX);
	return binding && (hg_condition_holds(binding, selector->tester, &as_it_came) ||
			   hg_tester_overdraft(selector->tester));
}

bool hg_selector_needs_store(const struct hg_selector *selector)
{
	return selector && hg_condition_needs_store(selector->condition);
}
