/* cmocka, with what it needs before it. Every test file includes this. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/span.h"

/* A failed assertion does not return, which the analyser cannot see in cmocka's own macros. */
#ifdef __clang_analyzer__
#undef assert_true
#undef assert_false
#undef assert_non_null
#undef fail_msg
#define assert_true(x) ((x) ? (void)0 : abort())
#define assert_false(x) assert_true(!(x))
#define assert_non_null(x) assert_true(x)
#define fail_msg(...) (print_error(__VA_ARGS__), abort())
#endif

/* Defines a test that has no fixture. */
#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_contains(text, part)                                                                          \
	do {                                                                                                 \
		const char *text_ = (text), *part_ = (part);                                                 \
		if (!strstr(text_, part_))                                                                   \
			fail_msg("expected \"%s\" in: %s", part_, text_);                                    \
	} while (0)

#define assert_span_is(span, text)                                                                           \
	do {                                                                                                 \
		struct hg_span span_ = (span);                                                               \
		if (!hg_span_is(span_, text))                                                                \
			fail_msg("expected \"%s\", got \"%.*s\"", text, HG_SPAN_ARG(span_));                 \
	} while (0)
