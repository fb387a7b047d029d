#include "filters/rules/text_traits.h"

#include <utf8proc.h>

#include "base/buf.h"
#include "base/table.h"
#include "filters/words/glyph.h"

double hg_text_capitals(struct hg_span text)
{
	size_t capitals = 0, cased = 0;

	while (text.len) {
		utf8proc_int32_t code;
		utf8proc_ssize_t bytes = utf8proc_iterate(text.p, (utf8proc_ssize_t)text.len, &code);
		utf8proc_category_t category = bytes > 0 ? utf8proc_category(code) : UTF8PROC_CATEGORY_CN;
		bool is_capital = category == UTF8PROC_CATEGORY_LU || category == UTF8PROC_CATEGORY_LT;

		capitals += is_capital;
		cased += is_capital || category == UTF8PROC_CATEGORY_LL;
		text = hg_span_skip(text, bytes > 0 ? (size_t)bytes : 1);
	}
	return cased ? (double)capitals / (double)cased : 0;
}

/* The ASCII letter that it looks like in lower case, so that both cases fold alike; or else itself. */
static uint32_t plain_letter(const struct hg_glyph *glyph)
{
	struct hg_cluster lower = { 0 };
	uint8_t bytes[4];

	if (glyph->letter < 0x80 || glyph->kind != HG_GLYPH_LETTER ||
	    !hg_cluster_next(&lower, hg_span(bytes, utf8proc_encode_char((int32_t)glyph->letter, bytes))))
		return glyph->letter;
	if (lower.parts[0].looks->plain)
		return lower.parts[0].looks->plain;
	for (const uint16_t *reading = lower.parts[0].looks->readings; *reading; reading++)
		if (*reading < 0x80)
			return *reading;
	return glyph->letter;
}

static void add_glyphs(struct hg_buf *out, struct hg_span text, bool takes_signs)
{
	for (struct hg_cluster cluster = { 0 }; hg_cluster_next(&cluster, text);) {
		for (const struct hg_glyph *glyph = cluster.parts; glyph < cluster.parts + cluster.count;
		     glyph++) {
			uint32_t letter = plain_letter(glyph);

			if (glyph->kind == HG_GLYPH_LETTER || glyph->kind == HG_GLYPH_DIGIT ||
			    glyph->kind == HG_GLYPH_UNSPACED ||
			    (takes_signs && glyph->kind != HG_GLYPH_SPACE))
				hg_buf_add(out, hg_span(&letter, sizeof letter));
		}
	}
}

uint64_t hg_text_fold_into(uint64_t hash, struct hg_span text)
{
	struct hg_buf folded = { 0 };

	hg_buf_add(&folded, hg_span(&hash, sizeof hash));
	add_glyphs(&folded, text, false);
	/* A text of signs alone, such as a smiley, is told from others by those. */
	if (folded.len == sizeof hash)
		add_glyphs(&folded, text, true);
	hash = hg_hash(hg_buf_span(&folded));
	hg_buf_fini(&folded);
	return hash;
}
