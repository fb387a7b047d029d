#include "tests/support/captures/captured.h"

#include <pcap/dlt.h>
#include <stdio.h>

#include "tests/support/captures/pcapng_blocks.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

struct captured captured;

static void add_frame(enum hg_dir dir, const char *name, const char *json)
{
	hg_buf_add(&captured.sent[dir], inspected_frame(&captured.game, name, json));
}

static void make_streams(void)
{
	char json[128];

	inspected_init(&captured.game, CAPTURED_BUILD, NULL);
	snprintf(json, sizeof json, "{'protocolCrc': %d, 'protocolBuildNumber': %d}",
		 captured.game.schema->crc, CAPTURED_BUILD);
	add_frame(HG_INBOUND, "Connect", json);
	for (int i = 10; i < 50; i++) {
		snprintf(json, sizeof json, "{'message': 'line %d'}", i);
		add_frame(HG_INBOUND, "ChatMessage", json);
		snprintf(json, sizeof json, "{'id': %d}", i);
		add_frame(HG_OUTBOUND, "Ping", json);
	}
}

void captured_begin(uint16_t link_type, struct hg_span link_header)
{
	if (!captured.game.schema)
		make_streams();
	captured.file.len = captured.comment.len = 0;
	captured.link_header = link_header;
	captured.ipv6 = false;
	captured.client_port = 40000;
	captured.first_seq[HG_INBOUND] = 1000;
	captured.first_seq[HG_OUTBOUND] = 900000;
	captured.acked[HG_INBOUND] = captured.acked[HG_OUTBOUND] = 0;
	captured.now_us = 1700000000000000;
	hg_pcapng_begin(&captured.file, link_type);
}

void captured_begin_raw(void)
{
	captured_begin(DLT_IPV4, hg_span(NULL, 0));
}

static void put(uint8_t *p, size_t size, uint32_t n)
{
	for (; size--; n >>= 8)
		p[size] = n;
}

struct hg_buf *captured_packet(enum hg_dir dir, uint8_t flags, size_t from, size_t to)
{
	static struct hg_buf packet;
	size_t ip_bytes = captured.ipv6 ? 40 : 20, address_bytes = captured.ipv6 ? 16 : 4;
	size_t side = dir, other = !dir;

	packet.len = 0;

	uint8_t *ip = hg_buf_extend(&packet, ip_bytes + 20), *tcp = ip + ip_bytes;

	ip[0] = captured.ipv6 ? 0x60 : 0x45;
	put(ip + (captured.ipv6 ? 4 : 2), 2, (captured.ipv6 ? 20 : 40) + to - from);
	ip[captured.ipv6 ? 6 : 9] = IPPROTO_TCP;
	ip[ip_bytes - 1 - other * address_bytes] = 2;
	ip[ip_bytes - 1 - side * address_bytes] = 1;
	put(tcp + 2 * side, 2, captured.client_port);
	put(tcp + 2 * other, 2, CAPTURED_SERVER_PORT);
	put(tcp + 4, 4, captured.first_seq[side] + from - !!(flags & TH_SYN));
	put(tcp + 8, 4, captured.first_seq[other] + captured.acked[other]);
	tcp[12] = 5 << 4;
	tcp[13] = flags == TH_SYN && dir == HG_INBOUND ? flags : flags | TH_ACK;
	hg_buf_add(&packet, hg_span(captured.sent[dir].p + from, to - from));
	return &packet;
}

void captured_record(struct hg_span packet)
{
	pcapng_add_packet(&captured.file, captured.now_us += 1000, captured.link_header, packet,
			  captured.comment);
}

void captured_send(enum hg_dir dir, uint8_t flags, size_t from, size_t to)
{
	captured_record(hg_buf_span(captured_packet(dir, flags, from, to)));
}

void captured_handshake(void)
{
	captured_send(HG_INBOUND, TH_SYN, 0, 0);
	captured_send(HG_OUTBOUND, TH_SYN, 0, 0);
}

void captured_visit(void)
{
	captured_handshake();
	captured_send(HG_INBOUND, 0, 0, captured.sent[HG_INBOUND].len);
	captured_send(HG_OUTBOUND, 0, 0, captured.sent[HG_OUTBOUND].len);
}

static void on_opened(void *user, struct hg_flow *flow)
{
	(void)user;
	captured.flow = *flow;
	hg_buf_printf(&captured.events, "%c", flow->missed_start ? '[' : '(');
}

static void on_data(void *user, struct hg_flow *flow, enum hg_dir dir, int64_t stream, struct hg_span bytes,
		    int64_t time_us)
{
	(void)user, (void)stream, (void)time_us;
	captured.flow = *flow;
	hg_buf_add(&captured.got[dir], bytes);
}

static void on_broken(void *user, struct hg_flow *flow, enum hg_dir dir, int64_t stream)
{
	(void)user, (void)flow, (void)dir, (void)stream;
	hg_buf_printf(&captured.events, "!");
}

static void on_closed(void *user, struct hg_flow *flow)
{
	(void)user, (void)flow;
	hg_buf_printf(&captured.events, ")");
}

struct hg_capture *captured_open(struct hg_capture_options options)
{
	static const struct hg_flow_events events = { on_opened, on_data, on_broken, on_closed, NULL, NULL };
	struct hg_error err;

	captured.got[0].len = captured.got[1].len = 0;
	captured.notes.len = captured.events.len = captured.comments.len = 0;
	options.catalog = test_catalog();

	struct hg_capture *capture = hg_capture_open(&options, &events, NULL, &err);

	if (!capture)
		hg_buf_printf(&captured.notes, "%s\n", err.text);
	return capture;
}

const char *captured_drain(struct hg_capture *capture)
{
	struct hg_problems notes = { 0 };

	if (capture) {
		while (hg_capture_step(capture))
			hg_buf_printf(&captured.comments, "%.*s;", HG_SPAN_ARG(hg_capture_comment(capture)));
		hg_capture_finish(capture, &notes);
	}
	hg_capture_free(capture);
	for (size_t i = 0; i < notes.count; i++)
		hg_buf_printf(&captured.notes, "%s\n", notes.lines[i]);
	hg_problems_fini(&notes);
	return hg_buf_text(&captured.notes);
}

const char *captured_read(const struct hg_schema *assumed)
{
	const char *path = scratch_write_bytes("file", hg_buf_span(&captured.file));

	return captured_drain(captured_open(
		(struct hg_capture_options){ .paths = &path, .path_count = 1, .assumed = assumed }));
}

void assert_captured_whole(void)
{
	assert_string_equal(captured_read(NULL), "");
	assert_true(captured.events.len && captured.events.p[0] == '(');
	for (size_t dir = 0; dir < 2; dir++)
		assert_true(hg_span_equal(hg_buf_span(&captured.got[dir]), hg_buf_span(&captured.sent[dir])));
}
