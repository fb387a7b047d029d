#include "filters/rules/prefilter.h"

#include "filters/rules/condition_tree.h"

/* More text than this would have most trigrams, so every rule is tried on it. */
enum { READ_BYTES = 8 << 10 };

/* A rule with several alternatives has an entry for each, and they are neighbours. */
struct hg_prefilter_entry {
	struct hg_trigram_key key;
	const struct hg_bound_rule *rule;
};

struct hg_prefilter_source {
	struct hg_prefilter_source *next;
	const struct hg_condition_node *test;
	const struct hg_field_path *path; /* NULL for the test's variable */
};

struct builder {
	struct hg_prefilter *prefilter;
	struct hg_arena *arena;
	const struct hg_bound_rule *rule;
	const struct hg_condition_binding *condition;
};

static void add_entry(const struct builder *builder, struct hg_trigram_key key)
{
	struct hg_prefilter *prefilter = builder->prefilter;
	size_t count = prefilter->count++;

	/* The room doubles at each power of two. */
	if (!(count & (count - 1))) {
		void *grown =
			hg_arena_alloc(builder->arena, count ? 2 * count : 1, sizeof *prefilter->entries);

		if (count)
			memcpy(grown, prefilter->entries, count * sizeof *prefilter->entries);
		prefilter->entries = grown;
	}
	prefilter->entries[count] = (struct hg_prefilter_entry){ key, builder->rule };
}

static void add_source(const struct builder *builder, const struct hg_condition_node *test)
{
	const struct hg_field_path *path = builder->condition->paths[test->index];
	struct hg_prefilter_source **end = &builder->prefilter->sources;

	if (!path && !test->variable)
		return;
	for (; *end; end = &(*end)->next)
		if (path ? (*end)->path && hg_path_equal(path, (*end)->path)
			 : (*end)->test->variable &&
				    hg_span_equal(test->subject.text, (*end)->test->subject.text))
			return;
	*end = hg_arena_alloc(builder->arena, 1, sizeof **end);
	**end = (struct hg_prefilter_source){ .test = test, .path = path };
}

/* Whether it can only hold for a packet that fits the key of one of its tests. */
static bool needs_literal(const struct hg_condition_node *node)
{
	if (node->op != HG_OP_OR && node->op != HG_OP_AND)
		return node->literals.count;

	bool decisive = node->op == HG_OP_AND;

	for (const struct hg_condition_node *operand = node->first; operand; operand = operand->next)
		if (needs_literal(operand) == decisive)
			return decisive;
	return !decisive;
}

static void add_node(const struct builder *builder, const struct hg_condition_node *node)
{
	if (node->literals.count)
		add_source(builder, node);
	for (size_t i = 0; i < node->literals.count; i++)
		add_entry(builder, node->literals.keys[i]);
	for (const struct hg_condition_node *operand = node->first; operand; operand = operand->next) {
		if (!needs_literal(operand))
			continue;
		add_node(builder, operand);
		if (node->op == HG_OP_AND)
			break;
	}
}

void hg_prefilter_add(struct hg_prefilter *prefilter, struct hg_arena *arena,
		      const struct hg_bound_rule *rule, const struct hg_condition_binding *condition)
{
	struct builder builder = { prefilter, arena, rule, condition };

	if (condition && needs_literal(condition->root))
		add_node(&builder, condition->root);
	else
		add_entry(&builder, (struct hg_trigram_key){ 0 });
}

struct reading {
	struct hg_trigram_set *set;
	size_t bytes;
};

/* True once there has been too much text. */
static bool read_value(struct reading *reading, struct hg_scalar value)
{
	if (value.kind == HG_SCALAR_TEXT && (reading->bytes += value.text.len) <= READ_BYTES)
		hg_trigram_set_add(reading->set, value.text);
	return reading->bytes > READ_BYTES;
}

static bool read_field(void *reading, struct hg_view view, struct hg_trail *trail)
{
	char room[HG_UUID_TEXT_BYTES];

	(void)trail;
	return read_value(reading, hg_scalar_of(view, room));
}

static bool read_source(struct reading *reading, const struct hg_prefilter_source *source,
			const struct hg_packet *packet)
{
	const struct hg_condition_node *test = source->test;
	char room[HG_UUID_TEXT_BYTES];

	if (source->path)
		return hg_path_walk(source->path, packet->view, HG_REACH_TEXTS, read_field, reading);
	return read_value(reading,
			  hg_variable_get(test->variable, (const char *)test->subject.text.p, packet, room));
}

void hg_prefilter_read(const struct hg_prefilter *prefilter, const struct hg_packet *packet,
		       struct hg_trigram_set *set)
{
	struct reading reading = { .set = set };

	if (prefilter->sources)
		hg_trigram_set_clear(set);
	for (const struct hg_prefilter_source *source = prefilter->sources; source; source = source->next) {
		if (read_source(&reading, source, packet)) {
			hg_trigram_set_fill(set);
			return;
		}
	}
}

const struct hg_bound_rule *hg_prefilter_next(const struct hg_prefilter *prefilter,
					      const struct hg_trigram_set *set, size_t *cursor)
{
	const struct hg_prefilter_entry *entries = prefilter->entries;
	size_t at = *cursor;

	while (at < prefilter->count && prefilter->sources && !hg_trigram_set_fits(set, &entries[at].key))
		at++;
	if (at == prefilter->count)
		return NULL;
	for (*cursor = at + 1; *cursor < prefilter->count && entries[*cursor].rule == entries[at].rule;)
		++*cursor;
	return entries[at].rule;
}
