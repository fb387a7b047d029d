#include "net/transparent.h"

#include <linux/rtnetlink.h>
#include <stdalign.h>
#include <unistd.h>

static bool make_transparent(int fd, int family)
{
	return !setsockopt(fd, family == AF_INET ? IPPROTO_IP : IPPROTO_IPV6,
			   family == AF_INET ? IP_TRANSPARENT : IPV6_TRANSPARENT, &(int){ 1 }, sizeof(int));
}

bool hg_transparent_can_reach(const union hg_address *source, const union hg_address *target)
{
	return source->any.sa_family == target->any.sa_family &&
	       (!hg_address_is_loopback(source) || hg_address_is_loopback(target));
}

bool hg_transparent_bind(int fd, const union hg_address *source)
{
	union hg_address address = *source;

	*(address.any.sa_family == AF_INET ? &address.v4.sin_port : &address.v6.sin6_port) = 0;
	return make_transparent(fd, address.any.sa_family) &&
	       !bind(fd, &address.any, hg_address_size(&address));
}

bool hg_transparent_is_permitted(void)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return false;
	bool permitted = make_transparent(fd, AF_INET);

	close(fd);
	return permitted;
}

/* The machine's own addresses are in the table `local`, so a local route elsewhere is for foreign ones. */
static bool dump_lacks_route(int fd, int family)
{
	alignas(struct nlmsghdr) char answer[32 << 10];

	for (ssize_t len; (len = recv(fd, answer, sizeof answer, 0)) > 0;) {
		for (size_t at = 0; at + sizeof(struct nlmsghdr) <= (size_t)len;) {
			struct nlmsghdr *message = (void *)(answer + at);
			const struct rtmsg *route = NLMSG_DATA(message);

			if (message->nlmsg_type != RTM_NEWROUTE)
				return message->nlmsg_type == NLMSG_DONE;
			if (route->rtm_family == family && route->rtm_type == RTN_LOCAL &&
			    route->rtm_table != RT_TABLE_LOCAL && route->rtm_table != RT_TABLE_MAIN)
				return false;
			at += NLMSG_ALIGN(message->nlmsg_len);
		}
	}
	return false;
}

bool hg_transparent_lacks_route(int family)
{
	const struct {
		struct nlmsghdr header;
		struct rtmsg route;
	} request = {
		{ .nlmsg_len = sizeof request,
		  .nlmsg_type = RTM_GETROUTE,
		  .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP },
		{ .rtm_family = family },
	};
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);

	if (fd < 0)
		return false;
	bool lacks = send(fd, &request, sizeof request, 0) > 0 && dump_lacks_route(fd, family);

	close(fd);
	return lacks;
}
