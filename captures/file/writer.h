/* pcapng blocks, appended to a buffer. One section with one interface, and times in microseconds. */
#pragma once

#include "base/buf.h"

/* The section and interface blocks. link_type is one of libpcap's LINKTYPE_ numbers. */
void hg_pcapng_begin(struct hg_buf *out, uint16_t link_type);
/* The packet is `head` followed by `body`. comment may be empty, and is cut at 65,535 bytes. */
void hg_pcapng_packet(struct hg_buf *out, int64_t time_us, struct hg_span head, struct hg_span body,
		      struct hg_span comment);
/* The same for a packet in any number of pieces. */
void hg_pcapng_gather(struct hg_buf *out, int64_t time_us, const struct hg_span *pieces, size_t count,
		      struct hg_span comment);
/* Lines of an NSS key log. */
void hg_pcapng_secrets(struct hg_buf *out, struct hg_span lines);
