#include "cli/common/output.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <utf8proc.h>

#include "base/json_line.h"
#include "base/text.h"

void hg_add_json(struct hg_buf *out, json_t *row)
{
	hg_json_line(out, row);
	hg_buf_add(out, hg_span_of("\n"));
	json_decref(row);
}

json_t *hg_json_text(const char *text)
{
	return text && text[0] ? json_stringn(text, hg_utf8_valid_bytes(hg_span_of(text))) : json_null();
}

/* The first failed flush's errno is saved, because a stream only remembers that a write failed. */
static int flush_errno;

bool hg_output_flush(void)
{
	if (fflush(stdout))
		flush_errno = errno;
	return !ferror(stdout);
}

const char *hg_output_finish(void)
{
	struct pollfd out = { .fd = STDOUT_FILENO };

	if (hg_output_flush() || flush_errno == EPIPE)
		return NULL;
	if (flush_errno)
		return strerror(flush_errno);
	return poll(&out, 1, 0) == 1 && out.revents & (POLLERR | POLLHUP) ? NULL : "a write failed";
}

bool hg_output_has_colour(void)
{
	const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return isatty(STDOUT_FILENO) && !(refusal && refusal[0]) && terminal && strcmp(terminal, "dumb") != 0;
}

void hg_add_padded(struct hg_buf *out, const char *text, size_t cells)
{
	size_t at = out->len, used = 0;

	hg_text_escape(out, hg_span_of(text));
	for (int32_t c; at < out->len; used += utf8proc_charwidth(c))
		at += utf8proc_iterate(out->p + at, out->len - at, &c);
	if (used < cells)
		memset(hg_buf_extend(out, cells - used), ' ', cells - used);
}
