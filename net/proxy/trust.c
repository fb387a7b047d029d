#include "net/proxy/trust.h"

#define SEPARATORS ", \t"

bool hg_trusted_proxies_parse(const char *text, struct hg_trusted_proxies *out, struct hg_error *err)
{
	out->count = 0;
	while (text && *(text += strspn(text, SEPARATORS))) {
		struct hg_span range = hg_span(text, strcspn(text, SEPARATORS));

		if (out->count == HG_COUNT(out->ranges))
			return hg_fail(err, "more than %zu ranges", HG_COUNT(out->ranges));
		if (!hg_netmask_parse(range, &out->ranges[out->count]))
			return hg_fail(err,
				       "expected an address or a range such as 10.0.0.0/24, not \"%.*s\"",
				       HG_SPAN_ARG(range));
		out->count++;
		text += range.len;
	}
	return true;
}

bool hg_trusted_proxies_cover(const struct hg_trusted_proxies *proxies, const union hg_address *sender)
{
	struct hg_netmask address = { .bytes = { [10] = 0xff, [11] = 0xff }, .bits = 128 };

	if (sender->any.sa_family == AF_INET6)
		memcpy(address.bytes, &sender->v6.sin6_addr, 16);
	else
		memcpy(address.bytes + 12, &sender->v4.sin_addr, 4);
	for (size_t i = 0; i < proxies->count; i++)
		if (hg_netmask_covers(&proxies->ranges[i], &address))
			return true;
	return false;
}
