/* An uplink is a connected socket for the dialled links to one server. Sharing it lets one system call carry
 * many players' datagrams, and it still hears the ICMP error of a server that has died. */
#include <errno.h>

#include "base/alloc.h"
#include "net/quic/quic.h"

/* The socket takes one link for each so many bytes of the receive buffer that the kernel has granted. */
enum { BUFFER_BYTES_A_LINK = 64 << 10 };
/* A link counts as joining for this long. Its megabytes queue in the socket ahead of the others' packets. */
enum { JOINING_MS = 1000 };

struct hg_uplink {
	struct hg_udp *udp;
	union hg_address dialled; /* the path may name loopback where this is a wildcard */
	struct hg_path path;
	size_t count, room;
	uint64_t opened_ms, joined_ms; /* when its first and its latest link came */
	struct hg_table routes;        /* by our ids, and by the server's stateless reset tokens */
	LIST_HEAD(, hg_quic) members;
	LIST_ENTRY(hg_uplink) in_net;
};

/* A stateless reset has noise in place of an id, and ends with its token. */
static struct hg_quic *addressee(const struct hg_uplink *uplink, struct hg_span datagram)
{
	struct hg_quic *quic = hg_quic_find(&uplink->routes, hg_quic_id_of(datagram));

	if (quic || datagram.len <= NGTCP2_STATELESS_RESET_TOKENLEN)
		return quic;
	return hg_quic_find(&uplink->routes,
			    hg_span_skip(datagram, datagram.len - NGTCP2_STATELESS_RESET_TOKENLEN));
}

static void take_handshake(void *uplink, struct hg_path *path, struct hg_span datagram)
{
	struct hg_quic *quic = addressee(uplink, datagram);

	if (quic)
		hg_quic_receive(quic, path, datagram);
}

static void on_datagram(void *uplink, struct hg_path *path, struct hg_span datagram)
{
	struct hg_quic *quic = addressee(uplink, datagram);

	if (quic && quic->link->established)
		hg_quic_receive(quic, path, datagram);
	else if (quic)
		hg_deferred_offer(quic->link->net, true, take_handshake, uplink, path, datagram);
}

/* A route may come back, but a closed port has lost its connections. The last to fail frees the uplink. */
static void on_error(void *user, int error)
{
	for (struct hg_quic *quic = LIST_FIRST(&((struct hg_uplink *)user)->members), *next; quic;
	     quic = next) {
		next = LIST_NEXT(quic, in_uplink);
		if (error == ECONNREFUSED || (!quic->link->established && error != EMSGSIZE))
			hg_link_fail(quic->link, hg_socket_error(error));
	}
}

static struct hg_uplink *uplink_new(struct hg_link *link, bool is_shared)
{
	static const struct hg_udp_events events = { on_datagram, on_error };
	struct hg_uplink *uplink = HG_NEW(struct hg_uplink);

	uplink->dialled = uplink->path.remote = link->peer;
	uplink->udp = hg_udp_connect(link->net->udp, &uplink->path, hg_dial_source(link), &events, uplink);
	if (!uplink->udp) {
		free(uplink);
		return NULL;
	}
	uplink->opened_ms = uv_now(link->net->loop);
	uplink->room = is_shared ? hg_udp_buffer_bytes(uplink->udp) / BUFFER_BYTES_A_LINK : 0;
	LIST_INSERT_HEAD(&link->net->uplinks, uplink, in_net);
	return uplink;
}

/* Those who play share their socket with one joining link at a time, so a crowd gets a socket of its own. */
static bool has_room(const struct hg_uplink *uplink, const struct hg_link *link)
{
	uint64_t now_ms = uv_now(link->net->loop);

	return uplink->count < uplink->room && hg_address_equal(&uplink->dialled, &link->peer) &&
	       (now_ms - uplink->opened_ms < JOINING_MS || now_ms - uplink->joined_ms >= JOINING_MS);
}

bool hg_uplink_join(struct hg_quic *quic, struct hg_path *path)
{
	struct hg_link *link = quic->link;
	bool is_shared = link->net->is_gateway && !hg_dial_source(link);
	struct hg_uplink *uplink = is_shared ? LIST_FIRST(&link->net->uplinks) : NULL;

	while (uplink && !has_room(uplink, link))
		uplink = LIST_NEXT(uplink, in_net);
	if (!uplink)
		uplink = uplink_new(link, is_shared);
	if (!uplink)
		return false;
	LIST_INSERT_HEAD(&uplink->members, quic, in_uplink);
	uplink->count++;
	uplink->joined_ms = uv_now(link->net->loop);
	quic->uplink = uplink;
	quic->udp = uplink->udp;
	quic->route_table = &uplink->routes;
	*path = uplink->path;
	return true;
}

void hg_uplink_leave(struct hg_quic *quic)
{
	struct hg_uplink *uplink = quic->uplink;

	/* The socket may be at fault, if our address has changed or a firewall has dropped its flow. */
	if (!quic->link->established)
		uplink->room = 0;
	LIST_REMOVE(quic, in_uplink);
	if (--uplink->count)
		return;
	hg_deferred_forget(quic->link->net, uplink);
	hg_udp_close(uplink->udp);
	hg_table_fini(&uplink->routes);
	LIST_REMOVE(uplink, in_net);
	free(uplink);
}
