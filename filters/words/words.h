/* Word lists that see through disguises. docs/moderate/chat.md says what matches. A list never changes once
 * it is made, so any thread may use it, each with a matcher of its own. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* The lines of a word list. Zeroed, it has none. */
struct hg_entries {
	struct hg_span *all; /* trimmed, and none is empty */
	size_t count;
	struct hg_buf path;        /* of its file, or empty */
	struct hg_span split_pair; /* the first "a, b" that became two entries and may have been a phrase */
	struct hg_buf text;        /* private */
};

/* Takes comments, quotes, bullets and counts off, and splits rows. On failure there is nothing to finish. */
bool hg_entries_read(struct hg_entries *entries, const char *path, struct hg_error *err);
void hg_entries_fini(struct hg_entries *entries);
/* The line of the file that this part of an entry is on, or 0 if it is from elsewhere. */
unsigned hg_entries_line(const struct hg_entries *entries, struct hg_span entry);
/* Whether, as a word list, it hardly does what its writer meant. *doubt is then the rest of a sentence about
 * it. */
bool hg_entries_doubt(const struct hg_entries *entries, struct hg_error *doubt);

struct hg_words;
struct hg_matcher;

/* Keeps neither. except may be NULL. An entry that can never match, such as one with no letter, is left out.
 */
struct hg_words *hg_words_new(const struct hg_entries *listed, const struct hg_entries *except);
void hg_words_free(struct hg_words *words);

/* For the matcher: hg_detector_find(), if the list has `address` or `contact`. */
void hg_words_detect(const struct hg_words *words, struct hg_span text, struct hg_buf *ranges);

struct hg_matcher *hg_matcher_new(void);
void hg_matcher_free(struct hg_matcher *matcher);
/* While this is on, a digit or a capital also ends a word, as in the name BigToad99. */
void hg_matcher_read_names(struct hg_matcher *matcher, bool on);

/* text is any bytes. These take time linear in it, whatever the list. */
bool hg_words_find(const struct hg_words *words, struct hg_matcher *matcher, struct hg_span text);
/* If anything matches, appends the text with one * for each code point of each match, which is never
 * longer than the text, and returns true. */
bool hg_words_censor(const struct hg_words *words, struct hg_matcher *matcher, struct hg_span text,
		     struct hg_buf *out);
