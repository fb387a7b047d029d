#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

size_t hg_utf8_valid_bytes(struct hg_span text)
{
	size_t at = 0;

	while (at < text.len) {
		int32_t c;
		ssize_t n = text.p[at] < 0x80 ? 1 : utf8proc_iterate(text.p + at, text.len - at, &c);

		if (n < 0)
			break;
		at += n;
	}
	return at;
}

struct hg_span hg_utf8_cut(struct hg_span text, size_t max_bytes)
{
	if (text.len <= max_bytes)
		return text;
	while (max_bytes && (text.p[max_bytes] & 0xc0) == 0x80)
		max_bytes--;
	return hg_span(text.p, max_bytes);
}

void hg_text_copy(char *out, size_t size, struct hg_span text)
{
	text = hg_utf8_cut(text, size - 1);
	if (text.len)
		memcpy(out, text.p, text.len);
	out[text.len] = 0;
}

static bool steers_a_terminal(int32_t c)
{
	return c < 0x20 || (c >= 0x7f && c <= 0x9f) || c == 0x61c || c == 0x200e || c == 0x200f ||
	       (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

void hg_text_escape(struct hg_buf *out, struct hg_span text)
{
	size_t plain = 0;

	while (plain < text.len) {
		int32_t c = text.p[plain];
		ssize_t n = c < 0x80 ? 1 : utf8proc_iterate(text.p + plain, text.len - plain, &c);

		if (n > 0 && !steers_a_terminal(c)) {
			plain += n;
			continue;
		}
		hg_buf_add(out, hg_span(text.p, plain));
		if (c == '\n' || c == '\t' || c == '\r')
			hg_buf_printf(out, "\\%c", c == '\n' ? 'n' : c == '\t' ? 't' : 'r');
		else if (n <= 1)
			hg_buf_printf(out, "\\x%02x", text.p[plain]);
		else
			hg_buf_printf(out, "\\u%04x", c);
		text = hg_span_skip(text, plain + HG_MAX(n, 1));
		plain = 0;
	}
	hg_buf_add(out, text);
}

struct hg_span hg_text_trim(struct hg_span text)
{
	static const char no_break_space[] = "\xc2\xa0";

	for (size_t before = SIZE_MAX; text.len && text.len != before;) {
		before = text.len;
		if (isspace(text.p[0]))
			text = hg_span_skip(text, 1);
		else if (isspace(text.p[text.len - 1]))
			text.len--;
		else if (text.len >= 2 && !memcmp(text.p, no_break_space, 2))
			text = hg_span_skip(text, 2);
		else if (text.len >= 2 && !memcmp(text.p + text.len - 2, no_break_space, 2))
			text.len -= 2;
	}
	return text;
}

bool hg_text_split(struct hg_span *rest, char separator, struct hg_span *part)
{
	if (!rest->len)
		return false;

	const uint8_t *end = memchr(rest->p, separator, rest->len);

	*part = hg_span(rest->p, end ? (size_t)(end - rest->p) : rest->len);
	*rest = hg_span_skip(*rest, part->len + !!end);
	return true;
}

bool hg_text_to_int(const char *text, int64_t min, int64_t max, int64_t *out)
{
	char *end;

	errno = 0;
	long long n = strtoll(text, &end, 10);

	if (errno || end == text || *end || n < min || n > max)
		return false;
	*out = n;
	return true;
}

/* 0 if it is no unit. */
static double unit_us(struct hg_span name)
{
	static const struct {
		const char *name;
		double us;
	} units[] = { { "ms", 1e3 },     { "s", 1e6 },           { "m", 60e6 },
		      { "min", 60e6 },   { "h", 3600e6 },        { "d", 86400e6 },
		      { "w", 604800e6 }, { "mo", 30 * 86400e6 }, { "y", 365 * 86400e6 } };

	for (size_t i = 0; i < HG_COUNT(units); i++)
		if (hg_span_is_like(name, units[i].name))
			return units[i].us;
	return 0;
}

bool hg_text_to_duration(const char *text, int64_t *us)
{
	double sum = 0;

	while (*text) {
		char *unit;
		double number = strtod(text, &unit);
		size_t len = 0;

		while (isalpha((unsigned char)unit[len]))
			len++;
		if (!(number >= 0) || !unit_us(hg_span(unit, len)) || unit == text)
			return false;
		sum += number * unit_us(hg_span(unit, len));
		text = unit + len;
	}
	if (!(sum >= 1 && sum < 3e15))
		return false;
	*us = (int64_t)sum;
	return true;
}

bool hg_text_duration_is_ambiguous(const char *text)
{
	for (const char *m = text; (m = strchr(m, 'M')); m++)
		if (!isalpha((unsigned char)m[1]))
			return true;
	return false;
}

static inline char hex_digit(uint8_t nibble)
{
	return (char)(nibble + (nibble > 9 ? 'a' - 10 : '0'));
}

static inline void to_hex(char *restrict out, const uint8_t *restrict bytes, size_t len)
{
	for (size_t i = 0; i < len; i++) {
		out[2 * i] = hex_digit(bytes[i] >> 4);
		out[2 * i + 1] = hex_digit(bytes[i] & 15);
	}
}

static bool from_hex(uint8_t *out, const uint8_t *hex, size_t len)
{
	for (size_t i = 0; i < 2 * len; i++) {
		if (!isxdigit(hex[i]))
			return false;
		out[i / 2] = (i % 2 ? out[i / 2] << 4 : 0) | ((hex[i] & 15) + (hex[i] > '9' ? 9 : 0));
	}
	return true;
}

void hg_hex_encode(struct hg_buf *out, struct hg_span bytes)
{
	/* The compiler converts a stride of fixed length at once. */
	enum { STRIDE = 32 };
	char *room = (char *)hg_buf_reserve(out, 2 * bytes.len);
	size_t at = 0;

	for (; bytes.len - at > STRIDE; at += STRIDE)
		to_hex(room + 2 * at, bytes.p + at, STRIDE);
	if (bytes.len)
		to_hex(room + 2 * at, bytes.p + at, bytes.len - at);
	out->len += 2 * bytes.len;
}

bool hg_hex_decode(struct hg_buf *out, struct hg_span hex)
{
	if (hex.len % 2 || !from_hex(hg_buf_reserve(out, hex.len / 2), hex.p, hex.len / 2))
		return false;
	out->len += hex.len / 2;
	return true;
}

static const size_t uuid_groups[] = { 4, 2, 2, 2, 6 };

void hg_uuid_format(const uint8_t uuid[HG_UUID_BYTES], char out[HG_UUID_TEXT_BYTES])
{
	for (size_t g = 0, at = 0; g < HG_COUNT(uuid_groups); g++) {
		to_hex(out + 2 * at + g, uuid + at, uuid_groups[g]);
		at += uuid_groups[g];
		out[2 * at + g] = at < HG_UUID_BYTES ? '-' : 0;
	}
}

bool hg_uuid_parse(struct hg_span text, uint8_t uuid[HG_UUID_BYTES])
{
	if (text.len != HG_UUID_TEXT_BYTES - 1)
		return false;
	for (size_t g = 0, at = 0; g < HG_COUNT(uuid_groups); at += uuid_groups[g++]) {
		const uint8_t *group = text.p + 2 * at + g;

		if ((g && group[-1] != '-') || !from_hex(uuid + at, group, uuid_groups[g]))
			return false;
	}
	return true;
}

enum { NAME_BYTES = 80 };

/* Edits that turn a into b, where case is free and swapping two neighbours is one edit. */
static size_t distance(struct hg_span a, struct hg_span b)
{
	uint8_t d[NAME_BYTES + 1][NAME_BYTES + 1];

	for (size_t i = 0; i <= a.len; i++) {
		for (size_t j = 0; j <= b.len; j++) {
			if (!i || !j) {
				d[i][j] = i + j;
				continue;
			}
			int best = HG_MIN(d[i - 1][j], d[i][j - 1]) + 1;

			best = HG_MIN(best, d[i - 1][j - 1] + (tolower(a.p[i - 1]) != tolower(b.p[j - 1])));
			if (i > 1 && j > 1 && a.p[i - 1] == b.p[j - 2] && a.p[i - 2] == b.p[j - 1])
				best = HG_MIN(best, d[i - 2][j - 2] + 1);
			d[i][j] = best;
		}
	}
	return d[a.len][b.len];
}

void hg_nearest_offer(struct hg_nearest *nearest, const char *name)
{
	if (nearest->wrong.len > NAME_BYTES || strlen(name) > NAME_BYTES)
		return;

	size_t d = distance(nearest->wrong, hg_span_of(name));

	if (d <= 1 + nearest->wrong.len / 3 && (!nearest->best || d < nearest->distance)) {
		nearest->best = name;
		nearest->distance = d;
	}
}

const char *hg_nearest_hint(struct hg_nearest *nearest)
{
	if (!nearest->best)
		return "";
	snprintf(nearest->hint, sizeof nearest->hint, "; did you mean \"%s\"?", nearest->best);
	return nearest->hint;
}
