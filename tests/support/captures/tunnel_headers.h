/* What stands before an IPv4 packet on links and in tunnels. Lengths are 0, which means the rest of the
 * record. */
#pragma once

#include <pcap/dlt.h>

#define OUTER_IP(protocol) "\x45\0\0\0\0\0\0\0\x40" protocol "\0\0\xc0\0\2\1\xc0\0\2\2"
#define OUTER_GRE(header) OUTER_IP("\x2f") header
#define OUTER_UDP(port) OUTER_IP("\x11") "\xc0\0" port "\0\0\0\0"
#define INNER_ETHERNET "to----from--\x08\0"
#define WRAPPING(link_type, header)                                                                          \
	{                                                                                                    \
		link_type, header, sizeof(header) - 1                                                        \
	}

static const struct wrapping {
	uint16_t link_type;
	const char *header;
	size_t len;
} wrappings[] = {
	WRAPPING(DLT_IPV4, OUTER_IP("\4")),
	WRAPPING(DLT_IPV4, OUTER_GRE("\0\0\x08\0")),
	WRAPPING(DLT_IPV4, OUTER_GRE("\xb0\0\x65\x58sum-key-seq-") INNER_ETHERNET),
	WRAPPING(DLT_IPV4, OUTER_GRE("\x30\x81\x88\x0bkey-seq-ack-\x21")),
	WRAPPING(DLT_IPV4, OUTER_GRE("\0\0\x88\xbe") INNER_ETHERNET),
	WRAPPING(DLT_IPV4, OUTER_GRE("\x10\0\x88\xbeseq-\x10\0\0\1\0\0\0\0") INNER_ETHERNET),
	WRAPPING(DLT_IPV4,
		 OUTER_GRE("\x10\0\x22\xebseq-\x20\0\0\1time\0\0\0\1\x0c\0\0\0\0\0\0\0") INNER_ETHERNET),
	WRAPPING(DLT_IPV4, OUTER_UDP("\x12\xb5") "\x08\0\0\0\0\0\1\0" INNER_ETHERNET),
	WRAPPING(DLT_IPV4, OUTER_UDP("\x17\xc1") "\1\0\x65\x58\0\0\1\0\xff\0\1\0" INNER_ETHERNET),
	WRAPPING(DLT_IPV4, OUTER_GRE("\0\0\x08\0") OUTER_IP("\4")),
	WRAPPING(DLT_EN10MB, "to----from--\x88\x64\x11\0\0\1\xff\xff\0\x21"),
	WRAPPING(DLT_PPP_ETHER, "\x11\0\0\1\xff\xff\0\x21"),
	WRAPPING(DLT_PPP, "\xff\3\0\x21"),
	WRAPPING(DLT_PPP, "\x21"),
	WRAPPING(DLT_PPP_WITH_DIR, "\1\0\x21"),
	WRAPPING(DLT_NFLOG, "\2\0\0\0\5\0\x0a\0\0\0\0\0\xff\xff\x09\0"),
};
