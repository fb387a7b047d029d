/* From a record, through its link, tunnel and IP headers, to a UDP datagram or a TCP segment. Checksums are
 * not looked at, since offload leaves them wrong in most captures. */
#pragma once

#include "captures/file/pcap.h"
#include "captures/flow.h"
#include "captures/fragments.h"

enum hg_carried {
	HG_CARRIES_OTHER, /* or is malformed, or is a fragment that completes nothing */
	HG_CARRIES_UDP,
	HG_CARRIES_TCP,
	HG_CARRIES_UNKNOWN_LINK,
};

struct hg_segment {
	struct hg_flow_end from, to;
	struct hg_span payload;
	bool is_cut; /* the snap length took some of it. Set whatever is carried */
	const char
		*closed_tunnel; /* the name of a tunnel that it seems to be and that is not read, or NULL */

	/* TCP */
	uint32_t seq, ack;
	uint8_t flags; /* TH_SYN and the others of netinet/tcp.h */
};

/* The payload is valid as long as the record, and until the next call. */
enum hg_carried hg_layers_peel(const struct hg_pcap_record *record, struct hg_fragments *fragments,
			       struct hg_segment *out);
