/* One value in a condition: a literal, a variable's value, or a field's. */
#pragma once

#include "base/text.h"
#include "decoders/view.h"
#include "filters/rules/lexer.h"

enum hg_scalar_kind { HG_SCALAR_ABSENT, HG_SCALAR_BOOL, HG_SCALAR_NUMBER, HG_SCALAR_TEXT, HG_SCALAR_OTHER };

struct hg_scalar {
	enum hg_scalar_kind kind;
	bool is_whole;    /* a number that `whole` holds exactly */
	bool is_single;   /* a number from an f32 */
	bool is_caseless; /* text that is a name or a uuid */
	int64_t whole;    /* also a bool */
	double real;
	struct hg_span text;
};

static inline struct hg_scalar hg_scalar_int(int64_t n)
{
	return (struct hg_scalar){
		.kind = HG_SCALAR_NUMBER, .is_whole = true, .whole = n, .real = (double)n
	};
}

static inline struct hg_scalar hg_scalar_real(double n)
{
	return (struct hg_scalar){ .kind = HG_SCALAR_NUMBER, .real = n };
}

static inline struct hg_scalar hg_scalar_bool(bool b)
{
	return (struct hg_scalar){ .kind = HG_SCALAR_BOOL, .whole = b };
}

static inline struct hg_scalar hg_scalar_text(struct hg_span text, bool is_caseless)
{
	return (struct hg_scalar){ .kind = HG_SCALAR_TEXT, .is_caseless = is_caseless, .text = text };
}

/* Enums and uuids are text; a uuid's goes into `room`. */
enum hg_scalar_kind hg_scalar_kind_of(const struct hg_type *type);
struct hg_scalar hg_scalar_of(struct hg_view view, char room[HG_UUID_TEXT_BYTES]);

/* A number, a string, true, false or null. */
bool hg_scalar_parse(struct hg_lexer *lexer, struct hg_scalar *out);

enum hg_scalar_order { HG_LESS = 1, HG_EQUAL = 2, HG_GREATER = 4, HG_UNEQUAL = 8 };

/* How a value stands to a literal: 0 if they are of different kinds, HG_UNEQUAL alone if they have no order.
 */
unsigned hg_scalar_compare(const struct hg_scalar *value, const struct hg_scalar *literal);
