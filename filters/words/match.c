/* One pass over the text, with a set of walkers in the trie: one for each way to read the last few glyphs as
 * the start of an entry. Walkers that agree in all but their start are one, and none is ever dropped for
 * room, so the trie bounds their number. Few are alive at once, because a walker can skip no letter.
 *
 * Han, kana, Thai, Lao, Khmer, Myanmar and Tibetan have no spaces, so their words match anywhere and their
 * letters end a word of another script. There, a letter and its spelling marks repeat only as a whole.
 * Punctuation inside an entry counts as a space, while digits, symbols that can stand for a letter and a sign
 * at either end match as written. A mask has one star for each code point from the first letter to the
 * last. */
#include "base/alloc.h"
#include "filters/words/bidi.h"
#include "filters/words/context.h"
#include "filters/words/detect/detect.h"
#include "filters/words/glyph.h"
#include "filters/words/trie.h"

enum { BUCKET_BITS = 8, KEEP_BYTES = 64 << 10 };

/* A star wakes a walker for each letter that may come next, so a word has few, and only in small alphabets.
 */
enum { MAX_STARS = 2, ALPHABETS_END = 0x900 };

/* A run of stars is crossed in one search of the trie, which visits so many nodes at most. */
enum { MAX_RUN_STARS = 16, MAX_RUN_NODES = 2048 };

/* Two stars after a longer word mark a correction or a footnote. */
enum { MAX_BEFORE_TWO_STARS = 3 };

#define NOWHERE SIZE_MAX

/* A word is split at every letter or at none, and its second letter tells which. */
enum style {
	UNDECIDED,
	JOINED,
	SPLIT,
	BARRED,  /* split by symbols such as |, which then stand for no letter */
	BAR_DUE, /* the same, before the symbol that each of its gaps must have */
};

/* One oo or ee is ordinary spelling, and makes another word. With any other repeat it is a disguise. */
enum stretch { UNSTRETCHED, DOUBLED, STRETCHED };

struct walker {
	size_t start;
	union {
		struct {
			uint32_t node;
			uint8_t style, gap, evidence;
			unsigned stretch : 2;
			unsigned stars : 2;
			unsigned after_star : 2; /* the last glyph was a star, so a letter must follow */
			unsigned echo : 1;  /* the last glyph was a repeat that a match does not end with */
			unsigned early : 1; /* it was read with marks that only a repeat of it will bring */
		};
		uint64_t key;
	};
	uint32_t same_bucket; /* the walker before it there, counted from 1 */
};

struct walkers {
	struct walker *all;
	size_t count, room;
};

struct hg_matcher {
	struct walkers now, next;
	struct walkers held;    /* those that wait for the end of a colour code */
	struct walkers starred; /* those that wait for the end of a run of stars */
	bool reads_names;
	uint32_t buckets[1 << BUCKET_BITS]; /* of next, counted from 1; all 0 between glyphs */
	struct hg_buf matches; /* struct hg_text_range, with rising starts: at most one for each code point */
};

struct scan {
	const struct hg_words *words;
	struct hg_matcher *matcher;
	size_t word_start;           /* NOWHERE unless the last glyph was a letter or digit */
	size_t open_start[HG_LISTS]; /* of a match that runs to the end of this word, or NOWHERE */
	size_t run_end;              /* of the latest run of one bare letter */
	uint32_t run_letter;         /* that letter with marks, if it follows the run so; or 0 */
	struct hg_span text;
	size_t colour_end;      /* of the colour code that is being read, or 0 */
	size_t quantity_end;    /* of the latest number with a unit */
	size_t stars;           /* in the run that is being read */
	size_t starred_letters; /* of the word that this run follows */
	size_t emphasis;        /* how many stars have opened an emphasis, as in **well done** */
};

/* One way to take a glyph. */
struct reading {
	uint32_t letter;
	enum hg_evidence evidence;
	const struct hg_glyph *glyph;
	bool inner; /* it is not the first part of its cluster */
	bool early; /* with the marks of the letter that ends its run */
};

struct hg_matcher *hg_matcher_new(void)
{
	return HG_NEW(struct hg_matcher);
}

void hg_matcher_free(struct hg_matcher *matcher)
{
	if (!matcher)
		return;
	free(matcher->now.all);
	free(matcher->next.all);
	free(matcher->held.all);
	free(matcher->starred.all);
	hg_buf_fini(&matcher->matches);
	free(matcher);
}

void hg_matcher_read_names(struct hg_matcher *matcher, bool on)
{
	matcher->reads_names = on;
}

static uint32_t *bucket_of(struct hg_matcher *matcher, const struct walker *walker)
{
	return &matcher->buckets[walker->key * 0x9e3779b97f4a7c15 >> (64 - BUCKET_BITS)];
}

static void keep(struct hg_matcher *matcher, struct walker walker)
{
	struct walkers *next = &matcher->next;
	uint32_t *bucket = bucket_of(matcher, &walker);

	for (uint32_t i = *bucket; i; i = next->all[i - 1].same_bucket)
		if (next->all[i - 1].key == walker.key) {
			next->all[i - 1].start = HG_MIN(next->all[i - 1].start, walker.start);
			return;
		}
	if (next->count == next->room) {
		next->room = 2 * next->room + 16;
		next->all = hg_resize(next->all, next->room, sizeof *next->all);
	}
	walker.same_bucket = *bucket;
	next->all[next->count++] = walker;
	*bucket = next->count;
}

static void turn(struct hg_matcher *matcher)
{
	struct walkers spent = matcher->now;

	matcher->now = matcher->next;
	matcher->next = spent;
	matcher->next.count = 0;
	for (size_t i = 0; i < matcher->now.count; i++)
		*bucket_of(matcher, &matcher->now.all[i]) = 0;
}

/* Most calls find no edge, and so cost less than the call would. */
__attribute__((always_inline)) static inline void descend(const struct scan *scan, struct walker walker,
							  uint32_t parent, uint32_t letter)
{
	walker.node = hg_trie_child(scan->words, parent, letter);
	if (walker.node)
		keep(scan->matcher, walker);
}

static void cross_edge(const struct scan *scan, struct walker walker, uint32_t edge, uint32_t letter)
{
	uint32_t between = hg_trie_child(scan->words, walker.node, edge);

	if (between)
		descend(scan, walker, between, letter);
}

/* The gap lay between the words of a phrase, or between the letters of a split word. */
static void read_after_gap(const struct scan *scan, struct walker walker, uint32_t letter)
{
	uint32_t last = scan->words->nodes[walker.node].letter;
	bool pause = hg_gap_is_pause(walker.gap, last);

	if (walker.style == BAR_DUE)
		return;
	if (walker.style == BARRED)
		walker.style = BAR_DUE;
	walker.gap = HG_GAP_NONE;
	walker.echo = false;
	cross_edge(scan, walker, HG_EDGE_PAUSE, letter);
	if (!pause)
		cross_edge(scan, walker, HG_EDGE_GAP, letter);
	if (walker.style == JOINED || (pause && hg_letter_is_unspaced(last)))
		return;
	if (walker.style == UNDECIDED)
		walker.style = SPLIT;
	if (pause)
		cross_edge(scan, walker, HG_EDGE_GAP, letter);

	/* The same letter on both sides of a gap is a face, such as x_x, unless the word goes on. */
	walker.echo = letter == last && hg_letter_rank(letter) < HG_ASCII_LETTERS &&
		      hg_trie_is_first_letter(scan->words, walker.node);
	descend(scan, walker, walker.node, letter);

	/* Only inner letters repeat across a gap, which keeps the article out of "a a p e". */
	walker.echo = true;
	if (letter == last && !hg_trie_is_first_letter(scan->words, walker.node))
		keep(scan->matcher, walker);
}

static bool is_often_doubled(uint32_t letter)
{
	return letter == 'o' || letter == 'e' || letter == U'о' || letter == U'е';
}

/* A look-alike in a pair, as in s0ot, is no ordinary spelling. */
static bool disguises_a_double(const struct reading *reading)
{
	return reading->letter != reading->glyph->letter && is_often_doubled(reading->letter);
}

static void read_letter(const struct scan *scan, struct walker walker, const struct reading *reading)
{
	bool must_repeat = walker.early;

	walker.early = reading->early;
	if (must_repeat) {
		if (reading->letter == scan->words->nodes[walker.node].letter)
			keep(scan->matcher, walker);
		return;
	}
	if (walker.style >= BARRED && reading->glyph->kind == HG_GLYPH_SYMBOL)
		return;
	/* A star before a digit is a product. */
	if (walker.after_star && reading->glyph->kind == HG_GLYPH_DIGIT)
		return;
	walker.after_star = false;
	if (disguises_a_double(reading))
		walker.stretch = STRETCHED;
	if (walker.evidence != reading->evidence)
		walker.evidence = HG_EVIDENCE_SURE;
	if (walker.gap) {
		read_after_gap(scan, walker, reading->letter);
		return;
	}
	if (reading->letter == scan->words->nodes[walker.node].letter) {
		struct walker repeated = walker;

		/* After a last i, an exclamation mark is just that. */
		repeated.echo = reading->glyph->letter == '!' || (walker.echo && walker.style >= SPLIT);
		repeated.stretch = !walker.stretch && is_often_doubled(reading->letter) ? DOUBLED : STRETCHED;
		keep(scan->matcher, repeated);
		if (walker.stretch)
			walker.stretch = STRETCHED;
	}
	if (!reading->inner) {
		if (walker.style >= SPLIT)
			return;
		walker.style = JOINED;
	}
	walker.echo = false;
	descend(scan, walker, walker.node, reading->letter);
}

/* A star may stand for any letter between two that are written. */
static void read_star(const struct scan *scan, struct walker walker)
{
	const struct hg_trie_node *nodes = scan->words->nodes, *parent = &nodes[walker.node];

	if (walker.gap || walker.style > JOINED || walker.stars == MAX_STARS ||
	    walker.evidence != HG_EVIDENCE_SURE)
		return;
	walker.style = JOINED;
	walker.stars++;
	walker.after_star = true;
	for (walker.node = parent->first_child; walker.node < parent[1].first_child; walker.node++) {
		if (hg_letter_rank(nodes[walker.node].letter) >= hg_letter_rank(ALPHABETS_END))
			break;
		keep(scan->matcher, walker);
	}
}

static void read_separator(const struct scan *scan, struct walker walker, const struct hg_glyph *glyph)
{
	const struct hg_trie_node *node = &scan->words->nodes[walker.node];

	if (glyph->letter == '*')
		read_star(scan, walker);
	if (walker.after_star)
		return;
	if (walker.style == JOINED ? !(node->edges & hg_edge_bit(HG_EDGE_GAP)) : !node->edges)
		return;

	/* Were symbols free to be letters or not by turns, a run of them would wake much of the trie. */
	if (glyph->kind == HG_GLYPH_SYMBOL) {
		if (walker.style == JOINED || walker.style == SPLIT)
			return;
		walker.style = BARRED;
	}
	walker.gap = hg_gap_add(walker.gap, glyph->letter == '!' ? HG_GLYPH_STOP : glyph->kind);
	keep(scan->matcher, walker);
}

static void begin(const struct scan *scan, const struct reading *reading, size_t at)
{
	struct walker walker = { .start = at, .evidence = reading->evidence, .early = reading->early };
	uint32_t written = reading->glyph->letter;

	if (disguises_a_double(reading))
		walker.stretch = STRETCHED;
	/* A price or a signed number is still a number. */
	if (written == '$' || written == U'€' || written == U'£' || written == '+')
		walker.evidence = HG_EVIDENCE_NUMBER;
	if (scan->word_start == NOWHERE) {
		descend(scan, walker, HG_ROOT_WORD, reading->letter);
	} else if (!hg_letter_is_unspaced(reading->letter)) {
		walker.start = scan->word_start;
		walker.style = JOINED;
	}
	descend(scan, walker, HG_ROOT_ANYWHERE, reading->letter);
}

static void read_as(const struct scan *scan, const struct reading *reading, size_t at)
{
	const struct walkers *now = &scan->matcher->now;

	for (size_t i = 0; i < now->count; i++)
		read_letter(scan, now->all[i], reading);
	if (!reading->inner)
		begin(scan, reading, at);
}

/* Whoever stretches an Indic letter types its marks once, at the end. So each letter of such a run may be
 * read with them. Call it before the cluster is read as it is. */
static void read_early(struct scan *scan, const struct hg_cluster *cluster, struct hg_span text)
{
	const struct hg_glyph *glyph = &cluster->parts[0];

	if (cluster->start >= scan->run_end) {
		struct hg_cluster next = *cluster;
		bool more;

		do
			more = hg_cluster_next(&next, text);
		while (more && next.parts[0].letter == glyph->letter);
		scan->run_end = more ? next.start : text.len;
		scan->run_letter = more && hg_letter_base(next.parts[0].letter) == glyph->letter
					   ? next.parts[0].letter
					   : 0;
	}
	if (scan->run_letter)
		read_as(scan, &(struct reading){ scan->run_letter, HG_EVIDENCE_SURE, glyph, false, true },
			cluster->start);
}

static void read_glyph(struct scan *scan, const struct hg_glyph *glyph, size_t at, bool inner)
{
	const struct walkers *now = &scan->matcher->now;
	struct reading reading = { glyph->letter, HG_EVIDENCE_SURE, glyph, inner, false };

	if (glyph->kind == HG_GLYPH_DIGIT && scan->word_start == NOWHERE)
		scan->quantity_end = at + hg_quantity_bytes(hg_span_skip(scan->text, at));

	/* A unit is part of its number, so the two match only an entry that has those digits. */
	bool in_quantity = at < scan->quantity_end;

	if ((glyph->kind == HG_GLYPH_DIGIT) != in_quantity)
		reading.evidence = HG_EVIDENCE_NUMBER;
	if (glyph->kind != HG_GLYPH_SPACE)
		read_as(scan, &reading, at);
	reading.evidence = in_quantity ? HG_EVIDENCE_NUMBER : glyph->looks->evidence;
	for (const uint16_t *other = glyph->looks->readings; *other; other++) {
		reading.letter = *other;
		if (scan->words->letters[*other / 8] >> *other % 8 & 1)
			read_as(scan, &reading, at);
	}
	for (size_t i = 0; glyph->kind >= HG_GLYPH_SYMBOL && i < now->count; i++)
		read_separator(scan, now->all[i], glyph);
	turn(scan->matcher);
	scan->word_start = glyph->kind <= HG_GLYPH_DIGIT ? HG_MIN(scan->word_start, at) : NOWHERE;
}

/* Takes the earliest start in each list of the matches that end here. Whatever began since lies inside. */
static void record(struct hg_buf *matches, const size_t start[HG_LISTS], size_t end)
{
	size_t earliest = HG_MIN(start[HG_LISTED], start[HG_EXCEPTED]);
	struct hg_text_range match = { start[HG_LISTED], end };

	while (matches->len && ((struct hg_text_range *)(matches->p + matches->len))[-1].start >= earliest)
		matches->len -= sizeof match;
	if (start[HG_LISTED] < start[HG_EXCEPTED])
		hg_buf_add(matches, hg_span(&match, sizeof match));
}

/* A single syllable starts too many other words to be given an ending. */
static bool takes_ending(const struct scan *scan, uint32_t node, uint32_t next)
{
	return hg_letter_starts_korean_ending(next) && !hg_trie_is_first_letter(scan->words, node);
}

/* Records the matches that end at this offset. `next` is the letter or digit that goes on with the word, or
 * 0. */
static void settle(struct scan *scan, size_t end, uint32_t next)
{
	bool in_word = next;
	const struct walkers *now = &scan->matcher->now;
	size_t start[HG_LISTS] = { NOWHERE, NOWHERE };

	for (size_t i = 0; i < now->count; i++) {
		const struct walker *walker = &now->all[i];
		const struct hg_trie_node *node = &scan->words->nodes[walker->node];

		if (!node->ends || walker->gap || walker->echo || walker->after_star ||
		    walker->stretch == DOUBLED || walker->evidence != HG_EVIDENCE_SURE)
			continue;

		bool closed = !in_word || hg_letter_is_unspaced(node->letter);
		unsigned ends = closed || takes_ending(scan, walker->node, next) ? node->ends : 0;
		unsigned open_ends = !closed && walker->style < SPLIT ? node->open_ends : 0;

		/* Whoever hides a letter behind a star does not mean the harmless word. */
		for (int list = 0; list < (walker->stars ? HG_EXCEPTED : HG_LISTS); list++) {
			if (open_ends >> list & 1)
				scan->open_start[list] = HG_MIN(scan->open_start[list], walker->start);
			else if (ends >> list & 1)
				start[list] = HG_MIN(start[list], walker->start);
		}
	}
	for (int list = 0; !in_word && list < HG_LISTS; list++) {
		start[list] = HG_MIN(start[list], scan->open_start[list]);
		scan->open_start[list] = NOWHERE;
	}
	if (start[HG_LISTED] != NOWHERE &&
	    hg_exact_spares(&scan->words->exact,
			    hg_span(scan->text.p + start[HG_LISTED], end - start[HG_LISTED])))
		start[HG_EXCEPTED] = HG_MIN(start[HG_EXCEPTED], start[HG_LISTED]);
	if (start[HG_LISTED] != NOWHERE || start[HG_EXCEPTED] != NOWHERE)
		record(&scan->matcher->matches, start, end);
}

static void keep_all(struct hg_matcher *matcher, const struct walkers *walkers)
{
	for (size_t i = 0; i < walkers->count; i++)
		keep(matcher, walkers->all[i]);
}

static void hold(struct walkers *held, const struct walkers *now)
{
	if (held->room < now->count) {
		held->room = now->room;
		held->all = hg_resize(held->all, held->room, sizeof *held->all);
	}
	for (held->count = 0; held->count < now->count; held->count++)
		held->all[held->count] = now->all[held->count];
}

/* A colour code is read both as written, for fish&cabbage, and as if it were not there. */
static void pass_colour_code(struct scan *scan, size_t at)
{
	struct hg_matcher *matcher = scan->matcher;
	struct walkers *held = &matcher->held;

	if (scan->colour_end && at >= scan->colour_end) {
		keep_all(matcher, &matcher->now);
		keep_all(matcher, held);
		turn(matcher);
		scan->word_start = NOWHERE;
		scan->colour_end = scan->quantity_end = 0;
	}

	size_t bytes = hg_colour_code_bytes(hg_span_skip(scan->text, at));

	if (!bytes)
		return;
	scan->colour_end = at + bytes;
	hold(held, &matcher->now);
}

/* Keeps a walker at each node that so many letters lead to, or at the end of an open entry on the way. */
static void cross_stars(const struct scan *scan, struct walker walker, size_t stars, size_t *visits)
{
	const struct hg_trie_node *nodes = scan->words->nodes, *parent = &nodes[walker.node];

	for (walker.node = parent->first_child; walker.node < parent[1].first_child; walker.node++) {
		if (hg_letter_rank(nodes[walker.node].letter) >= hg_letter_rank(ALPHABETS_END) ||
		    ++*visits > MAX_RUN_NODES)
			return;
		if (stars == 1 || nodes[walker.node].open_ends >> HG_LISTED & 1)
			keep(scan->matcher, walker);
		if (stars > 1)
			cross_stars(scan, walker, stars - 1, visits);
	}
}

/* Several stars after a word's first letters stand for one letter each, as in t***. `next` follows them. */
static void end_stars(struct scan *scan, enum hg_glyph_kind next)
{
	struct hg_matcher *matcher = scan->matcher;
	size_t stars = scan->stars, visits = 0;

	scan->stars = 0;
	if (stars == scan->emphasis) {
		scan->emphasis = 0;
		return;
	}
	if (!scan->starred_letters && next <= HG_GLYPH_UNSPACED)
		scan->emphasis = stars;
	if (!scan->starred_letters || stars < 2 || stars > MAX_RUN_STARS || next == HG_GLYPH_DIGIT ||
	    (stars == 2 && scan->starred_letters > MAX_BEFORE_TWO_STARS))
		return;
	keep_all(matcher, &matcher->now);
	for (size_t i = 0; i < matcher->starred.count; i++) {
		struct walker walker = matcher->starred.all[i];

		if (walker.style > JOINED || walker.evidence != HG_EVIDENCE_SURE || walker.early)
			continue;
		walker.style = JOINED;
		walker.stars = MAX_STARS;
		cross_stars(scan, walker, stars, &visits);
	}
	turn(matcher);
}

static void add_star(struct scan *scan, size_t at)
{
	size_t start = HG_MIN(scan->word_start, at);

	if (scan->stars++)
		return;
	scan->starred_letters = hg_count_code_points(hg_span(scan->text.p + start, at - start));
	hold(&scan->matcher->starred, &scan->matcher->now);
}

/* The word before may go on all the same, as in TurNip, or be the first of a phrase, as in GoAway. */
static void start_word_of_name(struct scan *scan)
{
	struct hg_matcher *matcher = scan->matcher;

	keep_all(matcher, &matcher->now);
	for (size_t i = 0; i < matcher->now.count; i++)
		if (matcher->now.all[i].style == JOINED)
			read_separator(scan, matcher->now.all[i],
				       &(struct hg_glyph){ ' ', HG_GLYPH_SPACE, NULL });
	turn(matcher);
	scan->word_start = NOWHERE;
}

static bool find_in_order(const struct hg_words *words, struct hg_matcher *matcher, struct hg_span text,
			  bool one_is_enough)
{
	struct scan scan = { words, matcher, NOWHERE, { NOWHERE, NOWHERE }, .text = text };

	matcher->now.count = 0;
	hg_buf_clear(&matcher->matches, KEEP_BYTES);
	for (struct hg_cluster cluster = { 0 }; hg_cluster_next(&cluster, text);) {
		const struct hg_glyph *first = &cluster.parts[0];
		enum hg_name_break split =
			matcher->reads_names ? hg_name_break_at(text, cluster.start) : HG_NAME_UNBROKEN;

		if (first->letter == '*')
			add_star(&scan, cluster.start);
		else if (scan.stars)
			end_stars(&scan, first->kind);
		settle(&scan, cluster.start, first->kind <= HG_GLYPH_DIGIT && !split ? first->letter : 0);
		if (one_is_enough && matcher->matches.len)
			return true;
		if (split == HG_NAME_WORD_STARTS)
			start_word_of_name(&scan);
		if (scan.colour_end || first->letter == '&' || first->letter == U'§')
			pass_colour_code(&scan, cluster.start);
		if (hg_letter_is_bare_indic(first->letter))
			read_early(&scan, &cluster, text);
		for (size_t i = 0; i < cluster.count; i++)
			read_glyph(&scan, &cluster.parts[i], cluster.start, i > 0);
	}
	if (scan.stars)
		end_stars(&scan, HG_GLYPH_SPACE);
	settle(&scan, text.len, 0);
	hg_words_detect(words, text, &matcher->matches);
	return matcher->matches.len;
}

/* Some screens obey direction controls and others do not, so a text that has them is read both ways. */
static bool find_matches(const struct hg_words *words, struct hg_matcher *matcher, struct hg_span text,
			 bool one_is_enough)
{
	struct hg_reordered reordered;
	struct hg_buf turned = { 0 };

	if (!hg_reordered_init(&reordered, text))
		return find_in_order(words, matcher, text, one_is_enough);
	find_in_order(words, matcher, hg_buf_span(&reordered.text), one_is_enough);
	hg_reordered_locate(&reordered, &matcher->matches, &turned);
	hg_reordered_fini(&reordered);
	find_in_order(words, matcher, text, one_is_enough);
	if (turned.len) {
		hg_buf_add(&matcher->matches, hg_buf_span(&turned));
		hg_text_ranges_join(&matcher->matches);
	}
	hg_buf_fini(&turned);
	return matcher->matches.len;
}

bool hg_words_find(const struct hg_words *words, struct hg_matcher *matcher, struct hg_span text)
{
	return find_matches(words, matcher, text, !words->has_exceptions);
}

bool hg_words_censor(const struct hg_words *words, struct hg_matcher *matcher, struct hg_span text,
		     struct hg_buf *out)
{
	if (!find_matches(words, matcher, text, false))
		return false;

	const struct hg_text_range *matches = (const struct hg_text_range *)matcher->matches.p;
	size_t done = 0;

	for (size_t i = 0; i < matcher->matches.len / sizeof *matches; i++) {
		size_t start = HG_MAX(done, matches[i].start);
		size_t stars = hg_count_code_points(hg_span(text.p + start, matches[i].end - start));

		hg_buf_add(out, hg_span(text.p + done, start - done));
		memset(hg_buf_extend(out, stars), '*', stars);
		done = matches[i].end;
	}
	hg_buf_add(out, hg_span_skip(text, done));
	return true;
}
