/* Where to listen or dial, as an operator writes it, and socket addresses as text. */
#pragma once

#include <netinet/in.h>

#include "base/error.h"

enum { HG_DEFAULT_PORT = 5520, HG_URL_TEXT_BYTES = 288 };

enum hg_scheme { HG_QUIC, HG_TCP, HG_TLS };

struct hg_url {
	enum hg_scheme scheme;
	char host[256]; /* a name or an address, without brackets */
	uint16_t port;
};

/* [quic://|tcp://|tls://]HOST[:PORT], with an IPv6 address in brackets. QUIC and port 5520 by default. */
bool hg_url_parse(const char *text, struct hg_url *url, struct hg_error *err);
/* Returns out. */
const char *hg_url_format(const struct hg_url *url, char out[HG_URL_TEXT_BYTES]);

union hg_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* The host's first address, with the port. May wait for DNS, so it is not for a worker. */
bool hg_url_resolve(const struct hg_url *url, union hg_address *out, struct hg_error *err);

/* These treat an IPv4-mapped IPv6 address as the IPv4 address. */
bool hg_address_is_loopback(const union hg_address *address);
bool hg_address_is_wildcard(const union hg_address *address);
uint16_t hg_address_port(const union hg_address *address);
/* The address without its port. Returns out. */
const char *hg_address_ip(const union hg_address *address, char out[INET6_ADDRSTRLEN]);
/* The size that bind() and connect() want. */
socklen_t hg_address_size(const union hg_address *address);
/* Whether both the address and the port are equal. */
bool hg_address_equal(const union hg_address *a, const union hg_address *b);
/* The key of the per-address limits: an IPv4 address, or the /64 of an IPv6 one. It points into `address`. */
struct hg_span hg_address_bucket_key(const union hg_address *address);
