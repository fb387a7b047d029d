/* Rules files: those that are given, those that they include, and what can be asked of the result. */
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "filters/rules/rule.h"

enum { FILE_BYTES = 4 << 20, COMPILED_BYTES = 256 << 20, MAX_FILES = 256 };

struct source {
	dev_t device;
	ino_t inode;
	bool is_open; /* it is being parsed, so to include it would make a circle */
};

struct loader {
	struct hg_rules *rules;
	struct hg_problems *problems;
	size_t earlier_problems;
	struct source sources[MAX_FILES]; /* their number also bounds the depth of includes */
	size_t source_count;
};

static void parse_text(struct loader *loader, struct hg_span text, const char *path);

/* A file that has been read already is passed over, so that its rules do not act twice. */
static bool load_file(struct loader *loader, const char *path, struct hg_error *err)
{
	struct hg_buf text = { 0 };
	struct stat file = { 0 };
	bool exists = !stat(path, &file);

	for (size_t i = 0; exists && i < loader->source_count; i++)
		if (loader->sources[i].device == file.st_dev && loader->sources[i].inode == file.st_ino)
			return !loader->sources[i].is_open ||
			       hg_fail(err, "the includes go in a circle, back to %s", path);
	if (loader->source_count == MAX_FILES)
		return hg_fail(err, "the rules come from %d files at most", MAX_FILES);

	bool ok = hg_file_read_text(path, FILE_BYTES, &text, err);

	if (ok) {
		struct source *source = &loader->sources[loader->source_count++];

		*source = (struct source){ file.st_dev, file.st_ino, true };
		parse_text(loader, hg_buf_span(&text), path);
		source->is_open = false;
	}
	hg_buf_fini(&text);
	return ok;
}

static void parse_include(struct loader *loader, struct hg_lexer *lexer)
{
	struct hg_lexeme name;
	struct hg_error err;

	if (!hg_lexer_require_kind(lexer, HG_TOKEN_STRING, "a file's name in quotes", &name) ||
	    !hg_rule_require_end(lexer, "the end of the line"))
		return;

	char *path = hg_path_typed(lexer->path, (const char *)name.text.p, &err);

	if (!path || !load_file(loader, path, &err))
		hg_lexer_fail(lexer, &name, "%s", err.text);
	free(path);
}

/* Before a colon, any word is a label. */
static bool is_keyword(const struct hg_lexer *lexer, const struct hg_lexeme *word, const char *keyword)
{
	return word->kind == HG_TOKEN_WORD && hg_span_is_like(word->text, keyword) &&
	       !hg_lexer_at(lexer, ":");
}

static void parse_text(struct loader *loader, struct hg_span text, const char *path)
{
	struct hg_rules *rules = loader->rules;
	struct hg_lexer lexer = { .path = hg_arena_dup(&rules->arena, hg_span_of(path)),
				  .rest = text,
				  .arena = &rules->arena,
				  .problems = loader->problems };

	while (hg_lexer_begin(&lexer)) {
		struct hg_lexeme word = hg_lexer_take(&lexer);

		if (rules->arena.bytes > COMPILED_BYTES) {
			hg_lexer_fail(&lexer, &word, "the rules take over %d MiB; give them narrower targets",
				      COMPILED_BYTES >> 20);
			break;
		}
		if (is_keyword(&lexer, &word, "list")) {
			hg_lists_define(&rules->lists, &lexer);
			hg_rule_require_end(&lexer, "+, except or the end of the list");
		} else if (is_keyword(&lexer, &word, "include")) {
			parse_include(loader, &lexer);
		} else if (!lexer.failed) {
			hg_rule_parse(rules, &lexer, word);
		}
	}
}

static void begin(struct loader *loader, const struct hg_catalog *catalog, struct hg_problems *problems)
{
	struct hg_rules *rules = HG_NEW(struct hg_rules);

	*loader =
		(struct loader){ .rules = rules, .problems = problems, .earlier_problems = problems->count };
	rules->catalog = catalog;
	rules->chains = hg_arena_alloc(&rules->arena, hg_catalog_total(catalog), sizeof *rules->chains);
	for (size_t s = 0; s < hg_catalog_total(catalog); s++)
		rules->chains[s] = hg_arena_alloc(&rules->arena, 2 * catalog->schemas[s]->packet_count,
						  sizeof **rules->chains);
}

static struct hg_rules *finish(const struct loader *loader)
{
	if (loader->problems->count == loader->earlier_problems) {
		hg_lists_make_named_words(&loader->rules->lists);
		return loader->rules;
	}
	hg_rules_free(loader->rules);
	return NULL;
}

struct hg_rules *hg_rules_parse(struct hg_span text, const char *path, const struct hg_catalog *catalog,
				struct hg_problems *problems)
{
	struct loader loader;

	begin(&loader, catalog, problems);
	parse_text(&loader, text, path);
	return finish(&loader);
}

struct hg_rules *hg_rules_load(const char *const *paths, size_t count, const struct hg_catalog *catalog,
			       struct hg_problems *problems)
{
	struct loader loader;
	struct hg_error err;

	if (!count)
		return NULL;
	begin(&loader, catalog, problems);
	for (size_t i = 0; i < count; i++) {
		loader.rules->lists.inherited_count = loader.rules->lists.count;
		if (!load_file(&loader, paths[i], &err))
			hg_problem(problems, "%s", err.text);
	}
	return finish(&loader);
}

void hg_rules_free(struct hg_rules *rules)
{
	if (!rules)
		return;
	for (size_t i = 0; i < rules->count; i++)
		hg_condition_fini(rules->all[i]->condition);
	hg_lists_fini(&rules->lists);
	hg_table_fini(&rules->label_counts);
	hg_arena_fini(&rules->arena);
	free(rules->all);
	free(rules->steps);
	free(rules);
}

size_t hg_rules_count(const struct hg_rules *rules)
{
	return rules ? rules->count : 0;
}

const struct hg_words *hg_rules_words(const struct hg_rules *rules, const char *name)
{
	return rules ? hg_lists_words_named(&rules->lists, name) : NULL;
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
