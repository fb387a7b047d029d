#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void hg_error_set(struct hg_error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(err->text, sizeof err->text, format, args);
	va_end(args);
}

void hg_error_prefix(struct hg_error *err, const char *format, ...)
{
	struct hg_error prefix, cause = *err;
	va_list args;

	va_start(args, format);
	vsnprintf(prefix.text, sizeof prefix.text, format, args);
	va_end(args);
	hg_error_set(err, "%s: %s", prefix.text, cause.text);
}
