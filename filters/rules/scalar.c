#include "filters/rules/scalar.h"

#include <math.h>
#include <stdlib.h>

enum hg_scalar_kind hg_scalar_kind_of(const struct hg_type *type)
{
	switch (type->kind) {
	case HG_BOOL:
		return HG_SCALAR_BOOL;
	case HG_INT:
	case HG_FLOAT:
		return HG_SCALAR_NUMBER;
	case HG_UUID:
	case HG_TEXT:
	case HG_BYTES:
	case HG_ENUM:
		return HG_SCALAR_TEXT;
	default:
		return HG_SCALAR_OTHER;
	}
}

struct hg_scalar hg_scalar_of(struct hg_view view, char room[HG_UUID_TEXT_BYTES])
{
	struct hg_scalar value = { .kind = HG_SCALAR_ABSENT };

	if (!hg_view_present(view))
		return value;
	switch (view.type->kind) {
	case HG_BOOL:
		return hg_scalar_bool(hg_view_bool(view));
	case HG_INT:
		return hg_scalar_int(hg_view_int(view));
	case HG_FLOAT:
		value = hg_scalar_real(hg_view_float(view));
		value.is_single = view.type->size == sizeof(float);
		return value;
	case HG_UUID:
		hg_uuid_format(hg_view_bytes(view).p, room);
		return hg_scalar_text(hg_span_of(room), true);
	case HG_ENUM:
		return hg_scalar_text(hg_span_of(hg_view_enum(view)), true);
	case HG_TEXT:
	case HG_BYTES:
		return hg_scalar_text(hg_view_bytes(view), false);
	default:
		value.kind = HG_SCALAR_OTHER;
		return value;
	}
}

bool hg_scalar_parse(struct hg_lexer *lexer, struct hg_scalar *out)
{
	const struct hg_lexeme token = lexer->token;
	const char *text = (const char *)token.text.p;
	int64_t whole;
	char *end;

	if (token.kind == HG_TOKEN_STRING) {
		*out = hg_scalar_text(token.text, false);
	} else if (token.kind == HG_TOKEN_NUMBER && hg_text_to_int(text, INT64_MIN, INT64_MAX, &whole)) {
		*out = hg_scalar_int(whole);
	} else if (token.kind == HG_TOKEN_NUMBER) {
		*out = hg_scalar_real(strtod(text, &end));
		if (*end || !isfinite(out->real))
			return hg_lexer_fail(lexer, &token, "%s is not a number; text goes between quotes",
					     text);
	} else if (hg_lexer_at(lexer, "true") || hg_lexer_at(lexer, "false")) {
		*out = hg_scalar_bool(hg_lexer_at(lexer, "true"));
	} else if (hg_lexer_at(lexer, "null")) {
		*out = (struct hg_scalar){ .kind = HG_SCALAR_ABSENT };
	} else {
		return hg_lexer_expected(lexer, "a number, text in quotes, true or false");
	}
	hg_lexer_take(lexer);
	return true;
}

static unsigned order(bool less, bool equal, bool greater)
{
	return equal ? HG_EQUAL : HG_UNEQUAL | (less ? HG_LESS : greater ? HG_GREATER : 0);
}

unsigned hg_scalar_compare(const struct hg_scalar *value, const struct hg_scalar *literal)
{
	if (value->kind != literal->kind)
		return 0;
	if (value->kind == HG_SCALAR_TEXT)
		return order(false,
			     value->is_caseless ? hg_span_is_like(value->text, (const char *)literal->text.p)
						: hg_span_equal(value->text, literal->text),
			     false);
	if (value->kind != HG_SCALAR_NUMBER || (value->is_whole && literal->is_whole))
		return order(value->whole < literal->whole, value->whole == literal->whole, true);

	/* So that 0.1 equals the f32 that a game stores for it. */
	double other = value->is_single ? (float)literal->real : literal->real;

	return order(value->real<other, value->real == other, value->real> other);
}
