/* A small schema that has every feature of the layout format, and helpers for tests of the codec.
 * JSON is written with ' for ", to be readable in C. Results are valid until toy_teardown(). */
#pragma once

#include "decoders/codec.h"

extern struct toy {
	struct hg_schema *schema;
	struct hg_codec *codec;
	struct hg_arena arena;
	struct hg_error err;
} toy;

/* The fixture of a cmocka group. */
int toy_setup(void **state);
int toy_teardown(void **state);

/* The text with " for each '. */
const char *toy_json(const char *text);
/* The layout file's text, with the first `from` replaced. */
const char *toy_layout(const char *from, const char *to);
/* Any type that the schema uses, by its spelling. */
const struct hg_type *toy_type(const char *spelling);
/* Hex, with spaces anywhere. */
struct hg_span toy_bytes(const char *hex);
/* Fails the test unless it is valid. */
struct hg_view toy_view(const char *spelling, const char *hex);
void assert_encodes_to(const struct hg_value *value, const char *hex);
