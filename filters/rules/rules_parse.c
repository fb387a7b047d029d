/* The syntax of one rule or step. */
#include "base/alloc.h"
#include "base/table.h"
#include "filters/rules/effects.h"
#include "filters/rules/rule.h"

enum { MAX_LIMIT_COUNT = 10000, MAX_PERIOD_DAYS = 30, LABEL_BYTES = 64, MAX_STEPS = 64 };

static const char *const scopes[] = {
	[HG_BY_PLAYER] = "player",
	[HG_BY_IP] = "ip",
	[HG_BY_ALL] = "all",
	[HG_BY_TEXT] = "text",
};

static const char *const actions[] = {
	[HG_ACT_PASS] = "pass",   [HG_ACT_DROP] = "drop", [HG_ACT_KICK] = "kick", [HG_ACT_CENSOR] = "censor",
	[HG_ACT_LIMIT] = "limit", [HG_ACT_SET] = "set",   [HG_ACT_LOG] = "log",   [HG_ACT_DUMP] = "dump",
};

static bool find_action(const struct hg_lexeme *word, enum hg_rule_action *action, struct hg_nearest *nearest)
{
	*nearest = (struct hg_nearest){ .wrong = word->text };
	hg_nearest_offer(nearest, "list");
	hg_nearest_offer(nearest, "after");
	hg_nearest_offer(nearest, "include");
	for (size_t i = 0; word->kind == HG_TOKEN_WORD && i < HG_COUNT(actions); i++) {
		*action = i;
		if (hg_span_is_like(word->text, actions[i]))
			return true;
		hg_nearest_offer(nearest, actions[i]);
	}
	return false;
}

static void parse_targets(struct hg_lexer *lexer, struct hg_rule *rule)
{
	struct hg_target **last = &rule->targets;

	do {
		struct hg_target *target = *last = hg_arena_alloc(lexer->arena, 1, sizeof *target);
		const char *what = "a packet's name, a category, inbound, outbound or any";

		last = &target->next;
		if (hg_lexer_at(lexer, "if"))
			hg_lexer_expected(lexer, what);
		if (!hg_lexer_require_kind(lexer, HG_TOKEN_WORD, what, &target->token))
			return;
		target->path = target->token.text;
		hg_text_split(&target->path, '.', &target->name);
		if (target->path.len && rule->action != HG_ACT_CENSOR && rule->action != HG_ACT_SET)
			hg_lexer_fail(lexer, &target->token,
				      "%s takes a whole packet; write \"%.*s if %s ...\"",
				      actions[rule->action], HG_SPAN_ARG(target->name), target->path.p);
		else if (!target->path.len && rule->action == HG_ACT_SET)
			hg_lexer_fail(lexer, &target->token, "set takes a field, as in ServerInfo.motd");
	} while (hg_lexer_accept(lexer, ","));
}

static void parse_scope(struct hg_lexer *lexer, struct hg_rule *rule)
{
	rule->scope_token = lexer->token;
	for (size_t i = 0; i < HG_COUNT(scopes); i++) {
		if (hg_lexer_accept(lexer, scopes[i])) {
			rule->scope = i;
			return;
		}
	}
	hg_lexer_expected(lexer, "player, ip, all or text");
}

static void parse_rate(struct hg_lexer *lexer, struct hg_rule *rule)
{
	struct hg_lexeme count;
	int64_t n;

	if (!hg_lexer_require_kind(lexer, HG_TOKEN_NUMBER, "a rate such as 5 per 10s", &count))
		return;
	if (!hg_text_to_int((const char *)count.text.p, 1, MAX_LIMIT_COUNT, &n)) {
		hg_lexer_fail(lexer, &count, "a limit is a whole number from 1 to %d", MAX_LIMIT_COUNT);
		return;
	}
	rule->count = n;
	if (hg_lexer_require(lexer, "per") &&
	    hg_lexer_require_time(lexer, MAX_PERIOD_DAYS, &rule->period_us) && hg_lexer_accept(lexer, "by"))
		parse_scope(lexer, rule);
}

static void parse_operand(struct hg_rules *rules, struct hg_lexer *lexer, struct hg_rule *rule)
{
	if (rule->action == HG_ACT_LIMIT) {
		parse_rate(lexer, rule);
	} else if (rule->action == HG_ACT_SET && hg_lexer_require(lexer, "=")) {
		rule->value_token = lexer->token;
		hg_scalar_parse(lexer, &rule->value);
	} else if (rule->action == HG_ACT_CENSOR && hg_lexer_require(lexer, "with")) {
		struct hg_list *list = hg_lists_parse(&rules->lists, lexer);

		rule->words = list ? hg_list_words(&rules->lists, list) : NULL;
	}
}

static void parse_reply(struct hg_lexer *lexer, struct hg_rule *rule)
{
	struct hg_lexeme text;

	if (!hg_lexer_require_kind(lexer, HG_TOKEN_STRING, "the reply in quotes", &text))
		return;
	if (!text.text.len || text.text.len > HG_NOTICE_BYTES)
		hg_lexer_fail(lexer, &text, "a reply has 1 to %d bytes", HG_NOTICE_BYTES);
	rule->reply = (const char *)text.text.p;
}

bool hg_rule_require_end(struct hg_lexer *lexer, const char *what)
{
	struct hg_nearest nearest;
	enum hg_rule_action action;

	if (find_action(&lexer->token, &action, &nearest) || hg_lexer_at(lexer, "after") ||
	    hg_lexer_at(lexer, "include"))
		hg_lexer_fail(lexer, &lexer->token,
			      "a rule starts a line of its own, not indented; an indented line continues the "
			      "one above");
	else if (lexer->token.kind != HG_TOKEN_END)
		hg_lexer_expected(lexer, what);
	return !lexer->failed;
}

/* Takes any label off the statement, and leaves *word at what follows it. Without one, the label is
 * FILE:LINE. */
static const char *parse_label(struct hg_lexer *lexer, struct hg_lexeme *word)
{
	const char *label = (const char *)word->text.p, *slash = strrchr(lexer->path, '/');

	if (!hg_lexer_accept(lexer, ":")) {
		char *place = hg_format("%s:%u", slash ? slash + 1 : lexer->path, word->line);

		label = hg_arena_dup(lexer->arena, hg_span_of(place));
		free(place);
		return label;
	}
	if (word->text.len > LABEL_BYTES || word->kind == HG_TOKEN_STRING || word->kind == HG_TOKEN_SIGN)
		hg_lexer_fail(lexer, word, "a label has up to %d letters, digits and hyphens", LABEL_BYTES);
	hg_lexer_require_kind(lexer, HG_TOKEN_WORD, "an action", word);
	return label;
}

/* Tells apart rules that share a label: the first gets 0. */
static size_t number_namesake(struct hg_rules *rules, const char *label)
{
	size_t *count = hg_table_get(&rules->label_counts, hg_span_of(label));

	if (!count) {
		count = hg_arena_alloc(&rules->arena, 1, sizeof *count);
		hg_table_put(&rules->label_counts, hg_span_of(label), count);
	}
	return (*count)++;
}

static uint64_t identity_of(struct hg_rules *rules, const struct hg_rule *rule)
{
	struct hg_buf text = { 0 };
	size_t namesakes = number_namesake(rules, rule->label);

	hg_buf_printf(&text, "%s %zu %zu %lld %s", rule->label, namesakes, rule->count,
		      (long long)rule->period_us, scopes[rule->scope]);

	uint64_t identity = hg_hash(hg_buf_span(&text));

	hg_buf_fini(&text);
	return identity;
}

static void parse_action(struct hg_lexer *lexer, const struct hg_lexeme *word, struct hg_rule *rule)
{
	static const char *const continuations[] = { "if", "reply", "and", "or", "then" };
	struct hg_nearest nearest;

	if (lexer->failed || find_action(word, &rule->action, &nearest))
		return;

	const char *hint = hg_nearest_hint(&nearest);

	for (size_t i = 0; i < HG_COUNT(continuations); i++)
		if (hg_span_is_like(word->text, continuations[i]))
			hint = "; indent a line that continues the one above";
	if (hg_span_is_like(word->text, hg_effect_name(HG_EFFECT_MUTE)) ||
	    hg_span_is_like(word->text, hg_effect_name(HG_EFFECT_BAN)))
		hint = "; it is an effect, as in \"drop ChatMessage if ... then mute 10m\"";
	hg_lexer_fail(lexer, word, "no action named \"%s\"%s", word->text.p, hint);
}

static void parse_clauses(struct hg_rules *rules, struct hg_lexer *lexer, struct hg_rule *rule)
{
	const char *expected = "if, reply, then or the end of the rule";

	if (hg_lexer_accept(lexer, "if")) {
		rule->condition = hg_condition_parse(lexer, &rules->lists);
		expected = "and, or, reply, then or the end of the rule";
	}
	if (hg_lexer_accept(lexer, "reply")) {
		parse_reply(lexer, rule);
		expected = "then or the end of the rule";
	}
	rule->then_token = lexer->token;
	if (hg_lexer_accept(lexer, "then")) {
		hg_effects_parse(lexer, &rule->effects);
		expected = "a comma or the end of the rule";
	}
	hg_rule_require_end(lexer, expected);
}

static void add_step(struct hg_rules *rules, struct hg_lexer *lexer, const struct hg_lexeme *word,
		     const char *label)
{
	struct hg_step step = { .label = label };

	if (rules->step_count == MAX_STEPS)
		hg_lexer_fail(lexer, word, "the rules have %d steps at most", MAX_STEPS);
	hg_step_parse(lexer, &step);
	if (hg_rule_require_end(lexer, "a comma or the end of the step"))
		HG_APPEND(rules->steps, rules->step_count, step);
}

void hg_rule_parse(struct hg_rules *rules, struct hg_lexer *lexer, struct hg_lexeme word)
{
	unsigned line = word.line;
	const char *label = parse_label(lexer, &word);

	if (word.kind == HG_TOKEN_WORD && hg_span_is_like(word.text, "after")) {
		add_step(rules, lexer, &word, label);
		return;
	}

	struct hg_rule *rule = hg_arena_alloc(&rules->arena, 1, sizeof *rule);

	*rule = (struct hg_rule){ .label = label, .path = lexer->path, .line = line };
	rule->hits = hg_arena_alloc(&rules->arena, 1, sizeof *rule->hits);
	parse_action(lexer, &word, rule);
	parse_targets(lexer, rule);
	parse_operand(rules, lexer, rule);
	parse_clauses(rules, lexer, rule);
	rule->identity = identity_of(rules, rule);
	HG_APPEND(rules->all, rules->count, rule);
	if (!lexer->failed)
		hg_rule_bind(rules, rule, lexer);
}

struct hg_rule_facts hg_rules_at(const struct hg_rules *rules, size_t index)
{
	const struct hg_rule *rule = rules->all[index];

	return (struct hg_rule_facts){ rule->label, actions[rule->action], rule->line, *rule->hits };
}
