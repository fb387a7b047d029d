#include "filters/rules/rule.h"

bool hg_rule_assign(const struct hg_rule *rule, struct hg_value *field)
{
	const struct hg_scalar *value = &rule->value;
	const struct hg_type *type = hg_value_type(field);
	uint8_t uuid[HG_UUID_BYTES];

	if (!type)
		return false;
	if (value->kind == HG_SCALAR_ABSENT)
		return hg_value_set_absent(field);
	if (value->kind == HG_SCALAR_BOOL)
		return hg_value_set_bool(field, value->whole);
	if (value->kind == HG_SCALAR_NUMBER)
		return type->kind != HG_ENUM && (value->is_whole ? hg_value_set_int(field, value->whole)
								 : hg_value_set_float(field, value->real));
	if (type->kind == HG_UUID)
		return hg_uuid_parse(value->text, uuid) &&
		       hg_value_set_bytes(field, hg_span(uuid, sizeof uuid));
	for (size_t i = 0; type->kind == HG_ENUM && i < type->choice_count; i++)
		if (hg_span_is_like(value->text, type->choices[i].name))
			return hg_value_set_text(field, type->choices[i].name);
	return hg_value_set_bytes(field, value->text);
}

struct binder {
	struct hg_rules *rules;
	struct hg_rule *rule;
	struct hg_lexer *lexer;
	const struct hg_schema *schema;
	bool covers_inbound, covers_text; /* of the packets that the targets select */
	bool is_retired;                  /* that schema, which takes the rules that fit it and faults none */
};

static bool value_fits(const struct hg_rule *rule, const struct hg_field *field)
{
	const struct hg_type *type = hg_type_innermost(field->type);

	if (rule->value.kind == HG_SCALAR_ABSENT)
		return field->null_bit >= 0;
	/* An enum's value need not be in every build; one that is in none is found later. */
	if (type->kind == HG_ENUM && rule->value.kind == HG_SCALAR_TEXT)
		return true;

	struct hg_arena scratch = { 0 };
	bool fits = hg_rule_assign(rule, hg_value_new(&scratch, type));

	hg_arena_fini(&scratch);
	return fits && (!field->has_min || rule->value.real >= (double)field->min);
}

bool hg_rule_value_fits(const struct hg_rule *rule, const struct hg_field_path *path)
{
	const struct hg_path_step *last = &path->steps[path->depth - 1];

	for (size_t i = 0; i < last->count; i++)
		if (value_fits(rule, last->fields[i]))
			return true;
	return false;
}

/* A new build's file must not stop a gateway whose rules fit an earlier build, so a misfit only warns. */
static bool check_value(const struct binder *binder, struct hg_target *target,
			const struct hg_packet_type *type, const struct hg_field_path *path)
{
	const struct hg_rule *rule = binder->rule;
	const struct hg_path_step *last = &path->steps[path->depth - 1];
	bool fits = hg_rule_value_fits(rule, path);

	if (binder->is_retired)
		return fits;
	if (fits && !target->fitted)
		target->fitted = binder->schema;
	if (!fits && binder->schema->source.len && target->fitted && target->fitted != binder->schema)
		return false;
	if (!fits)
		hg_lexer_fail(binder->lexer, &rule->value_token,
			      "this value does not fit %s, which in %s of build %d is %s%s",
			      last->fields[0]->name, type->name, binder->schema->build,
			      last->fields[0]->type->name,
			      rule->value.kind == HG_SCALAR_ABSENT ? " and cannot be absent" : "");
	else if (type->role == HG_ROLE_CHAT_MESSAGE && !strcmp(last->fields[0]->name, "message") &&
		 !rule->value.text.len)
		hg_lexer_fail(binder->lexer, &rule->value_token,
			      "the server hangs up on an empty chat line; use drop");
	return fits;
}

static bool changes_packets(enum hg_rule_action action)
{
	return action != HG_ACT_PASS && action != HG_ACT_KICK && action != HG_ACT_LOG &&
	       action != HG_ACT_DUMP;
}

bool hg_target_selects(const struct hg_target *target, const struct hg_packet_type *type, enum hg_dir dir)
{
	return hg_span_is_like(target->name, type->name) || hg_span_is_like(target->name, type->category) ||
	       hg_span_is_like(target->name, "any") ||
	       hg_span_is_like(target->name, dir == HG_INBOUND ? "inbound" : "outbound");
}

bool hg_rule_passes_over(const struct hg_rule *rule, const struct hg_packet_type *type)
{
	return changes_packets(rule->action) && hg_packet_type_is_protected(type);
}

/* A player's packet must not get past a rule that might have stopped or changed it. */
static bool drops_unread(const struct hg_rule *rule, const struct hg_packet_type *type, enum hg_dir dir)
{
	return dir == HG_INBOUND && (changes_packets(rule->action) || rule->action == HG_ACT_KICK) &&
	       !hg_packet_type_is_protected(type) && !hg_packet_type_may_acknowledge(type);
}

/* Whether the rule needs a field of this opaque packet. If so, it is noted as disabled there. */
static bool disable(const struct binder *binder, struct hg_target *target, const struct hg_packet_type *type,
		    enum hg_dir dir)
{
	struct hg_rule *rule = binder->rule;
	bool is_named = hg_span_is_like(target->name, type->name);
	bool reads =
		rule->condition && hg_condition_meets_opaque(rule->condition, binder->schema, type, is_named);
	struct hg_disabled **end = &rule->disabled;

	if (!reads && rule->scope != HG_BY_TEXT && rule->action != HG_ACT_CENSOR &&
	    rule->action != HG_ACT_SET &&
	    !(changes_packets(rule->action) && hg_packet_type_may_acknowledge(type)))
		return false;
	target->use.may_be_opaque |= is_named;
	while (*end && (*end)->type != type)
		end = &(*end)->next;
	if (!*end && !hg_rule_passes_over(rule, type)) {
		*end = hg_arena_alloc(&binder->rules->arena, 1, sizeof **end);
		**end = (struct hg_disabled){ .schema = binder->schema, .type = type };
	}
	if (*end)
		(*end)->drops |= drops_unread(rule, type, dir);
	return true;
}

static void add_field(struct hg_arena *arena, struct hg_bound_rule *bound, const struct hg_field_path *path)
{
	struct hg_bound_field **end = &bound->fields;

	while (*end)
		end = &(*end)->next;
	*end = hg_arena_alloc(arena, 1, sizeof **end);
	**end = (struct hg_bound_field){ .path = path };
}

/* A rule is in a chain once, however many of its targets cover the type. */
static void add_to_chain(struct hg_arena *arena, struct hg_rule_chain *chain, struct hg_bound_rule bound)
{
	if (chain->last && chain->last->rule == bound.rule)
		return;
	chain->last = hg_arena_alloc(arena, 1, sizeof *chain->last);
	*chain->last = bound;
	hg_prefilter_add(&chain->rules, arena, chain->last, bound.condition);
}

static void bind_target(const struct binder *binder, struct hg_target *target,
			const struct hg_packet_type *type, enum hg_dir dir, struct hg_rule_chain *chain)
{
	struct hg_arena *arena = &binder->rules->arena;
	const struct hg_rule *rule = binder->rule;
	struct hg_bound_rule bound = { .rule = rule };
	const struct hg_field_path *path = NULL;

	target->matched = true;
	if (!binder->is_retired && hg_rule_passes_over(rule, type) &&
	    hg_span_is_like(target->name, type->name))
		hg_lexer_fail(binder->lexer, &target->token,
			      "the connection depends on %s, so no rule may drop or edit it; kick and log "
			      "work on it",
			      type->name);
	if (type->opaque && disable(binder, target, type, dir)) {
		if (drops_unread(rule, type, dir))
			add_to_chain(arena, chain, (struct hg_bound_rule){ .rule = rule, .is_blind = true });
		return;
	}
	if (rule->condition)
		bound.condition = hg_condition_bind(rule->condition, arena, type);
	if (rule->action == HG_ACT_CENSOR || rule->action == HG_ACT_SET) {
		path = hg_path_bind(arena, type->type, target->path, &target->use.miss);
		if (!path)
			return;
		hg_path_use_add(&target->use, path);
		if (rule->action == HG_ACT_SET && !check_value(binder, target, type, path))
			return;
	}
	if ((rule->condition && !bound.condition) || hg_rule_passes_over(rule, type))
		return;
	add_to_chain(arena, chain, bound);
	if (path)
		add_field(arena, chain->last, path);
}

static void refuse_target(const struct binder *binder, const struct hg_target *target)
{
	const struct hg_catalog *catalog = binder->rules->catalog;
	struct hg_nearest nearest = { .wrong = target->name };

	hg_nearest_offer(&nearest, "inbound");
	hg_nearest_offer(&nearest, "outbound");
	hg_nearest_offer(&nearest, "any");
	for (size_t s = 0; s < catalog->count; s++) {
		for (size_t i = 0; i < catalog->schemas[s]->packet_count; i++) {
			hg_nearest_offer(&nearest, catalog->schemas[s]->packets[i].name);
			hg_nearest_offer(&nearest, catalog->schemas[s]->packets[i].category);
		}
	}
	hg_lexer_fail(binder->lexer, &target->token, "no packet or category named \"%.*s\"%s",
		      HG_SPAN_ARG(target->name), hg_nearest_hint(&nearest));
}

static void check_target(const struct binder *binder, struct hg_target *target)
{
	const struct hg_rule *rule = binder->rule;
	struct hg_path_use *use = &target->use;

	if (!target->matched) {
		refuse_target(binder, target);
	} else if (!target->path.len || (use->may_be_opaque && !use->kinds) ||
		   !hg_path_use_check(use, binder->lexer, &target->token, target->path)) {
		return;
	} else if (rule->action == HG_ACT_SET) {
		hg_path_use_check_choice(use, binder->lexer, &rule->value_token);
	} else if (!use->has_free_text && !(use->kinds & 1u << HG_SCALAR_OTHER)) {
		hg_lexer_fail(binder->lexer, &target->token, "%s is %s, not text", target->token.text.p,
			      use->type);
	}
}

/* To the catalog's schemas from `first` to before `end`: their opaque packets, or the others. */
static void bind_schemas(struct binder *binder, struct hg_target *target, size_t first, size_t end,
			 bool opaque)
{
	for (size_t s = first; s < end; s++) {
		binder->schema = binder->rules->catalog->schemas[s];
		for (size_t i = 0; i < 2 * binder->schema->packet_count; i++) {
			const struct hg_packet_type *type = &binder->schema->packets[i / 2];

			if (!type->opaque != !opaque || !type->travels[i % 2] ||
			    !hg_target_selects(target, type, i % 2))
				continue;
			binder->covers_inbound |= i % 2 == HG_INBOUND;
			binder->covers_text |= type->opaque || hg_type_has_text_fields(type->type);
			bind_target(binder, target, type, i % 2, &binder->rules->chains[s][i]);
		}
	}
}

/* These would load, and then never do what they say. */
static void check_coverage(const struct binder *binder)
{
	const struct hg_rule *rule = binder->rule;

	if (rule->scope == HG_BY_TEXT && !binder->covers_text)
		hg_lexer_fail(binder->lexer, &rule->scope_token, "this rule's packets have no text");
	if ((rule->effects.strikes || rule->effects.mute_s || rule->effects.ban_s) && !binder->covers_inbound)
		hg_lexer_fail(
			binder->lexer, &rule->then_token,
			"the server sends these packets, so this would punish whoever receives one; name a "
			"packet that players send, such as ChatMessage");
}

void hg_rule_bind(struct hg_rules *rules, struct hg_rule *rule, struct hg_lexer *lexer)
{
	const struct hg_catalog *catalog = rules->catalog;
	struct binder binder = { .rules = rules, .rule = rule, .lexer = lexer };

	for (struct hg_target *target = rule->targets; target; target = target->next) {
		target->use.choice.wrong = rule->value.text;
		bind_schemas(&binder, target, 0, catalog->count, false);
	}
	/* By now it is known which of the condition's paths start with a packet's name. */
	for (struct hg_target *target = rule->targets; target; target = target->next) {
		bind_schemas(&binder, target, 0, catalog->count, true);
		check_target(&binder, target);
	}
	check_coverage(&binder);
	if (rule->condition && !lexer->failed)
		hg_condition_check(rule->condition, lexer, catalog);

	/* After the checks, so that a reload accepts just the rules that a restart would. */
	binder.is_retired = true;
	for (struct hg_target *target = rule->targets; target && !lexer->failed; target = target->next) {
		bind_schemas(&binder, target, catalog->count, hg_catalog_total(catalog), false);
		bind_schemas(&binder, target, catalog->count, hg_catalog_total(catalog), true);
	}
}
