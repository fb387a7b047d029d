#include "records/aliases.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <endian.h>
#include <stdio.h>
#include <utf8proc.h>

#include "base/alloc.h"
#include "base/arena.h"
#include "base/table.h"

enum { SHORT_TERM_CHARS = 3, UUID_DIGITS = 2 * HG_UUID_BYTES, INITIALS = 256, ALIAS_BYTES = 24 };
/* A creature's level or serial number stays, and a telephone number does not. */
enum { NAMEPLATE_DIGITS = 4 };

struct term {
	enum hg_alias_kind kind;
	char alias[ALIAS_BYTES]; /* empty until it is first used */
};

/* The start of a text in lower case. */
struct folded {
	int32_t chars[HG_ALIAS_TERM_CHARS];
	size_t ends[HG_ALIAS_TERM_CHARS]; /* the text's bytes up to and with each character */
	size_t count;
};

struct hg_aliases {
	struct hg_arena arena;
	struct hg_table terms; /* by their folded characters */
	struct hg_table uuids;
	struct hg_table texts;       /* by their hash */
	struct hg_table model_words; /* by their folded characters; HG_ALIAS_COUNT at most */
	uint32_t numbers[2];         /* the latest alias of each kind */
	/* These two save most lookups. The first is indexed by the low byte of a term's first character. */
	size_t longest[INITIALS];
	bool has_length[HG_ALIAS_TERM_CHARS + 1];
	bool overflowed;
};

struct hg_aliases *hg_aliases_new(void)
{
	return HG_NEW(struct hg_aliases);
}

void hg_aliases_free(struct hg_aliases *aliases)
{
	hg_table_fini(&aliases->terms);
	hg_table_fini(&aliases->uuids);
	hg_table_fini(&aliases->texts);
	hg_table_fini(&aliases->model_words);
	hg_arena_fini(&aliases->arena);
	free(aliases);
}

bool hg_aliases_overflowed(const struct hg_aliases *aliases)
{
	return aliases->overflowed;
}

static bool has_room(struct hg_aliases *aliases)
{
	aliases->overflowed |= aliases->terms.count + aliases->uuids.count >= HG_ALIAS_COUNT;
	return !aliases->overflowed;
}

static void fold(struct hg_span text, size_t max_chars, struct folded *out)
{
	size_t at = 0;

	for (out->count = 0; at < text.len && out->count < max_chars; out->count++) {
		int32_t one;
		utf8proc_ssize_t bytes =
			utf8proc_iterate(text.p + at, (utf8proc_ssize_t)(text.len - at), &one);

		out->chars[out->count] = bytes > 0 ? utf8proc_tolower(utf8proc_toupper(one)) : text.p[at];
		at += bytes > 0 ? (size_t)bytes : 1;
		out->ends[out->count] = at;
	}
}

static struct hg_span key_of(const struct folded *folded, size_t count)
{
	return hg_span(folded->chars, count * sizeof *folded->chars);
}

void hg_aliases_learn(struct hg_aliases *aliases, enum hg_alias_kind kind, struct hg_span text)
{
	struct folded folded;

	fold(hg_text_trim(text), HG_ALIAS_TERM_CHARS, &folded);

	struct hg_span key = key_of(&folded, folded.count);

	if (!folded.count || hg_table_get(&aliases->terms, key) || !has_room(aliases))
		return;

	struct term *term = hg_arena_alloc(&aliases->arena, 1, sizeof *term);
	size_t *longest = &aliases->longest[folded.chars[0] % INITIALS];

	term->kind = kind;
	hg_table_put(&aliases->terms, hg_span(hg_arena_dup(&aliases->arena, key), key.len), term);
	*longest = HG_MAX(*longest, folded.count);
	aliases->has_length[folded.count] = true;
}

/* Takes the next word, which ends at a space or an underscore. */
static bool take_word(struct hg_span *rest, struct hg_span *word)
{
	size_t len = 0;

	if (!rest->len)
		return false;
	while (len < rest->len && rest->p[len] != ' ' && rest->p[len] != '_')
		len++;
	*word = hg_span(rest->p, len);
	*rest = hg_span_skip(*rest, HG_MIN(len + 1, rest->len));
	return true;
}

void hg_aliases_learn_model(struct hg_aliases *aliases, struct hg_span id)
{
	struct folded folded;

	for (struct hg_span word; aliases->model_words.count < HG_ALIAS_COUNT && take_word(&id, &word);) {
		fold(word, HG_ALIAS_TERM_CHARS, &folded);

		struct hg_span key = key_of(&folded, folded.count);

		if (key.len && !hg_table_get(&aliases->model_words, key))
			hg_table_put(&aliases->model_words,
				     hg_span(hg_arena_dup(&aliases->arena, key), key.len), aliases);
	}
}

/* An alias that is some player's real name, or a real address, is passed over. */
static const char *alias_of(struct hg_aliases *aliases, struct term *term)
{
	struct folded folded;

	while (!term->alias[0]) {
		unsigned number = ++aliases->numbers[term->kind];

		if (term->kind == HG_ALIAS_NAME)
			snprintf(term->alias, sizeof term->alias, "Player%u", number);
		else
			snprintf(term->alias, sizeof term->alias, "240.%u.%u.%u", number >> 16,
				 number >> 8 & UINT8_MAX, number & UINT8_MAX);
		fold(hg_span_of(term->alias), HG_ALIAS_TERM_CHARS, &folded);
		if (hg_table_get(&aliases->terms, key_of(&folded, folded.count)))
			term->alias[0] = 0;
	}
	return term->alias;
}

void hg_aliases_replace_uuid(struct hg_aliases *aliases, uint8_t uuid[HG_UUID_BYTES])
{
	static const uint8_t nil[HG_UUID_BYTES], version_4[HG_UUID_BYTES] = { [6] = 0x40, [8] = 0x80 };
	struct hg_span key = hg_span(uuid, HG_UUID_BYTES);
	uint8_t *alias = hg_table_get(&aliases->uuids, key);

	if (!alias && memcmp(uuid, nil, sizeof nil) != 0 && has_room(aliases)) {
		uint32_t number = htobe32((uint32_t)aliases->uuids.count + 1);

		alias = (uint8_t *)hg_arena_dup(&aliases->arena, hg_span(version_4, sizeof version_4));
		memcpy(alias + HG_UUID_BYTES - sizeof number, &number, sizeof number);
		hg_table_put(&aliases->uuids, hg_span(hg_arena_dup(&aliases->arena, key), key.len), alias);
	}
	memcpy(uuid, alias ? alias : nil, HG_UUID_BYTES);
}

void hg_aliases_replace_whole(struct hg_aliases *aliases, struct hg_span text, struct hg_buf *out)
{
	uint64_t hash = hg_hash(text);
	struct numbered {
		uint64_t hash;
		size_t number;
	} *known = hg_table_get(&aliases->texts, hg_span(&hash, sizeof hash));

	if (!known && aliases->texts.count < HG_ALIAS_COUNT) {
		known = hg_arena_alloc(&aliases->arena, 1, sizeof *known);
		*known = (struct numbered){ hash, aliases->texts.count + 1 };
		hg_table_put(&aliases->texts, hg_span(&known->hash, sizeof hash), known);
	}
	hg_buf_printf(out, "[text %zu]", known ? known->number : 0);
}

/* Each of the next three looks at one place in the text. If it finds something there, it appends the alias
 * and returns the bytes that this replaces. */

static size_t replace_uuid(struct hg_aliases *aliases, struct hg_span text, size_t at, struct hg_buf *out)
{
	struct hg_span rest = hg_span_skip(text, at);
	uint8_t uuid[HG_UUID_BYTES];
	char dashed[HG_UUID_TEXT_BYTES];
	size_t digits = 0, start = out->len;

	if (rest.len >= sizeof dashed - 1 && hg_uuid_parse(hg_span(rest.p, sizeof dashed - 1), uuid)) {
		hg_aliases_replace_uuid(aliases, uuid);
		hg_uuid_format(uuid, dashed);
		hg_buf_add(out, hg_span_of(dashed));
		return sizeof dashed - 1;
	}
	while (digits < rest.len && digits <= UUID_DIGITS && isxdigit(rest.p[digits]))
		digits++;
	if (digits < UUID_DIGITS || !hg_hex_decode(out, hg_span(rest.p, UUID_DIGITS)))
		return 0;
	memcpy(uuid, out->p + start, sizeof uuid);
	out->len = start;

	/* A longer run of digits is a hash, unless a uuid that is known lies in it. */
	bool stands_alone = digits == UUID_DIGITS && !(at && isxdigit(text.p[at - 1]));

	if (!stands_alone && !hg_table_get(&aliases->uuids, hg_span(uuid, sizeof uuid)))
		return 0;
	hg_aliases_replace_uuid(aliases, uuid);
	hg_hex_encode(out, hg_span(uuid, sizeof uuid));
	return UUID_DIGITS;
}

static size_t replace_ip(struct hg_aliases *aliases, struct hg_span text, size_t at, struct hg_buf *out)
{
	char ip[INET6_ADDRSTRLEN];
	size_t len = 0, separators = 0;
	struct in6_addr address;
	struct folded folded;

	if (!isxdigit(text.p[at]) || (at && isdigit(text.p[at - 1])))
		return 0;
	for (; at + len < text.len && len < sizeof ip - 1; len++) {
		ip[len] = (char)text.p[at + len];
		if (ip[len] == '.' || ip[len] == ':')
			separators++;
		else if (!isxdigit(text.p[at + len]))
			break;
	}
	/* A port or a full stop may follow, so the longest start that is an address counts. */
	for (; separators >= 3 && len >= strlen("1.1.1.1"); len--) {
		ip[len] = 0;
		if (inet_pton(AF_INET, ip, &address) != 1 && inet_pton(AF_INET6, ip, &address) != 1)
			continue;
		hg_aliases_learn(aliases, HG_ALIAS_ADDRESS, hg_span_of(ip));
		fold(hg_span_of(ip), HG_ALIAS_TERM_CHARS, &folded);

		struct term *term = hg_table_get(&aliases->terms, key_of(&folded, folded.count));

		hg_buf_add(out, hg_span_of(term ? alias_of(aliases, term) : ""));
		return len;
	}
	return 0;
}

/* Words also meet where a capital follows a small letter, as in "xXAnnXx". */
static bool is_word_edge(struct hg_span text, size_t at)
{
	return !at || at == text.len || !isalpha(text.p[at - 1]) || !isalpha(text.p[at]) ||
	       (islower(text.p[at - 1]) && isupper(text.p[at])) ||
	       (isupper(text.p[at]) && at + 1 < text.len && islower(text.p[at + 1]));
}

static size_t replace_term(struct hg_aliases *aliases, struct hg_span text, size_t at, struct hg_buf *out)
{
	struct folded folded;

	fold(hg_span_skip(text, at), 1, &folded);
	if (folded.count)
		fold(hg_span_skip(text, at), aliases->longest[folded.chars[0] % INITIALS], &folded);
	for (size_t count = folded.count; count; count--) {
		struct term *term = aliases->has_length[count]
					    ? hg_table_get(&aliases->terms, key_of(&folded, count))
					    : NULL;
		size_t bytes = folded.ends[count - 1];

		if (term && (count > SHORT_TERM_CHARS ||
			     (is_word_edge(text, at) && is_word_edge(text, at + bytes)))) {
			hg_buf_add(out, hg_span_of(alias_of(aliases, term)));
			return bytes;
		}
	}
	return 0;
}

void hg_aliases_replace_text(struct hg_aliases *aliases, struct hg_span text, struct hg_buf *out)
{
	for (size_t at = 0, taken; at < text.len; at += taken) {
		taken = replace_uuid(aliases, text, at, out);
		if (!taken)
			taken = replace_ip(aliases, text, at, out);
		if (!taken)
			taken = replace_term(aliases, text, at, out);
		if (!taken) {
			struct folded first;

			fold(hg_span_skip(text, at), 1, &first);
			taken = first.ends[0];
			hg_buf_add(out, hg_span(text.p + at, taken));
		}
	}
}

/* Whether all of the text is a key of the table. */
static bool is_in(struct hg_table *table, struct hg_span text)
{
	struct folded folded;

	fold(text, HG_ALIAS_TERM_CHARS, &folded);
	return folded.count && folded.ends[folded.count - 1] == text.len &&
	       hg_table_get(table, key_of(&folded, folded.count));
}

static bool names_model(struct hg_aliases *aliases, struct hg_span text)
{
	struct hg_span word = { 0 };
	size_t words = 0;

	for (; take_word(&text, &word) && is_in(&aliases->model_words, word); words++)
		if (!text.len)
			return true;
	if (!words || text.len || word.len > NAMEPLATE_DIGITS)
		return false;
	for (size_t i = 0; i < word.len; i++)
		if (!isdigit(word.p[i]))
			return false;
	return true;
}

void hg_aliases_replace_nameplate(struct hg_aliases *aliases, struct hg_span text, struct hg_buf *out)
{
	struct hg_span trimmed = hg_text_trim(text);

	if (!trimmed.len || is_in(&aliases->terms, trimmed) || names_model(aliases, trimmed))
		hg_aliases_replace_text(aliases, text, out);
	else
		hg_aliases_replace_whole(aliases, text, out);
}
