#include "filters/words/builtin.h"

#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"
#include "filters/words/detect/detect.h"

enum { QUOTED_BYTES = 60 };

#define EMBED_FILE(symbol, file)                                                                             \
	__asm__(".pushsection .rodata\n" #symbol ": .incbin \"filters/words/lists/" file "\"\n"              \
		".byte 0\n"                                                                                  \
		".popsection");                                                                              \
	extern const char(symbol)[] __attribute__((visibility("hidden")));
#define EMBED(language)                                                                                      \
	EMBED_FILE(hg_listed_##language, #language ".txt")                                                   \
	EMBED_FILE(hg_except_##language, #language ".except.txt")

EMBED(en)
EMBED_FILE(hg_listed_en_strong, "en-strong.txt")
EMBED(de)
EMBED(es)
EMBED(fr)
EMBED(pt)
EMBED(pl)
EMBED(ru)

static const struct builtin {
	const char *name;
	const char *listed, *except;
	const char *included; /* the entries of a list that this one extends, or NULL */
} builtins[] = {
	{ "en", hg_listed_en, hg_except_en, hg_listed_en_strong },
	{ "en-strong", hg_listed_en_strong, hg_except_en, NULL },
	{ "de", hg_listed_de, hg_except_de, NULL },
	{ "es", hg_listed_es, hg_except_es, NULL },
	{ "fr", hg_listed_fr, hg_except_fr, NULL },
	{ "pt", hg_listed_pt, hg_except_pt, NULL },
	{ "pl", hg_listed_pl, hg_except_pl, NULL },
	{ "ru", hg_listed_ru, hg_except_ru, NULL },
	{ "address", HG_ADDRESS_ENTRY, "", NULL },
	{ "contact", HG_CONTACT_ENTRY, "", NULL },
};

enum { BUILTINS = sizeof builtins / sizeof *builtins };

static void add_lines(struct hg_entries *entries, const char *text)
{
	for (struct hg_span rest = hg_span(text, strlen(text)), line; hg_text_split(&rest, '\n', &line);)
		if (line.len && line.p[0] != '#')
			HG_APPEND(entries->all, entries->count, line);
}

static bool is_inside(const char *text, struct hg_span entry)
{
	return (uintptr_t)entry.p - (uintptr_t)text < strlen(text);
}

bool hg_builtin_owns(struct hg_span entry)
{
	for (const struct builtin *list = builtins; list < builtins + BUILTINS; list++)
		if (is_inside(list->listed, entry) || is_inside(list->except, entry))
			return true;
	return false;
}

static bool fail_unknown(struct hg_span name, struct hg_error *err)
{
	struct hg_span quoted = hg_utf8_cut(name, QUOTED_BYTES);
	struct hg_buf names = { 0 };

	for (size_t i = 0; i < BUILTINS; i++)
		hg_buf_printf(&names, "%s%s", i ? ", " : "", builtins[i].name);
	hg_error_set(err, "no built-in list is named \"%.*s\"; the names are %s", HG_SPAN_ARG(quoted),
		     hg_buf_text(&names));
	hg_buf_fini(&names);
	return false;
}

bool hg_builtin_add(struct hg_span name, struct hg_entries *listed, struct hg_entries *except,
		    struct hg_error *err)
{
	for (const struct builtin *list = builtins; list < builtins + BUILTINS; list++) {
		if (name.len != strlen(list->name) ||
		    strncasecmp(list->name, (const char *)name.p, name.len) != 0)
			continue;
		add_lines(listed, list->listed);
		if (list->included)
			add_lines(listed, list->included);
		add_lines(except, list->except);
		return true;
	}
	return fail_unknown(name, err);
}
