/* The bound sockets of one URL: one for each share, all on one port. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "net/carrier.h"
#include "net/proxy/flows.h"
#include "net/quic/inboxes.h"
#include "net/quic/steering.h"

static bool add_slot(struct hg_listener *listener, int fd)
{
	if (fd >= 0)
		listener->slots[listener->slot_count++] =
			(struct hg_port_slot){ fd, .writer = -1, .reader = -1 };
	return fd >= 0;
}

static void close_slot(const struct hg_port_slot *slot)
{
	close(slot->fd);
	if (slot->writer >= 0)
		close(slot->writer);
	if (slot->reader >= 0)
		close(slot->reader);
}

static bool turn_on(int fd, int level, int option)
{
	return !setsockopt(fd, level, option, &(int){ 1 }, sizeof(int));
}

static bool bind_slot(struct hg_listener *listener, union hg_address *address)
{
	bool udp = listener->url.scheme == HG_QUIC, first = !listener->slot_count;
	int family = address->any.sa_family;
	int fd = socket(family, (udp ? SOCK_DGRAM : SOCK_STREAM) | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	socklen_t size = hg_address_size(address);

	if (!add_slot(listener, fd))
		return false;
	if (family == AF_INET6 &&
	    setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ listener->ipv6_only }, sizeof(int)))
		return false;
	if (udp)
		hg_udp_tune(fd, address);
	else if (!turn_on(fd, SOL_SOCKET, SO_REUSEADDR))
		return false;
	/* The first socket sets SO_REUSEPORT only after it is bound. Otherwise it would quietly join the
	 * sockets of another gateway, and take some of its players. */
	return (first || turn_on(fd, SOL_SOCKET, SO_REUSEPORT)) && !bind(fd, &address->any, size) &&
	       turn_on(fd, SOL_SOCKET, SO_REUSEPORT) && !getsockname(fd, &address->any, &size) &&
	       (udp || !listen(fd, SOMAXCONN));
}

/* Without steering, a player whose address changes would reach a worker that does not know the connection. */
static void keep_one_share(struct hg_listener *listener)
{
	if (listener->shares > 1)
		hg_log(HG_WARNING,
		       "the kernel cannot steer datagrams to workers (%s), so one worker serves QUIC on port "
		       "%u; "
		       "Linux 4.5 and later can",
		       hg_socket_error(errno), listener->url.port);
	while (listener->slot_count > 1)
		close_slot(&listener->slots[--listener->slot_count]);
	listener->shares = 1;
	listener->is_unsteered = true;
}

static const char *remedy(const struct hg_listener *listener, int error)
{
	switch (error) {
	case EADDRINUSE:
		if (listener->is_rival)
			return "; to move a port to an address that overlaps its present one, restart";
		return "; stop what has the port, or choose another";
	case EADDRNOTAVAIL:
		return "; choose an address of this machine";
	case EACCES:
		return "; choose a port from 1024 up";
	default:
		return "";
	}
}

static bool copy_slot(struct hg_listener *listener, size_t index)
{
	return add_slot(listener, fcntl(listener->slots[index].fd, F_DUPFD_CLOEXEC, 0));
}

/* Takes the slots of processes that have exited before it adds any. If slots run out, some shares get none.
 */
static bool fill_quic(struct hg_listener *listener, size_t shares, union hg_address *address)
{
	for (size_t i = 0; i < HG_MAX_SLOTS && listener->shares < (listener->is_unsteered ? 1 : shares);
	     i++) {
		if (i == listener->slot_count &&
		    !(listener->is_unsteered ? copy_slot(listener, 0) : bind_slot(listener, address)))
			return false;
		if (!hg_slot_is_served(&listener->slots[i]) &&
		    !hg_slot_claim(listener, i, listener->shares++))
			return false;
	}
	return true;
}

/* A socket that joined an inherited port would get connections at once, and reset them if this process
 * failed to start. So further shares accept from the inherited sockets. */
static bool fill_tcp(struct hg_listener *listener, size_t shares, union hg_address *address)
{
	size_t inherited = listener->slot_count;

	listener->shares = shares;
	while (listener->slot_count < shares)
		if (!(inherited ? copy_slot(listener, listener->slot_count % inherited)
				: bind_slot(listener, address)))
			return false;
	return true;
}

/* The kernel steers only a group, and a socket that was bound alone is in none until a second has joined. */
static bool start_steering(struct hg_listener *listener, union hg_address *address)
{
	bool ok = listener->slot_count > 1 || bind_slot(listener, address);

	while (listener->slot_count > listener->shares)
		close_slot(&listener->slots[--listener->slot_count]);
	return ok && hg_steering_attach(listener);
}

static bool bind_all(struct hg_listener *listener, size_t shares, hg_inherit_fn *inherit, void *user,
		     struct hg_error *err)
{
	bool is_quic = listener->url.scheme == HG_QUIC;
	union hg_address address;

	if (shares < 1 || shares > HG_MAX_SLOTS)
		return hg_fail(err, "it takes 1 to %d workers, not %zu", HG_MAX_SLOTS, shares);
	if (is_quic)
		listener->flows = hg_flows_new();
	if (!hg_url_resolve(&listener->url, &address, err) ||
	    (inherit && !inherit(user, listener, &address, err)))
		return false;
	bool is_inherited = listener->slot_count;

	if ((is_inherited &&
	     getsockname(listener->slots[0].fd, &address.any, &(socklen_t){ sizeof address })) ||
	    !(is_quic ? fill_quic : fill_tcp)(listener, shares, &address))
		return hg_fail(err, "%s%s", hg_socket_error(errno), remedy(listener, errno));
	if (!listener->shares)
		return hg_fail(err, "older processes use all %d sockets; wait for one to exit", HG_MAX_SLOTS);
	listener->url.port = hg_address_port(&address);
	if (!is_quic)
		return true;
	/* Even one socket is steered, or the sockets of an upgrade would get datagrams before its switch. */
	if (!is_inherited && !start_steering(listener, &address))
		keep_one_share(listener);
	listener->inboxes = hg_inboxes_new(listener->shares);
	return true;
}

static bool is_wildcard_of(int family, const struct hg_url *url)
{
	union hg_address address = { .any.sa_family = family };
	void *ip = family == AF_INET6 ? (void *)&address.v6.sin6_addr : &address.v4.sin_addr;

	return inet_pton(family, url->host, ip) == 1 && hg_address_is_wildcard(&address);
}

static bool kernel_lacks_ipv6(void)
{
	int fd = socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return errno == EAFNOSUPPORT;
	close(fd);
	return false;
}

static struct hg_listener *listener_new(const struct hg_url *url, bool ipv6_only, size_t shares,
					hg_inherit_fn *inherit, void *user, struct hg_error *err)
{
	struct hg_listener *listener = HG_NEW(struct hg_listener);
	char text[HG_URL_TEXT_BYTES];

	listener->url = *url;
	listener->ipv6_only = ipv6_only;
	listener->chose_port = !url->port;
	if (is_wildcard_of(AF_INET6, url) && kernel_lacks_ipv6())
		snprintf(listener->url.host, sizeof listener->url.host, "0.0.0.0");
	if (bind_all(listener, shares, inherit, user, err))
		return listener;
	hg_error_prefix(err, "cannot listen on %s", hg_url_format(&listener->url, text));
	hg_listener_free(listener);
	return NULL;
}

struct hg_listener *hg_listener_new(const struct hg_url *url, size_t shares, struct hg_error *err)
{
	return listener_new(url, false, shares, NULL, NULL, err);
}

/* Whether `url` is on [::], and one of `urls` has its port on 0.0.0.0. */
static bool has_ipv4_twin(const struct hg_url *url, const struct hg_url *urls, size_t count)
{
	if (!url->port || !is_wildcard_of(AF_INET6, url))
		return false;
	for (size_t i = 0; i < count; i++)
		if (urls[i].port == url->port && (urls[i].scheme == HG_QUIC) == (url->scheme == HG_QUIC) &&
		    is_wildcard_of(AF_INET, &urls[i]))
			return true;
	return false;
}

bool hg_listeners_open(const struct hg_url *urls, size_t count, size_t shares, struct hg_listener **out,
		       size_t *opened, struct hg_error *err)
{
	return hg_listeners_inherit(urls, count, shares, NULL, NULL, out, opened, err);
}

bool hg_listeners_inherit(const struct hg_url *urls, size_t count, size_t shares, hg_inherit_fn *inherit,
			  void *user, struct hg_listener **out, size_t *opened, struct hg_error *err)
{
	char text[HG_URL_TEXT_BYTES];

	*opened = 0;
	for (size_t i = 0; i < count; i++) {
		bool ipv6_only = has_ipv4_twin(&urls[i], urls, count);

		if (ipv6_only && kernel_lacks_ipv6()) {
			hg_log(HG_WARNING, "%s is left out, because the kernel has no IPv6",
			       hg_url_format(&urls[i], text));
			continue;
		}
		out[*opened] = listener_new(&urls[i], ipv6_only, shares, inherit, user, err);
		if (!out[*opened])
			return false;
		++*opened;
	}
	return true;
}

void hg_listener_free(struct hg_listener *listener)
{
	if (!listener)
		return;
	for (size_t i = 0; i < listener->slot_count; i++)
		close_slot(&listener->slots[i]);
	for (size_t i = 0; i < listener->dropped_count; i++)
		close(listener->dropped[i]);
	free(listener->dropped);
	hg_flows_free(listener->flows);
	hg_inboxes_free(listener->inboxes);
	free(listener);
}

const struct hg_url *hg_listener_url(const struct hg_listener *listener)
{
	return &listener->url;
}

void hg_net_listen(struct hg_net *net, struct hg_listener *listener, size_t share, hg_accept_fn *accept,
		   void *user)
{
	if (share >= listener->shares)
		return;
	struct hg_server base = {
		.net = net,
		.url = &listener->url,
		.listener = listener,
		.share = share,
		.flows = listener->flows,
		.inboxes = listener->inboxes,
		.accept = accept,
		.user = user,
		.next = net->servers,
	};

	if (base.url->scheme == HG_QUIC) {
		base.fd = listener->slots[listener->slot_of[share]].fd;
		net->servers = hg_quic_serve(&base);
		return;
	}
	/* A process with more workers may have left more TCP sockets than there are shares. */
	for (size_t i = share; i < listener->slot_count; i += listener->shares) {
		base.fd = listener->slots[i].fd;
		base.next = net->servers = hg_tcp_serve(&base);
	}
}
