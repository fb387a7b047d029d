#include "tests/support/wire.h"

#include "base/alloc.h"
#include "base/rng.h"
#include "tests/support/test.h"

enum { PATIENCE_MS = 20000, TICK_MS = 5 };

struct wire wire;
static struct hg_buf noise;

static void react(struct wire_end *end)
{
	if (end->react)
		end->react(end);
}

static struct wire_stream *stream_of(void *user, int64_t id)
{
	struct wire_end *end = user;

	assert_non_null(end->link);
	assert_true(id >= 0 && id < WIRE_STREAMS);
	return &end->streams[id];
}

static void on_ready(void *user)
{
	((struct wire_end *)user)->ready = true;
}

static void on_data(void *user, int64_t id, struct hg_span bytes)
{
	hg_buf_add(&stream_of(user, id)->got, bytes);
	react(user);
}

static void on_ended(void *user, int64_t id, bool reset, uint64_t code)
{
	struct wire_stream *stream = stream_of(user, id);

	assert_false(stream->ended);
	stream->ended = true;
	stream->reset = reset;
	stream->code = code;
}

static void on_stopped(void *user, int64_t id, uint64_t code)
{
	stream_of(user, id)->stopped = true;
	stream_of(user, id)->stop_code = code;
}

static void on_drained(void *user, int64_t id)
{
	stream_of(user, id)->drained++;
}

static void on_closed(void *user, const struct hg_close *close)
{
	struct wire_end *end = user;

	assert_non_null(end->link);
	end->link = NULL;
	end->closed = true;
	hg_buf_add(&end->reason, close->reason);
	end->close = (struct hg_close){ close->kind, close->code, hg_buf_span(&end->reason) };
	react(end);
}

static void on_moved(void *user)
{
	((struct wire_end *)user)->moves++;
}

static const struct hg_link_events events = {
	.ready = on_ready,
	.data = on_data,
	.ended = on_ended,
	.stopped = on_stopped,
	.drained = on_drained,
	.moved = on_moved,
	.closed = on_closed,
};

static void on_accept(void *net, struct hg_link *link)
{
	assert_true(wire.accepted_count < WIRE_ENDS);
	struct wire_end *end = wire.accepted[wire.accepted_count++] = HG_NEW(struct wire_end);

	end->link = link;
	end->share = (struct hg_net **)net - wire.nets;
	end->react = wire.react;
	hg_link_set_events(link, &events, end);
	react(end);
}

/* Keeps wire_step() from waiting for ever. */
static void on_tick(uv_timer_t *tick)
{
	(void)tick;
}

void wire_start(const char *url, size_t shares, bool no_offload)
{
	struct hg_error err = { "" };

	memset(&wire, 0, sizeof wire);
	assert_int_equal(uv_loop_init(&wire.loop), 0);
	uv_timer_init(&wire.loop, &wire.tick);
	uv_timer_start(&wire.tick, on_tick, TICK_MS, TICK_MS);
	wire.certificate = hg_certificate_new(&err);
	struct hg_net_options options = { .certificate = wire.certificate,
					  .no_offload = no_offload,
					  .is_gateway = true };

	if (!wire.certificate || !(wire.dialler = hg_net_new(&wire.loop, &options, &err)) ||
	    !hg_url_parse(url, &wire.url, &err) ||
	    !(wire.listener = hg_listener_new(&wire.url, shares, &err)))
		fail_msg("%s", err.text);
	wire.url = *hg_listener_url(wire.listener);
	for (size_t i = 0; i < shares; i++) {
		wire.nets[i] = hg_net_new(&wire.loop, &options, &err);
		assert_non_null(wire.nets[i]);
		hg_net_listen(wire.nets[i], wire.listener, i, on_accept, &wire.nets[i]);
	}
}

static void free_ends(struct wire_end **ends, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		wire_close(ends[i], 0, hg_span_of(""));
		for (size_t id = 0; id < WIRE_STREAMS; id++)
			hg_buf_fini(&ends[i]->streams[id].got);
		hg_buf_fini(&ends[i]->reason);
		free(ends[i]);
	}
}

void wire_stop(void)
{
	free_ends(wire.dialled, wire.dialled_count);
	free_ends(wire.accepted, wire.accepted_count);
	hg_net_close(wire.dialler);
	for (size_t i = 0; i < WIRE_SHARES && wire.nets[i]; i++)
		hg_net_close(wire.nets[i]);
	uv_close((uv_handle_t *)&wire.tick, NULL);
	uv_run(&wire.loop, UV_RUN_DEFAULT);
	assert_int_equal(uv_loop_close(&wire.loop), 0);
	hg_listener_free(wire.listener);
	hg_certificate_free(wire.certificate);
	hg_buf_fini(&noise);
	memset(&wire, 0, sizeof wire);
}

struct wire_end *wire_dial(const struct hg_url *url, const char *alpn)
{
	assert_true(wire.dialled_count < WIRE_ENDS);
	struct wire_end *end = wire.dialled[wire.dialled_count++] = HG_NEW(struct wire_end);

	end->link = hg_net_dial(wire.dialler, url, alpn, &events, end);
	return end;
}

struct wire_end *wire_connect(void)
{
	size_t before = wire.accepted_count;
	struct wire_end *client = wire_dial(&wire.url, "hytale/3");

	WIRE_UNTIL(client->closed || (client->ready && wire.accepted_count > before));
	if (client->closed)
		fail_msg("closed with code %d: %s", (int)client->close.code, hg_buf_text(&client->reason));
	client->other = wire.accepted[before];
	client->other->other = client;
	return client;
}

void wire_close(struct wire_end *end, uint64_t code, struct hg_span reason)
{
	if (end->link)
		hg_link_close(end->link, &(struct hg_close){ HG_CLOSE_APPLICATION, code, reason });
	end->link = NULL;
}

uint64_t wire_now_ms(void)
{
	return uv_hrtime() / 1000000;
}

void wire_step(uint64_t since_ms, const char *what)
{
	if (wire_now_ms() - since_ms > PATIENCE_MS)
		fail_msg("waited in vain for %s", what);
	uv_run(&wire.loop, UV_RUN_ONCE);
}

struct hg_span wire_noise(uint64_t seed, size_t len)
{
	struct hg_rng rng = { seed };

	noise.len = 0;
	while (noise.len < len)
		hg_buf_add(&noise, hg_span(&(uint64_t){ hg_rng_next(&rng) }, sizeof(uint64_t)));
	return hg_span(noise.p, len);
}

void wire_transfer(struct wire_end *from, int64_t id, size_t len)
{
	struct hg_buf *got = &from->other->streams[id].got;

	got->len = 0;
	hg_link_write(from->link, id, wire_noise(id, len));
	WIRE_UNTIL(got->len >= len);
	assert_true(hg_span_equal(hg_buf_span(got), wire_noise(id, len)));
}
