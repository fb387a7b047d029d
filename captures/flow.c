#include "captures/flow.h"

#include <arpa/inet.h>
#include <stdio.h>

const char *hg_flow_ip(const struct hg_flow_end *end, char out[INET6_ADDRSTRLEN])
{
	bool is_v4 = !memcmp(end->ip, "\0\0\0\0\0\0\0\0\0\0\xff\xff", 12);

	return inet_ntop(is_v4 ? AF_INET : AF_INET6, end->ip + (is_v4 ? 12 : 0), out, INET6_ADDRSTRLEN);
}

const char *hg_flow_end_text(const struct hg_flow_end *end, char out[HG_FLOW_END_BYTES])
{
	char ip[INET6_ADDRSTRLEN];
	bool is_v6 = strchr(hg_flow_ip(end, ip), ':');

	snprintf(out, HG_FLOW_END_BYTES, "%s%s%s:%u", is_v6 ? "[" : "", ip, is_v6 ? "]" : "", end->port);
	return out;
}
