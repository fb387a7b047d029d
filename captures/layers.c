#include "captures/layers.h"

#include <netinet/ip.h>
#include <pcap/dlt.h>

#include "captures/peeling.h"

enum {
	LINKTYPE_RAW = 101, /* the one number here that differs between a file and libpcap */
	MAX_IP_HEADERS = 8,
	FAMILY_BYTES = 4,
	IPV4_BYTES = 20,
	IPV6_BYTES = 40,
	EXTENSION_BYTES = 8,
	UDP_BYTES = 8,
	TCP_BYTES = 20,
};

/* Trims what follows the packet. Offload leaves the length 0, or wrapped if it is over 64 KiB. */
static bool apply_length(struct peeling *it, size_t stated, size_t counted_already)
{
	if (!stated || it->rest.len > UINT16_MAX)
		return true;
	if (stated < counted_already)
		return false;
	if (stated - counted_already > it->rest.len)
		return it->out->is_cut;
	it->rest.len = stated - counted_already;
	it->out->is_cut = false;
	return true;
}

static bool join_fragments(struct peeling *it, uint32_t id, size_t offset, bool more)
{
	struct hg_fragment_key key = { .id = id, .protocol = it->protocol };

	if (!offset && !more)
		return true;
	if (it->out->is_cut)
		return !offset;
	memcpy(key.from, it->out->from.ip, sizeof key.from);
	memcpy(key.to, it->out->to.ip, sizeof key.to);
	it->rest = hg_fragments_add(it->fragments, &key, offset, it->rest, !more, it->time_us);
	return it->rest.len;
}

static void map_ipv4(struct hg_flow_end *end, const uint8_t *address)
{
	memset(end->ip, 0, 10);
	end->ip[10] = end->ip[11] = 0xff;
	memcpy(end->ip + 12, address, 4);
}

static bool peel_ipv4(struct peeling *it)
{
	size_t header_bytes = (size_t)(it->rest.p[0] & 0xf) * 4;
	const uint8_t *header = header_bytes < IPV4_BYTES ? NULL : take(it, header_bytes);

	if (!header || !apply_length(it, be16(header + 2), header_bytes))
		return false;
	it->protocol = header[9];
	map_ipv4(&it->out->from, header + 12);
	map_ipv4(&it->out->to, header + 16);

	uint16_t fragment = be16(header + 6);

	return join_fragments(it, be16(header + 4), (size_t)(fragment & IP_OFFMASK) * 8, fragment & IP_MF);
}

static bool is_extension(uint8_t protocol)
{
	return protocol == IPPROTO_HOPOPTS || protocol == IPPROTO_ROUTING || protocol == IPPROTO_DSTOPTS ||
	       protocol == IPPROTO_FRAGMENT || protocol == IPPROTO_AH;
}

static bool peel_ipv6(struct peeling *it)
{
	const uint8_t *header = take(it, IPV6_BYTES);
	bool was_fragment = false;

	if (!header || !apply_length(it, be16(header + 4), 0))
		return false;
	it->protocol = header[6];
	memcpy(it->out->from.ip, header + 8, sizeof it->out->from.ip);
	memcpy(it->out->to.ip, header + 24, sizeof it->out->to.ip);
	while (is_extension(it->protocol)) {
		uint8_t kind = it->protocol;

		header = take(it, EXTENSION_BYTES);
		if (!header)
			return false;
		it->protocol = header[0];
		if (kind != IPPROTO_FRAGMENT) {
			if (!take(it, (size_t)header[1] * (kind == IPPROTO_AH ? 4 : 8)))
				return false;
			continue;
		}
		if (was_fragment ||
		    !join_fragments(it, be32(header + 4), be16(header + 2) & ~7, header[3] & 1))
			return false;
		was_fragment = true;
	}
	return true;
}

static bool peel_ip(struct peeling *it)
{
	if (!it->rest.len)
		return false;
	if (it->rest.p[0] >> 4 == 4)
		return peel_ipv4(it);
	return it->rest.p[0] >> 4 == 6 ? peel_ipv6(it) : pass_over(it);
}

static enum hg_carried peel_transport(struct peeling *it)
{
	bool is_tcp = it->protocol == IPPROTO_TCP;

	if (!is_tcp && it->protocol != IPPROTO_UDP) {
		pass_over(it);
		return HG_CARRIES_OTHER;
	}

	const uint8_t *header = take(it, is_tcp ? TCP_BYTES : UDP_BYTES);

	if (!header)
		return HG_CARRIES_OTHER;
	if (is_tcp) {
		size_t header_bytes = (size_t)(header[12] >> 4) * 4;

		if (header_bytes < TCP_BYTES || !take(it, header_bytes - TCP_BYTES))
			return HG_CARRIES_OTHER;
		it->out->seq = be32(header + 4);
		it->out->ack = be32(header + 8);
		it->out->flags = header[13];
	} else if (!apply_length(it, be16(header + 4), UDP_BYTES)) {
		return HG_CARRIES_OTHER;
	}
	it->out->from.port = be16(header);
	it->out->to.port = be16(header + 2);
	it->out->payload = it->rest;
	return is_tcp ? HG_CARRIES_TCP : HG_CARRIES_UDP;
}

static enum hg_carried peel_nested(struct peeling *it)
{
	for (size_t depth = 0; depth < MAX_IP_HEADERS; depth++) {
		enum hg_carried carried = HG_CARRIES_OTHER;

		if (!peel_ip(it))
			return carried;
		if (it->protocol == IPPROTO_ESP)
			it->out->closed_tunnel = "IPsec";
		if (it->protocol == IPPROTO_GRE) {
			if (!hg_peel_gre(it))
				return carried;
		} else if (it->protocol != IPPROTO_IPIP && it->protocol != IPPROTO_IPV6) {
			carried = peel_transport(it);
			if (carried != HG_CARRIES_UDP || !hg_peel_udp_tunnel(it, &carried))
				return carried;
		}
	}
	it->out->closed_tunnel = "tunnels nested over seven deep";
	return HG_CARRIES_OTHER;
}

enum hg_carried hg_layers_peel(const struct hg_pcap_record *record, struct hg_fragments *fragments,
			       struct hg_segment *out)
{
	struct peeling it = { record->bytes, 0, record->time_us, fragments, out };
	bool is_ip = true;

	*out = (struct hg_segment){ .is_cut = record->is_cut };
	switch (record->link_type) {
	case DLT_EN10MB:
		is_ip = hg_peel_ethernet(&it);
		break;
	case DLT_LINUX_SLL:
		is_ip = hg_peel_typed_link(&it, 16, 14);
		break;
	case DLT_LINUX_SLL2:
		is_ip = hg_peel_typed_link(&it, 20, 0);
		break;
	case DLT_PPP:
	case DLT_PPP_SERIAL:
		is_ip = hg_peel_ppp(&it);
		break;
	case DLT_PPP_PPPD:
	case DLT_PPP_WITH_DIR:
		/* The first byte tells the direction. pppd puts it in place of the address. */
		is_ip = take(&it, record->link_type == DLT_PPP_PPPD ? 2 : 1) && hg_peel_ppp(&it);
		break;
	case DLT_PPP_ETHER:
		is_ip = hg_peel_pppoe(&it);
		break;
	case DLT_NFLOG:
		is_ip = hg_peel_nflog(&it);
		break;
	case DLT_NULL:
	case DLT_LOOP:
		/* The family's number and byte order differ between systems, and IP states its version. */
		is_ip = take(&it, FAMILY_BYTES);
		break;
	case DLT_RAW:
	case LINKTYPE_RAW:
	case DLT_IPV4:
	case DLT_IPV6:
		break;
	default:
		pass_over(&it);
		return HG_CARRIES_UNKNOWN_LINK;
	}
	return is_ip ? peel_nested(&it) : HG_CARRIES_OTHER;
}
