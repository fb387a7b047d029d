/* The heap. Every size is bounded before it gets here, so a failure means that the machine is out of
 * memory, and these abort rather than return NULL. Release with free(). */
#pragma once

#include <stdlib.h>

#include "base/span.h"

/* Zeroed. */
__attribute__((returns_nonnull)) void *hg_alloc(size_t count, size_t size);
/* Like reallocarray: what is added is not zeroed. */
__attribute__((returns_nonnull)) void *hg_resize(void *p, size_t count, size_t size);
__attribute__((returns_nonnull)) char *hg_strdup(const char *text);
/* A copy with a terminator. */
__attribute__((returns_nonnull)) char *hg_span_dup(struct hg_span text);
__attribute__((returns_nonnull)) char *hg_format(const char *format, ...) HG_PRINTF(1);

#define HG_NEW(type) ((type *)hg_alloc(1, sizeof(type)))

/* Appends to an array that grows only this way: its room is set to double the count at each power of two. */
#define HG_APPEND(array, count, ...)                                                                         \
	do {                                                                                                 \
		if (!((count) & ((count)-1)))                                                                \
			(array) = hg_resize(array, (count) ? 2 * (size_t)(count) : 1, sizeof *(array));      \
		(array)[(count)++] = __VA_ARGS__;                                                            \
	} while (0)
