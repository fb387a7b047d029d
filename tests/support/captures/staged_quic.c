#include "tests/support/captures/staged_quic.h"

#include "base/text.h"
#include "tests/support/test.h"

static void opened(void *user, struct hg_flow *flow)
{
	struct stage *stage = user;

	stage->open++;
	stage->most_open = HG_MAX(stage->most_open, stage->open);
	hg_buf_printf(&stage->events, "+%u %s ", flow->client.port, flow->alpn);
}

static void data(void *user, struct hg_flow *flow, enum hg_dir dir, int64_t stream, struct hg_span bytes,
		 int64_t time_us)
{
	struct stage *stage = user;

	assert_true(stream >= 0);
	stage->latest_data_us = time_us;
	hg_buf_printf(&stage->events, "%u%c%.*s ", flow->client.port, "><"[dir], HG_SPAN_ARG(bytes));
}

static void broken(void *user, struct hg_flow *flow, enum hg_dir dir, int64_t stream)
{
	struct stage *stage = user;

	assert_true(stream >= 0 && dir <= HG_OUTBOUND);
	hg_buf_printf(&stage->events, "%u! ", flow->client.port);
}

static void closed(void *user, struct hg_flow *flow)
{
	struct stage *stage = user;

	stage->open--;
	stage->stream_bytes += flow->stream_bytes;
	hg_buf_printf(&stage->events, "-%u ", flow->client.port);
}

void stage_init(struct stage *stage)
{
	static const struct hg_flow_events events = { opened, data, broken, closed, NULL, NULL };

	*stage = (struct stage){ .tracker = hg_quic_tracker_new(&events, stage) };
}

const char *stage_finish(struct stage *stage)
{
	struct hg_problems notes = { 0 };

	hg_quic_tracker_finish(stage->tracker, &notes);
	for (size_t i = 0; i < notes.count; i++)
		hg_buf_printf(&stage->notes, "%s\n", notes.lines[i]);
	hg_problems_fini(&notes);
	assert_int_equal(stage->open, 0);
	return hg_buf_text(&stage->notes);
}

void stage_expect(struct stage *stage, const char *events)
{
	assert_string_equal(hg_buf_text(&stage->events), events);
	stage->events.len = 0;
}

void stage_fini(struct stage *stage)
{
	hg_quic_tracker_free(stage->tracker);
	hg_buf_fini(&stage->events);
	hg_buf_fini(&stage->notes);
	hg_buf_fini(&stage->pending);
}

static void fill(uint8_t *out, size_t len, uint16_t name, size_t purpose)
{
	memset(out, (int)purpose, len);
	memcpy(out, &name, sizeof name);
}

static void key_initials(struct visit *v, struct hg_span id)
{
	memcpy(v->first_id, id.p, sizeof v->first_id);
	v->initial[HG_INBOUND] = sealer_initial(id, true);
	v->initial[HG_OUTBOUND] = sealer_initial(id, false);
}

struct visit visit_of(struct stage *stage, uint16_t port, uint16_t suite)
{
	struct visit v = { .stage = stage,
			   .name = port,
			   .suite = suite,
			   .fixed_bit = 0x40,
			   .offers = "\x08hytale/3\x08hytale/2",
			   .choice = "\x08hytale/2",
			   .ends = { { { 1 }, port }, { { 2 }, 5520 } },
			   .id_bytes = { 8, 8 } };
	uint8_t bytes[48];

	for (size_t dir = 0; dir < 2; dir++) {
		fill(v.ids[dir], sizeof v.ids[dir], port, 1 + dir);
		fill(bytes, sizeof bytes, port, 3 + dir);
		v.handshake[dir] = sealer_of(suite, bytes);
		fill(bytes, sizeof bytes, port, 5 + dir);
		v.data[dir] = sealer_of(suite, bytes);
	}
	fill(bytes, sizeof bytes, port, 7);
	key_initials(&v, hg_span(bytes, sizeof v.first_id));
	return v;
}

static void add_random(struct hg_buf *out, const struct visit *v)
{
	fill(hg_buf_extend(out, 32), 32, v->name, 0xab);
}

void visit_log(const struct visit *v, struct hg_buf *lines)
{
	struct hg_buf random = { 0 };

	add_random(&random, v);
	for (size_t i = 0; i < 4; i++) {
		hg_buf_printf(lines, "%s_%s ", i % 2 ? "SERVER" : "CLIENT",
			      i < 2 ? "HANDSHAKE_TRAFFIC_SECRET" : "TRAFFIC_SECRET_0");
		hg_hex_encode(lines, hg_buf_span(&random));
		hg_buf_printf(lines, " ");
		hg_hex_encode(lines, hg_span((i < 2 ? v->handshake : v->data)[i % 2].secret,
					     sealer_secret_bytes(v->suite)));
		hg_buf_printf(lines, "\n");
	}
	hg_buf_fini(&random);
}

void visit_give_keys(const struct visit *v)
{
	struct hg_buf lines = { 0 };

	visit_log(v, &lines);
	hg_quic_tracker_add_keys(v->stage->tracker, hg_buf_span(&lines));
	hg_buf_fini(&lines);
}

static void add_number(struct hg_buf *out, uint64_t n, size_t width)
{
	while (width--)
		*hg_buf_extend(out, 1) = (uint8_t)(n >> 8 * width);
}

static void add_vector(struct hg_buf *out, struct hg_span bytes, size_t width)
{
	add_number(out, bytes.len, width);
	hg_buf_add(out, bytes);
}

static void add_varint(struct hg_buf *out, uint64_t n)
{
	add_number(out, 0x80000000 | n, 4);
}

static void add_alpn(struct hg_buf *out, const char *names)
{
	add_number(out, strlen(names) + 6, 2);
	add_number(out, 16, 2);
	add_number(out, strlen(names) + 2, 2);
	add_vector(out, hg_span_of(names), 2);
}

static void add_long_header(struct hg_buf *out, const struct visit *v, enum hg_dir dir, unsigned type)
{
	add_number(out, 0x80 | v->fixed_bit | type << 4, 1);
	add_number(out, 1, 4);
	add_vector(out,
		   dir == HG_INBOUND ? hg_span(v->first_id, sizeof v->first_id)
				     : hg_span(v->ids[dir], v->id_bytes[dir]),
		   1);
	add_vector(out, hg_span(v->ids[!dir], v->id_bytes[!dir]), 1);
}

/* Takes the body. */
static void seal_message(struct visit *v, uint8_t type, struct hg_buf *body, size_t from, size_t to)
{
	enum hg_dir dir = type == 1 ? HG_INBOUND : HG_OUTBOUND;
	bool is_initial = type <= 2;
	struct sealer *sealer = is_initial ? &v->initial[dir] : &v->handshake[dir];
	struct hg_buf message = { 0 }, frame = { 0 }, header = { 0 };

	add_number(&message, type, 1);
	add_vector(&message, hg_buf_span(body), 3);
	to = HG_MIN(to, message.len);
	add_number(&frame, 6, 1);
	add_varint(&frame, from);
	add_varint(&frame, to - from);
	hg_buf_add(&frame, hg_span(message.p + from, to - from));
	add_long_header(&header, v, dir, is_initial ? 0 : 2);
	add_number(&header, 0, is_initial);
	add_varint(&header, sealer->number_bytes + frame.len + 16);
	sealer_seal(sealer, &v->stage->pending, hg_buf_span(&header), hg_buf_span(&frame));
	hg_buf_fini(&message);
	hg_buf_fini(&frame);
	hg_buf_fini(&header);
	hg_buf_fini(body);
}

static struct hg_buf hello_start(const struct visit *v)
{
	struct hg_buf body = { 0 };

	add_number(&body, 0x0303, 2);
	add_random(&body, v);
	add_number(&body, 0, 1);
	return body;
}

void visit_client_hello(struct visit *v, size_t from, size_t to)
{
	struct hg_buf body = hello_start(v);

	add_vector(&body, BYTES("\x13\x01\x13\x02\x13\x03"), 2);
	add_vector(&body, BYTES("\0"), 1);
	add_alpn(&body, v->offers);
	seal_message(v, 1, &body, from, to);
}

void visit_server_hello(struct visit *v)
{
	struct hg_buf body = hello_start(v);

	add_number(&body, v->suite, 2);
	add_number(&body, 0, 3);
	seal_message(v, 2, &body, 0, SIZE_MAX);
}

void visit_extensions(struct visit *v)
{
	struct hg_buf body = { 0 };

	add_alpn(&body, v->choice);
	seal_message(v, 8, &body, 0, SIZE_MAX);
}

void visit_retry(struct visit *v)
{
	add_long_header(&v->stage->pending, v, HG_OUTBOUND, 3);
	hg_buf_extend(&v->stage->pending, 24);
	key_initials(v, hg_span(v->ids[HG_INBOUND], sizeof v->first_id));
}

void visit_frames(struct visit *v, enum hg_dir dir, struct hg_span frames)
{
	uint8_t header[21] = { v->fixed_bit };

	memcpy(header + 1, v->ids[dir], v->id_bytes[dir]);
	sealer_seal(&v->data[dir], &v->stage->pending, hg_span(header, 1 + v->id_bytes[dir]), frames);
}

void visit_text(struct visit *v, enum hg_dir dir, const char *text)
{
	struct hg_buf frame = { 0 };

	add_number(&frame, 0x0c00, 2);
	add_varint(&frame, v->offsets[dir]);
	hg_buf_add(&frame, hg_span_of(text));
	v->offsets[dir] += strlen(text);
	visit_frames(v, dir, hg_buf_span(&frame));
	hg_buf_fini(&frame);
}

void visit_send(struct visit *v, enum hg_dir dir)
{
	struct stage *stage = v->stage;

	hg_quic_tracker_feed(stage->tracker, &v->ends[dir], &v->ends[!dir], hg_buf_span(&stage->pending),
			     ++stage->now_us);
	stage->pending.len = 0;
}

void visit_shake_hands(struct visit *v)
{
	visit_client_hello(v, 0, SIZE_MAX);
	visit_send(v, HG_INBOUND);
	visit_server_hello(v);
	visit_extensions(v);
	visit_send(v, HG_OUTBOUND);
}

void visit_say(struct visit *v, enum hg_dir dir, const char *text)
{
	visit_text(v, dir, text);
	visit_send(v, dir);
}

struct visit visit_begin(struct stage *stage, uint16_t port)
{
	struct visit v = visit_of(stage, port, SEALER_AES_128);

	visit_give_keys(&v);
	visit_shake_hands(&v);
	return v;
}
