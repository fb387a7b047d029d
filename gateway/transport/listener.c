/* The bound sockets of one URL: one for each share, all on one port. */
#include <errno.h>
#include <linux/filter.h>
#include <unistd.h>

#include "base/alloc.h"
#include "gateway/transport/carrier.h"
#include "gateway/transport/udp.h"

/* One byte of a connection id names the share. */
enum { MAX_SHARES = 256 };

struct hg_listener {
	struct hg_url url;
	size_t shares;
	int fds[MAX_SHARES];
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
	if (family == AF_INET6 && setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int)))
		return false;
	if (udp)
		hg_udp_tune(fd, address);
	else if (!turn_on(fd, SOL_SOCKET, SO_REUSEADDR))
		return false;
	/* The first shares its port only once it has it. Otherwise it would quietly join the sockets of
	 * another gateway, and take some of its players. */
	return (first || turn_on(fd, SOL_SOCKET, SO_REUSEPORT)) && !bind(fd, &address->any, size) &&
	       turn_on(fd, SOL_SOCKET, SO_REUSEPORT) && !getsockname(fd, &address->any, &size) &&
	       (udp || !listen(fd, SOMAXCONN));
}

/* Picks the socket by the first byte of the destination connection id, not by the sender's address,
 * which may change. */
static bool steer(const struct hg_listener *listener)
{
	struct sock_filter code[] = {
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
	if (!ok || (shares > 1 && listener->url.scheme == HG_QUIC && !steer(listener)))
		return hg_fail(err, "%s%s", hg_socket_error(errno), remedy(errno));
	listener->url.port = hg_address_port(&address);
	return true;
}

struct hg_listener *hg_listener_new(const struct hg_url *url, size_t shares, struct hg_error *err)
{
	struct hg_listener *listener = HG_NEW(struct hg_listener);
	char text[HG_URL_TEXT_BYTES];

	listener->url = *url;
	if (bind_all(listener, shares, err))
		return listener;
	hg_error_prefix(err, "cannot listen on %s", hg_url_format(url, text));
	hg_listener_free(listener);
	return NULL;
}

void hg_listener_free(struct hg_listener *listener)
{
	for (size_t i = 0; listener && i < listener->shares; i++)
		close(listener->fds[i]);
	free(listener);
}

const struct hg_url *hg_listener_url(const struct hg_listener *listener)
{
	return &listener->url;
}

void hg_net_listen(struct hg_net *net, struct hg_listener *listener, size_t share, hg_accept_fn *accept,
		   void *user)
{
	const struct hg_server base = {
		.net = net,
		.scheme = listener->url.scheme,
		.fd = listener->fds[share],
		.share = share,
		.shares = listener->shares,
		.accept = accept,
		.user = user,
		.next = net->servers,
	};

	net->servers = base.scheme == HG_QUIC ? hg_quic_serve(&base) : hg_tcp_serve(&base);
}
