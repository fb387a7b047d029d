#include "base/buf.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"

void hg_buf_fini(struct hg_buf *buf)
{
	free(buf->p);
	*buf = (struct hg_buf){ 0 };
}

void hg_buf_clear(struct hg_buf *buf, size_t keep_bytes)
{
	if (buf->room > keep_bytes)
		hg_buf_fini(buf);
	buf->len = 0;
}

uint8_t *hg_buf_reserve(struct hg_buf *buf, size_t n)
{
	if (!buf->p || buf->room - buf->len < n) {
		buf->room = HG_MAX(buf->len + n, buf->room + buf->room / 2 + 64);
		buf->p = hg_resize(buf->p, buf->room, 1);
	}
	return buf->p + buf->len;
}

uint8_t *hg_buf_extend(struct hg_buf *buf, size_t n)
{
	uint8_t *added = memset(hg_buf_reserve(buf, n), 0, n);

	buf->len += n;
	return added;
}

void hg_buf_add(struct hg_buf *buf, struct hg_span bytes)
{
	if (bytes.len)
		memcpy(hg_buf_reserve(buf, bytes.len), bytes.p, bytes.len);
	buf->len += bytes.len;
}

void hg_buf_printf(struct hg_buf *buf, const char *format, ...)
{
	for (size_t need = 64;;) {
		char *at = (char *)hg_buf_reserve(buf, need);
		size_t room = buf->room - buf->len;
		va_list args;

		va_start(args, format);
		int len = vsnprintf(at, room, format, args);
		va_end(args);
		assert(len >= 0);
		if ((size_t)len < room) {
			buf->len += len;
			return;
		}
		need = (size_t)len + 1;
	}
}

void hg_buf_drop(struct hg_buf *buf, size_t n)
{
	assert(n <= buf->len);
	buf->len -= n;
	if (n && buf->len)
		memmove(buf->p, buf->p + n, buf->len);
}

const char *hg_buf_text(struct hg_buf *buf)
{
	*hg_buf_reserve(buf, 1) = 0;
	return (const char *)buf->p;
}
