/* Tells file formats apart by their first bytes. */
#pragma once

#include "base/span.h"

enum { HG_FORMAT_MARK_BYTES = 12, HG_FOREIGN_MARK_BYTES = 512 };

enum hg_capture_format { HG_FORMAT_NONE, HG_FORMAT_PCAP, HG_FORMAT_PCAPNG };

/* The format of the capture file that starts here. A record's header is not mistaken for one. */
enum hg_capture_format hg_format_of(struct hg_span start);
/* For a file that is neither: what it is and what to do with it, or NULL if that is not known. */
const char *hg_format_advice(struct hg_span start);
