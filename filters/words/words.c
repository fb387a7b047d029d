#include "filters/words/words.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "filters/words/glyph.h"
#include "filters/words/trie.h"

enum { MAX_FILE_BYTES = 16 << 20, FIRST_SLOT_BITS = 6 };

bool hg_entries_read(struct hg_entries *entries, const char *path, struct hg_error *err)
{
	*entries = (struct hg_entries){ 0 };
	if (!hg_file_read_text(path, MAX_FILE_BYTES, &entries->text, err)) {
		hg_entries_fini(entries);
		return false;
	}
	for (struct hg_span rest = hg_buf_span(&entries->text), line; hg_text_split(&rest, '\n', &line);) {
		line = hg_text_trim(line);
		if (line.len && line.p[0] != '#')
			HG_APPEND(entries->all, entries->count, line);
	}
	return true;
}

void hg_entries_fini(struct hg_entries *entries)
{
	free(entries->all);
	hg_buf_fini(&entries->text);
	*entries = (struct hg_entries){ 0 };
}

static void rehash(struct hg_words *words, unsigned slot_bits)
{
	free(words->slots);
	words->slot_bits = slot_bits;
	words->slots = hg_alloc((size_t)1 << slot_bits, sizeof *words->slots);
	for (uint32_t i = HG_ROOTS; i < words->count; i++)
		*hg_trie_slot(words, words->nodes[i].parent, words->nodes[i].letter) = i;
}

static uint32_t add_edge(struct hg_words *words, uint32_t parent, uint32_t letter)
{
	if (words->count >> (words->slot_bits - 1))
		rehash(words, words->slot_bits + 1);

	uint32_t *slot = hg_trie_slot(words, parent, letter);

	if (!*slot) {
		*slot = words->count;
		words->letters[(uint16_t)letter / 8] |= 1 << letter % 8;
		words->nodes[parent].edges |= hg_edge_bit(letter);
		HG_APPEND(words->nodes, words->count, (struct hg_node){ .parent = parent, .letter = letter });
	}
	return *slot;
}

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

/* False if the entry has no letter. */
static bool spell(struct spelling *spelling, struct hg_span entry)
{
	bool has_letter = false;

	for (struct hg_cluster cluster = { 0 }; hg_cluster_next(&cluster, entry);)
		for (size_t i = 0; i < cluster.count; i++) {
			has_letter |= cluster.parts[i].kind == HG_GLYPH_LETTER ||
				      cluster.parts[i].kind == HG_GLYPH_UNSPACED;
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

/* Punctuation between letters is a gap. At either end it is spelling, or "c#" would list every "c". */
static void add_spelling(struct hg_words *words, const struct spelling *spelling, enum hg_list list)
{
	const struct hg_glyph *first = &spelling->glyphs[spelling->first],
			      *last = &spelling->glyphs[spelling->end - 1];
	uint32_t node =
		spelling->open_start || first->kind == HG_GLYPH_UNSPACED ? HG_ROOT_ANYWHERE : HG_ROOT_WORD;
	enum hg_gap gap = HG_GAP_NONE;

	for (const struct hg_glyph *glyph = first; glyph <= last; glyph++) {
		if (glyph->kind >= HG_GLYPH_SPACE && glyph != first && glyph != last) {
			gap = hg_gap_add(gap, glyph->kind);
			continue;
		}
		if (gap)
			node = add_edge(words, node,
					hg_gap_is_pause(gap, words->nodes[node].letter) ? HG_EDGE_PAUSE
											: HG_EDGE_GAP);
		gap = HG_GAP_NONE;
		node = add_edge(words, node, glyph->letter);
	}
	words->nodes[node].ends |= 1 << list;
	if (spelling->open_end && last->kind != HG_GLYPH_UNSPACED)
		words->nodes[node].open_ends |= 1 << list;
}

static void add_entries(struct hg_words *words, const struct hg_entries *entries, enum hg_list list)
{
	for (size_t i = 0; i < entries->count; i++) {
		struct spelling spelling = { 0 };

		if (spell(&spelling, entries->all[i]))
			add_spelling(words, &spelling, list);
		free(spelling.glyphs);
	}
}

struct hg_words *hg_words_new(const struct hg_entries *listed, const struct hg_entries *except)
{
	struct hg_words *words = HG_NEW(struct hg_words);

	while (words->count < HG_ROOTS)
		HG_APPEND(words->nodes, words->count, (struct hg_node){ 0 });
	rehash(words, FIRST_SLOT_BITS);
	add_entries(words, listed, HG_LISTED);
	words->has_exceptions = except && except->count;
	if (except)
		add_entries(words, except, HG_EXCEPTED);
	words->nodes = hg_resize(words->nodes, words->count, sizeof *words->nodes);
	return words;
}

void hg_words_free(struct hg_words *words)
{
	if (!words)
		return;
	free(words->nodes);
	free(words->slots);
	free(words);
}
