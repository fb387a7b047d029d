/* CPU time per byte of relaying bulk uncompressed frames over QUIC. docs/contribute/benchmarks.md has the
 * method. */
#include <stdio.h>

#include "base/alloc.h"
#include "base/rng.h"
#include "base/runtime/thread.h"
#include "decoders/stream.h"
#include "net/net.h"
#include "tests/bench/harness/bench.h"
#include "tests/bench/harness/proxy.h"
#include "tests/support/inspected.h"

enum {
	RUNS = 5,
	CONNECTIONS = 4,
	BYTES_EACH = 100 << 20,
	APPLIED_BYTES_EACH = 5 << 20,
	EDITS = 4000,
	QUEUE_BYTES = 1 << 20,
	RUN_MS = 120000
};

static struct hg_buf connect_frame, welcome_frames, section_frame, bulk_frame;
/* Set between runs, and read by the source too. */
static _Atomic size_t frames_each;
static _Atomic bool sends_section;

static void make_frames(void)
{
	struct hg_rng rng = { 1 };
	struct hg_buf json = { 0 };
	struct inspected maker;

	inspected_init(&maker, 258, NULL);
	hg_buf_printf(&json, "{'protocolCrc':%d}", maker.schema->crc);
	hg_buf_add(&connect_frame, inspected_frame(&maker, "Connect", hg_buf_text(&json)));
	hg_buf_add(&welcome_frames, inspected_frame(&maker, "WorldSettings", "{}"));
	json.len = 0;
	hg_buf_printf(&json, "{'cmds':[");
	for (int i = 0; i < EDITS; i++)
		hg_buf_printf(&json, "{'index':%d,'blockId':%u}%s", i, hg_rng_below(&rng, 4000),
			      i + 1 < EDITS ? "," : "]}");
	hg_buf_add(&bulk_frame, inspected_frame(&maker, "ServerSetBlocks", hg_buf_text(&json)));
	hg_buf_add(&section_frame, inspected_frame(&maker, "SetChunk", "{}"));
	hg_buf_fini(&json);
	inspected_fini(&maker);
}

/* The source, on a thread of its own */

struct pour {
	struct hg_link *link;
	size_t sent;
};

static void pour(void *user, int64_t stream)
{
	struct pour *state = user;

	for (; state->sent < frames_each && hg_link_queued(state->link, stream) < QUEUE_BYTES; state->sent++)
		hg_link_write(state->link, stream, hg_buf_span(&bulk_frame));
}

static void on_connect(void *user, int64_t stream, struct hg_span bytes)
{
	(void)bytes;
	hg_link_write(((struct pour *)user)->link, stream, hg_buf_span(&welcome_frames));
	if (sends_section)
		hg_link_write(((struct pour *)user)->link, HG_STREAM_CHUNKS, hg_buf_span(&section_frame));
	pour(user, HG_STREAM_CHUNKS);
}

static void on_sink_gone(void *user, const struct hg_close *close)
{
	(void)close;
	free(user);
}

static void on_accept(void *user, struct hg_link *link)
{
	static const struct hg_link_events events = { .data = on_connect,
						      .drained = pour,
						      .closed = on_sink_gone };
	struct pour *state = HG_NEW(struct pour);

	(void)user;
	state->link = link;
	hg_link_set_events(link, &events, state);
}

static struct hg_net_options net_options;
static struct hg_listener *listener;

static void start_source(void *thread)
{
	struct hg_error err;
	struct hg_net *net = hg_net_new(hg_thread_loop(thread), &net_options, &err);

	if (!net)
		bench_fail("%s", err.text);
	hg_net_listen(net, listener, 0, on_accept, NULL);
}

/* The sink */

static size_t received;

static void on_bulk(void *user, int64_t stream, struct hg_span bytes)
{
	(void)user;
	if (stream == HG_STREAM_CHUNKS)
		received += bytes.len;
}

static void on_lost(void *user, const struct hg_close *close)
{
	(void)user;
	bench_fail("a connection ended early: %.*s", HG_SPAN_ARG(close->reason));
}

static void on_timeout(uv_timer_t *timer)
{
	(void)timer;
	bench_fail("a run took more than %d s", RUN_MS / 1000);
}

struct contender {
	const char *name;
	struct proxy proxy;
	struct samples cpu_s_per_gb, mb_per_s;
};

static void measure(struct contender *contender)
{
	static const struct hg_link_events events = { .data = on_bulk, .closed = on_lost };
	size_t total = CONNECTIONS * frames_each * bulk_frame.len;
	struct hg_link *links[CONNECTIONS];
	struct hg_error err;
	struct hg_net *net = hg_net_new(uv_default_loop(), &net_options, &err);
	double cpu = cpu_s(contender->proxy.child.pid), wall = wall_s();
	static uv_timer_t limit;

	if (!net)
		bench_fail("%s", err.text);
	uv_timer_init(uv_default_loop(), &limit);
	uv_update_time(uv_default_loop());
	uv_timer_start(&limit, on_timeout, RUN_MS, 0);
	for (size_t i = 0; i < CONNECTIONS; i++) {
		links[i] = hg_net_dial(net, &contender->proxy.url, "hytale/3", &events, NULL);
		hg_link_write(links[i], HG_STREAM_DEFAULT, hg_buf_span(&connect_frame));
	}
	for (received = 0; received < total;)
		uv_run(uv_default_loop(), UV_RUN_ONCE);
	samples_add(&contender->cpu_s_per_gb,
		    (cpu_s(contender->proxy.child.pid) - cpu) / ((double)total / 1e9));
	samples_add(&contender->mb_per_s, (double)total / 1e6 / (wall_s() - wall));

	for (size_t i = 0; i < CONNECTIONS; i++)
		hg_link_close(links[i], &(struct hg_close){ 0 });
	hg_net_close(net);
	uv_close((uv_handle_t *)&limit, NULL);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

int main(void)
{
	static struct contender contenders[] = { { .name = "nginx" }, { .name = "hygate" } };
	struct hg_error err;
	struct hg_thread *source;

	make_frames();
	if (!(net_options.certificate = hg_certificate_new(&err)))
		bench_fail("%s", err.text);
	listener = hg_listener_new(&(struct hg_url){ HG_QUIC, "127.0.0.1", 0 }, 1, &err);
	source = listener ? hg_thread_new("source", &err) : NULL;
	if (!source)
		bench_fail("%s", err.text);
	proxy_start_nginx(&contenders[0].proxy, hg_listener_url(listener));
	proxy_start_hygate(&contenders[1].proxy, hg_listener_url(listener), 1, NULL);
	hg_thread_call(source, start_source, source);

	frames_each = BYTES_EACH / bulk_frame.len;
	for (int run = 0; run < RUNS; run++)
		for (size_t i = 0; i < HG_COUNT(contenders); i++)
			measure(&contenders[i]);

	printf("Bulk relay over QUIC: %d connections, %d MiB each in frames of %zu bytes, %d runs\n",
	       CONNECTIONS, BYTES_EACH >> 20, bulk_frame.len, RUNS);
	for (size_t i = 0; i < HG_COUNT(contenders); i++) {
		printf("  %-7s %s CPU-s/GB", contenders[i].name,
		       samples_text(&contenders[i].cpu_s_per_gb, 2));
		printf(", %s MB/s\n", samples_text(&contenders[i].mb_per_s, 0));
	}
	printf("  hygate takes %.2f of nginx's CPU time per byte (target: at most 0.50)\n",
	       samples_median(&contenders[1].cpu_s_per_gb) / samples_median(&contenders[0].cpu_s_per_gb));

	frames_each = APPLIED_BYTES_EACH / bulk_frame.len;
	sends_section = true;
	contenders[1].cpu_s_per_gb = contenders[1].mb_per_s = (struct samples){ 0 };
	for (int run = 0; run < RUNS; run++)
		measure(&contenders[1]);
	printf("  hygate, with the section loaded so that its store applies every edit: %s CPU-s/GB",
	       samples_text(&contenders[1].cpu_s_per_gb, 2));
	printf(", %s MB/s\n", samples_text(&contenders[1].mb_per_s, 0));
	for (size_t i = 0; i < HG_COUNT(contenders); i++)
		child_fini(&contenders[i].proxy.child);
	return 0;
}
