#include <stdio.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/table.h"
#include "filters/rules/rule.h"

enum {
	FILE_BYTES = 4 << 20,
	COMPILED_BYTES = 256 << 20,
	MAX_LIMIT_COUNT = 10000,
	MAX_PERIOD_S = 30 * 86400,
	LABEL_BYTES = 64
};

static const char *const actions[] = {
	[HG_ACT_PASS] = "pass",   [HG_ACT_DROP] = "drop", [HG_ACT_KICK] = "kick", [HG_ACT_CENSOR] = "censor",
	[HG_ACT_LIMIT] = "limit", [HG_ACT_SET] = "set",   [HG_ACT_LOG] = "log",   [HG_ACT_DUMP] = "dump",
};

static bool find_action(const struct hg_lexeme *word, enum hg_rule_action *action, struct hg_nearest *nearest)
{
	*nearest = (struct hg_nearest){ .wrong = word->text };
	hg_nearest_offer(nearest, "list");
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

static void parse_rate(struct hg_lexer *lexer, struct hg_rule *rule)
{
	struct hg_lexeme count, period;
	int64_t n;

	if (!hg_lexer_require_kind(lexer, HG_TOKEN_NUMBER, "a rate such as 5 per 10s", &count))
		return;
	if (!hg_text_to_int((const char *)count.text.p, 1, MAX_LIMIT_COUNT, &n)) {
		hg_lexer_fail(lexer, &count, "a limit is a whole number from 1 to %d", MAX_LIMIT_COUNT);
		return;
	}
	rule->count = n;
	if (hg_lexer_require(lexer, "per") &&
	    hg_lexer_require_kind(lexer, HG_TOKEN_NUMBER, "a time such as 10s", &period) &&
	    (!hg_text_to_duration((const char *)period.text.p, &rule->period_us) ||
	     rule->period_us > MAX_PERIOD_S * INT64_C(1000000)))
		hg_lexer_fail(lexer, &period,
			      "expected a time of up to 30d with its unit, such as 500ms, 10s, 5m or 1h");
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

static void require_end(struct hg_lexer *lexer, const char *what)
{
	struct hg_nearest nearest;
	enum hg_rule_action action;

	if (find_action(&lexer->token, &action, &nearest))
		hg_lexer_fail(lexer, &lexer->token,
			      "a rule starts a line of its own, not indented; an indented line continues the "
			      "one above");
	else if (lexer->token.kind != HG_TOKEN_END)
		hg_lexer_expected(lexer, what);
}

static void name_rule(struct hg_rules *rules, const struct hg_lexer *lexer, struct hg_rule *rule,
		      unsigned line)
{
	const char *slash = strrchr(lexer->path, '/');
	struct hg_buf text = { 0 };

	if (!rule->label) {
		hg_buf_printf(&text, "%s:%u", slash ? slash + 1 : lexer->path, line);
		rule->label = hg_arena_dup(&rules->arena, hg_buf_span(&text));
	}
	/* The count tells apart rules that share a label. */
	size_t namesakes = 0;

	for (size_t i = 0; i < rules->count; i++)
		namesakes += !strcmp(rules->all[i]->label, rule->label);
	hg_buf_printf(&text, "%s %zu %zu %lld", rule->label, namesakes, rule->count,
		      (long long)rule->period_us);
	rule->identity = hg_hash(hg_buf_span(&text));
	hg_buf_fini(&text);
}

static void parse_rule(struct hg_rules *rules, struct hg_lexer *lexer, struct hg_lexeme word)
{
	struct hg_rule *rule = hg_arena_alloc(&rules->arena, 1, sizeof *rule);
	struct hg_nearest nearest;
	unsigned line = word.line;

	if (hg_lexer_accept(lexer, ":")) {
		if (word.text.len > LABEL_BYTES || word.kind == HG_TOKEN_STRING || word.kind == HG_TOKEN_SIGN)
			hg_lexer_fail(lexer, &word, "a label has up to %d letters, digits and hyphens",
				      LABEL_BYTES);
		rule->label = (const char *)word.text.p;
		hg_lexer_require_kind(lexer, HG_TOKEN_WORD, "an action", &word);
	}
	if (!lexer->failed && !find_action(&word, &rule->action, &nearest)) {
		bool goes_on = hg_span_is_like(word.text, "if") || hg_span_is_like(word.text, "reply") ||
			       hg_span_is_like(word.text, "and") || hg_span_is_like(word.text, "or");

		hg_lexer_fail(lexer, &word, "no action named \"%s\"%s", word.text.p,
			      goes_on ? "; indent a line that continues the one above"
				      : hg_nearest_hint(&nearest));
	}
	parse_targets(lexer, rule);
	parse_operand(rules, lexer, rule);
	if (hg_lexer_accept(lexer, "if"))
		rule->condition = hg_condition_parse(lexer, &rules->lists);
	if (hg_lexer_accept(lexer, "reply"))
		parse_reply(lexer, rule);
	require_end(lexer, rule->reply       ? "the end of the rule"
			   : rule->condition ? "and, or, reply or the end of the rule"
					     : "if, reply or the end of the rule");
	name_rule(rules, lexer, rule, line);
	rule->line = line;
	rule->hits = hg_arena_alloc(&rules->arena, 1, sizeof *rule->hits);
	HG_APPEND(rules->all, rules->count, rule);
	if (!lexer->failed)
		hg_rule_bind(rules, rule, lexer);
}

struct hg_rules *hg_rules_parse(struct hg_span text, const char *path, const struct hg_catalog *catalog,
				struct hg_problems *problems)
{
	struct hg_rules *rules = HG_NEW(struct hg_rules);
	struct hg_lexer lexer = { .path = path, .rest = text, .arena = &rules->arena, .problems = problems };
	size_t before = problems->count;

	rules->catalog = catalog;
	rules->path = hg_arena_dup(&rules->arena, hg_span_of(path));
	rules->chains = hg_arena_alloc(&rules->arena, hg_catalog_total(catalog), sizeof *rules->chains);
	for (size_t s = 0; s < hg_catalog_total(catalog); s++)
		rules->chains[s] = hg_arena_alloc(&rules->arena, 2 * catalog->schemas[s]->packet_count,
						  sizeof **rules->chains);
	while (hg_lexer_begin(&lexer)) {
		struct hg_lexeme word = hg_lexer_take(&lexer);

		if (rules->arena.bytes > COMPILED_BYTES) {
			hg_lexer_fail(&lexer, &word, "the rules take over %d MiB; give them narrower targets",
				      COMPILED_BYTES >> 20);
			break;
		}
		if (word.kind == HG_TOKEN_WORD && hg_span_is_like(word.text, "list") &&
		    !hg_lexer_at(&lexer, ":")) {
			hg_lists_define(&rules->lists, &lexer);
			require_end(&lexer, "except or the end of the list");
		} else if (!lexer.failed) {
			parse_rule(rules, &lexer, word);
		}
	}
	if (problems->count == before)
		return rules;
	hg_rules_free(rules);
	return NULL;
}

struct hg_rules *hg_rules_load(const char *path, const struct hg_catalog *catalog,
			       struct hg_problems *problems)
{
	struct hg_rules *rules = NULL;
	struct hg_buf text = { 0 };
	struct hg_error err;

	if (hg_file_read_text(path, FILE_BYTES, &text, &err))
		rules = hg_rules_parse(hg_buf_span(&text), path, catalog, problems);
	else
		hg_problem(problems, "%s", err.text);
	hg_buf_fini(&text);
	return rules;
}

void hg_rules_free(struct hg_rules *rules)
{
	if (!rules)
		return;
	for (size_t i = 0; i < rules->count; i++)
		hg_condition_fini(rules->all[i]->condition);
	hg_lists_fini(&rules->lists);
	hg_arena_fini(&rules->arena);
	free(rules->all);
	free(rules);
}

size_t hg_rules_count(const struct hg_rules *rules)
{
	return rules ? rules->count : 0;
}

const struct hg_step *hg_rules_steps(const struct hg_rules *rules, size_t *count)
{
	*count = rules ? rules->step_count : 0;
	return rules ? rules->steps : NULL;
}

const char *hg_rules_warning(const struct hg_rules *rules, size_t index)
{
	return rules && index < HG_MIN(rules->lists.warnings.count, HG_MAX_PROBLEMS)
		       ? rules->lists.warnings.lines[index]
		       : NULL;
}

void hg_rules_log_warnings(const struct hg_rules *rules)
{
	for (size_t i = 0; hg_rules_warning(rules, i); i++)
		hg_log(HG_WARNING, "%s", hg_rules_warning(rules, i));
}

bool hg_rules_need_store(const struct hg_rules *rules)
{
	for (size_t i = 0; i < hg_rules_count(rules); i++)
		if (hg_condition_needs_store(rules->all[i]->condition))
			return true;
	return false;
}

struct hg_rule_facts hg_rules_at(const struct hg_rules *rules, size_t index)
{
	const struct hg_rule *rule = rules->all[index];

	return (struct hg_rule_facts){ rule->label, actions[rule->action], rule->line, *rule->hits };
}
