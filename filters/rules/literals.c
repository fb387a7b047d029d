/* PCRE2 puts an automatic callout before each item of a pattern, and so tells where each item starts and
 * ends, quantifier included. Only plain characters, groups and alternatives are read here. Any other item may
 * match anything, and syntax that could change the meaning of other items leaves the pattern without
 * literals. */
#include "filters/rules/literals.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/text.h"
#include "filters/words/glyph.h"

/* The trigrams of one alternative. Later ones than fit are left out, which only makes the key less strict. */
struct trigrams {
	struct hg_trigram_reader reader;
	uint16_t hashes[64];
	size_t count;
};

/* What is not plain text ends a literal. */
static void interrupt(struct trigrams *trigrams)
{
	trigrams->reader = (struct hg_trigram_reader){ .reads_skeleton = trigrams->reader.reads_skeleton };
}

static void add_text(struct trigrams *trigrams, struct hg_span text)
{
	for (uint16_t hash; text.len && hg_trigram_read(&trigrams->reader, &text, &hash);)
		if (hash && trigrams->count < HG_COUNT(trigrams->hashes))
			trigrams->hashes[trigrams->count++] = hash;
	if (text.len)
		interrupt(trigrams);
}

/* The key's trigrams are spread over the text, because many patterns share a start or an end. */
static struct hg_literals literals_of(const struct trigrams *trigrams)
{
	size_t count = HG_MIN(trigrams->count, HG_KEY_TRIGRAMS);

	if (!count)
		return (struct hg_literals){ 0 };

	struct hg_trigram_key *key = HG_NEW(struct hg_trigram_key);

	for (size_t i = 0; i < count; i++)
		key->hashes[i] = trigrams->hashes[i * trigrams->count / count];
	return (struct hg_literals){ key, 1, count };
}

struct hg_literals hg_literals_of_text(struct hg_span text)
{
	struct trigrams trigrams = { 0 };

	add_text(&trigrams, text);
	return literals_of(&trigrams);
}

struct parser {
	struct hg_span source;
	struct hg_span *items;
	size_t count, next;
	size_t covered_bytes; /* of the source, by the items */
	bool has_given_up;
};

/* A group with a counted repeat is compiled several times, and only its first copy is kept. */
static int add_item(pcre2_callout_enumerate_block *callout, void *user)
{
	struct parser *parser = user;

	if (callout->pattern_position == parser->covered_bytes && callout->next_item_length) {
		HG_APPEND(parser->items, parser->count,
			  hg_span(parser->source.p + parser->covered_bytes, callout->next_item_length));
		parser->covered_bytes += callout->next_item_length;
	}
	return 0;
}

static bool is_one_of(uint8_t c, const char *characters)
{
	return c && strchr(characters, c);
}

/* The one character that the item stands for, or nothing. */
static struct hg_span character_of(struct hg_span item)
{
	if (item.len == 2 && item.p[0] == '\\' && item.p[1] < 0x80 && !isalnum(item.p[1]))
		return hg_span_skip(item, 1);
	return hg_count_code_points(item) == 1 && !is_one_of(item.p[0], "\\.^$[(") ? item : hg_span_of("");
}

/* Whether all that the item can match, whatever its quantifier, is left out of a skeleton. */
static bool is_separator(struct hg_span item)
{
	struct hg_span atom = hg_span(item.p, HG_MIN(item.len, item.p[0] == '\\' ? 2U : 1U));
	struct hg_span character = character_of(atom);

	return hg_span_is(atom, "\\W") || hg_span_is(atom, "\\s") ||
	       (character.len && character.p[0] < 0x80 && !isalnum(character.p[0]));
}

static void add_character(struct trigrams *trigrams, struct hg_span item)
{
	if (character_of(item).len)
		add_text(trigrams, character_of(item));
	else
		interrupt(trigrams);
}

/* A skeleton is the same for `a+` as for `a`. */
static void add_to_skeleton(struct trigrams *skeleton, struct hg_span item)
{
	if (!is_separator(item))
		add_character(skeleton,
			      hg_span(item.p, item.len - (item.len > 1 && item.p[item.len - 1] == '+')));
}

/* Whether the item is like (?i) or (?i: and ends in `last`. These options change no syntax. */
static bool sets_options(struct hg_span item, uint8_t last)
{
	if (item.len < 3 || item.p[1] != '?' || item.p[item.len - 1] != last)
		return false;
	for (size_t i = 2; i + 1 < item.len; i++)
		if (!is_one_of(item.p[i], "ims-"))
			return false;
	return true;
}

static bool opens_assertion(struct hg_span item)
{
	return hg_span_is(item, "(?=") || hg_span_is(item, "(?!") || hg_span_is(item, "(?<=") ||
	       hg_span_is(item, "(?<!");
}

/* Frees the other. */
static struct hg_literals stricter(struct hg_literals a, struct hg_literals b)
{
	bool is_first = a.fewest_trigrams >= b.fewest_trigrams;

	free(is_first ? b.keys : a.keys);
	return is_first ? a : b;
}

static struct hg_literals parse_alternatives(struct parser *parser);

/* PCRE2 has refused a pattern whose groups nest over 250 deep, which bounds the recursion. */
static struct hg_literals parse_group(struct parser *parser, struct hg_span opening)
{
	bool is_plain = opening.len == 1 || sets_options(opening, ':');

	if (!is_plain && !opens_assertion(opening)) {
		parser->has_given_up |= !sets_options(opening, ')');
		return (struct hg_literals){ 0 };
	}

	struct hg_literals inner = parse_alternatives(parser);
	struct hg_span closing =
		parser->next < parser->count ? parser->items[parser->next++] : hg_span_of("");

	if (is_plain && (hg_span_is(closing, ")") || hg_span_is(closing, ")+")))
		return inner;
	free(inner.keys);
	return (struct hg_literals){ 0 };
}

static bool is_at(const struct parser *parser, uint8_t sign)
{
	return parser->next < parser->count && parser->items[parser->next].p[0] == sign;
}

static struct hg_literals parse_sequence(struct parser *parser)
{
	struct hg_literals of_groups = { 0 };
	struct trigrams exact = { 0 }, skeleton = { .reader.reads_skeleton = true };

	while (parser->next < parser->count && !is_at(parser, '|') && !is_at(parser, ')')) {
		struct hg_span item = parser->items[parser->next++];

		if (item.p[0] == '(')
			of_groups = stricter(of_groups, parse_group(parser, item));
		add_character(&exact, item);
		add_to_skeleton(&skeleton, item);
	}
	return stricter(stricter(literals_of(&exact), literals_of(&skeleton)), of_groups);
}

static struct hg_literals parse_alternatives(struct parser *parser)
{
	struct hg_literals all = { .fewest_trigrams = HG_KEY_TRIGRAMS };

	for (;; parser->next++) {
		struct hg_literals one = parse_sequence(parser);

		for (size_t i = 0; i < one.count; i++)
			HG_APPEND(all.keys, all.count, one.keys[i]);
		all.fewest_trigrams = HG_MIN(all.fewest_trigrams, one.fewest_trigrams);
		free(one.keys);
		if (!is_at(parser, '|'))
			break;
	}
	if (all.fewest_trigrams)
		return all;
	free(all.keys);
	return (struct hg_literals){ 0 };
}

struct hg_literals hg_literals_of_pattern(const pcre2_code *code, struct hg_span source)
{
	struct parser parser = { .source = source };
	struct hg_literals literals = { 0 };

	pcre2_callout_enumerate(code, add_item, &parser);
	/* After \Q, an item such as | is plain text. */
	if (parser.covered_bytes == source.len && !hg_span_contains(source, hg_span_of("\\Q")))
		literals = parse_alternatives(&parser);
	free(parser.items);
	if (!parser.has_given_up && parser.next == parser.count)
		return literals;
	free(literals.keys);
	return (struct hg_literals){ 0 };
}
