/* The PROXY protocol's header, versions 1 and 2, in which a balancer names the player behind it. Over TCP it
 * comes first, before any TLS handshake. Over UDP it may stand before the first datagram's payload, before
 * each payload, or in a datagram of its own. */
#pragma once

#include "net/address.h"

/* Version 2 allows more, but balancers add only a few short extensions. */
enum { HG_PROXY_HEADER_BYTES = 4096 };

enum hg_proxy_result {
	HG_PROXY_ABSENT,  /* the bytes do not start with a header */
	HG_PROXY_PARTIAL, /* they may, once more have come */
	HG_PROXY_INVALID,
	HG_PROXY_FOUND,
};

struct hg_proxy_header {
	size_t len;
	union hg_address source; /* AF_UNSPEC for the balancer's own traffic, such as a health check */
};

/* *out is valid with HG_PROXY_FOUND. HG_PROXY_HEADER_BYTES of input are never partial. */
enum hg_proxy_result hg_proxy_header_parse(struct hg_span bytes, struct hg_proxy_header *out);
