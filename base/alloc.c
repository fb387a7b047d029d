#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>

static void *got(void *p)
{
	if (!p) {
		fputs("hygate: out of memory\n", stderr);
		abort();
	}
	return p;
}

void *hg_alloc(size_t count, size_t size)
{
	return got(calloc(HG_MAX(count, 1), HG_MAX(size, 1)));
}

void *hg_resize(void *p, size_t count, size_t size)
{
	return got(reallocarray(p, HG_MAX(count, 1), HG_MAX(size, 1)));
}

char *hg_strdup(const char *text)
{
	return got(strdup(text));
}

char *hg_span_dup(struct hg_span text)
{
	char *copy = hg_alloc(text.len + 1, 1);

	if (text.len)
		memcpy(copy, text.p, text.len);
	return copy;
}

char *hg_format(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	int len = vasprintf(&text, format, args);
	va_end(args);
	return got(len < 0 ? NULL : text);
}
