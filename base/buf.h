/* Bytes that grow at the end. A zeroed hg_buf is empty. Whoever fills one states its bound. */
#pragma once

#include "base/span.h"

struct hg_buf {
	uint8_t *p;
	size_t len, room;
};

/* Frees it, and leaves it empty and usable. */
void hg_buf_fini(struct hg_buf *buf);
/* Empties it for reuse, and gives its memory back if that is more than keep_bytes. */
void hg_buf_clear(struct hg_buf *buf, size_t keep_bytes);
/* Makes room for n more bytes and returns where they go; len is the caller's to raise. May move p. */
__attribute__((returns_nonnull)) uint8_t *hg_buf_reserve(struct hg_buf *buf, size_t n);
/* Adds n zero bytes and returns them. */
__attribute__((returns_nonnull)) uint8_t *hg_buf_extend(struct hg_buf *buf, size_t n);
void hg_buf_add(struct hg_buf *buf, struct hg_span bytes);
void hg_buf_printf(struct hg_buf *buf, const char *format, ...) HG_PRINTF(2);
/* Removes the first n bytes, moving the rest. */
void hg_buf_drop(struct hg_buf *buf, size_t n);
/* The content with a terminator after it, which len does not count. */
const char *hg_buf_text(struct hg_buf *buf);

static inline struct hg_span hg_buf_span(const struct hg_buf *buf)
{
	return hg_span(buf->p, buf->len);
}
