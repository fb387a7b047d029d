/* Finds a datagram's connection among those that share a socket. */
#include "base/alloc.h"
#include "net/quic/quic.h"

enum { MAX_ROUTES = 64 }; /* of one link, with the retired ids that ngtcp2 still honours */

struct hg_quic_route {
	ngtcp2_cid id;
	struct hg_quic *quic;
	struct hg_link *link; /* the same as quic->link, without waiting for that memory */
	LIST_ENTRY(hg_quic_route) in_link;
};

static struct hg_span id_bytes(const ngtcp2_cid *id)
{
	return hg_span(id->data, id->datalen);
}

struct hg_span hg_quic_id_of(struct hg_span datagram)
{
	ngtcp2_version_cid ids;

	if (ngtcp2_pkt_decode_version_cid(&ids, datagram.p, datagram.len, HG_QUIC_ID_BYTES))
		return hg_span_of("");
	return hg_span(ids.dcid, ids.dcidlen);
}

struct hg_quic *hg_quic_find(const struct hg_table *routes, struct hg_span id)
{
	const struct hg_quic_route *route = hg_table_get(routes, id);

	if (!route)
		return NULL;
	hg_link_warm(route->link);
	return route->quic;
}

bool hg_quic_add_route(struct hg_quic *quic, const ngtcp2_cid *id)
{
	if (quic->route_count >= MAX_ROUTES || hg_quic_find(quic->route_table, id_bytes(id)))
		return false;

	struct hg_quic_route *route = HG_NEW(struct hg_quic_route);

	route->id = *id;
	route->quic = quic;
	route->link = quic->link;
	LIST_INSERT_HEAD(&quic->routes, route, in_link);
	quic->route_count++;
	hg_table_put(quic->route_table, id_bytes(&route->id), route);
	return true;
}

void hg_quic_retire_id(struct hg_quic *quic, const ngtcp2_cid *id)
{
	for (struct hg_quic_route *route = LIST_FIRST(&quic->routes), *next; route; route = next) {
		next = LIST_NEXT(route, in_link);
		if (id && !ngtcp2_cid_eq(id, &route->id))
			continue;
		hg_table_remove(quic->route_table, id_bytes(&route->id));
		LIST_REMOVE(route, in_link);
		quic->route_count--;
		free(route);
	}
}
