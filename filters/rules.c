#include "filters/rules.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/file.h"

enum { FILE_BYTES = 1 << 20 };

/* drop PACKET if FIELD contains "TEXT" */
struct rule {
	const char *packet, *field;
	struct hg_span text;
};

struct hg_rules {
	struct hg_arena arena;
	struct rule *all;
	size_t count;
};

static struct hg_span next_word(struct hg_span *rest)
{
	*rest = hg_text_trim(*rest);

	bool quoted = rest->len && rest->p[0] == '"';
	size_t n = quoted;

	if (rest->len && rest->p[0] == '#')
		rest->len = 0;
	while (n < rest->len && (quoted ? rest->p[n] != '"' : !isspace(rest->p[n])))
		n++;

	struct hg_span word = hg_span(rest->p, n + (quoted && n < rest->len));

	*rest = hg_span_skip(*rest, word.len);
	return word;
}

/* Returns the index of the word that is wrong, or -1. */
static int check_words(const struct hg_span *words, const struct rule *rule, const struct hg_catalog *catalog,
		       struct hg_error *err)
{
	static const char *const form[] = { "drop", NULL, "if", NULL, "contains", NULL, "" };
	bool has_packet = false, has_field = false;

	hg_error_set(err, "expected a rule of the form: drop PACKET if FIELD contains \"TEXT\"");
	for (size_t i = 0; i < HG_COUNT(form); i++)
		if (form[i] && !hg_span_is(words[i], form[i]))
			return (int)i;
	if (words[5].len < 2 || words[5].p[0] != '"' || words[5].p[words[5].len - 1] != '"')
		return 5;
	for (size_t i = 0; i < catalog->count; i++) {
		const struct hg_packet_type *type = hg_schema_packet_named(catalog->schemas[i], rule->packet);

		has_packet |= !!type;
		has_field |= type && hg_type_field(type->type, rule->field);
	}
	hg_error_set(err, "no %s named \"%s\"", has_packet ? "field" : "packet",
		     has_packet ? rule->field : rule->packet);
	return has_field ? -1 : has_packet ? 3 : 1;
}

struct hg_rules *hg_rules_parse(struct hg_span text, const char *path, const struct hg_catalog *catalog,
				struct hg_problems *problems)
{
	struct hg_rules *rules = HG_NEW(struct hg_rules);
	size_t before = problems->count;
	struct hg_span line;

	for (size_t number = 1; hg_text_split(&text, '\n', &line); number++) {
		struct hg_span words[7], rest = line;
		struct hg_error err;

		for (size_t i = 0; i < HG_COUNT(words); i++)
			words[i] = next_word(&rest);
		if (!words[0].len)
			continue;

		struct rule rule = { .packet = hg_arena_dup(&rules->arena, words[1]),
				     .field = hg_arena_dup(&rules->arena, words[3]) };
		int wrong = check_words(words, &rule, catalog, &err);

		if (wrong >= 0) {
			hg_problem(problems, "%s:%zu:%td: %s", path, number, words[wrong].p - line.p + 1,
				   err.text);
			continue;
		}
		rule.text = hg_span(hg_arena_dup(&rules->arena, words[5]) + 1, words[5].len - 2);
		HG_APPEND(rules->all, rules->count, rule);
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
	hg_arena_fini(&rules->arena);
	free(rules->all);
	free(rules);
}

size_t hg_rules_count(const struct hg_rules *rules)
{
	return rules ? rules->count : 0;
}

static bool wants(void *user, const struct hg_schema *schema, const struct hg_packet_type *type,
		  enum hg_dir dir)
{
	(void)schema, (void)dir;
	return !strcmp(((const struct rule *)user)->packet, type->name);
}

static enum hg_verdict filter(void *user, struct hg_packet *packet)
{
	const struct rule *rule = user;

	return hg_span_contains(hg_view_bytes(hg_view_get(packet->view, rule->field)), rule->text) ? HG_DROP
												   : HG_PASS;
}

void hg_rules_register(struct hg_rules *rules, struct hg_chain *chain)
{
	for (size_t i = 0; i < hg_rules_count(rules); i++) {
		struct hg_adapter adapter = { .filter = filter,
					      .inbound = true,
					      .outbound = true,
					      .wants = wants,
					      .user = &rules->all[i] };

		hg_chain_register(chain, &adapter);
	}
}
