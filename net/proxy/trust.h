/* The senders whose PROXY headers are believed. A zeroed list trusts nobody. */
#pragma once

#include "base/netmask.h"
#include "net/address.h"

struct hg_trusted_proxies {
	struct hg_netmask ranges[64];
	size_t count;
};

/* Reads addresses and ranges with commas or spaces between them. Takes NULL for none. */
bool hg_trusted_proxies_parse(const char *text, struct hg_trusted_proxies *out, struct hg_error *err);
bool hg_trusted_proxies_cover(const struct hg_trusted_proxies *proxies, const union hg_address *sender);
