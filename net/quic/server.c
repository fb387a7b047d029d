#include <gnutls/crypto.h>

#include "base/alloc.h"
#include "base/rate.h"
#include "net/proxy/flows.h"
#include "net/proxy/header.h"
#include "net/quic/inboxes.h"
#include "net/quic/quic.h"
#include "net/quic/steering.h"

enum {
	/* The sizes are those of RFC 9000, 10.3. */
	MIN_RESET_BYTES = NGTCP2_MIN_STATELESS_RESET_RANDLEN + NGTCP2_STATELESS_RESET_TOKENLEN,
	MAX_RESET_BYTES = 43,
	/* This is for each worker and listener. Further packets get no answer. */
	RESETS_A_SECOND = 1000,
	FORWARDED_A_TURN = 64,
	HEADER_SHARE = 0, /* the kernel steers every PROXY header there */
};

struct server {
	struct hg_server base;
	struct hg_udp *udp;
	uv_async_t inbox;
	uv_poll_t forwarded;
	uint8_t slot;
	uint64_t retry_expiry; /* of the last Retry token */
	struct hg_table routes;
	uint8_t token_secret[32], reset_key[32];
	uint64_t resets_busy_until;
	hg_stray_fn *stray;
	void *stray_user;
};

static struct server *server_of(const struct hg_quic *quic)
{
	return (struct server *)quic->link->server;
}

static void make_id(const struct server *server, ngtcp2_cid *id, bool for_initial)
{
	id->datalen = HG_QUIC_ID_BYTES;
	do {
		hg_quic_random(id->data, id->datalen);
		id->data[0] = server->slot;
		if (for_initial) {
			id->data[1] = HG_ID_MARK >> 8;
			id->data[2] = HG_ID_MARK & 0xff;
		}
	} while (hg_quic_find(&server->routes, hg_span(id->data, id->datalen)));
}

static bool make_reset_token(const struct server *server, const ngtcp2_cid *id, uint8_t *token)
{
	return !ngtcp2_crypto_generate_stateless_reset_token(token, server->reset_key,
							     sizeof server->reset_key, id);
}

bool hg_quic_issue_id(struct hg_quic *quic, ngtcp2_cid *id, uint8_t *reset_token)
{
	quic->route_table = &server_of(quic)->routes;
	make_id(server_of(quic), id, !quic->route_count);
	return hg_quic_add_route(quic, id) && make_reset_token(server_of(quic), id, reset_token);
}

/* Writes *player only if it is known. Whoever is no trusted balancer is the player. */
static enum hg_flow_state find_player(const struct server *server, const union hg_address *sender,
				      union hg_address *player)
{
	if (hg_trusted_proxies_cover(&server->base.net->proxies, sender))
		return hg_flows_find(server->base.flows, sender, player, uv_now(server->base.net->loop));
	*player = *sender;
	return HG_FLOW_KNOWN;
}

void hg_quic_find_player(const struct hg_quic *quic, const union hg_address *sender, union hg_address *player)
{
	find_player(server_of(quic), sender, player);
}

static void answer(struct server *server, const struct hg_path *path, const uint8_t *packet, ngtcp2_ssize len)
{
	if (len > 0)
		hg_udp_send(server->udp, path, hg_span(packet, len));
}

static void offer_version(struct server *server, const struct hg_path *path, const ngtcp2_version_cid *ids)
{
	uint8_t packet[NGTCP2_MAX_UDP_PAYLOAD_SIZE], noise;

	hg_quic_random(&noise, 1);
	answer(server, path, packet,
	       ngtcp2_pkt_write_version_negotiation(packet, sizeof packet, noise, ids->scid, ids->scidlen,
						    ids->dcid, ids->dcidlen,
						    &(uint32_t){ NGTCP2_PROTO_VER_V1 }, 1));
}

/* A reset is smaller than its cause, so that two endpoints cannot answer each other for ever. */
static void send_reset(struct server *server, const struct hg_path *path, const ngtcp2_version_cid *ids,
		       size_t cause_bytes)
{
	uint8_t token[NGTCP2_STATELESS_RESET_TOKENLEN], noise[MAX_RESET_BYTES], packet[MAX_RESET_BYTES];
	size_t len = HG_MIN(cause_bytes - 1, sizeof packet);
	ngtcp2_cid id;

	if (len < MIN_RESET_BYTES ||
	    !hg_rate_allows(&server->resets_busy_until, NGTCP2_SECONDS / RESETS_A_SECOND, RESETS_A_SECOND))
		return;
	ngtcp2_cid_init(&id, ids->dcid, ids->dcidlen);
	hg_quic_random(noise, sizeof noise);
	if (make_reset_token(server, &id, token))
		answer(server, path, packet,
		       ngtcp2_pkt_write_stateless_reset(packet, len, token, noise, len - sizeof token));
}

static void send_retry(struct server *server, const struct hg_path *path, const ngtcp2_pkt_hd *initial)
{
	uint8_t token[NGTCP2_CRYPTO_MAX_RETRY_TOKENLEN], packet[NGTCP2_MAX_UDP_PAYLOAD_SIZE];
	ngtcp2_cid id;

	make_id(server, &id, true);
	server->retry_expiry = uv_hrtime() + HG_HANDSHAKE_MS * HG_MS;
	ngtcp2_ssize len = ngtcp2_crypto_generate_retry_token(
		token, server->token_secret, sizeof server->token_secret, initial->version, &path->remote.any,
		hg_address_size(&path->remote), &id, &initial->dcid, uv_hrtime());
	if (len > 0)
		answer(server, path, packet,
		       ngtcp2_crypto_write_retry(packet, sizeof packet, initial->version, &initial->scid, &id,
						 &initial->dcid, token, len));
}

/* Any other token may be from a server that had this address before, and counts as none. */
static bool has_valid_token(const struct server *server, const struct hg_path *path,
			    const ngtcp2_pkt_hd *initial, ngtcp2_cid *original_id)
{
	struct hg_span token = hg_span(initial->token, initial->tokenlen);

	return token.len &&
	       !ngtcp2_crypto_verify_retry_token(original_id, token.p, token.len, server->token_secret,
						 sizeof server->token_secret, initial->version,
						 &path->remote.any, hg_address_size(&path->remote),
						 &initial->dcid, HG_HANDSHAKE_MS * HG_MS, uv_hrtime());
}

static void greet(struct server *server, struct hg_path *path, struct hg_span datagram)
{
	ngtcp2_pkt_hd initial;
	ngtcp2_cid original_id;

	if (ngtcp2_accept(&initial, datagram.p, datagram.len) || initial.type != NGTCP2_PKT_INITIAL ||
	    initial.dcid.datalen < NGTCP2_MIN_INITIAL_DCIDLEN)
		return;
	union hg_address player = path->remote;
	enum hg_flow_state flow = find_player(server, &path->remote, &player);

	if (flow == HG_FLOW_DISPUTED) {
		hg_net_warn_of_proxy(
			server->base.net, &path->remote,
			"named two addresses from one port, so a connection from that port is refused");
		return;
	}
	if (flow == HG_FLOW_UNKNOWN)
		hg_net_warn_of_proxy(server->base.net, &path->remote,
				     "sent no PROXY header, so its own address stands for the player's");
	enum hg_admission admission = hg_net_admits(server->base.net, &player);

	if (admission == HG_ADMIT_NONE) /* an honest client sends its datagram again */
		return;
	bool proven = has_valid_token(server, path, &initial, &original_id);

	if (!proven && server->base.net->is_retired) /* the client's next try reaches the new process */
		return;
	if (!proven && admission == HG_ADMIT_IF_PROVEN) {
		send_retry(server, path, &initial);
		return;
	}
	struct hg_link *link = hg_net_begin_handshake(&server->base, &player);

	if (!hg_quic_accept(link, server->udp, path, &initial, proven ? &original_id : NULL)) {
		hg_link_fail(link, "cannot set up a QUIC connection");
		return;
	}
	hg_quic_add_route(link->state, &initial.dcid);
	if (hg_quic_receive(link->state, path, datagram))
		send_retry(server, path, &initial);
}

static bool answer_stray(struct server *server, const struct hg_path *path, struct hg_span datagram)
{
	if (!server->stray || server->base.net->closing || !datagram.len ||
	    datagram.p[0] & HG_QUIC_LONG_HEADER)
		return false;
	union hg_address player = path->remote;

	find_player(server, &path->remote, &player);
	struct hg_span reply = server->stray(server->stray_user, server->base.url, &player, datagram);

	answer(server, path, reply.p, reply.len);
	return reply.len;
}

/* Passes on a datagram whose id names another process. Returns whether it is, or may be, another's. */
static bool forward(struct server *server, const struct hg_path *path, struct hg_span datagram,
		    struct hg_span id)
{
	const struct hg_listener *listener = server->base.listener;
	int index = hg_steering_slot(datagram, id);

	if (index < 0 || index == server->slot)
		return false;
	if ((size_t)index < listener->slot_count) {
		const struct hg_port_slot *slot = &listener->slots[index];
		struct hg_forwarded about = { .path = *path };

		if (slot->reader >= 0) {
			hg_inboxes_post(listener->inboxes, slot->share, path, datagram);
			return true;
		}
		if (hg_trusted_proxies_cover(&server->base.net->proxies, &path->remote))
			find_player(server, &path->remote, &about.player);
		if (hg_slot_forward(slot, &about, datagram))
			return true;
	}
	/* A newer process may have slots that this one has not heard of. */
	return listener->is_shared;
}

/* Answers a datagram of any kind, or gives it to its connection. */
static void take_datagram(void *user, struct hg_path *path, struct hg_span datagram)
{
	struct server *server = user;
	ngtcp2_version_cid ids;
	int error = ngtcp2_pkt_decode_version_cid(&ids, datagram.p, datagram.len, HG_QUIC_ID_BYTES);

	if (error && error != NGTCP2_ERR_VERSION_NEGOTIATION) {
		answer_stray(server, path, datagram);
		return;
	}
	if (datagram.p[0] & HG_QUIC_LONG_HEADER && ids.version != NGTCP2_PROTO_VER_V1) {
		/* Version 0 marks a Version Negotiation packet, which must not be answered with another. */
		if (ids.version && datagram.len >= NGTCP2_MAX_UDP_PAYLOAD_SIZE)
			offer_version(server, path, &ids);
		return;
	}
	struct hg_quic *quic = hg_quic_find(&server->routes, hg_span(ids.dcid, ids.dcidlen));

	if (quic) {
		hg_quic_receive(quic, path, datagram);
		return;
	}
	if (answer_stray(server, path, datagram) ||
	    forward(server, path, datagram, hg_span(ids.dcid, ids.dcidlen)))
		return;
	if (datagram.p[0] & HG_QUIC_LONG_HEADER)
		greet(server, path, datagram);
	else
		send_reset(server, path, &ids, datagram.len);
}

static void route_datagram(struct server *server, struct hg_path *path, struct hg_span datagram)
{
	bool is_long = datagram.len && datagram.p[0] & HG_QUIC_LONG_HEADER;
	struct hg_quic *quic = is_long ? NULL : hg_quic_find(&server->routes, hg_quic_id_of(datagram));

	if (quic && quic->link->established)
		hg_quic_receive(quic, path, datagram);
	else if (quic || is_long)
		hg_deferred_offer(server->base.net, false, take_datagram, server, path, datagram);
	else
		take_datagram(server, path, datagram);
}

/* Gives a datagram to the share that its connection id names, as the kernel does when it can see the id. */
static void steer(void *user, struct hg_path *path, struct hg_span datagram)
{
	struct server *server = user;
	struct hg_span id = hg_quic_id_of(datagram);
	const struct hg_listener *listener = server->base.listener;
	int index = hg_steering_slot(datagram, id);
	size_t share = server->base.share;

	if (index >= 0 && (size_t)index < listener->slot_count && listener->slots[index].reader >= 0)
		share = listener->slots[index].share;
	else if (index < 0 && id.len)
		share = id.p[0] % listener->shares;
	if (share == server->base.share)
		route_datagram(server, path, datagram);
	else
		hg_inboxes_post(server->base.inboxes, share, path, datagram);
}

/* A header that came alone may still wait in the socket of HEADER_SHARE. So a datagram that starts a
 * connection or a path goes by way of that share, which reads its socket first. */
static void take_without_header(struct server *server, struct hg_path *path, struct hg_span datagram)
{
	const struct hg_quic *quic = hg_quic_find(&server->routes, hg_quic_id_of(datagram));

	if (server->base.share == HEADER_SHARE ||
	    (quic && hg_address_equal(&quic->path.remote, &path->remote)))
		route_datagram(server, path, datagram);
	else
		hg_inboxes_post(server->base.inboxes, HEADER_SHARE, path, datagram);
}

static void take_from_proxy(struct server *server, struct hg_path *path, struct hg_span datagram)
{
	struct hg_net *net = server->base.net;
	struct hg_proxy_header header;
	enum hg_proxy_result result = hg_proxy_header_parse(datagram, &header);
	union hg_address player;

	/* Whatever keeps a flow alive at the balancer must do so here too. */
	hg_flows_find(server->base.flows, &path->remote, &player, uv_now(net->loop));
	if (result == HG_PROXY_ABSENT) {
		take_without_header(server, path, datagram);
		return;
	}
	if (result != HG_PROXY_FOUND) {
		hg_net_warn_of_proxy(net, &path->remote, HG_BAD_HEADER_TEXT);
		return;
	}
	if (header.source.any.sa_family)
		hg_flows_learn(server->base.flows, &path->remote, &header.source, uv_now(net->loop));
	if (datagram.len > header.len)
		steer(server, path, hg_span_skip(datagram, header.len));
}

static void on_datagram(void *user, struct hg_path *path, struct hg_span datagram)
{
	struct server *server = user;

	if (hg_trusted_proxies_cover(&server->base.net->proxies, &path->remote))
		take_from_proxy(server, path, datagram);
	else
		route_datagram(server, path, datagram);
}

static void on_inbox(uv_async_t *inbox)
{
	struct server *server = inbox->data;
	struct hg_buf batch = hg_inboxes_take(server->base.inboxes, server->base.share);

	if (server->base.share == HEADER_SHARE)
		hg_udp_read_now(server->udp);
	hg_inboxes_deliver(&batch, steer, server);
	hg_udp_io_flush(server->base.net->udp);
}

static void on_forwarded(uv_poll_t *poll, int status, int events)
{
	struct server *server = poll->data;
	struct hg_net *net = server->base.net;
	const struct hg_port_slot *slot = &server->base.listener->slots[server->slot];
	uint8_t room[UINT16_MAX];
	struct hg_forwarded about;
	struct hg_span datagram;

	(void)status, (void)events;
	for (int i = 0; i < FORWARDED_A_TURN && hg_slot_receive(slot, &about, room, sizeof room, &datagram);
	     i++) {
		if (about.player.any.sa_family)
			hg_flows_learn(server->base.flows, &about.path.remote, &about.player,
				       uv_now(net->loop));
		route_datagram(server, &about.path, datagram);
	}
	hg_udp_io_flush(net->udp);
}

static void retire(struct hg_server *base)
{
	struct server *server = (struct server *)base;

	/* What came before the switch is still this process's to answer. */
	hg_udp_read_now(server->udp);
	while (hg_deferred_work(base->net))
		continue;
	hg_udp_io_flush(base->net->udp);
	if (base->listener->is_unsteered)
		hg_udp_stop_reading(server->udp);
}

static bool expects_link(const struct hg_server *base)
{
	return uv_hrtime() < ((const struct server *)base)->retry_expiry;
}

static void on_forwarded_closed(uv_handle_t *poll)
{
	free(poll->data);
}

static void on_inbox_closed(uv_handle_t *inbox)
{
	uv_close((uv_handle_t *)&((struct server *)inbox->data)->forwarded, on_forwarded_closed);
}

void hg_net_offer_strays(struct hg_net *net, hg_stray_fn *stray, void *user)
{
	for (struct hg_server *base = net->servers; base; base = base->next) {
		if (base->url->scheme != HG_QUIC)
			continue;
		((struct server *)base)->stray = stray;
		((struct server *)base)->stray_user = user;
	}
}

static void server_free(struct hg_server *base)
{
	struct server *server = (struct server *)base;

	hg_deferred_forget(base->net, server);
	hg_udp_close(server->udp);
	uv_poll_stop(&server->forwarded);
	hg_table_fini(&server->routes);
	hg_inboxes_attach(base->inboxes, base->share, NULL);
	uv_close((uv_handle_t *)&server->inbox, on_inbox_closed);
}

/* The certificate's key outlasts a crash. The URL goes in too: a listener with the same key would hand the
 * tokens of this one's live connections to anyone who sent it their ids. */
static void derive_reset_key(struct server *server)
{
	struct hg_span key = hg_certificate_key(server->base.net->certificate);
	char url[HG_URL_TEXT_BYTES];
	char *label = hg_format("stateless reset %s", hg_url_format(server->base.url, url));

	if (gnutls_hmac_fast(GNUTLS_MAC_SHA256, key.p, key.len, label, strlen(label), server->reset_key))
		hg_quic_random(server->reset_key, sizeof server->reset_key);
	free(label);
}

struct hg_server *hg_quic_serve(const struct hg_server *base)
{
	static const struct hg_udp_events events = { .datagram = on_datagram };
	struct server *server = HG_NEW(struct server);

	server->base = *base;
	server->base.retire = retire;
	server->base.expects_link = expects_link;
	server->base.free = server_free;
	server->slot = base->listener->slot_of[base->share];
	uv_poll_init(base->net->loop, &server->forwarded, base->listener->slots[server->slot].reader);
	server->forwarded.data = server;
	uv_poll_start(&server->forwarded, UV_READABLE, on_forwarded);
	server->udp = hg_udp_serve(base->net->udp, base->fd, &events, server);
	hg_quic_random(server->token_secret, sizeof server->token_secret);
	derive_reset_key(server);
	uv_async_init(base->net->loop, &server->inbox, on_inbox);
	server->inbox.data = server;
	hg_inboxes_attach(base->inboxes, base->share, &server->inbox);
	return &server->base;
}
