/* A value on one short line, for people. */
#pragma once

#include "base/buf.h"
#include "decoders/view.h"

/* Appends about max_bytes at most. Absent fields and flags that
 * are not set are left out. Text is in quotes, and escaped. */
void hg_view_summarize(struct hg_view view, size_t max_bytes, struct hg_buf *out);
