#include "filters/chain.h"

#include "base/alloc.h"
#include "filters/conn.h"

struct hg_registration {
	struct hg_adapter adapter;
	bool removed;
};

struct schema_routes {
	struct schema_routes *next;
	const struct hg_schema *schema;
	/* Two for each packet type, after two for packets without one. Each is made on first use. */
	const struct hg_route *routes[];
};

struct hg_chain {
	struct hg_registration **all;
	size_t count;
	/* A change only sets `stale`, because a route may be in use. The next look-up starts afresh. */
	bool stale;
	struct hg_arena arena;
	struct schema_routes *schemas;
};

struct hg_chain *hg_chain_new(void)
{
	return HG_NEW(struct hg_chain);
}

void hg_chain_free(struct hg_chain *chain)
{
	for (size_t i = 0; i < chain->count; i++)
		free(chain->all[i]);
	free(chain->all);
	hg_arena_fini(&chain->arena);
	free(chain);
}

struct hg_registration *hg_chain_register(struct hg_chain *chain, const struct hg_adapter *adapter)
{
	struct hg_registration *registration = HG_NEW(struct hg_registration);

	registration->adapter = *adapter;
	HG_APPEND(chain->all, chain->count, registration);
	chain->stale = true;
	return registration;
}

void hg_chain_deregister(struct hg_chain *chain, struct hg_registration *registration)
{
	registration->removed = true;
	chain->stale = true;
}

void hg_chain_set_rank(struct hg_chain *chain, struct hg_registration *registration, int rank)
{
	registration->adapter.rank = rank;
	chain->stale = true;
}

void hg_chain_refresh(struct hg_chain *chain)
{
	chain->stale = true;
}

static void forget_routes(struct hg_chain *chain)
{
	size_t kept = 0;

	for (size_t i = 0; i < chain->count; i++) {
		struct hg_registration *one = chain->all[i];
		size_t at = kept;

		if (one->removed) {
			free(one);
			continue;
		}
		for (kept++; at && chain->all[at - 1]->adapter.rank > one->adapter.rank; at--)
			chain->all[at] = chain->all[at - 1];
		chain->all[at] = one;
	}
	chain->count = kept;
	chain->schemas = NULL;
	chain->stale = false;
	hg_arena_reset(&chain->arena);
}

static bool wants(const struct hg_adapter *adapter, const struct hg_schema *schema,
		  const struct hg_packet_type *type, enum hg_dir dir)
{
	if (!(dir == HG_INBOUND ? adapter->inbound : adapter->outbound) ||
	    (!adapter->filter && !adapter->watch))
		return false;
	if (!type)
		return adapter->watch && !adapter->wants;
	if (type->opaque && adapter->filter && !adapter->opaque && dir == HG_OUTBOUND)
		return false;
	return !adapter->wants || adapter->wants(adapter->user, schema, type, dir);
}

static const struct hg_route *make_route(struct hg_chain *chain, const struct hg_schema *schema,
					 const struct hg_packet_type *type, enum hg_dir dir)
{
	struct hg_route *route = hg_arena_alloc(&chain->arena, 1, sizeof *route);
	size_t count = chain->count;

	route->filters = hg_arena_alloc(&chain->arena, count, sizeof *route->filters);
	route->watchers = hg_arena_alloc(&chain->arena, count, sizeof *route->watchers);
	for (size_t i = 0; i < count; i++) {
		struct hg_registration *one = chain->all[i];

		if (one->removed || !wants(&one->adapter, schema, type, dir))
			continue;
		route->is_read |=
			one->adapter.filter || one->adapter.wants || one->adapter.rank >= HG_RANK_PLUGINS;
		if (one->adapter.filter)
			route->filters[route->filter_count++] = one;
		else
			route->watchers[route->watcher_count++] = one;
	}
	return route;
}

static struct schema_routes *routes_of(struct hg_chain *chain, const struct hg_schema *schema)
{
	struct schema_routes *known = chain->schemas;

	while (known && known->schema != schema)
		known = known->next;
	if (known)
		return known;

	size_t slots = 2 * (1 + (schema ? schema->packet_count : 0));

	known = hg_arena_alloc(&chain->arena, 1, sizeof *known + slots * sizeof known->routes[0]);
	known->schema = schema;
	known->next = chain->schemas;
	return chain->schemas = known;
}

const struct hg_route *hg_chain_route(struct hg_chain *chain, const struct hg_schema *schema,
				      const struct hg_packet_type *type, enum hg_dir dir)
{
	if (chain->stale)
		forget_routes(chain);

	const struct hg_route **slot =
		&routes_of(chain, schema)->routes[2 * (type ? type->index + 1 : 0) + dir];

	if (!*slot)
		*slot = make_route(chain, schema, type, dir);
	return *slot;
}

static bool applies(const struct hg_registration *one, const struct hg_packet *packet)
{
	return !one->removed && (!packet->snapshot || one->adapter.snapshots) &&
	       (!one->adapter.players_only || packet->conn->joined);
}

static bool concerns(const struct hg_adapter *adapter, const struct hg_conn *conn)
{
	return !adapter->concerns || adapter->concerns(adapter->user, conn);
}

bool hg_route_concerns(const struct hg_route *route, const struct hg_conn *conn)
{
	for (size_t i = 0; i < route->filter_count; i++)
		if (concerns(&route->filters[i]->adapter, conn))
			return true;
	return false;
}

static enum hg_verdict judge(const struct hg_adapter *adapter, struct hg_packet *packet)
{
	if (!packet->type->opaque || adapter->opaque)
		return adapter->filter(adapter->user, packet);
	if (!concerns(adapter, packet->conn) || hg_packet_is_protected(packet))
		return HG_PASS;
	packet->rule = "(opaque)";
	if (hg_conn_may_complain(packet->conn))
		hg_conn_log(packet->conn, HG_WARNING, "dropped an opaque %s, which a filter could not read",
			    packet->type->name);
	return HG_DROP;
}

void hg_route_filter(const struct hg_route *route, struct hg_packet *packet)
{
	for (size_t i = 0; i < route->filter_count && hg_packet_is_delivered(packet); i++) {
		const struct hg_registration *one = route->filters[i];

		if (!applies(one, packet))
			continue;

		enum hg_verdict verdict = judge(&one->adapter, packet);

		if (packet->conn->over)
			packet->verdict = HG_KICK;
		else if (verdict == HG_DROP && !hg_packet_is_protected(packet))
			packet->verdict = HG_DROP;
		hg_packet_commit(packet);
	}
}

void hg_route_watch(const struct hg_route *route, const struct hg_packet *packet)
{
	for (size_t i = 0; i < route->watcher_count; i++)
		if (applies(route->watchers[i], packet))
			route->watchers[i]->adapter.watch(route->watchers[i]->adapter.user, packet);
}

void hg_chain_announce(struct hg_chain *chain, struct hg_conn *conn, bool players_only, bool opened)
{
	for (size_t i = 0, count = chain->count; i < count; i++) {
		const struct hg_adapter *adapter = &chain->all[i]->adapter;
		void (*hook)(void *, struct hg_conn *) = opened ? adapter->opened : adapter->closed;

		if (hook && !chain->all[i]->removed && adapter->players_only == players_only)
			hook(adapter->user, conn);
	}
}
