/* A value as a tree of lines, for people. */
#pragma once

#include "base/buf.h"
#include "decoders/view.h"

/* Appends a line for each field and element, indented by `indent` spaces and two more at each level. Text is
 * escaped. It stops with a last line of "..." once it has appended max_bytes. */
void hg_view_outline(struct hg_view view, size_t indent, size_t max_bytes, struct hg_buf *out);
/* Appends lines of offset, 16 bytes in hex, and those that are printable. */
void hg_bytes_outline(struct hg_span bytes, size_t indent, struct hg_buf *out);
