/* The pcapng blocks that only tests write. */
#pragma once

#include "captures/file/pcapng.h"
#include "captures/file/writer.h"

/* The packet is `head` followed by `body`. */
static inline void pcapng_add_packet(struct hg_buf *out, int64_t time_us, struct hg_span head,
				     struct hg_span body, struct hg_span comment)
{
	hg_pcapng_gather(out, time_us, (struct hg_span[]){ head, body }, 2, comment);
}

/* The lines are those of an NSS key log. */
static inline void pcapng_add_secrets(struct hg_buf *out, struct hg_span lines)
{
	size_t padding = -lines.len % 4;
	uint32_t size = 5 * sizeof size + lines.len + padding;
	uint32_t head[] = { HG_PCAPNG_SECRETS, size, HG_PCAPNG_TLS_KEY_LOG, lines.len };

	hg_buf_add(out, hg_span(head, sizeof head));
	hg_buf_add(out, lines);
	hg_buf_extend(out, padding);
	hg_buf_add(out, hg_span(&size, sizeof size));
}
