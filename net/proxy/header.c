#include "net/proxy/header.h"

#include <arpa/inet.h>

#include "base/text.h"

enum {
	V1_MAX_BYTES = 107,
	V2_COMMAND_AT = 12,
	V2_FAMILY_AT = 13,
	V2_LENGTH_AT = 14,
	V2_FIXED_BYTES = 16,
	V2_LOCAL = 0x20,
	V2_PROXY = 0x21,
	V2_INET = 1,
	V2_INET6 = 2,
	V2_UNIX = 3,
};

static const char v1_signature[] = "PROXY ", v2_signature[] = "\r\n\r\n\0\r\nQUIT\n";

static bool may_start_with(struct hg_span bytes, const char *signature, size_t len)
{
	return !bytes.len || !memcmp(bytes.p, signature, HG_MIN(bytes.len, len));
}

static bool read_endpoint(int family, const char *ip, const char *port_text, union hg_address *out)
{
	int64_t port;

	*out = (union hg_address){ 0 };
	if (!hg_text_to_int(port_text, 0, UINT16_MAX, &port))
		return false;
	out->any.sa_family = family;
	*(family == AF_INET ? &out->v4.sin_port : &out->v6.sin6_port) = htons(port);
	return inet_pton(family, ip, family == AF_INET ? (void *)&out->v4.sin_addr : &out->v6.sin6_addr) == 1;
}

/* nginx writes TCP4 and TCP6 for UDP too. */
static enum hg_proxy_result parse_v1(struct hg_span bytes, struct hg_proxy_header *out)
{
	enum { SIGNATURE, PROTOCOL, SOURCE, TARGET, SOURCE_PORT, TARGET_PORT, WORDS };
	const uint8_t *end = memmem(bytes.p, HG_MIN(bytes.len, V1_MAX_BYTES), "\r\n", 2);
	char line[V1_MAX_BYTES] = "", *rest = line;
	const char *words[WORDS];
	union hg_address target;

	if (!end)
		return bytes.len < V1_MAX_BYTES ? HG_PROXY_PARTIAL : HG_PROXY_INVALID;
	out->len = end - bytes.p + 2;
	if (memchr(bytes.p, 0, out->len))
		return HG_PROXY_INVALID;
	memcpy(line, bytes.p, end - bytes.p);
	for (size_t i = 0; i < WORDS; i++)
		words[i] = rest ? strsep(&rest, " ") : "";
	if (!strcmp(words[PROTOCOL], "UNKNOWN"))
		return HG_PROXY_FOUND;
	int family = !strcmp(words[PROTOCOL], "TCP4") ? AF_INET : AF_INET6;

	if (rest || (family == AF_INET6 && strcmp(words[PROTOCOL], "TCP6") != 0) ||
	    !read_endpoint(family, words[SOURCE], words[SOURCE_PORT], &out->source) ||
	    !read_endpoint(family, words[TARGET], words[TARGET_PORT], &target))
		return HG_PROXY_INVALID;
	return HG_PROXY_FOUND;
}

/* The body has two addresses, two ports, and extensions that are skipped. */
static enum hg_proxy_result read_v2_source(int family, struct hg_span body, union hg_address *out)
{
	bool v4 = family == V2_INET;
	size_t ip_bytes = v4 ? sizeof(struct in_addr) : sizeof(struct in6_addr);

	if (!v4 && family != V2_INET6)
		return family > V2_UNIX ? HG_PROXY_INVALID : HG_PROXY_FOUND;
	if (body.len < 2 * (ip_bytes + sizeof(in_port_t)))
		return HG_PROXY_INVALID;
	out->any.sa_family = v4 ? AF_INET : AF_INET6;
	memcpy(v4 ? (void *)&out->v4.sin_addr : &out->v6.sin6_addr, body.p, ip_bytes);
	memcpy(v4 ? &out->v4.sin_port : &out->v6.sin6_port, body.p + 2 * ip_bytes, sizeof(in_port_t));
	return HG_PROXY_FOUND;
}

static enum hg_proxy_result parse_v2(struct hg_span bytes, struct hg_proxy_header *out)
{
	if (bytes.len < V2_FIXED_BYTES)
		return HG_PROXY_PARTIAL;
	uint8_t command = bytes.p[V2_COMMAND_AT];

	out->len = V2_FIXED_BYTES + (bytes.p[V2_LENGTH_AT] << 8 | bytes.p[V2_LENGTH_AT + 1]);
	if ((command != V2_LOCAL && command != V2_PROXY) || out->len > HG_PROXY_HEADER_BYTES)
		return HG_PROXY_INVALID;
	if (bytes.len < out->len)
		return HG_PROXY_PARTIAL;
	if (command == V2_LOCAL)
		return HG_PROXY_FOUND;
	return read_v2_source(bytes.p[V2_FAMILY_AT] >> 4,
			      hg_span(bytes.p + V2_FIXED_BYTES, out->len - V2_FIXED_BYTES), &out->source);
}

enum hg_proxy_result hg_proxy_header_parse(struct hg_span bytes, struct hg_proxy_header *out)
{
	memset(out, 0, sizeof *out);
	if (may_start_with(bytes, v2_signature, sizeof v2_signature - 1))
		return parse_v2(bytes, out);
	if (may_start_with(bytes, v1_signature, sizeof v1_signature - 1))
		return parse_v1(bytes, out);
	return HG_PROXY_ABSENT;
}
