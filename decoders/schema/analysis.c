/* What follows from how the types hold each other. */
#include "decoders/schema/compiler.h"

/* Of types that are always there, one inside the other. Walks of fixed types rely on it. */
enum { MAX_HEIGHT = 32 };

static bool measure(struct hg_compiler *c, struct hg_type_draft *draft, unsigned depth);

/* Measures a part that every value of the whole has room for. */
static bool measure_part(struct hg_compiler *c, const struct hg_type *type, unsigned depth, unsigned *height)
{
	struct hg_type_draft *part = c->drafts[type->index];

	if (!measure(c, part, depth + 1))
		return false;
	*height = HG_MAX(*height, part->height);
	return true;
}

static bool measure_struct(struct hg_compiler *c, struct hg_type_draft *draft, unsigned depth,
			   unsigned *height)
{
	struct hg_type *type = &draft->type;
	size_t verbatim_bytes = 0;

	type->checked = hg_arena_alloc(c->arena, type->field_count, sizeof *type->checked);
	for (size_t i = 0; i < type->field_count; i++) {
		const struct hg_field *field = &type->fields[i];

		if (!field->type->fixed && field->null_bit >= 0)
			continue;
		if (!measure_part(c, field->type, depth, height))
			return false;
		if (!field->type->fixed)
			draft->least_bytes += c->drafts[field->type->index]->least_bytes;
		else if (!field->type->plain || field->has_min)
			type->checked[type->checked_count++] = field;
		if (field->type->verbatim)
			verbatim_bytes += field->type->size;
	}
	type->plain = !type->checked_count;
	type->verbatim = type->fixed && verbatim_bytes == type->size;
	return true;
}

static bool measure(struct hg_compiler *c, struct hg_type_draft *draft, unsigned depth)
{
	struct hg_type *type = &draft->type;
	unsigned height = 0;

	if ((draft->is_begun && !draft->height) || depth + HG_MAX(draft->height, 1) > MAX_HEIGHT)
		return hg_fail(c->err, "it always holds itself, or more than %d levels of other types",
			       MAX_HEIGHT);
	if (draft->height)
		return true;
	draft->is_begun = true;
	draft->least_bytes = type->fixed || type->kind == HG_STRUCT ? type->size : 1;
	if (type->kind == HG_STRUCT) {
		if (!measure_struct(c, draft, depth, &height))
			return false;
	} else if (type->fixed && type->element) {
		if (!measure_part(c, type->element, depth, &height))
			return false;
		type->plain = type->element->plain;
		type->verbatim = type->element->verbatim;
	} else if (type->fixed) {
		type->plain = type->kind != HG_ENUM;
		type->verbatim = type->kind != HG_BOOL && type->kind != HG_TEXT;
	}
	draft->height = height + 1;
	return draft->least_bytes <= HG_MAX_FIXED_BYTES ||
	       hg_fail(c->err, "its smallest value takes more than %d bytes", HG_MAX_FIXED_BYTES);
}

/* The nth type that this one refers to, or NULL. */
static const struct hg_type *part_at(const struct hg_type *type, size_t n)
{
	if (type->kind == HG_STRUCT)
		return n < type->var_count ? type->vars[n]->type : NULL;
	if (type->kind == HG_UNION)
		return n < type->choice_count ? type->choices[n].type : NULL;
	return n == 0 ? type->element : n == 1 ? type->key : NULL;
}

struct search {
	struct hg_type_draft **drafts;
	struct hg_type_draft *top;
	size_t visited;
};

/* Tarjan's strongly connected components. It visits a type once, so HG_MAX_TYPES bounds the recursion. */
static void find_cycles(struct search *search, struct hg_type_draft *draft)
{
	draft->order = draft->lowest_order = ++search->visited;
	draft->below = search->top;
	draft->on_stack = true;
	search->top = draft;
	for (size_t n = 0; part_at(&draft->type, n); n++) {
		struct hg_type_draft *part = search->drafts[part_at(&draft->type, n)->index];

		if (!part->order)
			find_cycles(search, part);
		if (part->on_stack) {
			draft->lowest_order = HG_MIN(draft->lowest_order, part->lowest_order);
			draft->type.recursive = true;
		}
	}
	if (draft->lowest_order == draft->order)
		for (; search->top != draft->below; search->top = search->top->below)
			search->top->on_stack = false;
}

bool hg_compiler_analyse(struct hg_compiler *c)
{
	struct search search = { .drafts = c->drafts };

	for (size_t i = 0; i < c->draft_count; i++) {
		if (!measure(c, c->drafts[i], 0))
			return hg_fail_in(c->err, "%s", c->drafts[i]->type.name);
		if (!c->drafts[i]->order)
			find_cycles(&search, c->drafts[i]);
	}
	return true;
}
