/* The headers that stand before an IP packet: those of links, and those of tunnels. */
#include <net/ethernet.h>
#include <sys/socket.h>

#include "captures/peeling.h"

enum {
	TYPE_SERVICE_VLAN = 0x88a8,
	TYPE_OLD_SERVICE_VLAN = 0x9100,
	TYPE_ETHERNET = 0x6558,
	TYPE_PPP = 0x880b,
	TYPE_PPPOE = 0x8864,
	TYPE_MPLS = 0x8847,
	TYPE_ERSPAN = 0x88be,
	TYPE_ERSPAN_3 = 0x22eb,
};
enum { VLAN_BYTES = 4, PPPOE_BYTES = 6, PPP_IPV4 = 0x21, PPP_IPV6 = 0x57 };
enum { GRE_WORD_BYTES = 4, GRE_CHECKSUM = 0x80, GRE_ROUTING = 0x40, GRE_KEY = 0x20, GRE_SEQUENCE = 0x10 };
enum { PPTP_ACK = 0x80, ERSPAN_2_BYTES = 8, ERSPAN_3_BYTES = 12, ERSPAN_3_EXTRA_BYTES = 8, ERSPAN_3_IP = 2 };
enum { NFLOG_BYTES = 4, NFLOG_PAYLOAD = 9 };
enum { VXLAN_PORT = 4789, LINUX_VXLAN_PORT = 8472, GENEVE_PORT = 6081, OVERLAY_BYTES = 8 };
enum { VXLAN_HAS_ID = 0x08, VXLAN_HAS_POLICY = 0x80 };

bool hg_peel_ppp(struct peeling *it)
{
	/* The address and control bytes may be left out, and so may the protocol's leading zero. */
	if (it->rest.len >= 2 && be16(it->rest.p) == 0xff03)
		take(it, 2);
	if (it->rest.len && !it->rest.p[0])
		take(it, 1);

	const uint8_t *protocol = take(it, 1);

	return protocol && (*protocol == PPP_IPV4 || *protocol == PPP_IPV6 || pass_over(it));
}

bool hg_peel_pppoe(struct peeling *it)
{
	return take(it, PPPOE_BYTES) && hg_peel_ppp(it);
}

/* Each turn takes bytes off, so the record's length bounds the loop. */
static bool peel_type(struct peeling *it, uint16_t type)
{
	while (type == TYPE_ETHERNET || type == ETHERTYPE_VLAN || type == TYPE_SERVICE_VLAN ||
	       type == TYPE_OLD_SERVICE_VLAN) {
		size_t len = type == TYPE_ETHERNET ? ETHER_HDR_LEN : VLAN_BYTES;
		const uint8_t *header = take(it, len);

		if (!header)
			return false;
		type = be16(header + len - 2);
	}
	if (type == TYPE_PPPOE)
		return hg_peel_pppoe(it);
	if (type == TYPE_PPP)
		return hg_peel_ppp(it);
	if (type == TYPE_MPLS)
		it->out->closed_tunnel = "MPLS";
	return type == ETHERTYPE_IP || type == ETHERTYPE_IPV6 || pass_over(it);
}

bool hg_peel_ethernet(struct peeling *it)
{
	return peel_type(it, TYPE_ETHERNET);
}

bool hg_peel_typed_link(struct peeling *it, size_t header_bytes, size_t type_at)
{
	const uint8_t *header = take(it, header_bytes);

	return header && peel_type(it, be16(header + type_at));
}

/* Attributes are in the byte order of the machine that captured. Their types are small, which tells it. */
bool hg_peel_nflog(struct peeling *it)
{
	if (!take(it, NFLOG_BYTES))
		return false;
	for (const uint8_t *header; (header = take(it, NFLOG_BYTES));) {
		bool is_big_endian = !(header[2] & 0x3f);
		size_t len = is_big_endian ? be16(header) : header[0] | header[1] << 8;

		if (header[is_big_endian ? 3 : 2] == NFLOG_PAYLOAD)
			return true;
		if (len < NFLOG_BYTES || !take(it, ((len + 3) & ~(size_t)3) - NFLOG_BYTES))
			break;
	}
	return false;
}

static bool peel_erspan_3(struct peeling *it)
{
	const uint8_t *header = take(it, ERSPAN_3_BYTES);

	if (!header || ((header[11] & 1) && !take(it, ERSPAN_3_EXTRA_BYTES)))
		return false;
	return (header[10] >> 2 & 0x1f) == ERSPAN_3_IP || hg_peel_ethernet(it);
}

bool hg_peel_gre(struct peeling *it)
{
	const uint8_t *header = take(it, GRE_WORD_BYTES);

	if (!header || (header[0] & GRE_ROUTING))
		return false;

	uint16_t type = be16(header + 2);
	size_t words = (size_t)__builtin_popcount(header[0] & (GRE_CHECKSUM | GRE_KEY | GRE_SEQUENCE)) +
		       (type == TYPE_PPP && (header[1] & PPTP_ACK));

	if (!take(it, words * GRE_WORD_BYTES))
		return false;
	/* ERSPAN's type I has neither a sequence number nor a header. */
	if (type == TYPE_ERSPAN)
		return take(it, header[0] & GRE_SEQUENCE ? ERSPAN_2_BYTES : 0) && hg_peel_ethernet(it);
	return type == TYPE_ERSPAN_3 ? peel_erspan_3(it) : peel_type(it, type);
}

static const char *closed_udp_tunnel(uint16_t port, struct hg_span payload)
{
	static const struct {
		uint16_t port;
		const char *name;
	} known[] = { { 1194, "OpenVPN" }, { 1701, "L2TP" }, { 2152, "GTP" }, { 4500, "IPsec" } };

	/* WireGuard has no fixed port. This is its data message, whose length is a multiple of 16. */
	if (be32(payload.p) == 0x04000000 && payload.len % 16 == 0)
		return "WireGuard";
	for (size_t i = 0; i < HG_COUNT(known); i++)
		if (known[i].port == port)
			return known[i].name;
	return NULL;
}

/* A game may use a tunnel's port, so the header has to look right as well. */
bool hg_peel_udp_tunnel(struct peeling *it, enum hg_carried *carried)
{
	const uint8_t *header = it->rest.p;
	uint16_t port = it->out->to.port;

	if (it->rest.len < OVERLAY_BYTES)
		return false;

	uint16_t type = be16(header + 2);
	bool is_vxlan = (port == VXLAN_PORT || port == LINUX_VXLAN_PORT) &&
			(header[0] & ~VXLAN_HAS_POLICY) == VXLAN_HAS_ID && !header[7];
	bool is_geneve = port == GENEVE_PORT && !(header[0] >> 6) && !(header[1] & 0x3f) &&
			 (type == TYPE_ETHERNET || type == ETHERTYPE_IP || type == ETHERTYPE_IPV6);

	if (!is_vxlan && !is_geneve) {
		it->out->closed_tunnel = closed_udp_tunnel(port, it->rest);
		return false;
	}
	*carried = HG_CARRIES_OTHER;
	return take(it, OVERLAY_BYTES + (is_geneve ? (size_t)header[0] * 4 : 0)) &&
	       peel_type(it, is_geneve ? type : TYPE_ETHERNET);
}
