/* The lists of a rules file. `in` looks a value up in one; `has` and `censor` take it as a word list. */
#pragma once

#include "filters/rules/scalar.h"
#include "filters/words/words.h"

struct hg_list;

/* All that a file has, named or not. Zeroed, there are none. */
struct hg_lists {
	struct hg_list **all;
	size_t count;
	struct hg_problems warnings; /* one at most for each word list */
};

void hg_lists_fini(struct hg_lists *lists);

/* Parses `NAME = LIST`. A list that has an error is defined all the same, so that its uses add none. */
void hg_lists_define(struct hg_lists *lists, struct hg_lexer *lexer);
/* Parses a list's name, or `[...]`, or `file "..."`, each of the last two with an optional `except`. NULL on
 * error. */
struct hg_list *hg_lists_parse(struct hg_lists *lists, struct hg_lexer *lexer);

/* Made on first use, which is while the file is loaded. `path` is that file's. */
const struct hg_words *hg_list_words(struct hg_lists *lists, struct hg_list *list, const char *path);
/* The same for the calls below. */
void hg_list_index(struct hg_list *list);

/* The entries as they were written. */
const struct hg_entries *hg_list_entries(const struct hg_list *list);
bool hg_list_holds(const struct hg_list *list, const struct hg_scalar *value);
/* Entries may be ranges, such as 10.0.0.0/8. */
bool hg_list_covers(const struct hg_list *list, struct hg_span address);
