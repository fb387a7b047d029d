/* Text that came from outside: checking it, making it safe to show, and reading names and numbers. */
#pragma once

#include "base/buf.h"

enum { HG_UUID_BYTES = 16, HG_UUID_TEXT_BYTES = 37 };

/* How many bytes at the start are valid UTF-8: text.len if all are. */
size_t hg_utf8_valid_bytes(struct hg_span text);
/* The longest start of valid UTF-8 text that has at most max_bytes and ends between characters. */
struct hg_span hg_utf8_cut(struct hg_span text, size_t max_bytes);
/* Copies as much of that as fits, with a terminator. */
void hg_text_copy(char *out, size_t size, struct hg_span text);

/* The one way for foreign text to reach a screen or a log. Appends valid UTF-8 in which control
 * characters, line separators, bidirectional controls and stray bytes are spelt as escapes. */
void hg_text_escape(struct hg_buf *out, struct hg_span text);

/* Without white space at either end, no-break spaces from a web page included. */
struct hg_span hg_text_trim(struct hg_span text);
/* Takes what comes before the next separator off *rest, and the separator. False once it is empty. */
bool hg_text_split(struct hg_span *rest, char separator, struct hg_span *part);
/* Whether all of text is a decimal number from min to max. */
bool hg_text_to_int(const char *text, int64_t min, int64_t max, int64_t *out);

/* Whether all of text is a time above zero and under 95 years, such as 90s or 1h30m. The units are ms, s, m,
 * h, d, w, mo (30 days) and y (365 days), in any case. */
bool hg_text_to_duration(const char *text, int64_t *us);
/* Whether such a time has the unit M, which that reads as minutes and a person may mean as months. */
bool hg_text_duration_is_ambiguous(const char *text);

/* Appends lower-case hex. */
void hg_hex_encode(struct hg_buf *out, struct hg_span bytes);
/* Appends the bytes. False, with nothing appended, unless hex is pairs of hex digits. */
bool hg_hex_decode(struct hg_buf *out, struct hg_span hex);

void hg_uuid_format(const uint8_t uuid[HG_UUID_BYTES], char out[HG_UUID_TEXT_BYTES]);
/* The canonical form, in either case. */
bool hg_uuid_parse(struct hg_span text, uint8_t uuid[HG_UUID_BYTES]);

/* Finds the name that a misspelt one was meant to be. Set `wrong`, zero the rest, offer every name. */
struct hg_nearest {
	struct hg_span wrong;
	const char *best; /* NULL while none is close */
	size_t distance;
	char hint[128];
};

void hg_nearest_offer(struct hg_nearest *nearest, const char *name);
/* `; did you mean "NAME"?`, or nothing. */
const char *hg_nearest_hint(struct hg_nearest *nearest);
