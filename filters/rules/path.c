#include "filters/rules/path.h"

#include "base/alloc.h"

const struct hg_type *hg_type_innermost(const struct hg_type *type)
{
	while (type->kind == HG_ARRAY || type->kind == HG_MAP)
		type = type->element;
	return type;
}

struct search {
	struct hg_span name;
	const struct hg_field **found;
	size_t count;
	struct hg_nearest *nearest; /* NULL if another type has got further */
};

static void search_struct(struct search *search, const struct hg_type *type)
{
	const struct hg_field *field = hg_type_field_span(type, search->name);

	for (size_t i = 0; !field && type->kind == HG_STRUCT && i < type->field_count; i++) {
		if (hg_span_is_like(search->name, type->fields[i].name))
			field = &type->fields[i];
		else if (search->nearest)
			hg_nearest_offer(search->nearest, type->fields[i].name);
	}
	for (size_t i = 0; i < search->count; i++)
		if (search->found[i] == field)
			return;
	if (field)
		HG_APPEND(search->found, search->count, field);
}

static void search_in(struct search *search, const struct hg_type *type)
{
	type = hg_type_innermost(type);
	if (type->kind != HG_UNION)
		search_struct(search, type);
	for (size_t i = 0; type->kind == HG_UNION && i < type->choice_count; i++)
		search_struct(search, type->choices[i].type);
}

const struct hg_field_path *hg_path_bind(struct hg_arena *arena, const struct hg_type *type,
					 struct hg_span path, struct hg_path_miss *miss)
{
	struct hg_path_step steps[HG_PATH_DEPTH];
	size_t depth = 0;

	for (struct hg_span name; hg_text_split(&path, '.', &name); depth++) {
		if (depth > miss->depth || !miss->nearest.wrong.p)
			*miss = (struct hg_path_miss){ depth, { .wrong = name } };

		struct search search = { .name = name,
					 .nearest = depth == miss->depth ? &miss->nearest : NULL };

		if (!depth)
			search_in(&search, type);
		for (size_t i = 0; depth && depth < HG_PATH_DEPTH && i < steps[depth - 1].count; i++)
			search_in(&search, steps[depth - 1].fields[i]->type);
		if (!search.count)
			return NULL;
		steps[depth].count = search.count;
		steps[depth].fields = hg_arena_alloc(arena, search.count, sizeof *search.found);
		memcpy(steps[depth].fields, search.found, search.count * sizeof *search.found);
		free(search.found);
	}

	struct hg_field_path *bound = hg_arena_alloc(arena, 1, sizeof *bound);

	bound->depth = depth;
	bound->steps = memcpy(hg_arena_alloc(arena, depth, sizeof *steps), steps, depth * sizeof *steps);
	return bound;
}

bool hg_path_equal(const struct hg_field_path *a, const struct hg_field_path *b)
{
	for (size_t i = 0; a->depth == b->depth && i < a->depth; i++)
		if (a->steps[i].count != b->steps[i].count ||
		    memcmp(a->steps[i].fields, b->steps[i].fields, a->steps[i].count * sizeof(void *)) != 0)
			return false;
	return a->depth == b->depth;
}

struct hg_value *hg_trail_edit(struct hg_trail *trail, struct hg_packet *packet)
{
	if (!trail->parent)
		return hg_packet_edit(packet);
	if (!trail->value) {
		struct hg_value *outer = hg_trail_edit(trail->parent, packet);

		trail->value =
			trail->field ? hg_value_field(outer, trail->field) : hg_value_at(outer, trail->index);
	}
	return trail->value;
}

struct walk {
	const struct hg_field_path *path;
	enum hg_reach reach;
	hg_visit_fn *visit;
	void *user;
};

/* These name things for the client. Nobody reads them, and a masked one would spoil the message. */
static bool is_markup(const struct hg_field *field)
{
	return (!strcmp(field->name, "messageId") || !strcmp(field->name, "color") ||
		!strcmp(field->name, "image")) &&
	       !strcmp(field->owner->name, "FormattedMessage");
}

static bool may_hold_text(const struct hg_type *type)
{
	enum hg_kind kind = hg_type_innermost(type)->kind;

	return kind == HG_TEXT || kind == HG_STRUCT || kind == HG_UNION;
}

bool hg_type_has_text_fields(const struct hg_type *type)
{
	for (size_t i = 0; i < type->field_count; i++)
		if (may_hold_text(type->fields[i].type))
			return true;
	return false;
}

static bool walk_from(const struct walk *walk, size_t depth, struct hg_view view, struct hg_trail *trail);

static bool walk_field(const struct walk *walk, size_t depth, struct hg_view view,
		       const struct hg_field *field, struct hg_trail *trail)
{
	return walk_from(walk, depth, hg_view_field(view, field),
			 &(struct hg_trail){ .parent = trail, .field = field });
}

static bool walk_from(const struct walk *walk, size_t depth, struct hg_view view, struct hg_trail *trail)
{
	bool arrived = depth == walk->path->depth;

	if (arrived && (walk->reach == HG_REACH_FIELDS || !hg_view_present(view)))
		return walk->visit(walk->user, view, trail);
	if (!hg_view_present(view))
		return false;
	if (view.type->kind == HG_ARRAY || view.type->kind == HG_MAP) {
		for (struct hg_iter it = hg_view_iter(view); hg_iter_next(&it);)
			if (walk_from(walk, depth, it.value,
				      &(struct hg_trail){ .parent = trail, .index = it.index }))
				return true;
		return false;
	}
	if (!arrived) {
		const struct hg_path_step *step = &walk->path->steps[depth];

		for (size_t i = 0; i < step->count; i++)
			if (step->fields[i]->owner == view.type)
				return walk_field(walk, depth + 1, view, step->fields[i], trail);
		return false;
	}
	if (walk->reach != HG_REACH_TEXTS || view.type->kind != HG_STRUCT)
		return walk->visit(walk->user, view, trail);
	for (size_t i = 0; i < view.type->field_count; i++) {
		const struct hg_field *field = &view.type->fields[i];

		if (may_hold_text(field->type) && !is_markup(field) &&
		    walk_field(walk, depth, view, field, trail))
			return true;
	}
	return false;
}

bool hg_path_walk(const struct hg_field_path *path, struct hg_view packet, enum hg_reach reach,
		  hg_visit_fn *visit, void *user)
{
	return walk_from(&(struct walk){ path, reach, visit, user }, 0, packet, &(struct hg_trail){ 0 });
}
