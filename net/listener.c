/* The bound sockets of one URL: one for each share, all on one port. */
#include <arpa/inet.h>
#include <errno.h>
#include <linux/filter.h>
#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "net/carrier.h"
#include "net/proxy/flows.h"
#include "net/quic/handover.h"

/* One byte of a connection id names the share. */
enum { MAX_SHARES = 256 };

struct hg_listener {
	struct hg_url url;
	bool ipv6_only; /* another listener takes IPv4 on this port */
	size_t shares;
	int fds[MAX_SHARES];
	struct hg_flows *flows;
	struct hg_handover *handover;
};

static bool turn_on(int fd, int level, int option)
{
	return !setsockopt(fd, level, option, &(int){ 1 }, sizeof(int));
}

static bool bind_share(struct hg_listener *listener, union hg_address *address)
{
	bool udp = listener->url.scheme == HG_QUIC, first = !listener->shares;
	int family = address->any.sa_family;
	int fd = socket(family, (udp ? SOCK_DGRAM : SOCK_STREAM) | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	socklen_t size = hg_address_size(address);

	if (fd < 0)
		return false;
	listener->fds[listener->shares++] = fd;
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

/* Picks the socket by the first byte of the destination connection id, not by the sender's address,
 * which may change. A PROXY header hides the id, and goes to share 0, which hands its payload over. */
static bool steer(const struct hg_listener *listener)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0x50524f58, 1, 0), /* version 1 starts with PROX */
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0x0d0a0d0a, 0,
			 1), /* version 2 starts with two line ends */
		BPF_STMT(BPF_RET | BPF_K, 0),
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, 0x80, 0, 2),
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 6), /* a long header */
		BPF_STMT(BPF_JMP | BPF_JA, 1),
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 1), /* a short one */
		BPF_STMT(BPF_ALU | BPF_MOD | BPF_K, listener->shares),
		BPF_STMT(BPF_RET | BPF_A, 0),
	};
	struct sock_fprog program = { HG_COUNT(code), code };

	return !setsockopt(listener->fds[0], SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF, &program, sizeof program);
}

/* Without steering, a player whose address changes would reach a worker that does not know the connection. */
static void keep_one_share(struct hg_listener *listener)
{
	hg_log(HG_WARNING,
	       "the kernel cannot steer datagrams to workers (%s), so one worker serves QUIC on port %u; "
	       "Linux 4.5 and later can",
	       hg_socket_error(errno), listener->url.port);
	while (listener->shares > 1)
		close(listener->fds[--listener->shares]);
}

static const char *remedy(int error)
{
	switch (error) {
	case EADDRINUSE:
		return "; stop what has the port, or choose another";
	case EADDRNOTAVAIL:
		return "; choose an address of this machine";
	case EACCES:
		return "; choose a port from 1024 up";
	default:
		return "";
	}
}

static bool bind_all(struct hg_listener *listener, size_t shares, struct hg_error *err)
{
	union hg_address address;
	bool ok = true;

	if (shares < 1 || shares > MAX_SHARES)
		return hg_fail(err, "it takes 1 to %d workers, not %zu", MAX_SHARES, shares);
	if (!hg_url_resolve(&listener->url, &address, err))
		return false;
	while (ok && listener->shares < shares)
		ok = bind_share(listener, &address);
	if (!ok)
		return hg_fail(err, "%s%s", hg_socket_error(errno), remedy(errno));
	listener->url.port = hg_address_port(&address);
	if (shares > 1 && listener->url.scheme == HG_QUIC && !steer(listener))
		keep_one_share(listener);
	if (listener->url.scheme == HG_QUIC) {
		listener->flows = hg_flows_new();
		listener->handover = hg_handover_new(listener->shares);
	}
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
					struct hg_error *err)
{
	struct hg_listener *listener = HG_NEW(struct hg_listener);
	char text[HG_URL_TEXT_BYTES];

	listener->url = *url;
	listener->ipv6_only = ipv6_only;
	if (is_wildcard_of(AF_INET6, url) && kernel_lacks_ipv6())
		snprintf(listener->url.host, sizeof listener->url.host, "0.0.0.0");
	if (bind_all(listener, shares, err))
		return listener;
	hg_error_prefix(err, "cannot listen on %s", hg_url_format(&listener->url, text));
	hg_listener_free(listener);
	return NULL;
}

struct hg_listener *hg_listener_new(const struct hg_url *url, size_t shares, struct hg_error *err)
{
	return listener_new(url, false, shares, err);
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
	char text[HG_URL_TEXT_BYTES];

	*opened = 0;
	for (size_t i = 0; i < count; i++) {
		bool ipv6_only = has_ipv4_twin(&urls[i], urls, count);

		if (ipv6_only && kernel_lacks_ipv6()) {
			hg_log(HG_WARNING, "%s is left out, because the kernel has no IPv6",
			       hg_url_format(&urls[i], text));
			continue;
		}
		out[*opened] = listener_new(&urls[i], ipv6_only, shares, err);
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
	for (size_t i = 0; i < listener->shares; i++)
		close(listener->fds[i]);
	hg_flows_free(listener->flows);
	hg_handover_free(listener->handover);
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
	const struct hg_server base = {
		.net = net,
		.url = &listener->url,
		.fd = listener->fds[share],
		.share = share,
		.shares = listener->shares,
		.flows = listener->flows,
		.handover = listener->handover,
		.accept = accept,
		.user = user,
		.next = net->servers,
	};

	net->servers = base.url->scheme == HG_QUIC ? hg_quic_serve(&base) : hg_tcp_serve(&base);
}
