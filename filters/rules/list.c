#include "filters/rules/list.h"

#include <ctype.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/table.h"
#include "base/text.h"
#include "filters/chat.h"
#include "filters/rules/ranges.h"
#include "filters/words/builtin.h"

/* Names, uuids and numbers are shorter. */
enum { KEY_BYTES = 128 };
/* A list that is joined to itself doubles with each line. */
enum { MAX_JOINED_ENTRIES = 16 << 20 };

struct hg_list {
	const char *name; /* or NULL */
	const char *path; /* with the next two, the place of its content */
	unsigned line, column;
	struct hg_entries listed, except;
	struct hg_entries *files; /* they own the text of the entries that were read */
	size_t file_count;
	struct hg_words *words;

	bool indexed, has_ranges;
	bool has_other_words;          /* than ranges; known once it has_ranges */
	struct hg_table exact, folded; /* folded has the entries in lower case, and numbers in one form */
	struct hg_arena keys;
	struct hg_ranges ranges;
};

void hg_lists_fini(struct hg_lists *lists)
{
	for (size_t i = 0; i < lists->count; i++) {
		struct hg_list *list = lists->all[i];

		hg_entries_fini(&list->listed);
		hg_entries_fini(&list->except);
		for (size_t f = 0; f < list->file_count; f++)
			hg_entries_fini(&list->files[f]);
		free(list->files);
		if (list->words)
			hg_words_free(list->words);
		hg_table_fini(&list->exact);
		hg_table_fini(&list->folded);
		hg_arena_fini(&list->keys);
		hg_ranges_fini(&list->ranges);
		free(list);
	}
	free(lists->all);
	hg_problems_fini(&lists->warnings);
}

static void append(struct hg_entries *entries, const struct hg_entries *more)
{
	if (!entries->split_pair.len)
		entries->split_pair = more->split_pair;
	for (size_t i = 0; i < more->count; i++)
		HG_APPEND(entries->all, entries->count, more->all[i]);
}

static bool parse_file(struct hg_lexer *lexer, struct hg_list *list, struct hg_entries *entries)
{
	struct hg_lexeme name;
	struct hg_entries file;
	struct hg_error err;

	if (!hg_lexer_require_kind(lexer, HG_TOKEN_STRING, "a file's name in quotes", &name))
		return false;

	char *path = hg_path_typed(lexer->path, (const char *)name.text.p, &err);
	bool ok = path && hg_entries_read(&file, path, &err);

	free(path);
	if (!ok)
		return hg_lexer_fail(lexer, &name, "%s", err.text);
	HG_APPEND(list->files, list->file_count, file);
	append(entries, &file);
	return true;
}

static bool parse_builtin(struct hg_lexer *lexer, struct hg_list *list)
{
	struct hg_lexeme name;
	struct hg_error err;

	return hg_lexer_require_kind(lexer, HG_TOKEN_STRING, "a built-in list's name in quotes", &name) &&
	       (hg_builtin_add(name.text, &list->listed, &list->except, &err) ||
		hg_lexer_fail(lexer, &name, "%s", err.text));
}

static bool parse_items(struct hg_lexer *lexer, struct hg_entries *entries)
{
	while (!hg_lexer_accept(lexer, "]")) {
		struct hg_lexeme item = lexer->token;
		struct hg_scalar unused;

		if (item.kind != HG_TOKEN_STRING && item.kind != HG_TOKEN_NUMBER)
			return hg_lexer_expected(lexer, "text in quotes, a number or ]");
		if (!hg_scalar_parse(lexer, &unused))
			return false;
		if (item.text.len)
			HG_APPEND(entries->all, entries->count, item.text);
		if (!hg_lexer_accept(lexer, ",") && !hg_lexer_at(lexer, "]"))
			return hg_lexer_expected(lexer, "a comma or ]");
	}
	return true;
}

static struct hg_list *add_list(struct hg_lists *lists)
{
	struct hg_list *list = HG_NEW(struct hg_list);

	HG_APPEND(lists->all, lists->count, list);
	return list;
}

/* The latest of that name, from the list at `first` on. */
static struct hg_list *find(const struct hg_lists *lists, size_t first, struct hg_nearest *nearest)
{
	for (size_t i = lists->count; i-- > first;) {
		if (!lists->all[i]->name)
			continue;
		if (hg_span_is_like(nearest->wrong, lists->all[i]->name))
			return lists->all[i];
		hg_nearest_offer(nearest, lists->all[i]->name);
	}
	return NULL;
}

static bool join(struct hg_lists *lists, struct hg_lexer *lexer, struct hg_list *list,
		 const struct hg_list *named)
{
	lists->joined_count += named->listed.count + named->except.count;
	if (lists->joined_count > MAX_JOINED_ENTRIES)
		return hg_lexer_fail(lexer, &lexer->token, "joined lists have %d entries at most",
				     MAX_JOINED_ENTRIES);
	append(&list->listed, &named->listed);
	append(&list->except, &named->except);
	return true;
}

static bool parse_part(struct hg_lists *lists, struct hg_lexer *lexer, struct hg_list *list)
{
	struct hg_nearest nearest = { .wrong = lexer->token.text };
	const struct hg_list *named = lexer->token.kind == HG_TOKEN_WORD ? find(lists, 0, &nearest) : NULL;
	struct hg_lexeme word = lexer->token;
	bool is_file = hg_lexer_at(lexer, "file"), is_builtin = hg_lexer_at(lexer, "builtin");

	if (hg_lexer_accept(lexer, "["))
		return parse_items(lexer, &list->listed);
	if (word.kind != HG_TOKEN_WORD)
		return hg_lexer_expected(lexer,
					 "[\"...\", ...], file \"...\", builtin \"...\" or a list's name");
	hg_lexer_take(lexer);
	if (named && (lexer->token.kind != HG_TOKEN_STRING || !(is_file || is_builtin)))
		return join(lists, lexer, list, named);
	if (is_file)
		return parse_file(lexer, list, &list->listed);
	if (is_builtin)
		return parse_builtin(lexer, list);
	return hg_lexer_fail(lexer, &word, "no list named \"%s\" is defined above%s", word.text.p,
			     hg_nearest_hint(&nearest));
}

static bool parse_exceptions(struct hg_lexer *lexer, struct hg_list *list)
{
	if (hg_lexer_accept(lexer, "[")) {
		parse_items(lexer, &list->except);
	} else {
		hg_lexer_accept(lexer, "file");
		parse_file(lexer, list, &list->except);
	}
	if (hg_lexer_at(lexer, "+"))
		hg_lexer_fail(lexer, &lexer->token,
			      "except covers the whole list, so it comes after the last +");
	return !lexer->failed;
}

static bool parse_content(struct hg_lists *lists, struct hg_lexer *lexer, struct hg_list *list)
{
	list->path = lexer->path;
	list->line = lexer->token.line;
	list->column = lexer->token.column;
	while (parse_part(lists, lexer, list) && hg_lexer_accept(lexer, "+"))
		continue;
	while (hg_lexer_accept(lexer, "except"))
		parse_exceptions(lexer, list);
	return !lexer->failed;
}

void hg_lists_define(struct hg_lists *lists, struct hg_lexer *lexer)
{
	struct hg_lexeme name;

	if (!hg_lexer_require_kind(lexer, HG_TOKEN_WORD, "the list's name", &name))
		return;
	if (find(lists, lists->inherited_count, &(struct hg_nearest){ .wrong = name.text })) {
		hg_lexer_fail(lexer, &name, "there is already a list named \"%s\"", name.text.p);
		return;
	}

	struct hg_list *list = add_list(lists);

	if (hg_lexer_require(lexer, "="))
		parse_content(lists, lexer, list);
	list->name = (const char *)name.text.p;
}

/* Whether the word at the lexer is all of the list. */
static bool stands_alone(const struct hg_lexer *lexer)
{
	struct hg_problems ignored = { 0 };
	struct hg_lexer ahead = *lexer;

	ahead.problems = &ignored;
	hg_lexer_take(&ahead);
	hg_problems_fini(&ignored);
	return !hg_lexer_at(&ahead, "+") && !hg_lexer_at(&ahead, "except") &&
	       ahead.token.kind != HG_TOKEN_STRING;
}

struct hg_list *hg_lists_parse(struct hg_lists *lists, struct hg_lexer *lexer)
{
	struct hg_list *list = lexer->token.kind == HG_TOKEN_WORD
				       ? find(lists, 0, &(struct hg_nearest){ .wrong = lexer->token.text })
				       : NULL;

	if (list && stands_alone(lexer)) {
		hg_lexer_take(lexer);
		return list;
	}
	list = add_list(lists);
	return parse_content(lists, lexer, list) ? list : NULL;
}

const struct hg_words *hg_list_words(struct hg_lists *lists, struct hg_list *list)
{
	struct hg_error doubt;

	if (list->words)
		return list->words;
	if (hg_entries_doubt(&list->listed, &doubt))
		hg_problem(&lists->warnings, "%s:%u:%u: this word list %s", list->path, list->line,
			   list->column, doubt.text);
	list->words = hg_words_new(&list->listed, &list->except);
	return list->words;
}

void hg_lists_make_named_words(struct hg_lists *lists)
{
	enum { MAX_ENTRIES = 100000 };

	for (size_t i = 0; i < lists->count; i++) {
		struct hg_list *list = lists->all[i];

		if (list->name && !list->words && list->listed.count <= MAX_ENTRIES)
			list->words = hg_words_new(&list->listed, &list->except);
	}
}

const struct hg_words *hg_lists_words_named(const struct hg_lists *lists, const char *name)
{
	const struct hg_list *list = find(lists, 0, &(struct hg_nearest){ .wrong = hg_span_of(name) });

	return list ? list->words : NULL;
}

const struct hg_entries *hg_list_entries(const struct hg_list *list)
{
	return &list->listed;
}

/* Empty if it is too long. */
static struct hg_span lower(struct hg_span text, char key[KEY_BYTES])
{
	size_t len = text.len < KEY_BYTES ? text.len : 0;

	for (size_t i = 0; i < len; i++)
		key[i] = (char)tolower(text.p[i]);
	key[len] = 0;
	return hg_span(key, len);
}

/* The capital cannot clash with text in lower case. */
static struct hg_span number_key(double number, bool is_single, char key[KEY_BYTES])
{
	return hg_span(key, snprintf(key, KEY_BYTES, "%c%a", is_single ? 'S' : 'D',
				     (is_single ? (float)number : number) + 0.0));
}

static void add_key(struct hg_list *list, struct hg_span key)
{
	if (key.len)
		hg_table_put(&list->folded, hg_span(hg_arena_dup(&list->keys, key), key.len), list);
}

/* Also takes IPv4 with stars for its last parts, such as 10.0.*.* or 10.0.*. */
static bool parse_range(struct hg_span text, struct hg_netmask *range)
{
	static const char *const zeros[] = { ".0.0.0/8", ".0.0/16", ".0/24" };
	size_t stars = 0, dots = 0;
	char spelt[KEY_BYTES];

	for (; text.len > 2 && !memcmp(text.p + text.len - 2, ".*", 2); stars++)
		text.len -= 2;
	if (!stars)
		return hg_netmask_parse(text, range);
	for (size_t i = 0; i < text.len; i++)
		dots += text.p[i] == '.';
	if (dots + stars > HG_COUNT(zeros))
		return false;
	snprintf(spelt, sizeof spelt, "%.*s%s", HG_SPAN_ARG(text), zeros[dots]);
	return hg_netmask_parse(hg_span_of(spelt), range);
}

/* With or without its dashes. */
static bool parse_uuid(struct hg_span text, char canonical[HG_UUID_TEXT_BYTES])
{
	struct hg_buf bytes = { 0 };
	bool ok = text.len == 2 * (size_t)HG_UUID_BYTES
			  ? hg_hex_decode(&bytes, text)
			  : hg_uuid_parse(text, hg_buf_extend(&bytes, HG_UUID_BYTES));

	if (ok)
		hg_uuid_format(bytes.p, canonical);
	hg_buf_fini(&bytes);
	return ok;
}

/* The variable that a word of a list can be a value of, or NULL. */
static const char *variable_for(struct hg_span word)
{
	struct hg_netmask range;
	char uuid[HG_UUID_TEXT_BYTES];

	if (parse_range(word, &range))
		return "player.ip";
	if (parse_uuid(word, uuid))
		return "player.uuid";
	return hg_chat_is_name(word) ? "player.name" : NULL;
}

/* Reports a word by its file and line. False if it is not from a file. */
static bool refuse_word(const struct hg_lists *lists, struct hg_span word, const char *variable,
			struct hg_lexer *lexer, const struct hg_lexeme *at)
{
	struct hg_span quoted = hg_utf8_cut(word, KEY_BYTES);

	for (size_t i = 0; i < lists->count; i++)
		for (size_t f = 0; f < lists->all[i]->file_count; f++) {
			const struct hg_entries *file = &lists->all[i]->files[f];
			unsigned line = hg_entries_line(file, word);

			if (!line)
				continue;
			hg_lexer_fail(lexer, at, "%.*s:%u: \"%.*s\" cannot be a %s; a comment starts with #",
				      HG_SPAN_ARG(hg_buf_span(&file->path)), line, HG_SPAN_ARG(quoted),
				      variable);
			return true;
		}
	return false;
}

void hg_list_check(const struct hg_lists *lists, const struct hg_list *list, const char *variable,
		   struct hg_lexer *lexer, const struct hg_lexeme *at)
{
	bool fits = false;

	if (strcmp(variable, "player.name") != 0 && strcmp(variable, "player.uuid") != 0 &&
	    strcmp(variable, "player.ip") != 0)
		return;
	if (!strcmp(variable, "player.ip") && list->ranges.count && !list->has_other_words)
		return;
	for (size_t i = 0; i < list->listed.count; i++)
		for (struct hg_span rest = list->listed.all[i], word; hg_chat_next_word(&rest, &word);) {
			const char *own = variable_for(word);

			if (!own && refuse_word(lists, word, variable, lexer, at))
				return;
			fits |= own && !strcmp(own, variable);
		}
	if (!fits && list->listed.count)
		refuse_word(lists, list->listed.all[0], variable, lexer, at);
}

/* Names, uuids and addresses have no spaces, so an entry may hold several. */
static void add_words(struct hg_list *list, struct hg_span entry)
{
	for (struct hg_span word; hg_chat_next_word(&entry, &word);) {
		char key[KEY_BYTES];

		add_key(list, parse_uuid(word, key) ? hg_span_of(key) : lower(word, key));
	}
}

void hg_list_index(struct hg_list *list)
{
	if (list->indexed)
		return;
	for (size_t i = 0; i < list->listed.count; i++) {
		struct hg_span entry = list->listed.all[i];
		char key[KEY_BYTES], *end;

		hg_table_put(&list->exact, entry, list);
		add_words(list, entry);
		lower(entry, key);

		double number = strtod(key, &end);

		if (end != key && !*end) {
			add_key(list, number_key(number, true, key));
			add_key(list, number_key(number, false, key));
		}
	}
	list->indexed = true;
}

void hg_list_index_ranges(struct hg_list *list)
{
	struct hg_netmask range;

	if (list->has_ranges)
		return;
	for (size_t i = 0; i < list->listed.count; i++)
		for (struct hg_span rest = list->listed.all[i], word; hg_chat_next_word(&rest, &word);)
			if (parse_range(word, &range))
				hg_ranges_add(&list->ranges, range);
			else
				list->has_other_words = true;
	hg_ranges_sort(&list->ranges);
	list->has_ranges = true;
}

bool hg_list_holds(const struct hg_list *list, const struct hg_scalar *value)
{
	char key[KEY_BYTES];

	if (value->kind == HG_SCALAR_NUMBER)
		return hg_table_get(&list->folded, number_key(value->real, value->is_single, key));
	if (value->kind != HG_SCALAR_TEXT)
		return false;
	return value->is_caseless ? hg_table_get(&list->folded, lower(value->text, key))
				  : hg_table_get(&list->exact, value->text);
}

bool hg_list_covers(const struct hg_list *list, struct hg_span address)
{
	struct hg_netmask parsed;

	return hg_netmask_parse(address, &parsed) && hg_ranges_cover(&list->ranges, &parsed);
}
