#include "filters/words/exact.h"

#include <ctype.h>
#include <utf8proc.h>

#include "base/alloc.h"

enum { MAX_MATCH_BYTES = 256 };

/* The text in lower case with its accents, and with one space between words. Empty if it is not UTF-8. */
static struct hg_buf spelling_of(struct hg_span text)
{
	struct hg_buf spelling = { 0 };
	uint8_t *folded = NULL;
	utf8proc_ssize_t len =
		utf8proc_map(text.p, (utf8proc_ssize_t)text.len, &folded,
			     UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
	bool gap = false;

	for (utf8proc_ssize_t i = 0; i < len; i++) {
		if (folded[i] < 0x80 && !isalnum(folded[i])) {
			gap = spelling.len;
			continue;
		}
		if (gap)
			hg_buf_add(&spelling, hg_span_of(" "));
		gap = false;
		hg_buf_add(&spelling, hg_span(folded + i, 1));
	}
	free(folded);
	return spelling;
}

bool hg_spelt_alike(struct hg_span a, struct hg_span b)
{
	struct hg_buf first = spelling_of(a), second = spelling_of(b);
	bool alike = hg_span_equal(hg_buf_span(&first), hg_buf_span(&second));

	hg_buf_fini(&first);
	hg_buf_fini(&second);
	return alike;
}

void hg_exact_add(struct hg_exact_exceptions *exceptions, struct hg_span entry, bool open_start,
		  bool open_end)
{
	struct hg_exact_exception added = { spelling_of(entry), open_start, open_end };

	HG_APPEND(exceptions->all, exceptions->count, added);
}

static bool covers(const struct hg_exact_exception *exception, struct hg_span text)
{
	struct hg_span own = hg_buf_span(&exception->spelling);

	if (!own.len || text.len < own.len)
		return false;
	if (exception->open_start && exception->open_end)
		return hg_span_contains(text, own);
	if (exception->open_start)
		text = hg_span_skip(text, text.len - own.len);
	if (exception->open_end)
		text.len = own.len;
	return hg_span_equal(text, own);
}

bool hg_exact_spares(const struct hg_exact_exceptions *exceptions, struct hg_span match)
{
	if (!exceptions->count || match.len > MAX_MATCH_BYTES)
		return false;

	struct hg_buf spelling = spelling_of(match);
	bool spared = false;

	for (size_t i = 0; !spared && i < exceptions->count; i++)
		spared = covers(&exceptions->all[i], hg_buf_span(&spelling));
	hg_buf_fini(&spelling);
	return spared;
}

void hg_exact_fini(struct hg_exact_exceptions *exceptions)
{
	for (size_t i = 0; i < exceptions->count; i++)
		hg_buf_fini(&exceptions->all[i].spelling);
	free(exceptions->all);
}
