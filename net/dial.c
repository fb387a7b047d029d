/* From a URL to a carrier: looks the name up, and tries its addresses one after another. */
#include <stdio.h>

#include "base/alloc.h"
#include "net/carrier.h"
#include "net/transparent.h"

enum { MAX_ADDRESSES = 8, DIAL_MS = 9500, MIN_ATTEMPT_MS = 2000 };

struct hg_dial {
	struct hg_link *link; /* NULL if it went during the look-up */
	struct hg_url url;
	char alpn[HG_ALPN_BYTES];
	union hg_address source; /* AF_UNSPEC for the machine's own */
	uint64_t deadline;
	uv_getaddrinfo_t lookup;
	bool looking, named;
	int lookup_error;
	union hg_address addresses[MAX_ADDRESSES];
	size_t count, tried;
};

static void on_found(uv_getaddrinfo_t *lookup, int status, struct addrinfo *found)
{
	struct hg_dial *dial = lookup->data;

	dial->looking = false;
	dial->lookup_error = status;
	for (struct addrinfo *one = found; one && dial->count < MAX_ADDRESSES; one = one->ai_next)
		if (one->ai_addrlen <= sizeof(union hg_address))
			memcpy(&dial->addresses[dial->count++], one->ai_addr, one->ai_addrlen);
	uv_freeaddrinfo(found);
	if (dial->link)
		hg_link_touch(dial->link);
	else
		free(dial);
}

static void look_up(struct hg_dial *dial, uv_loop_t *loop)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	const struct hg_url *url = &dial->url;
	char port[8];

	if (!uv_ip4_addr(url->host, url->port, &dial->addresses[0].v4) ||
	    !uv_ip6_addr(url->host, url->port, &dial->addresses[0].v6)) {
		dial->count = 1;
		return;
	}
	snprintf(port, sizeof port, "%u", url->port);
	dial->named = true;
	dial->lookup.data = dial;
	dial->lookup_error = uv_getaddrinfo(loop, &dial->lookup, on_found, url->host, port, &hints);
	dial->looking = !dial->lookup_error;
}

struct hg_link *hg_net_dial(struct hg_net *net, const struct hg_url *url, const char *alpn,
			    const struct hg_link_events *events, void *user)
{
	struct hg_link *link = hg_link_new(net, url->scheme, true);
	struct hg_dial *dial = link->dial = HG_NEW(struct hg_dial);

	dial->link = link;
	dial->url = *url;
	snprintf(dial->alpn, sizeof dial->alpn, "%s", alpn ? alpn : "");
	link->deadline = dial->deadline = uv_hrtime() + DIAL_MS * HG_MS;
	hg_link_set_events(link, events, user);
	look_up(dial, net->loop);
	hg_link_touch(link);
	return link;
}

void hg_link_dial_from(struct hg_link *link, const union hg_address *source)
{
	link->dial->source = *source;
}

const union hg_address *hg_dial_source(const struct hg_link *link)
{
	return link->dial && hg_transparent_can_reach(&link->dial->source, &link->peer) ? &link->dial->source
											: NULL;
}

static void try_next_address(struct hg_link *link, uint64_t now)
{
	struct hg_dial *dial = link->dial;
	const char *host = dial->named ? dial->url.host : NULL;
	/* An address that stays silent must leave time for the others. */
	uint64_t share = (dial->deadline - now) / (dial->count - dial->tried);

	if (!link->leaving)
		link->deadline = HG_MIN(dial->deadline, now + HG_MAX(share, MIN_ATTEMPT_MS * HG_MS));
	link->peer = dial->addresses[dial->tried++];
	const char *why = link->scheme == HG_QUIC ? hg_quic_dial(link, host, dial->alpn)
						  : hg_tcp_dial(link, host, dial->alpn);
	if (why)
		hg_link_fail(link, why);
	else
		link->carrier->flush(link, now);
}

static void fail_lookup(struct hg_link *link, const char *cause)
{
	struct hg_error why;

	hg_error_set(&why, "cannot find the host \"%s\": %s", link->dial->url.host, cause);
	hg_link_fail(link, why.text);
}

void hg_dial_proceed(struct hg_link *link, uint64_t now)
{
	struct hg_dial *dial = link->dial;

	if (link->leaving && (!hg_link_queued(link, 0) || now >= link->deadline))
		hg_link_free(link);
	else if (dial->looking && now < dial->deadline)
		hg_link_wake_at(link, dial->deadline);
	else if (!dial->count)
		fail_lookup(link,
			    dial->lookup_error ? uv_strerror(dial->lookup_error) : "no answer from DNS");
	else if (now >= dial->deadline)
		hg_link_fail(link, "no answer in time");
	else
		try_next_address(link, now);
}

bool hg_dial_has_more(const struct hg_dial *dial)
{
	return dial->tried < dial->count && uv_hrtime() < dial->deadline;
}

void hg_dial_free(struct hg_dial *dial)
{
	if (dial && dial->looking) {
		dial->link = NULL;
		uv_cancel((uv_req_t *)&dial->lookup);
	} else {
		free(dial);
	}
}
