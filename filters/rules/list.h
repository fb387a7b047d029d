/* The lists of a rules file. `in` looks a value up in one; `has` and `censor` take it as a word list.
 *
 * Included files share their lists. A later --rules file can use the lists of an earlier one, or define its
 * own under the same names. A path may start with ~/. In a file for `in`, spaces separate entries too. */
#pragma once

#include "filters/rules/scalar.h"
#include "filters/words/words.h"

struct hg_list;

/* All that a file has, named or not. Zeroed, there are none. */
struct hg_lists {
	struct hg_list **all;
	size_t count;
	size_t inherited_count; /* the first so many are of earlier files, and their names may be given anew
				 */
	size_t joined_count;    /* private */
	struct hg_problems warnings; /* one at most for each word list */
};

void hg_lists_fini(struct hg_lists *lists);

/* Parses `NAME = LIST`. A list that has an error is defined all the same, so that its uses add none. */
void hg_lists_define(struct hg_lists *lists, struct hg_lexer *lexer);
/* Parses lists' names, `[...]`, `file "..."` and `builtin "..."`, joined by `+`, and any `except` after them.
 * NULL on error. The lexer's path outlives the lists. */
struct hg_list *hg_lists_parse(struct hg_lists *lists, struct hg_lexer *lexer);

/* Made on first use, which is while the file is loaded. */
const struct hg_words *hg_list_words(struct hg_lists *lists, struct hg_list *list);
/* The same for hg_list_holds(), and for hg_list_covers(). */
void hg_list_index(struct hg_list *list);
void hg_list_index_ranges(struct hg_list *list);

/* For a list that a player's name, uuid or address is looked up in. Its files may mix the three, but anything
 * else in them, or a lack of the variable's own kind, is an error at `at`. */
void hg_list_check(const struct hg_lists *lists, const struct hg_list *list, const char *variable,
		   struct hg_lexer *lexer, const struct hg_lexeme *at);

/* A script may ask for any named list, and a worker must not wait for it. So this makes the word lists that
 * no rule has, but for those of over 100,000 entries, which are tables of names or addresses. */
void hg_lists_make_named_words(struct hg_lists *lists);
/* NULL if there is no such word list. */
const struct hg_words *hg_lists_words_named(const struct hg_lists *lists, const char *name);

/* The entries as they were written. */
const struct hg_entries *hg_list_entries(const struct hg_list *list);
bool hg_list_holds(const struct hg_list *list, const struct hg_scalar *value);
/* Entries may be ranges, such as 10.0.0.0/8. */
bool hg_list_covers(const struct hg_list *list, struct hg_span address);
