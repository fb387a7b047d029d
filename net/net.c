#include "base/alloc.h"
#include "base/log.h"
#include "base/rate.h"
#include "net/carrier.h"
#include "net/quic/tls.h"
#include "net/quic/udp.h"
#include "net/tcp/tls.h"

enum { PROXY_LOG_INTERVAL_MS = 60000, PROXY_LOG_BURST = 3 };
/* The links that have more than BULK_BYTES to send share this much of each turn of the loop. */
enum { BULK_SLICE_NS = 500000, BULK_BYTES = 8 << 10 };

static void net_free(struct hg_net *net)
{
	hg_udp_io_free(net->udp);
	hg_quic_tls_free(net->quic_tls);
	hg_tls_context_free(net->tls);
	hg_handshake_limiter_free(net->own_limiter);
	hg_pool_fini(&net->pool);
	free(net->alarms.all);
	free(net);
}

static bool is_bulky(const struct hg_link *link)
{
	size_t bytes = 0;

	for (size_t i = 0; i < link->stream_count; i++)
		bytes += link->streams[i]->queue.unsent;
	return bytes > BULK_BYTES;
}

/* A link that is touched again goes next time, so that none can keep the loop from reading. So does a bulky
 * link once the slice is spent, and it then comes before those that have had their turn. */
static void take_turns(struct hg_net *net, uint64_t slice_ns)
{
	uint64_t spent_ns = 0;

	for (size_t left = net->dirty_count; left && net->dirty_count; left--) {
		struct hg_link *link = TAILQ_FIRST(&net->dirty);

		hg_link_warm(link);
		if (!net->is_gateway || !is_bulky(link)) {
			hg_link_take_turn(link);
		} else if (spent_ns < slice_ns) {
			uint64_t start = uv_hrtime();

			hg_link_take_turn(link);
			spent_ns += uv_hrtime() - start;
		} else {
			TAILQ_REMOVE(&net->dirty, link, in_dirty);
			TAILQ_INSERT_TAIL(&net->dirty, link, in_dirty);
		}
	}
	hg_udp_io_flush(net->udp);
}

/* The first packets of a server's tick leave while the last are still unread, and their links still warm. */
static void on_batch_read(void *net)
{
	take_turns(net, 0);
}

struct hg_net *hg_net_new(uv_loop_t *loop, const struct hg_net_options *options, struct hg_error *err)
{
	struct hg_net *net = HG_NEW(struct hg_net);

	net->loop = loop;
	net->certificate = options->certificate;
	net->own_limiter = options->limiter ? NULL : hg_handshake_limiter_new();
	net->limiter = options->limiter ? options->limiter : net->own_limiter;
	LIST_INIT(&net->links);
	TAILQ_INIT(&net->dirty);
	TAILQ_INIT(&net->behind);
	TAILQ_INIT(&net->deferred.queue);
	net->is_gateway = options->is_gateway;
	net->udp = hg_udp_io_new(loop, !options->no_offload, net->is_gateway ? on_batch_read : NULL, net);
	net->quic_tls = hg_quic_tls_new(options->certificate, options->secrets, err);
	net->tls = net->quic_tls ? hg_tls_context_new(options->certificate, options->secrets, err) : NULL;
	if (!net->tls) {
		net_free(net);
		return NULL;
	}
	uv_idle_init(loop, &net->turn);
	uv_prepare_init(loop, &net->before_wait);
	uv_timer_init(loop, &net->alarms.timer);
	net->alarms.armed_ms = HG_NEVER;
	net->turn.data = net->before_wait.data = net->alarms.timer.data = net;
	uv_unref((uv_handle_t *)&net->before_wait);
	if (net->is_gateway)
		uv_prepare_start(&net->before_wait, hg_gather);
	return net;
}

static void on_last_closed(uv_handle_t *handle)
{
	net_free(handle->data);
}

static void on_timer_closed(uv_handle_t *timer)
{
	uv_close((uv_handle_t *)&((struct hg_net *)timer->data)->before_wait, on_last_closed);
}

static void on_turn_closed(uv_handle_t *turn)
{
	uv_close((uv_handle_t *)&((struct hg_net *)turn->data)->alarms.timer, on_timer_closed);
}

static void wind_down(struct hg_net *net)
{
	for (struct hg_link *link = LIST_FIRST(&net->links), *next; link && net->handshakes; link = next) {
		next = LIST_NEXT(link, in_net);
		if (link->bucket)
			hg_link_free(link);
	}
	if (!LIST_EMPTY(&net->links))
		return;
	for (struct hg_server *server = net->servers, *next; server; server = next) {
		next = server->next;
		server->free(server);
	}
	uv_close((uv_handle_t *)&net->turn, on_turn_closed);
}

/* An idle handle runs once before the loop waits, whichever kind of callback started it, and the loop
 * does not wait while it is active. */
static void on_turn(uv_idle_t *turn)
{
	struct hg_net *net = turn->data;
	bool has_handshakes = hg_deferred_work(net);

	take_turns(net, BULK_SLICE_NS);
	if (!hg_backlog_work(net) && !has_handshakes && !net->dirty_count)
		uv_idle_stop(turn);
	if (net->closing)
		wind_down(net);
	for (struct hg_link *link = LIST_FIRST(&net->gone), *next; link; link = next) {
		next = LIST_NEXT(link, in_net);
		free(link);
	}
	LIST_INIT(&net->gone);
}

void hg_net_wake(struct hg_net *net)
{
	uv_idle_start(&net->turn, on_turn);
}

void hg_net_close(struct hg_net *net)
{
	net->closing = true;
	hg_net_wake(net);
}

size_t hg_net_leaving_bytes(const struct hg_net *net)
{
	size_t bytes = 0;

	if (!net->leaving_count)
		return 0;
	for (const struct hg_link *link = LIST_FIRST(&net->links); link; link = LIST_NEXT(link, in_net))
		if (link->leaving)
			bytes += hg_link_queued_in_all(link) + link->library_bytes;
	return bytes;
}

void hg_net_hurry(struct hg_net *net)
{
	for (struct hg_link *link = LIST_FIRST(&net->links); link; link = LIST_NEXT(link, in_net)) {
		if (!link->leaving)
			continue;
		link->hurried = true;
		link->deadline = 0;
		hg_link_touch(link);
	}
}

void hg_net_trust(struct hg_net *net, const struct hg_trusted_proxies *proxies)
{
	net->proxies = *proxies;
}

void hg_net_warn_of_proxy(struct hg_net *net, const union hg_address *proxy, const char *what)
{
	char ip[INET6_ADDRSTRLEN];

	if (hg_rate_allows(&net->proxy_log_busy_until, PROXY_LOG_INTERVAL_MS * HG_MS, PROXY_LOG_BURST))
		hg_log(HG_WARNING, "the trusted proxy %s %s", hg_address_ip(proxy, ip), what);
}

enum hg_admission hg_net_admits(const struct hg_net *net, const union hg_address *peer)
{
	return net->closing ? HG_ADMIT_NONE : hg_handshake_limiter_judge(net->limiter, peer);
}

struct hg_link *hg_net_begin_handshake(struct hg_server *server, const union hg_address *peer)
{
	struct hg_net *net = server->net;
	struct hg_link *link = hg_link_new(net, server->url->scheme, false);

	net->handshakes++;
	link->bucket = hg_handshake_limiter_enter(net->limiter, peer);
	link->server = server;
	link->peer = *peer;
	link->deadline = uv_hrtime() + HG_HANDSHAKE_MS * HG_MS;
	hg_link_touch(link);
	return link;
}

void hg_net_end_handshake(struct hg_link *link)
{
	struct hg_address_bucket *bucket = link->bucket;

	if (!bucket)
		return;
	link->bucket = NULL;
	link->net->handshakes--;
	hg_handshake_limiter_leave(link->net->limiter, bucket);
}
