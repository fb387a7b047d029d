/* The game's PacketAdapters. Filters run by rank, then in the order of their registration, until one drops
 * the packet or kicks. Then every watcher sees it, with its verdict.
 *
 * A chain belongs to one thread. Adapters may be registered and deregistered at any time there, also
 * from inside an adapter: a new one starts with the next packet, and a removed one is never called again. */
#pragma once

#include "filters/packet.h"

enum {
	HG_RANK_RECORDS = -3, /* what writes packets down, while the store still lacks the present one */
	HG_RANK_STORE,
	HG_RANK_MUTES,
	HG_RANK_RULES,
	HG_RANK_PLUGINS, /* the Nth has HG_RANK_PLUGINS + N */
};

struct hg_adapter {
	/* One of these two at most. A filter gets only packets that decode, and none that were injected. It
	 * returns HG_PASS or HG_DROP; it may edit the packet, and call hg_conn_kick() and hg_conn_send(). */
	enum hg_verdict (*filter)(void *user, struct hg_packet *packet);
	void (*watch)(void *user, const struct hg_packet *packet);

	/* Optional. A connection begins and ends; with players_only, its player joins and leaves. */
	void (*opened)(void *user, struct hg_conn *conn);
	void (*closed)(void *user, struct hg_conn *conn);

	int rank;
	bool inbound, outbound;
	/* Only once the connection has a player, not during the login. */
	bool players_only;
	/* For a filter: also opaque packets, which it may drop but cannot read or edit. Without this, a
	 * player's opaque packet that it wants is dropped for it. Watchers get them anyway. */
	bool opaque;
	/* For a watcher: also the packets of a snapshot. */
	bool snapshots;
	/* Asked once for each packet type; the others cost no call. NULL wants everything, and for a
	 * watcher that includes the packets of an unknown id or build. */
	bool (*wants)(void *user, const struct hg_schema *schema, const struct hg_packet_type *type,
		      enum hg_dir dir);
	/* Optional, for a filter: false while it passes all of this connection's packets, so that one which
	 * does not decode is no way round it. */
	bool (*concerns)(void *user, const struct hg_conn *conn);
	void *user;
};

struct hg_chain;

struct hg_chain *hg_chain_new(void);
void hg_chain_free(struct hg_chain *chain);

/* Copies the adapter. The result names it until it is deregistered. */
struct hg_registration *hg_chain_register(struct hg_chain *chain, const struct hg_adapter *adapter);
void hg_chain_deregister(struct hg_chain *chain, struct hg_registration *registration);
void hg_chain_set_rank(struct hg_chain *chain, struct hg_registration *registration, int rank);
/* For when an adapter's `wants` would now answer otherwise. */
void hg_chain_refresh(struct hg_chain *chain);

/* The adapters for one packet type and direction. */
struct hg_route {
	struct hg_registration **filters, **watchers;
	size_t filter_count, watcher_count;
	bool is_read; /* by a filter, a plugin, or a watcher that asked for this type */
};

/* For the inspector, which calls none of these from inside an adapter. A route is valid until the next
 * call of hg_chain_route(). schema and type may be NULL. */
const struct hg_route *hg_chain_route(struct hg_chain *chain, const struct hg_schema *schema,
				      const struct hg_packet_type *type, enum hg_dir dir);
/* Whether any of its filters concerns the connection. */
bool hg_route_concerns(const struct hg_route *route, const struct hg_conn *conn);
void hg_route_filter(const struct hg_route *route, struct hg_packet *packet);
void hg_route_watch(const struct hg_route *route, const struct hg_packet *packet);
void hg_chain_announce(struct hg_chain *chain, struct hg_conn *conn, bool players_only, bool opened);
