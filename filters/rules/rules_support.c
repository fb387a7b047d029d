/* What one schema lacks of the names in a rule. It binds them as rules_bind.c does, and keeps nothing. */
#include "filters/rules/condition_tree.h"
#include "filters/rules/rule.h"

struct survey {
	const struct hg_catalog *catalog;
	const struct hg_rule *rule;
	struct hg_support *support;
	struct hg_arena arena;
};

/* One path of a rule, over the packets that the rule covers. */
struct subject {
	const struct hg_condition_node *test; /* a test's, or else */
	const struct hg_target *target;       /* the field that is edited */
	bool is_accounted_for;                /* some packet has it, or has been reported */
	bool fits;
	const struct hg_field *misfit;
	const struct hg_packet_type *lacker;
	struct hg_span path;
	size_t lacker_count;
};

static bool covers(const struct hg_target *target, const struct hg_packet_type *type)
{
	return (type->travels[HG_INBOUND] && hg_target_selects(target, type, HG_INBOUND)) ||
	       (type->travels[HG_OUTBOUND] && hg_target_selects(target, type, HG_OUTBOUND));
}

static bool is_covered(const struct survey *survey, const struct subject *subject,
		       const struct hg_packet_type *type)
{
	for (const struct hg_target *target = survey->rule->targets; target; target = target->next)
		if ((subject->test || target == subject->target) && covers(target, type))
			return !hg_rule_passes_over(survey->rule, type);
	return false;
}

static const struct hg_field_path *bind_path(struct survey *survey, const struct hg_type *type,
					     struct hg_span path)
{
	return type ? hg_path_bind(&survey->arena, type, path, &(struct hg_path_miss){ 0 }) : NULL;
}

static bool another_build_has(struct survey *survey, const struct hg_packet_type *type, struct hg_span path)
{
	for (size_t s = 0; s < survey->catalog->count; s++)
		if (bind_path(survey, hg_schema_type(survey->catalog->schemas[s], type->name), path))
			return true;
	return false;
}

static bool has_choice(const struct hg_type *type, struct hg_span name)
{
	for (size_t i = 0; i < type->choice_count; i++)
		if (hg_span_is_like(name, type->choices[i].name))
			return true;
	return false;
}

/* Only a value that this enum has in another build: a broad rule meets enums that it was never meant for. */
static void need_choice(struct survey *survey, const struct hg_type *type, struct hg_span name)
{
	for (size_t s = 0; !has_choice(type, name) && s < survey->catalog->count; s++) {
		const struct hg_type *other = hg_schema_type(survey->catalog->schemas[s], type->name);

		if (other && has_choice(other, name))
			hg_support_lack(survey->support, "%s.%.*s is missing", type->name, HG_SPAN_ARG(name));
	}
}

static void need_choices(struct survey *survey, const struct hg_condition_node *test,
			 const struct hg_type *type)
{
	const struct hg_scalar *value = test ? &test->literal : &survey->rule->value;

	if (test && test->op == HG_OP_IN) {
		const struct hg_entries *entries = hg_list_entries(test->list);

		for (size_t i = 0; i < entries->count; i++)
			need_choice(survey, type, entries->all[i]);
	} else if (value->kind == HG_SCALAR_TEXT && (!test || test->op == HG_OP_COMPARE)) {
		need_choice(survey, type, value->text);
	}
}

static bool takes(const struct survey *survey, const struct subject *subject,
		  const struct hg_field_path *path, const struct hg_type *type)
{
	enum hg_scalar_kind kind = hg_scalar_kind_of(type);

	if (subject->test)
		return hg_test_kinds(subject->test) & 1u << kind;
	if (survey->rule->action == HG_ACT_SET)
		return hg_rule_value_fits(survey->rule, path);
	return type->kind == HG_TEXT || kind == HG_SCALAR_OTHER;
}

static void try_packet(struct survey *survey, struct subject *subject, const struct hg_packet_type *type,
		       struct hg_span text)
{
	const struct hg_field_path *path = bind_path(survey, type->type, text);

	if (type->opaque || path) {
		subject->is_accounted_for = true;
	} else if (another_build_has(survey, type, text)) {
		hg_support_lack(survey->support, "%s.%.*s is missing", type->name, HG_SPAN_ARG(text));
		subject->is_accounted_for = true;
	} else {
		subject->lacker = type;
		subject->path = text;
		subject->lacker_count++;
	}
	for (size_t i = 0; path && path->depth && i < path->steps[path->depth - 1].count; i++) {
		const struct hg_field *field = path->steps[path->depth - 1].fields[i];
		const struct hg_type *inner = hg_type_innermost(field->type);

		if (!takes(survey, subject, path, inner)) {
			subject->misfit = field;
			continue;
		}
		subject->fits = true;
		if (inner->kind == HG_ENUM)
			need_choices(survey, subject->test, inner);
	}
}

static void need_subject(struct survey *survey, struct subject subject)
{
	const struct hg_schema *schema = survey->support->schema;

	for (size_t i = 0; i < schema->packet_count; i++) {
		const struct hg_packet_type *type = &schema->packets[i];
		struct hg_span path = subject.test ? subject.test->subject.text : subject.target->path;

		if (is_covered(survey, &subject, type) &&
		    (!subject.test || hg_test_path_in(subject.test, schema, type, &path)))
			try_packet(survey, &subject, type, path);
		hg_arena_reset(&survey->arena);
	}
	if (subject.misfit && !subject.fits)
		hg_support_lack(survey->support, "%s.%s is %s, which does not fit",
				subject.misfit->owner->name, subject.misfit->name,
				subject.misfit->type->name);
	if (subject.lacker && !subject.is_accounted_for)
		hg_support_lack(survey->support, "%s%s%.*s is missing",
				subject.lacker_count == 1 ? subject.lacker->name : "the field ",
				subject.lacker_count == 1 ? "." : "", HG_SPAN_ARG(subject.path));
}

static void need_packet(struct survey *survey, const struct hg_target *target)
{
	const struct hg_schema *schema = survey->support->schema;

	for (size_t i = 0; i < schema->packet_count; i++)
		if (covers(target, &schema->packets[i]))
			return;
	hg_support_lack(survey->support, "%.*s is missing", HG_SPAN_ARG(target->name));
}

static void need_flag(struct survey *survey, const struct hg_condition_node *test)
{
	struct hg_span flag = hg_span_skip(test->subject.text, strlen(test->variable->name));

	if (!bind_path(survey, hg_schema_type(survey->support->schema, "MovementStates"), flag))
		hg_support_lack(survey->support, "MovementStates.%.*s is missing", HG_SPAN_ARG(flag));
}

static void need_test(struct survey *survey, const struct hg_condition_node *test)
{
	struct hg_span rest = test->subject.text;
	struct hg_target packet = { 0 };

	if (test->variable) {
		if (hg_variable_is_flag(test->variable))
			need_flag(survey, test);
		return;
	}
	if (test->names_a_packet && hg_text_split(&rest, '.', &packet.name))
		need_packet(survey, &packet);
	need_subject(survey, (struct subject){ .test = test });
}

static void survey_rule(struct survey *survey)
{
	const struct hg_rule *rule = survey->rule;

	for (const struct hg_disabled *off = rule->disabled; off; off = off->next)
		if (off->schema == survey->support->schema)
			hg_support_lack(survey->support, "%s is opaque, so the rule %s", off->type->name,
					off->drops ? "drops each one from a player" : "is disabled for it");
	for (const struct hg_target *target = rule->targets; target; target = target->next) {
		need_packet(survey, target);
		if (target->path.len)
			need_subject(survey, (struct subject){ .target = target });
	}
	for (const struct hg_condition_node *test = rule->condition ? rule->condition->tests : NULL; test;
	     test = test->next_test)
		need_test(survey, test);
}

void hg_rules_check_support(const struct hg_rules *rules, struct hg_support *support)
{
	for (size_t i = 0; i < hg_rules_count(rules); i++) {
		struct survey survey = { rules->catalog, rules->all[i], support, { 0 } };
		const struct hg_rule *rule = survey.rule;

		survey_rule(&survey);
		hg_arena_fini(&survey.arena);
		/* A rule without a label of its own has its place for one. */
		if (strchr(rule->label, ':'))
			hg_support_conclude(support, "rule %s", rule->label);
		else
			hg_support_conclude(support, "rule %s (%s:%u)", rule->label, rule->path, rule->line);
	}
}
