#include "base/netmask.h"

#include <arpa/inet.h>

#include "base/text.h"

bool hg_netmask_parse(struct hg_span text, struct hg_netmask *out)
{
	char copy[INET6_ADDRSTRLEN + 8] = "";

	if (!text.len || text.len >= sizeof copy)
		return false;
	memcpy(copy, text.p, text.len);

	char *slash = strchr(copy, '/');
	bool v6 = strchr(copy, ':');
	int64_t bits = v6 ? 128 : 32;

	if (slash) {
		*slash = 0;
		if (!hg_text_to_int(slash + 1, 0, bits, &bits))
			return false;
	}
	*out = (struct hg_netmask){ .bytes = { [10] = 0xff, 0xff }, .bits = bits + (v6 ? 0 : 96) };
	return inet_pton(v6 ? AF_INET6 : AF_INET, copy, out->bytes + (v6 ? 0 : 12)) == 1;
}

bool hg_netmask_covers(const struct hg_netmask *range, const struct hg_netmask *address)
{
	unsigned whole = range->bits / 8, rest = range->bits % 8;

	return !memcmp(range->bytes, address->bytes, whole) &&
	       (!rest || !((range->bytes[whole] ^ address->bytes[whole]) >> (8 - rest)));
}
