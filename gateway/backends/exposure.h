/* Whether strangers can reach a server. The address that we dial does not show it: one that answers on
 * 127.0.0.1 may listen on every address. The kernel's tables of sockets do. */
#pragma once

#include "net/address.h"

/* The last answer, since reading the tables takes a millisecond for every thousand sockets. Zeroed, it has
 * none. */
struct hg_exposure {
	union hg_address server;
	uint64_t until_ms;
	bool is_private;
};

/* True if the server is on this machine, and every socket that listens on its port is bound to loopback. The
 * gateway's own listeners do not count. False also if that cannot be found out. */
bool hg_exposure_is_private(struct hg_exposure *last, enum hg_scheme scheme, const union hg_address *server,
			    const struct hg_url *const *own, size_t own_count, uint64_t now_ms);
