/* Borrowed bytes: a pointer and a length, passed by value. Text in a span has no terminator. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>

struct hg_span {
	const uint8_t *p;
	size_t len;
};

#define HG_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define HG_MIN(a, b) ((a) < (b) ? (a) : (b))
#define HG_MAX(a, b) ((a) > (b) ? (a) : (b))
#define HG_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* The two arguments of a "%.*s". */
#define HG_SPAN_ARG(span) (int)(span).len, (span).p ? (const char *)(span).p : ""

static inline struct hg_span hg_span(const void *p, size_t len)
{
	return (struct hg_span){ p, len };
}

static inline struct hg_span hg_span_of(const char *text)
{
	return hg_span(text, strlen(text));
}

/* What follows the first n bytes, which must be there. */
static inline struct hg_span hg_span_skip(struct hg_span s, size_t n)
{
	return n ? hg_span(s.p + n, s.len - n) : s;
}

static inline bool hg_span_equal(struct hg_span a, struct hg_span b)
{
	return a.len == b.len && (!a.len || !memcmp(a.p, b.p, a.len));
}

static inline bool hg_span_is(struct hg_span s, const char *text)
{
	return hg_span_equal(s, hg_span_of(text));
}

/* ASCII letters may differ in case. */
static inline bool hg_span_is_like(struct hg_span s, const char *text)
{
	return s.len == strlen(text) && (!s.len || !strncasecmp((const char *)s.p, text, s.len));
}

static inline bool hg_span_contains(struct hg_span s, struct hg_span part)
{
	return !part.len || (s.len && memmem(s.p, s.len, part.p, part.len));
}
