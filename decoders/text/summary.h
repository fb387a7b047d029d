/* A value on one short line, for people. */
#pragma once

#include "base/buf.h"
#include "decoders/view.h"

/* Appends about max_bytes at most. Absent fields and flags that
 * are not set are left out. Text is in quotes, and escaped. */
void hg_view_summarize(struct hg_view view, size_t max_bytes, struct hg_buf *out);
/* The same for a packet, with what matters most in the commonest ones: who said what, who moved where. */
void hg_packet_summarize(const struct hg_packet_type *type, struct hg_view view, size_t max_bytes,
			 struct hg_buf *out);
/* Appends what a player would read of a FormattedMessage, not escaped: up to max_bytes and the end of a
 * character. A translation that only the client has shows as its key and its parameters. */
void hg_message_text(struct hg_view message, size_t max_bytes, struct hg_buf *out);
