#include "gateway/backends/exposure.h"

#include <endian.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "gateway/config/self_dial.h"

enum { REMEMBER_MS = 1000 };

struct census {
	uint16_t port;
	const struct hg_url *own;
	size_t own_count;
	bool has_loopback, has_other;
};

/* The tables give an address as 32-bit words in the machine's byte order, each in hex. */
static bool parse_address(const char *hex, union hg_address *out)
{
	struct hg_buf bytes = { 0 };
	uint32_t words[4] = { 0 };
	bool ok = hg_hex_decode(&bytes, hg_span_of(hex)) && (bytes.len == 4 || bytes.len == sizeof words);

	if (ok)
		memcpy(words, bytes.p, bytes.len);
	for (size_t i = 0; i < HG_COUNT(words); i++)
		words[i] = be32toh(words[i]);
	*out = (union hg_address){ .any.sa_family = bytes.len == 4 ? AF_INET : AF_INET6 };
	if (bytes.len == 4)
		out->v4.sin_addr.s_addr = words[0];
	else
		memcpy(&out->v6.sin6_addr, words, sizeof words);
	hg_buf_fini(&bytes);
	return ok;
}

static bool is_own(const struct census *census, const union hg_address *address)
{
	char ip[INET6_ADDRSTRLEN];

	hg_address_ip(address, ip);
	for (size_t i = 0; i < census->own_count; i++)
		if (census->own[i].port == census->port && !strcmp(census->own[i].host, ip))
			return true;
	return false;
}

/* A kernel without IPv6 lacks that table, and has no such sockets either. */
static void count_listeners(struct census *census, const char *path, unsigned long listening_state)
{
	FILE *table = fopen(path, "re");
	char line[256], hex[33], port[5], state[3];
	union hg_address address;

	while (table && fgets(line, sizeof line, table)) {
		if (sscanf(line, "%*s %32[0-9A-F]:%4s %*s %2s", hex, port, state) != 3 ||
		    strtoul(port, NULL, 16) != census->port || strtoul(state, NULL, 16) != listening_state)
			continue;
		if (parse_address(hex, &address) && hg_address_is_loopback(&address))
			census->has_loopback = true;
		else if (!is_own(census, &address))
			census->has_other = true;
	}
	if (table)
		fclose(table);
}

bool hg_exposure_is_private(struct hg_exposure *last, enum hg_scheme scheme, const union hg_address *server,
			    uint64_t now_ms)
{
	struct census census = { .port = hg_address_port(server),
				 .own = last->own,
				 .own_count = last->own_count };
	bool is_udp = scheme == HG_QUIC;
	/* A UDP socket that is not connected counts as closed. */
	unsigned long state = is_udp ? TCP_CLOSE : TCP_LISTEN;

	if (!hg_address_is_loopback(server))
		return false;
	if (now_ms < last->until_ms && hg_address_equal(server, &last->server))
		return last->is_private;
	count_listeners(&census, is_udp ? "/proc/self/net/udp" : "/proc/self/net/tcp", state);
	count_listeners(&census, is_udp ? "/proc/self/net/udp6" : "/proc/self/net/tcp6", state);
	last->server = *server;
	last->until_ms = now_ms + REMEMBER_MS;
	last->is_private = census.has_loopback && !census.has_other;
	return last->is_private;
}

/* NULL unless it is an IPv4 address, or a mapped one. */
static const uint8_t *v4_bytes(const union hg_address *address)
{
	if (address->any.sa_family == AF_INET)
		return (const uint8_t *)&address->v4.sin_addr;
	return IN6_IS_ADDR_V4MAPPED(&address->v6.sin6_addr) ? address->v6.sin6_addr.s6_addr + 12 : NULL;
}

bool hg_exposure_is_on_lan(const union hg_address *address)
{
	const struct in6_addr *v6 = &address->v6.sin6_addr;
	const uint8_t *ip = v4_bytes(address);

	if (!ip)
		return IN6_IS_ADDR_LINKLOCAL(v6) || (v6->s6_addr[0] & 0xfe) == 0xfc;
	return ip[0] == 10 || (ip[0] == 172 && (ip[1] & 0xf0) == 16) || (ip[0] == 192 && ip[1] == 168) ||
	       (ip[0] == 169 && ip[1] == 254);
}

bool hg_exposure_is_remote(const union hg_address *server)
{
	const uint8_t *ip = v4_bytes(server);
	bool is_shared = ip && ip[0] == 100 && (ip[1] & 0xc0) == 64; /* RFC 6598's range, which VPNs use */

	return !is_shared && !hg_address_is_loopback(server) && !hg_address_is_wildcard(server) &&
	       !hg_exposure_is_on_lan(server) && !hg_is_interface_address(server);
}
