#include "tests/bench/harness/load.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "decoders/frame.h"
#include "decoders/stream.h"
#include "game/io/host.h"
#include "tests/bench/harness/bench.h"

enum { STALL_MS = 15000, KEEP_BYTES = 16 << 10, SHOWN_BYTES = 200 };

static const int64_t streams[LANES] = { HG_STREAM_DEFAULT, HG_STREAM_DEFAULT, HG_STREAM_CHUNKS };

size_t load_under_way(const struct load *load, size_t player, enum lane lane)
{
	return load->players[player].lanes[lane].sent.len - load->players[player].lanes[lane].arrived;
}

/* The bytes are shown because they may be the proxy's own, such as a kick with its reason. */
static void refuse(size_t player, enum lane lane, int64_t stream, struct hg_span bytes)
{
	struct hg_buf shown = { 0 };

	hg_text_escape(&shown, hg_span(bytes.p, HG_MIN(bytes.len, SHOWN_BYTES)));
	bench_fail("player %zu: what came to the %s on stream %" PRId64 " is not what was sent: %s", player,
		   lane == LANE_UP ? "server" : "client", stream, hg_buf_text(&shown));
}

static void take(struct load_player *player, enum lane lane, int64_t stream, struct hg_span bytes)
{
	struct load *load = player->load;
	size_t number = (size_t)(player - load->players), *arrived = &player->lanes[lane].arrived;
	struct hg_buf *sent = &player->lanes[lane].sent;

	if (!bytes.len)
		return;
	if (stream != streams[lane] || bytes.len > load_under_way(load, number, lane) ||
	    memcmp(bytes.p, sent->p + *arrived, bytes.len) != 0)
		refuse(number, lane, stream, bytes);
	load->under_way -= bytes.len;
	*arrived += bytes.len;
	if (*arrived == sent->len) {
		*arrived = 0;
		hg_buf_clear(sent, KEEP_BYTES);
	}
	if (load->arrived)
		load->arrived(load->user, number, lane);
}

static void on_client_data(void *user, int64_t stream, struct hg_span bytes)
{
	take(user, stream == HG_STREAM_CHUNKS ? LANE_CHUNKS : LANE_DOWN, stream, bytes);
}

static void on_server_data(void *user, int64_t stream, struct hg_span bytes)
{
	take(user, LANE_UP, stream, bytes);
}

static void on_lost(void *user, const struct hg_close *close)
{
	(void)user;
	bench_fail("a connection ended early with code %" PRIu64 ": %.*s", close->code,
		   HG_SPAN_ARG(close->reason));
}

/* A link that the server has accepted, until its Connect is whole. */
struct stranger {
	struct load *load;
	struct hg_link *link;
	struct hg_buf heard;
};

static void on_stranger_data(void *user, int64_t stream, struct hg_span bytes)
{
	static const struct hg_link_events events = { .data = on_server_data, .closed = on_lost };
	struct stranger *stranger = user;
	struct load *load = stranger->load;
	struct hg_frame connect;

	hg_buf_add(&stranger->heard, bytes);
	if (!hg_frame_read(hg_buf_span(&stranger->heard), &connect))
		return;

	const char *text = hg_buf_text(&stranger->heard);
	const char *mark = memmem(text, stranger->heard.len, LOAD_MARK, strlen(LOAD_MARK));
	size_t number = mark ? strtoul(mark + strlen(LOAD_MARK), NULL, 10) : SIZE_MAX;

	if (number >= load->count || load->players[number].server)
		bench_fail("the server got a Connect that no player sent");
	load->players[number].server = stranger->link;
	hg_link_set_events(stranger->link, &events, &load->players[number]);
	take(&load->players[number], LANE_UP, stream, hg_buf_span(&stranger->heard));
	hg_buf_fini(&stranger->heard);
	free(stranger);
}

static void on_accept(void *user, struct hg_link *link)
{
	static const struct hg_link_events events = { .data = on_stranger_data, .closed = on_lost };
	struct stranger *stranger = HG_NEW(struct stranger);

	*stranger = (struct stranger){ .load = user, .link = link };
	hg_link_set_events(link, &events, stranger);
}

static void on_watchdog(uv_timer_t *timer)
{
	struct load *load = timer->data;
	size_t arrived = load->bytes - load->under_way;

	if (load->under_way && arrived == load->arrived_at_last_look)
		bench_fail("%zu bytes did not arrive within %d s", load->under_way, STALL_MS / 1000);
	load->arrived_at_last_look = arrived;
}

/* Each player has a socket here, and one in the proxy, which inherits the limit. */
static void allow_all_descriptors(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

const struct hg_url *load_init(struct load *load, size_t players)
{
	struct hg_error err;

	allow_all_descriptors();
	*load = (struct load){ .players = hg_alloc(players, sizeof *load->players), .count = players };
	uv_loop_init(&load->loop);
	load->certificate = hg_certificate_new(&err);

	struct hg_net_options options = { .certificate = load->certificate };

	if (!load->certificate || !(load->server_net = hg_net_new(&load->loop, &options, &err)) ||
	    !(load->client_net = hg_net_new(&load->loop, &options, &err)) ||
	    !(load->listener = hg_listener_new(&(struct hg_url){ HG_QUIC, "127.0.0.1", 0 }, 1, &err)))
		bench_fail("%s", err.text);
	hg_net_listen(load->server_net, load->listener, 0, on_accept, load);
	uv_timer_init(&load->loop, &load->watchdog);
	load->watchdog.data = load;
	uv_timer_start(&load->watchdog, on_watchdog, STALL_MS, STALL_MS);
	return hg_listener_url(load->listener);
}

void load_fini(struct load *load)
{
	for (struct load_player *player = load->players; player < load->players + load->count; player++) {
		hg_link_close(player->client, &(struct hg_close){ 0 });
		hg_link_close(player->server, &(struct hg_close){ 0 });
		for (enum lane lane = 0; lane < LANES; lane++)
			hg_buf_fini(&player->lanes[lane].sent);
	}
	hg_net_close(load->client_net);
	hg_net_close(load->server_net);
	uv_close((uv_handle_t *)&load->watchdog, NULL);
	uv_run(&load->loop, UV_RUN_DEFAULT);
	uv_loop_close(&load->loop);
	hg_listener_free(load->listener);
	hg_certificate_free(load->certificate);
	free(load->players);
}

void load_dial(struct load *load, size_t player, const struct hg_url *url, const struct hg_schema *schema)
{
	static const struct hg_link_events events = { .data = on_client_data, .closed = on_lost };
	char alpn[32];

	snprintf(alpn, sizeof alpn, "hytale/%" PRId32, schema->version);
	load->players[player].load = load;
	load->players[player].client =
		hg_net_dial(load->client_net, url, alpn, &events, &load->players[player]);
}

void load_send(struct load *load, size_t player, enum lane lane, struct hg_span frames)
{
	struct load_player *to = &load->players[player];
	struct hg_framer framer = { 0 };
	struct hg_frame frame;

	hg_link_write(lane == LANE_UP ? to->client : to->server, streams[lane], frames);
	hg_buf_add(&to->lanes[lane].sent, frames);
	load->under_way += frames.len;
	load->bytes += frames.len;
	while (hg_framer_next(&framer, &frames, INT32_MAX, &frame) == HG_OK)
		load->packets++;
	hg_framer_fini(&framer);
}

void load_turn(struct load *load)
{
	uv_run(&load->loop, UV_RUN_ONCE);
}

void load_settle(struct load *load)
{
	while (load->under_way)
		load_turn(load);
}

/* libuv's timers count milliseconds, which would send several players' movements together. */
struct pace {
	uv_poll_t poll;
	int timer;
	double start_s, per_s;
	size_t next, count, late;
	void (*step)(void *user, size_t i);
	void *user;
	bool over;
};

static double due_s(const struct pace *pace)
{
	return pace->start_s + (double)pace->next / pace->per_s;
}

static void on_pace_closed(uv_handle_t *poll)
{
	((struct pace *)poll->data)->over = true;
	uv_stop(poll->loop);
}

static void on_due(uv_poll_t *poll, int status, int events)
{
	struct pace *pace = poll->data;
	double now = wall_s();

	(void)status, (void)events;
	for (; due_s(pace) <= now; pace->next++) {
		if (pace->next == pace->count) {
			uv_close((uv_handle_t *)poll, on_pace_closed);
			return;
		}
		pace->late += now - due_s(pace) > 1.0 / HG_TICKS_PER_S;
		if (pace->step)
			pace->step(pace->user, pace->next);
	}

	int64_t ns = (int64_t)(due_s(pace) * 1e9) + 1;

	timerfd_settime(pace->timer, TFD_TIMER_ABSTIME,
			&(struct itimerspec){ .it_value = { ns / 1000000000, ns % 1000000000 } }, NULL);
}

size_t load_pace(struct load *load, size_t count, double per_s, void (*step)(void *user, size_t i),
		 void *user)
{
	struct pace pace = { .timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
			     .start_s = wall_s(),
			     .per_s = per_s,
			     .count = count,
			     .step = step,
			     .user = user };

	if (uv_poll_init(&load->loop, &pace.poll, pace.timer))
		bench_fail("no timer");
	pace.poll.data = &pace;
	uv_poll_start(&pace.poll, UV_READABLE, on_due);
	on_due(&pace.poll, 0, 0);
	while (!pace.over)
		load_turn(load);
	close(pace.timer);
	return pace.late;
}
