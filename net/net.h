/* Where links come from. An hg_net is one thread's share of the network, on that thread's libuv loop. */
#pragma once

#include <uv.h>

#include "net/certificate.h"
#include "net/handshake_limiter.h"
#include "net/link.h"
#include "net/proxy/trust.h"
#include "net/secrets.h"

struct hg_net;
struct hg_listener;

struct hg_net_options {
	const struct hg_certificate *certificate; /* outlives the net */
	bool no_offload;                          /* one datagram a send: no GSO and no GRO */
	/* The thread relays many players. Its QUIC links to one server share sockets, a server's bulk is
	 * handed over in slices of time so that other streams overtake it, and under load datagrams gather
	 * for up to 1 ms. */
	bool is_gateway;
	struct hg_secrets secrets;            /* of QUIC and TLS, dialled and accepted */
	struct hg_handshake_limiter *limiter; /* outlives the net; NULL for one of its own */
};

struct hg_net *hg_net_new(uv_loop_t *loop, const struct hg_net_options *options, struct hg_error *err);
/* Stops listening and drops unfinished handshakes. Every link must have been given up or have closed.
 * The net frees itself once they are through closing, and then holds the loop no longer. */
void hg_net_close(struct hg_net *net);
/* The first returns the memory of links that are still closing, and the second frees it at once. */
size_t hg_net_leaving_bytes(const struct hg_net *net);
void hg_net_hurry(struct hg_net *net);

/* Binds one socket for each of `shares` nets, and steers each connection to one of them for its whole
 * life. Where the kernel cannot steer QUIC, share 0 gets every connection. [::] takes IPv4 too, and stands
 * for 0.0.0.0 on a kernel without IPv6. Any thread may call it; it may wait for DNS. It fails if something
 * else has the port. */
struct hg_listener *hg_listener_new(const struct hg_url *url, size_t shares, struct hg_error *err);
/* The same for several URLs, of which 0.0.0.0 and [::] may have one port. The caller frees the first *opened
 * of `out`, also after a failure. */
bool hg_listeners_open(const struct hg_url *urls, size_t count, size_t shares, struct hg_listener **out,
		       size_t *opened, struct hg_error *err);
/* Call this after the loops of all the listener's nets have ended. */
void hg_listener_free(struct hg_listener *listener);
/* The listener's URL, with the port that was bound. */
const struct hg_url *hg_listener_url(const struct hg_listener *listener);

/* From now on a PROXY header is believed from these senders, and hg_link_peer() gives the address in it. */
void hg_net_trust(struct hg_net *net, const struct hg_trusted_proxies *proxies);

/* Gets each link whose handshake is done, and must either set its events or close it. */
typedef void hg_accept_fn(void *user, struct hg_link *link);

/* Serves one share. QUIC takes any ALPN hytale/N, and QUIC and TLS ask for a client certificate. */
void hg_net_listen(struct hg_net *net, struct hg_listener *listener, size_t share, hg_accept_fn *accept,
		   void *user);

/* Returns the answer to a datagram that came to this listener, or nothing if it has none. */
typedef struct hg_span hg_stray_fn(void *user, const struct hg_url *listener, const union hg_address *from,
				   struct hg_span datagram);

/* From now on the QUIC listeners that this net already serves offer `stray` each datagram that has no long
 * header and belongs to no connection. The sender's address is not proven. hg_net_close() ends the offer. */
void hg_net_offer_strays(struct hg_net *net, hg_stray_fn *stray, void *user);

/* Never fails at once and never waits: `ready` or `closed` follows within 10 s. It tries each address
 * of a name. It offers only this ALPN, shows our certificate, and takes any certificate. */
struct hg_link *hg_net_dial(struct hg_net *net, const struct hg_url *url, const char *alpn,
			    const struct hg_link_events *events, void *user);
/* Has a link that was just dialled use this foreign address as its own, towards each address that
 * hg_transparent_can_reach() from it. */
void hg_link_dial_from(struct hg_link *link, const union hg_address *source);
