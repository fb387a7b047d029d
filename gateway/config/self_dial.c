#include "gateway/config/self_dial.h"

#include <ifaddrs.h>
#include <netdb.h>

/* As text, an IPv4 address that is mapped into IPv6 is the same as the plain one. */
static bool has_ip(const union hg_address *address, const char *ip)
{
	char text[INET6_ADDRSTRLEN];

	return !strcmp(hg_address_ip(address, text), ip);
}

static union hg_address address_of(const struct sockaddr *any)
{
	union hg_address address = { .any.sa_family = any->sa_family };

	memcpy(&address, any, hg_address_size(&address));
	return address;
}

bool hg_is_interface_address(const union hg_address *wanted)
{
	char text[INET6_ADDRSTRLEN];
	const char *ip = hg_address_ip(wanted, text);
	struct ifaddrs *all;
	bool found = false;

	if (getifaddrs(&all))
		return false;
	for (const struct ifaddrs *each = all; each && !found; each = each->ifa_next) {
		int family = each->ifa_addr ? each->ifa_addr->sa_family : AF_UNSPEC;

		if (family == AF_INET || family == AF_INET6) {
			union hg_address address = address_of(each->ifa_addr);

			found = has_ip(&address, ip);
		}
	}
	freeifaddrs(all);
	return found;
}

static bool reaches(const union hg_address *dialled, const union hg_address *bound)
{
	char text[INET6_ADDRSTRLEN];
	const char *ip = hg_address_ip(dialled, text);
	bool is_ipv6 = strchr(ip, ':'), is_wildcard = !strcmp(ip, is_ipv6 ? "::" : "0.0.0.0");

	/* A listener on [::] takes IPv4 too. */
	if (has_ip(bound, "::") || (has_ip(bound, "0.0.0.0") && !is_ipv6))
		return is_wildcard || hg_address_is_loopback(dialled) || hg_is_interface_address(dialled);
	/* The kernel takes a dialled wildcard for the loopback address. */
	if (is_wildcard)
		ip = is_ipv6 ? "::1" : "127.0.0.1";
	return has_ip(bound, ip);
}

bool hg_backend_is_listener(const struct hg_url *backend, enum hg_scheme scheme,
			    const union hg_address *bound)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *all;
	bool found = false;

	/* UDP and TCP number their ports separately, and port 0 stands for one that is yet to be picked. */
	if ((backend->scheme == HG_QUIC) != (scheme == HG_QUIC) || !backend->port ||
	    backend->port != hg_address_port(bound) || getaddrinfo(backend->host, NULL, &hints, &all))
		return false;
	for (const struct addrinfo *each = all; each && !found; each = each->ai_next) {
		union hg_address dialled = address_of(each->ai_addr);

		found = reaches(&dialled, bound);
	}
	freeaddrinfo(all);
	return found;
}
