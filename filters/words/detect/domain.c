/* Tells a domain from two sentences without a space. Most top-level domains are also words, so the more
 * ordinary the word and the dot are, the more other evidence a domain needs. */
#include <libpsl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "base/log.h"
#include "filters/words/detect/forms.h"

enum { NAME_CELLS = 5, LONG_NAME_CELLS = 14, PORT_DIGITS = 4 };

enum suffix { NO_SUFFIX, FILE_TYPE, ORDINARY_WORD, POPULAR_WORD, COUNTRY, GENERIC };

static const char generic[] = " com net org xyz biz рф ";
static const char popular_words[] = " online network games club site shop store host dev app world pro space "
				    "zone land tech cloud website "
				    "info link live icu vip quest ";
static const char file_types[] = " zip mov sh py md rs java ps so ai pm cab map data properties ";
/* The country codes that are words, units or abbreviations in chat, in the languages of the word lists. */
static const char short_words[] = " ad af ag ah al am an ar as at au aw ax ba bb be bf bg bo by ca ci cu cm "
				  "cv do ee eh er es et fi fr ga "
				  "gd gf gg gl gm gn gs gt ha hm hn hr id ie il im in is it je jo ki km kg "
				  "kk la li lt lu ma me mh ml mm "
				  "mo mp mr ms my na ne ng ni no np nu om pa ph re sa se si sm sr st su ta "
				  "th to um us va vc vi vu ye yt ";
static const char first_labels[] = " www play mc hub smp pvp lobby join server srv survival skyblock "
				   "hy eu na us discord store shop "
				   "vote jogar jugar spiel jeu ";
static const char name_parts[][10] = { "craft", "server", "serwer", "servidor", "serveur", "realm", "realms",
				       "smp",   "pvp",    "mc",     "tale",     "network", "pixel" };
static const char invitations[] = " join ip visit address website site connect ";
static const char articles[] = " the this that red blue green black white little small polka with your each ";
/* The ordinary words that servers like as a top-level domain. */
static const char server_words[] = " gg io fun top ";
static const char pointers[] = " at on via try checkout ";
static const char motions[] = " come check over welcome ";
/* What is a sentence by itself, and what follows a gg. */
static const char remarks[] =
	" thanks thankyou cheers awesome perfect alright correct excellent wonderful beautiful brilliant "
	"fantastic unlucky clutch insane brutal whoops enough whatever anyway anyways goodnight goodbye "
	"victory winner losers defeat finish gotcha understood please almost better congrats hahaha "
	"dammit damnit schade gracias obrigado dzieki ";
static const char farewells[] = " wp ez gg all everyone guys team bro man lol ";

/* It stays for the life of the process. NULL if libpsl has no data. */
static const psl_ctx_t *suffixes;

static void load_suffixes(void)
{
	suffixes = psl_latest(NULL);
	if (!suffixes)
		hg_log(HG_WARNING,
		       "libpsl has no public suffix list, so only the commonest top-level domains "
		       "are known; install the package publicsuffix");
}

void hg_suffixes_load(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load_suffixes);
}

/* Without data, or with its rule for unlisted names, libpsl would call every word a suffix. */
static bool is_listed(const char *name, int section)
{
	return suffixes && psl_is_public_suffix2(suffixes, name, section | PSL_TYPE_NO_STAR_RULE);
}

void hg_host_read(const struct hg_folded *text, size_t at, struct hg_detected_host *host)
{
	enum hg_sign_style dot = HG_SIGN_TIGHT;

	for (host->count = 0; dot && host->count < HG_HOST_LABELS; host->count++) {
		host->dots[host->count] = dot;
		host->labels[host->count] = hg_folded_word(text, at);
		at = host->labels[host->count].end;
		dot = hg_folded_take_sign(text, &at, '.');
	}
}

size_t hg_port_end(const struct hg_folded *text, size_t at)
{
	size_t start = at, end;

	if (!hg_folded_take(text, &start, " : ") && !hg_folded_take(text, &start, ":"))
		return at;
	for (end = start; end - start <= PORT_DIGITS && hg_folded_is_digit(text, end);)
		end++;
	return end - start >= 2 && !hg_folded_is_alnum(text, end) ? end : at;
}

/* Some countries, such as za, are listed only with a second level. */
static bool is_top_level(const char *name)
{
	return is_listed(name, PSL_TYPE_ICANN) ||
	       (strlen(name) == 2 &&
		is_listed((char[]){ 'c', 'o', '.', name[0], name[1], '\0' }, PSL_TYPE_ICANN));
}

/* libpsl wants lower case and NFKC, with the accents and vowel signs that the cells have lost. */
static bool is_international(const struct hg_folded *text, struct hg_word label)
{
	size_t start = text->cells[label.start].start, bytes = text->cells[label.end - 1].end - start;
	uint8_t *name = NULL;
	bool is =
		bytes > label.end - label.start && bytes < HG_WORD_BYTES &&
		utf8proc_map(text->source.p + start, (utf8proc_ssize_t)bytes, &name,
			     UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE) > 0 &&
		is_listed((const char *)name, PSL_TYPE_ICANN);

	free(name);
	return is;
}

static enum suffix suffix_named(const char *name)
{
	if (hg_vocabulary_has(generic, name))
		return GENERIC;
	if (!is_top_level(name))
		return NO_SUFFIX;
	if (hg_vocabulary_has(file_types, name))
		return FILE_TYPE;
	if (hg_vocabulary_has(popular_words, name))
		return POPULAR_WORD;
	return strlen(name) == 2 && !hg_vocabulary_has(short_words, name) ? COUNTRY : ORDINARY_WORD;
}

static bool has_ascii_letter(const struct hg_folded *text, struct hg_word word)
{
	for (size_t at = word.start; at < word.end; at++)
		if (hg_folded_at(text, at) - 'a' < 26)
			return true;
	return false;
}

/* Look-alikes count only beside Latin letters, since a number or a Russian word is otherwise just that. */
static enum suffix suffix_of(const struct hg_folded *text, struct hg_word name, struct hg_word label)
{
	char spelled[HG_WORD_BYTES];
	size_t length = 0;

	if (!strncmp(hg_folded_spell(text, label, spelled), "xn--", 4) && is_top_level(spelled))
		return GENERIC;
	for (size_t at = label.start; at < label.end; at++)
		if (!hg_folded_is_alnum(text, at))
			label.end = at;

	enum suffix suffix = suffix_named(hg_folded_spell(text, label, spelled));

	if (!suffix && label.end > label.start && is_international(text, label))
		return ORDINARY_WORD;
	if (suffix || !(has_ascii_letter(text, label) ||
			(has_ascii_letter(text, name) && !hg_folded_is_digit(text, label.start))))
		return suffix;
	for (size_t at = label.start; at < label.end; at++) {
		if (!text->cells[at].latin)
			return NO_SUFFIX;
		spelled[length++] = text->cells[at].latin;
	}
	spelled[length] = '\0';
	suffix = suffix_named(spelled);
	return suffix == COUNTRY && hg_folded_is_digit(text, label.start) ? NO_SUFFIX : suffix;
}

/* Whether the label was made up, as a server's name is, and is hardly a sentence's last word. */
static bool is_coined(const struct hg_folded *text, struct hg_word label)
{
	char name[HG_WORD_BYTES];
	size_t length = strlen(hg_folded_spell(text, label, name));

	if (!has_ascii_letter(text, label) || hg_vocabulary_has(" minecraft hytale ", name))
		return false;
	if (label.end - label.start >= LONG_NAME_CELLS || (strchr(name, '-') && length >= 10))
		return true;
	for (size_t i = 0; i < HG_COUNT(name_parts); i++) {
		size_t part = strlen(name_parts[i]);

		if (length >= part + 3 && !strcmp(name + length - part, name_parts[i]))
			return true;
	}
	return false;
}

static bool has_port_or_path(const struct hg_folded *text, size_t end)
{
	return hg_port_end(text, end) - end > PORT_DIGITS ||
	       (hg_folded_at(text, end) == '/' && hg_folded_word(text, end + 1).end > end + 3);
}

/* Whether the two labels are a provider's domain under which anyone gets a name, such as github.io. */
static bool is_provider(const struct hg_folded *text, struct hg_word name, struct hg_word top)
{
	char first[HG_WORD_BYTES], second[HG_WORD_BYTES], both[2 * HG_WORD_BYTES];

	snprintf(both, sizeof both, "%s.%s", hg_folded_spell(text, name, first),
		 hg_folded_spell(text, top, second));
	return name.end - name.start >= NAME_CELLS && is_listed(both, PSL_TYPE_PRIVATE);
}

/* Whether the word reads as a name: it opens the line or is pointed at, and is no remark, verb, adverb or
 * stretched cry. */
static bool stands_as_name(const struct hg_folded *text, struct hg_word name)
{
	static const char *const endings[] = { "ed", "ing", "ly" };
	size_t first = 0;

	if (name.end - name.start <= NAME_CELLS || !has_ascii_letter(text, name) ||
	    hg_folded_is_in(text, name, remarks))
		return false;
	for (size_t i = 0; i < HG_COUNT(endings); i++)
		if (hg_folded_take(text, &(size_t){ name.end - strlen(endings[i]) }, endings[i]))
			return false;
	for (size_t at = name.start; at + 2 < name.end; at++)
		if (hg_folded_at(text, at) == hg_folded_at(text, at + 1) &&
		    hg_folded_at(text, at) == hg_folded_at(text, at + 2))
			return false;
	while (first < HG_MIN(name.start, NAME_CELLS) && !hg_folded_is_alnum(text, first))
		first++;
	return first == name.start || hg_folded_follows(text, name.start, 1, pointers) ||
	       (hg_folded_follows(text, name.start, 1, " to out ") &&
		hg_folded_follows(text, name.start, 2, motions));
}

/* Whether the labels up to `last`, which is a top-level domain, are meant as a domain. */
static bool is_meant(const struct hg_folded *text, const struct hg_detected_host *host, size_t last,
		     enum suffix suffix)
{
	struct hg_word name = host->labels[last - 1];
	size_t end = host->labels[last].end, length = name.end - name.start;
	enum hg_sign_style loosest = HG_SIGN_TIGHT;

	for (size_t i = 1; i <= last; i++)
		loosest = HG_MAX(loosest, host->dots[i]);

	bool has_first_label = last > 1 && hg_folded_is_in(text, host->labels[0], first_labels);
	bool is_invited =
		length >= NAME_CELLS && hg_folded_follows(text, host->labels[0].start, 2, invitations);
	bool is_named = is_coined(text, name);

	if (loosest == HG_SIGN_SENTENCE && last > 1)
		return has_first_label && (suffix >= COUNTRY || is_named) && host->dots[last] == loosest;
	if (loosest == HG_SIGN_SENTENCE)
		return suffix == GENERIC &&
		       (is_named || is_invited || (end == text->count && length >= NAME_CELLS));
	if (has_first_label || loosest == HG_SIGN_BRACKETED || has_port_or_path(text, end))
		return true;
	if (suffix == FILE_TYPE)
		return false;
	if (is_named || hg_folded_is_in(text, name, " discord dsc "))
		return is_named || suffix >= COUNTRY || hg_folded_is_in(text, host->labels[last], " gg ");
	if (is_invited && (suffix >= POPULAR_WORD || hg_folded_follows(text, name.start, 1, invitations)))
		return true;
	if (loosest != HG_SIGN_TIGHT)
		return suffix >= (last > 1 ? POPULAR_WORD : GENERIC) && length > 3 &&
		       !hg_folded_is_in(text, name, articles);
	if (last > 1 && is_provider(text, name, host->labels[last]))
		return true;
	if (suffix == ORDINARY_WORD && last > 1)
		return length >= NAME_CELLS && hg_folded_is_in(text, host->labels[last], " gg me fun top ");
	if (suffix == ORDINARY_WORD)
		return hg_folded_is_in(text, host->labels[last], server_words) &&
		       stands_as_name(text, name) && !hg_folded_precedes(text, end, 1, farewells);
	return suffix == GENERIC ||
	       (has_ascii_letter(text, name) && length >= (suffix == COUNTRY ? 3 : NAME_CELLS + 1));
}

bool hg_host_is_domain(const struct hg_folded *text, struct hg_detected_host *host, bool is_announced)
{
	size_t count = 0;

	for (size_t i = 1; i < host->count; i++) {
		if (count && host->dots[i] == HG_SIGN_SENTENCE)
			break;

		enum suffix suffix = suffix_of(text, host->labels[i - 1], host->labels[i]);

		if (suffix && (count || (is_announced && host->dots[i] != HG_SIGN_SENTENCE) ||
			       is_meant(text, host, i, suffix)))
			count = i + 1;
	}
	if (count)
		host->count = count;
	return count;
}
