#include "filters/words/words.h"

#include "base/alloc.h"
#include "base/text.h"
#include "filters/words/builtin.h"
#include "filters/words/detect/detect.h"
#include "filters/words/glyph.h"
#include "filters/words/trie.h"

enum { QUOTED_BYTES = 60 };

/* An entry as glyphs, without its stars and the spaces around it. */
struct spelling {
	struct hg_glyph *glyphs;
	size_t count;
	size_t first, end;
	bool open_start, open_end;
};

static bool is_margin(const struct hg_glyph *glyph, bool *open)
{
	*open |= glyph->letter == '*';
	return glyph->letter == '*' || glyph->kind == HG_GLYPH_SPACE;
}

/* False if the entry has no letter and no emoji. */
static bool spell(struct spelling *spelling, struct hg_span entry)
{
	bool has_letter = false;

	for (struct hg_cluster cluster = { 0 }; hg_cluster_next(&cluster, entry);)
		for (size_t i = 0; i < cluster.count; i++) {
			has_letter |= cluster.parts[i].kind == HG_GLYPH_LETTER ||
				      cluster.parts[i].kind == HG_GLYPH_UNSPACED ||
				      hg_letter_is_emoji(cluster.parts[i].letter);
			HG_APPEND(spelling->glyphs, spelling->count, cluster.parts[i]);
		}
	if (!has_letter)
		return false;
	spelling->end = spelling->count;
	while (is_margin(&spelling->glyphs[spelling->first], &spelling->open_start))
		spelling->first++;
	while (is_margin(&spelling->glyphs[spelling->end - 1], &spelling->open_end))
		spelling->end--;
	return true;
}

static bool can_match(struct hg_span entry)
{
	struct spelling spelling = { 0 };
	bool found = hg_letter_rank(entry.p[0]) < HG_ASCII_LETTERS || spell(&spelling, entry);

	free(spelling.glyphs);
	return found;
}

static bool doubt_entry(const struct hg_entries *entries, struct hg_span entry, const char *why,
			struct hg_error *doubt)
{
	struct hg_span quoted = hg_utf8_cut(entry, QUOTED_BYTES);
	unsigned line = hg_entries_line(entries, entry);

	if (line)
		hg_error_set(doubt, "has \"%.*s\", which %s (%.*s:%u)", HG_SPAN_ARG(quoted), why,
			     HG_SPAN_ARG(hg_buf_span(&entries->path)), line);
	else
		hg_error_set(doubt, "has \"%.*s\", which %s", HG_SPAN_ARG(quoted), why);
	return true;
}

bool hg_entries_doubt(const struct hg_entries *entries, struct hg_error *doubt)
{
	if (!entries->count) {
		hg_error_set(doubt, "is empty, so nothing matches it");
		return true;
	}
	for (size_t i = 0; i < entries->count; i++)
		if (!can_match(entries->all[i]))
			return doubt_entry(entries, entries->all[i], "never matches, since it has no letter",
					   doubt);
	return entries->split_pair.len &&
	       doubt_entry(entries, entries->split_pair,
			   "is read as two entries; put a phrase in quotes, or each word on its own line",
			   doubt);
}

/* An entry as the edges that lead to its end. */
struct path {
	uint32_t *letters;
	size_t length;
	uint32_t node; /* how far the trie has been built along it: its root at first */
	uint8_t ends, open_ends;
	const struct hg_span *entry;
};

struct paths {
	struct path *all;
	size_t count;
};

/* Punctuation between letters is a gap. At either end it is spelling, or "c#" would list every "c". */
static struct path path_of(const struct spelling *spelling, const struct hg_span *entry,
			   enum hg_trie_list list)
{
	const struct hg_glyph *first = &spelling->glyphs[spelling->first],
			      *last = &spelling->glyphs[spelling->end - 1];
	struct path path = {
		.letters = hg_alloc(spelling->count, sizeof *path.letters),
		.node = spelling->open_start || hg_letter_is_unspaced(first->letter) ? HG_ROOT_ANYWHERE
										     : HG_ROOT_WORD,
		.entry = entry,
		.ends = 1 << list,
		.open_ends = spelling->open_end << list,
	};
	enum hg_gap gap = HG_GAP_NONE;

	for (const struct hg_glyph *glyph = first; glyph <= last; glyph++) {
		if (glyph->kind >= HG_GLYPH_SPACE && glyph != first && glyph != last &&
		    !hg_letter_is_emoji(glyph->letter)) {
			gap = hg_gap_add(gap, glyph->kind);
			continue;
		}
		if (gap) {
			bool pause = hg_gap_is_pause(gap, path.letters[path.length - 1]);

			path.letters[path.length++] = pause ? HG_EDGE_PAUSE : HG_EDGE_GAP;
		}
		gap = HG_GAP_NONE;
		path.letters[path.length++] = glyph->letter;
	}
	return path;
}

static void add_paths(struct paths *paths, const struct hg_entries *entries, enum hg_trie_list list)
{
	for (size_t i = 0; i < entries->count; i++) {
		struct spelling spelling = { 0 };

		if (!hg_detected_by(entries->all[i]) && spell(&spelling, entries->all[i]))
			HG_APPEND(paths->all, paths->count, path_of(&spelling, &entries->all[i], list));
		free(spelling.glyphs);
	}
}

static int compare_paths(const void *left, const void *right)
{
	const struct path *a = left, *b = right;

	if (a->node != b->node)
		return a->node < b->node ? -1 : 1;
	for (size_t i = 0; i < a->length && i < b->length; i++)
		if (a->letters[i] != b->letters[i])
			return hg_letter_rank(a->letters[i]) < hg_letter_rank(b->letters[i]) ? -1 : 1;
	return (a->length > b->length) - (a->length < b->length);
}

/* Whether the operator has listed an entry on this path that is spelt as the path's own. */
static bool is_operators(const struct paths *sorted, const struct path *path)
{
	const struct path *same = bsearch(path, sorted->all, sorted->count, sizeof *path, compare_paths);

	while (same && same > sorted->all && !compare_paths(same - 1, path))
		same--;
	for (; same && same < sorted->all + sorted->count && !compare_paths(same, path); same++)
		if (same->ends == 1 << HG_LISTED && hg_spelt_alike(*same->entry, *path->entry) &&
		    !hg_builtin_owns(*same->entry))
			return true;
	return false;
}

/* A built-in list's exception gives way to the operator's entry for that word, with or without stars. */
static void drop_overruled_exceptions(struct paths *sorted)
{
	for (size_t i = 0; i < sorted->count; i++) {
		struct path *path = &sorted->all[i], sought = *path;

		for (sought.node = 0; path->ends == 1 << HG_EXCEPTED && sought.node < HG_ROOTS; sought.node++)
			if (is_operators(sorted, &sought) && hg_builtin_owns(*path->entry))
				path->ends = path->open_ends = 0;
	}
}

/* Takes an exception out of the trie if an entry has the same path and another spelling. */
static void set_apart(struct hg_words *words, struct path *same, size_t count)
{
	const struct hg_span *listed = NULL;
	bool listed_differ = false;

	for (size_t i = 0; i < count; i++) {
		if (same[i].ends != 1 << HG_LISTED)
			continue;
		listed_differ = listed_differ || (listed && !hg_spelt_alike(*listed, *same[i].entry));
		listed = same[i].entry;
	}
	for (struct path *path = same; listed && path < same + count; path++) {
		if (path->ends != 1 << HG_EXCEPTED ||
		    (!listed_differ && hg_spelt_alike(*listed, *path->entry)))
			continue;
		hg_exact_add(&words->exact, *path->entry, path->node == HG_ROOT_ANYWHERE, path->open_ends);
		path->ends = path->open_ends = 0;
	}
}

static void find_exact_exceptions(struct hg_words *words, struct paths *sorted)
{
	for (size_t first = 0, end = 0; words->has_exceptions && first < sorted->count; first = end) {
		while (end < sorted->count && !compare_paths(&sorted->all[first], &sorted->all[end]))
			end++;
		set_apart(words, &sorted->all[first], end - first);
	}
}

static void add_node(struct hg_words *words, uint32_t parent, uint32_t letter)
{
	words->nodes[parent].edges |= hg_edge_bit(letter);
	words->nodes[parent].ascii_children += hg_letter_rank(letter) < HG_ASCII_LETTERS;
	words->nodes[parent + 1].first_child++;
	words->letters[(uint16_t)letter / 8] |= 1 << letter % 8;
	words->nodes[words->count++].letter = letter;
}

/* Takes each path one edge further, and keeps those that go on. Sorted paths make nodes in their order. */
static void add_level(struct hg_words *words, struct paths *paths, size_t depth)
{
	uint32_t parent = UINT32_MAX;
	size_t kept = 0;

	for (size_t i = 0; i < paths->count; i++) {
		struct path path = paths->all[i];

		if (path.node != parent || path.letters[depth] != words->nodes[words->count - 1].letter)
			add_node(words, path.node, path.letters[depth]);
		parent = path.node;
		path.node = words->count - 1;
		if (depth + 1 < path.length) {
			paths->all[kept++] = path;
			continue;
		}
		words->nodes[path.node].ends |= path.ends;
		words->nodes[path.node].open_ends |= path.open_ends;
		free(path.letters);
	}
	paths->count = kept;
}

/* Uses the paths up. */
static void build_trie(struct hg_words *words, struct paths *paths)
{
	size_t most_nodes = HG_ROOTS + 1;

	for (size_t i = 0; i < paths->count; i++)
		most_nodes += paths->all[i].length;
	words->nodes = hg_alloc(most_nodes, sizeof *words->nodes);
	words->count = HG_ROOTS;
	if (paths->count)
		qsort(paths->all, paths->count, sizeof *paths->all, compare_paths);
	drop_overruled_exceptions(paths);
	find_exact_exceptions(words, paths);
	for (size_t depth = 0; paths->count; depth++)
		add_level(words, paths, depth);

	/* So far first_child has counted the children of the node before. */
	words->nodes[0].first_child = HG_ROOTS;
	for (size_t i = 0; i < words->count; i++)
		words->nodes[i + 1].first_child += words->nodes[i].first_child;
	words->nodes = hg_resize(words->nodes, words->count + 1, sizeof *words->nodes);
}

/* What hg_words_new() allocates. */
struct word_list {
	struct hg_words words;
	struct hg_detector *detector; /* or NULL */
};

static struct hg_detector *detector_of(const struct hg_entries *listed, const struct hg_entries *except)
{
	unsigned kinds = 0;

	for (size_t i = 0; i < listed->count; i++)
		kinds |= hg_detected_by(listed->all[i]);
	return kinds ? hg_detector_new(kinds, except ? except->all : NULL, except ? except->count : 0) : NULL;
}

void hg_words_detect(const struct hg_words *words, struct hg_span text, struct hg_buf *ranges)
{
	const struct hg_detector *detector = ((const struct word_list *)words)->detector;

	if (detector)
		hg_detector_find(detector, text, ranges);
}

struct hg_words *hg_words_new(const struct hg_entries *listed, const struct hg_entries *except)
{
	struct word_list *list = HG_NEW(struct word_list);
	struct hg_words *words = &list->words;
	struct paths paths = { 0 };

	list->detector = detector_of(listed, except);
	add_paths(&paths, listed, HG_LISTED);
	if (except)
		add_paths(&paths, except, HG_EXCEPTED);
	words->has_exceptions = except && except->count;
	build_trie(words, &paths);
	free(paths.all);
	return words;
}

void hg_words_free(struct hg_words *words)
{
	if (!words)
		return;
	hg_exact_fini(&words->exact);
	hg_detector_free(((struct word_list *)words)->detector);
	free(words->nodes);
	free(words);
}
