#include "net/address.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <netdb.h>
#include <stdio.h>
#include <strings.h>

#include "base/text.h"

static const char *const schemes[] = { [HG_QUIC] = "quic", [HG_TCP] = "tcp", [HG_TLS] = "tls" };

static bool take_scheme(const char **text, struct hg_url *url, struct hg_error *err)
{
	const char *end = strstr(*text, "://");

	if (!end)
		return true;
	size_t len = end - *text;
	for (size_t i = 0; i < HG_COUNT(schemes); i++) {
		if (strlen(schemes[i]) == len && !strncasecmp(*text, schemes[i], len)) {
			url->scheme = i;
			*text = end + 3;
			return true;
		}
	}
	return hg_fail(err, "unknown scheme \"%.*s\"; use quic://, tcp:// or tls://", (int)len, *text);
}

static bool is_ipv6(const char *host)
{
	char bare[INET6_ADDRSTRLEN + 1];
	struct in6_addr address;

	snprintf(bare, sizeof bare, "%.*s", (int)strcspn(host, "%"), host);
	return inet_pton(AF_INET6, bare, &address) == 1;
}

static bool check_name(const char *host, struct hg_error *err)
{
	struct in_addr address;

	for (const char *c = host; *c; c++)
		if (!isalnum((unsigned char)*c) && !strchr(".-_", *c))
			return hg_fail(err, "\"%s\" is not a host name or an address", host);
	if (!host[strspn(host, "0123456789.")] && inet_pton(AF_INET, host, &address) != 1)
		return hg_fail(err, "\"%s\" is not an IPv4 address; write HOST:PORT, as in 127.0.0.1:%d",
			       host, HG_DEFAULT_PORT);
	return true;
}

static bool take_host(const char **text, struct hg_url *url, struct hg_error *err)
{
	bool bracketed = **text == '[';
	const char *start = *text + bracketed;
	size_t len = strcspn(start, bracketed ? "]" : ":");

	if (bracketed && !start[len])
		return hg_fail(err, "the \"]\" after the IPv6 address is missing");
	if (!bracketed && strchr(start, ':') != strrchr(start, ':'))
		return hg_fail(err, "too many colons; an IPv6 address goes in brackets, as in [::1]:%d",
			       HG_DEFAULT_PORT);
	if (!len)
		return hg_fail(err, "the host is missing; write HOST:PORT, as in 127.0.0.1:%d",
			       HG_DEFAULT_PORT);
	if (len >= sizeof url->host)
		return hg_fail(err, "the host is longer than %zu bytes", sizeof url->host - 1);
	memcpy(url->host, start, len);
	*text = start + len + bracketed;
	if (bracketed)
		return is_ipv6(url->host) || hg_fail(err, "\"%s\" is not an IPv6 address", url->host);
	return check_name(url->host, err);
}

static bool take_port(const char *text, struct hg_url *url, struct hg_error *err)
{
	int64_t port;

	if (!*text)
		return true;
	if (*text != ':' || !hg_text_to_int(text + 1, 0, UINT16_MAX, &port))
		return hg_fail(err, "the host must be followed by \":\" and a port from 0 to 65535");
	url->port = port;
	return true;
}

bool hg_url_parse(const char *text, struct hg_url *url, struct hg_error *err)
{
	const char *rest = text;

	*url = (struct hg_url){ .scheme = HG_QUIC, .port = HG_DEFAULT_PORT };
	if (take_scheme(&rest, url, err) && take_host(&rest, url, err) && take_port(rest, url, err))
		return true;
	return hg_fail_in(err, "bad address \"%.300s\"", text);
}

const char *hg_url_format(const struct hg_url *url, char out[HG_URL_TEXT_BYTES])
{
	bool v6 = strchr(url->host, ':');

	snprintf(out, HG_URL_TEXT_BYTES, "%s://%s%s%s:%u", schemes[url->scheme], v6 ? "[" : "", url->host,
		 v6 ? "]" : "", url->port);
	return out;
}

bool hg_url_resolve(const struct hg_url *url, union hg_address *out, struct hg_error *err)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV }, *found;
	char port[8];

	snprintf(port, sizeof port, "%u", url->port);
	int status = getaddrinfo(url->host, port, &hints, &found);
	if (status)
		return hg_fail(err, "cannot find the host \"%s\": %s", url->host, gai_strerror(status));
	memset(out, 0, sizeof *out);
	memcpy(out, found->ai_addr, HG_MIN(found->ai_addrlen, sizeof *out));
	freeaddrinfo(found);
	return true;
}

/* Returns the address's 4 or 16 bytes. */
static struct hg_span ip_bytes(const union hg_address *address)
{
	if (address->any.sa_family != AF_INET6)
		return hg_span(&address->v4.sin_addr, 4);
	struct hg_span all = hg_span(&address->v6.sin6_addr, 16);
	return IN6_IS_ADDR_V4MAPPED(&address->v6.sin6_addr) ? hg_span_skip(all, 12) : all;
}

bool hg_address_is_loopback(const union hg_address *address)
{
	struct hg_span ip = ip_bytes(address);

	return ip.len == 4 ? ip.p[0] == IN_LOOPBACKNET : IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
}

bool hg_address_is_wildcard(const union hg_address *address)
{
	struct hg_span ip = ip_bytes(address);

	return !memcmp(ip.p, &in6addr_any, ip.len);
}

uint16_t hg_address_port(const union hg_address *address)
{
	return ntohs(address->any.sa_family == AF_INET6 ? address->v6.sin6_port : address->v4.sin_port);
}

const char *hg_address_ip(const union hg_address *address, char out[INET6_ADDRSTRLEN])
{
	struct hg_span ip = ip_bytes(address);

	inet_ntop(ip.len == 4 ? AF_INET : AF_INET6, ip.p, out, INET6_ADDRSTRLEN);
	return out;
}

socklen_t hg_address_size(const union hg_address *address)
{
	return address->any.sa_family == AF_INET6 ? sizeof address->v6 : sizeof address->v4;
}

bool hg_address_equal(const union hg_address *a, const union hg_address *b)
{
	return hg_address_port(a) == hg_address_port(b) && hg_span_equal(ip_bytes(a), ip_bytes(b));
}

struct hg_span hg_address_bucket_key(const union hg_address *address)
{
	struct hg_span ip = ip_bytes(address);

	return hg_span(ip.p, HG_MIN(ip.len, 8));
}
