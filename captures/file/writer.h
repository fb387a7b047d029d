/* pcapng blocks, appended to a buffer. One section with one interface, and times in microseconds. */
#pragma once

#include "base/buf.h"

/* The section and interface blocks. link_type is one of libpcap's LINKTYPE_ numbers. */
void hg_pcapng_begin(struct hg_buf *out, uint16_t link_type);
/* A packet block with the pieces joined. comment may be empty, and is cut at 65,535 bytes. */
void hg_pcapng_gather(struct hg_buf *out, int64_t time_us, const struct hg_span *pieces, size_t count,
		      struct hg_span comment);
