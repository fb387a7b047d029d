#include "net/alpn.h"

#include <ctype.h>

static bool is_hytale(struct hg_span name)
{
	static const char prefix[] = "hytale/";
	size_t at = sizeof prefix - 1;

	if (name.len <= at || name.len >= HG_ALPN_BYTES || memcmp(name.p, prefix, at) != 0)
		return false;
	while (at < name.len && isdigit(name.p[at]))
		at++;
	return at == name.len;
}

struct hg_span hg_alpn_choose(struct hg_span offer)
{
	while (offer.len && offer.p[0] < offer.len) {
		struct hg_span name = hg_span(offer.p + 1, offer.p[0]);

		if (is_hytale(name))
			return name;
		offer = hg_span_skip(offer, 1 + name.len);
	}
	return hg_span(NULL, 0);
}
