/* Whether strangers can reach a server. The address that we dial does not show it: one that answers on
 * 127.0.0.1 may listen on every address. The kernel's tables of sockets do. */
#pragma once

#include "net/address.h"

struct hg_exposure {
	const struct hg_url *own; /* the gateway's listeners, which do not count */
	size_t own_count;

	/* private: the last answer, since reading the tables is slow when there are thousands of sockets */
	union hg_address server;
	uint64_t until_ms;
	bool is_private;
};

/* True if the server is on this machine, and every socket that listens on its port is bound to loopback.
 * False also if that cannot be found out. */
bool hg_exposure_is_private(struct hg_exposure *last, enum hg_scheme scheme, const union hg_address *server,
			    uint64_t now_ms);
/* Whether it is in a private or link-local range. */
bool hg_exposure_is_on_lan(const union hg_address *address);
/* True if the way to the server may cross the internet: its address is neither in a private range nor one of
 * this machine's. */
bool hg_exposure_is_remote(const union hg_address *server);
