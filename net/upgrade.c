/* A bundle's text is "1", the version, and then for each listener " SLOTS,CHOSE_PORT,UNSTEERED". Its
 * descriptors are each listener's in turn: the sockets, and for QUIC the slots' writers and a file of flows.
 * The version also covers the layout of connection ids, of forwarded datagrams and of that file. */
#include "net/upgrade.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "net/carrier.h"
#include "net/proxy/flows.h"
#include "net/quic/steering.h"

#define VERSION "1"

/* One listener of a bundle. */
struct offer {
	const int *fds;
	size_t slots;
	bool is_udp, chose_port, is_unsteered, is_taken;
	union hg_address address;
};

struct offers {
	struct offer *all;
	size_t count;
};

static int copy_fd(int fd)
{
	return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

void hg_bundle_fini(struct hg_bundle *bundle)
{
	for (size_t i = 0; i < bundle->fd_count; i++)
		close(bundle->fds[i]);
	free(bundle->fds);
	free(bundle->text);
	*bundle = (struct hg_bundle){ 0 };
}

static bool add_fd(struct hg_bundle *bundle, int fd)
{
	if (fd < 0)
		return false;
	bundle->fds = hg_resize(bundle->fds, bundle->fd_count + 1, sizeof fd);
	bundle->fds[bundle->fd_count++] = fd;
	return true;
}

static bool add_fds(struct hg_bundle *bundle, const struct hg_listener *listener)
{
	for (size_t i = 0; i < listener->slot_count; i++)
		if (!add_fd(bundle, copy_fd(listener->slots[i].fd)))
			return false;
	if (listener->url.scheme != HG_QUIC)
		return true;
	for (size_t i = 0; i < listener->slot_count; i++)
		if (!add_fd(bundle, copy_fd(listener->slots[i].writer)))
			return false;
	return add_fd(bundle, memfd_create("flows", MFD_CLOEXEC)) &&
	       hg_flows_save(listener->flows, bundle->fds[bundle->fd_count - 1]);
}

bool hg_listeners_export(struct hg_listener *const *listeners, size_t count, struct hg_bundle *out,
			 struct hg_error *err)
{
	struct hg_buf text = { 0 };

	*out = (struct hg_bundle){ 0 };
	for (size_t i = 0; i < count; i++) {
		if (add_fds(out, listeners[i]))
			continue;
		hg_fail(err, "cannot pass the listeners on: %s", hg_socket_error(errno));
		hg_bundle_fini(out);
		return false;
	}
	hg_buf_printf(&text, VERSION);
	for (size_t i = 0; i < count; i++) {
		hg_buf_printf(&text, " %zu,%d,%d", listeners[i]->slot_count, listeners[i]->chose_port,
			      listeners[i]->is_unsteered);
		listeners[i]->is_shared = true;
	}
	out->text = hg_strdup(hg_buf_text(&text));
	hg_buf_fini(&text);
	return true;
}

static bool read_flag(char **text, bool *flag)
{
	if ((*text)[0] != ',' || ((*text)[1] != '0' && (*text)[1] != '1'))
		return false;
	*flag = (*text)[1] == '1';
	*text += 2;
	return true;
}

static bool read_offers(const struct hg_bundle *bundle, struct offers *offers)
{
	char *text = bundle->text;
	size_t used = 0;

	if (strncmp(text, VERSION, strlen(VERSION)) != 0)
		return false;
	for (text += strlen(VERSION); *text == ' ' && used < bundle->fd_count;) {
		struct offer offer = { .fds = bundle->fds + used, .slots = strtoul(text, &text, 10) };
		int type;

		if (offer.slots < 1 || offer.slots > HG_MAX_SLOTS || !read_flag(&text, &offer.chose_port) ||
		    !read_flag(&text, &offer.is_unsteered) ||
		    getsockopt(offer.fds[0], SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof type }) ||
		    getsockname(offer.fds[0], &offer.address.any, &(socklen_t){ sizeof offer.address }))
			return false;
		offer.is_udp = type == SOCK_DGRAM;
		used += offer.is_udp ? 2 * offer.slots + 1 : offer.slots;
		offers->all = hg_resize(offers->all, offers->count + 1, sizeof offer);
		offers->all[offers->count++] = offer;
	}
	return !*text && used == bundle->fd_count;
}

static bool take(struct offer *offer, struct hg_listener *listener)
{
	offer->is_taken = true;
	listener->is_shared = true;
	listener->is_unsteered = offer->is_unsteered;
	for (size_t i = 0; i < offer->slots; i++) {
		struct hg_port_slot *slot = &listener->slots[listener->slot_count];

		*slot = (struct hg_port_slot){ .fd = copy_fd(offer->fds[i]), .writer = -1, .reader = -1 };
		if (slot->fd < 0)
			return false;
		listener->slot_count++;
		if (offer->is_udp && (slot->writer = copy_fd(offer->fds[offer->slots + i])) < 0)
			return false;
	}
	if (offer->is_udp)
		hg_flows_load(listener->flows, offer->fds[2 * offer->slots]);
	return true;
}

static bool inherit(void *user, struct hg_listener *listener, const union hg_address *address,
		    struct hg_error *err)
{
	struct offers *offers = user;

	for (size_t i = 0; i < offers->count; i++) {
		struct offer *offer = &offers->all[i];
		union hg_address bound = offer->address;

		listener->is_rival |= hg_address_port(&bound) == listener->url.port;
		if (offer->chose_port && listener->chose_port)
			*(bound.any.sa_family == AF_INET ? &bound.v4.sin_port : &bound.v6.sin6_port) = 0;
		if (offer->is_taken || offer->is_udp != (listener->url.scheme == HG_QUIC) ||
		    !hg_address_equal(&bound, address))
			continue;
		int ipv6_only = 0;

		getsockopt(offer->fds[0], IPPROTO_IPV6, IPV6_V6ONLY, &ipv6_only, &(socklen_t){ sizeof(int) });
		if (hg_address_is_wildcard(address) && ipv6_only != listener->ipv6_only)
			return hg_fail(err, "it takes a restart to change whether this address takes IPv4");
		return take(offer, listener) || hg_fail(err, "%s", hg_socket_error(errno));
	}
	return true;
}

/* The old process accepts nothing once it has retired, so a TCP port that nobody takes over must refuse. */
static void note_dropped(const struct offers *offers, struct hg_listener *keeper)
{
	for (const struct offer *offer = offers->all; offer < offers->all + offers->count; offer++) {
		if (offer->is_taken || offer->is_udp)
			continue;
		keeper->dropped =
			hg_resize(keeper->dropped, keeper->dropped_count + offer->slots, sizeof(int));
		for (size_t i = 0; i < offer->slots; i++)
			keeper->dropped[keeper->dropped_count++] = copy_fd(offer->fds[i]);
	}
}

bool hg_listeners_adopt(const struct hg_bundle *bundle, const struct hg_url *urls, size_t count,
			size_t shares, struct hg_listener **out, size_t *opened, struct hg_error *err)
{
	struct offers offers = { 0 };
	bool ok = !bundle->text || read_offers(bundle, &offers) ||
		  hg_fail(err,
			  "this version cannot take over the running process's listeners; restart instead");

	*opened = 0;
	ok = ok && hg_listeners_inherit(urls, count, shares, inherit, &offers, out, opened, err);
	if (ok && *opened && offers.count)
		note_dropped(&offers, out[0]);
	free(offers.all);
	return ok;
}

static bool take_newcomers(struct hg_listener *listener, struct hg_error *err)
{
	if (listener->url.scheme == HG_QUIC && !listener->is_unsteered && !hg_steering_attach(listener))
		return hg_fail(err, "cannot steer the datagrams of port %u: %s", listener->url.port,
			       hg_socket_error(errno));
	return true;
}

bool hg_listeners_switch(struct hg_listener *const *listeners, size_t count, struct hg_error *err)
{
	for (size_t i = 0; i < count; i++)
		if (!take_newcomers(listeners[i], err))
			return false;
	for (size_t i = 0; i < count; i++) {
		listeners[i]->is_shared = false;
		while (listeners[i]->dropped_count) {
			int fd = listeners[i]->dropped[--listeners[i]->dropped_count];

			shutdown(fd, SHUT_RD);
			close(fd);
		}
	}
	return true;
}

void hg_listeners_resume(struct hg_listener *const *listeners, size_t count)
{
	struct hg_error err;

	for (size_t i = 0; i < count; i++) {
		struct hg_listener *listener = listeners[i];

		if (!take_newcomers(listener, &err))
			hg_log(HG_WARNING, "%s", err.text);
		/* The process that failed may have shut the TCP sockets down. */
		for (size_t slot = 0; listener->url.scheme != HG_QUIC && slot < listener->slot_count; slot++)
			if (listen(listener->slots[slot].fd, SOMAXCONN))
				hg_log(HG_WARNING, "cannot listen on port %u again: %s", listener->url.port,
				       hg_socket_error(errno));
		listener->is_shared = false;
	}
}

void hg_net_retire(struct hg_net *net)
{
	for (struct hg_server *server = net->servers; server; server = server->next)
		server->retire(server);
	net->is_retired = true;
}

bool hg_net_is_settled(const struct hg_net *net)
{
	for (const struct hg_server *server = net->servers; server; server = server->next)
		if (server->expects_link(server))
			return false;
	return net->is_retired && !net->handshakes;
}
