/* A value on one short line, for people. */
#pragma once

#include "decoders/text/message.h"

/* Appends about max_bytes at most. Absent fields and flags that
 * are not set are left out. Text is in quotes, and escaped. */
void hg_view_summarize(struct hg_view view, size_t max_bytes, struct hg_buf *out);
/* The same for a packet, with what matters most in the commonest ones: who said what, who moved where. */
void hg_packet_summarize(const struct hg_packet_type *type, struct hg_view view, size_t max_bytes,
			 struct hg_buf *out);
