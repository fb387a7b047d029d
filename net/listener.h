/* The inside of a listener, for this folder only. */
#pragma once

#include <stdatomic.h>

#include "net/net.h"

/* One byte of a connection id names the slot. */
enum { HG_MAX_SLOTS = 256 };

/* One socket of the port. The kernel numbers the sockets in the order of their binding, and renumbers them
 * if one closes, so each process keeps all that it inherits. One share of one process serves a QUIC slot. */
struct hg_port_slot {
	int fd;
	/* These are the ends of a socket pair, or -1, and carry datagrams that reached the wrong process.
	 * Only the slot's owner has the reader, so the writer also tells whether the owner lives. */
	int writer, reader;
	size_t share; /* if this process has the reader */
};

struct hg_listener {
	struct hg_url url;
	bool ipv6_only;    /* another listener takes IPv4 on this port */
	bool chose_port;   /* the URL had port 0 */
	bool is_rival;     /* an older process has this port on another address */
	bool is_unsteered; /* the kernel cannot steer, so all slots have one socket */
	/* Another process may be taking newcomers from these sockets. */
	atomic_bool is_shared;
	size_t shares, slot_count;
	struct hg_port_slot slots[HG_MAX_SLOTS];
	uint8_t slot_of[HG_MAX_SLOTS]; /* by share, rising; QUIC only, like the next two */
	struct hg_flows *flows;
	struct hg_inboxes *inboxes;
	/* These inherited TCP sockets match no URL, and stop listening at the switch. */
	int *dropped;
	size_t dropped_count;
};

/* Fills in the slots of a listener whose URL resolves to `address`, if it has inherited any. */
typedef bool hg_inherit_fn(void *user, struct hg_listener *listener, const union hg_address *address,
			   struct hg_error *err);

/* Is hg_listeners_open(), and asks `inherit` before it binds, unless that is NULL. */
bool hg_listeners_inherit(const struct hg_url *urls, size_t count, size_t shares, hg_inherit_fn *inherit,
			  void *user, struct hg_listener **out, size_t *opened, struct hg_error *err);
