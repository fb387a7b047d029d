/* Connections from a trusted balancer, while their PROXY header is awaited. They count against no address
 * yet, so they have a bound of their own. */
#pragma once

#include "net/carrier.h"

/* A zeroed one is empty. */
struct hg_proxied_list {
	LIST_HEAD(, hg_proxied) all;
	size_t count;
};

/* Takes over the socket, and hands it to hg_tcp_admit() once it is known whose it is. */
void hg_proxied_await(struct hg_proxied_list *list, struct hg_server *server, int fd,
		      const union hg_address *sender);
void hg_proxied_close_all(struct hg_proxied_list *list);

/* server.c. Starts the handshake, or closes the socket if the peer is over its limit. */
void hg_tcp_admit(struct hg_server *server, int fd, const union hg_address *peer);
