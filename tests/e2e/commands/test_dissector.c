/* The dissector in the real tshark, on the sample captures and on TCP captures that are made here. */
#include <arpa/inet.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "captures/file/pcapng.h"
#include "captures/record.h"
#include "decoders/schema/catalog.h"
#include "decoders/secret.h"
#include "tests/support/captures/pcapng_blocks.h"
#include "tests/support/process.h"
#include "tests/support/test.h"
#include "tests/support/toy_schema.h"
#include "tests/support/variant.h"

#define PLUGIN "plugins/hytale.lua"

enum { LINKTYPE_RAW = 101, MAX_ARGS = 40, BUILD = 51 };

/* So that every stream here passes 2^32. */
static const uint32_t first_sequence = UINT32_MAX - 20;

static struct hg_catalog *catalog;
static const struct hg_schema *schema;
static struct hg_buf stream, capture;
static struct child tshark;

static const char *share(const char *name, struct hg_span bytes)
{
	const char *path = scratch_write_bytes(name, bytes);

	assert_int_equal(chmod(path, 0644), 0);
	return path;
}

static void write_dissector(const char *const *args)
{
	struct outcome done = run_hygate(args, NULL);

	assert_int_equal(done.status, 0);
	share(PLUGIN, hg_span_of(done.out));
	assert_int_equal(chmod(scratch_path("plugins"), 0755), 0);
}

/* Newer versions of Wireshark load no script for root. */
static const char *run_unprivileged(const char *const *command, const char *const *more, const char *input)
{
	const char *args[MAX_ARGS] = { "--reuid=65534", "--regid=65534", "--clear-groups" };
	size_t count = geteuid() ? 0 : 3;

	while (*command)
		args[count++] = *command++;
	while (*more)
		args[count++] = *more++;
	args[count] = NULL;
	assert_int_equal(chmod(scratch_path("."), 0755), 0);
	child_fini(&tshark);
	child_start_program(&tshark, "setpriv", args, input);
	if (child_wait(&tshark) || strstr(child_log(&tshark), "Lua"))
		fail_msg("%s", child_log(&tshark));
	assert_null(strstr(child_out(&tshark), "Lua Error"));
	return child_out(&tshark);
}

/* Runs tshark on `capture`. */
static const char *dissect(const char *const *more)
{
	char script[512];

	snprintf(script, sizeof script, "lua_script:%s", scratch_path(PLUGIN));
	return run_unprivileged(ARGS("tshark", "-nX", script, "-r", share("capture", hg_buf_span(&capture))),
				more, NULL);
}

static void add_segment(size_t offset, size_t len, bool syn)
{
	struct {
		struct iphdr ip;
		struct tcphdr tcp;
	} head = {
		{ .version = 4,
		  .ihl = 5,
		  .tot_len = htons(sizeof head + len),
		  .ttl = 64,
		  .protocol = IPPROTO_TCP,
		  .saddr = htonl(INADDR_LOOPBACK),
		  .daddr = htonl(INADDR_LOOPBACK) },
		{ .source = htons(40000),
		  .dest = htons(40001),
		  .seq = htonl(first_sequence + offset - syn),
		  .doff = 5,
		  .syn = syn },
	};

	pcapng_add_packet(&capture, 0, hg_span(&head, sizeof head), hg_span(stream.p + offset, len),
			  hg_span_of(""));
}

/* The stream, in order. */
static void capture_stream(void)
{
	for (size_t at = 0; at < stream.len; at += 1400)
		add_segment(at, HG_MIN(stream.len - at, 1400), false);
}

static void add_value(const char *name, struct hg_value *value)
{
	assert_true(hg_codec_frame_value(toy.codec, hg_schema_packet_named(schema, name), value, &stream,
					 &toy.err));
}

static struct hg_value *new_value(const char *name)
{
	return hg_value_new(&toy.arena, hg_schema_type(schema, name));
}

static void add_text(const char *name, const char *path, const char *text)
{
	struct hg_value *value = new_value(name);

	assert_true(hg_value_set_bytes(hg_value_get(value, path), hg_span_of(text)));
	add_value(name, value);
}

static void add_connect(int32_t crc)
{
	struct hg_value *value = new_value("Connect");

	hg_value_set_int(hg_value_get(value, "protocolCrc"), crc);
	hg_value_set_int(hg_value_get(value, "protocolBuildNumber"), BUILD);
	hg_value_set_text(hg_value_get(value, "username"), "Ada");
	hg_value_set_text(hg_value_get(value, "identityToken"), "hunter2");
	add_value("Connect", value);
}

static void add_hex(const char *name, const char *hex)
{
	hg_frame_write(&stream, hg_schema_packet_named(schema, name)->id, toy_bytes(hex));
}

static void begin(void)
{
	stream.len = capture.len = 0;
	hg_pcapng_begin(&capture, LINKTYPE_RAW);
}

#define CHAT "-Y", "hytale.ChatMessage", "-Tfields", "-e", "hytale.ChatMessage.message"

TEST(the_quic_sample_reads_the_same_in_one_pass_and_in_two)
{
	capture.len = 0;
	assert_true(hg_file_read("captures/samples/quic-258.pcapng", 16 << 20, &capture, &toy.err));

	char *once = strdup(dissect(ARGS("-Y", "hytale", "-O", "hytale")));

	assert_contains(once, "[Build: 258]");
	assert_contains(once, "Hytale, SetChunk");
	assert_contains(once, "banned_word");
	assert_null(strstr(once, "Error/Malformed"));
	assert_null(strstr(once, "after the last field"));
	assert_true(!strcmp(once, dissect(ARGS("-2", "-Y", "hytale", "-O", "hytale"))));
	free(once);
}

TEST(an_opaque_packet_is_named_and_is_not_malformed)
{
	json_t *layout = variant_of(BUILD);

	variant_make_opaque(layout, "Connect", "odd");
	variant_make_opaque(layout, "ChatMessage", "odd");
	write_dissector(ARGS("schema", "dissector", "--schema-dir", variant_save(layout, "opaque")));
	begin();
	add_connect(schema->crc);
	add_text("ChatMessage", "message", "one");
	capture_stream();

	const char *shown = dissect(ARGS("-O", "hytale"));

	write_dissector(ARGS("schema", "dissector"));
	assert_contains(shown, "Hytale, ChatMessage");
	assert_contains(shown, "This packet is opaque");
	assert_null(strstr(shown, "Malformed"));
	assert_null(strstr(shown, "hunter2"));
}

TEST(segments_may_be_split_reordered_repeated_and_overlapping)
{
	begin();
	add_connect(schema->crc);
	add_text("ChatMessage", "message", "one");
	add_text("ChatMessage", "message", "tw\xc3\xb6");
	add_segment(0, 0, true);
	for (size_t at = stream.len - 1; at > 0; at--)
		add_segment(at, HG_MIN(stream.len - at, 3), false);
	add_segment(0, 1, false);
	capture_stream();
	assert_string_equal(dissect(ARGS(CHAT)), "one,tw\xc3\xb6\n");
	assert_contains(dissect(ARGS("-2", "-Y", "hytale.name")), " Connect, ChatMessage, ChatMessage\n");
}

TEST(packets_can_be_looked_at_in_any_order)
{
	char folder[512], requests[1024];

	begin();
	add_connect(schema->crc);
	add_text("ChatMessage", "message", "spans two");
	add_segment(0, stream.len - 4, false);
	add_segment(stream.len - 4, 4, false);
	snprintf(folder, sizeof folder, "WIRESHARK_PLUGIN_DIR=%s", scratch_path("plugins"));
	snprintf(requests, sizeof requests,
		 "{'jsonrpc':'2.0','id':1,'method':'load','params':{'file':'%s'}}\n"
		 "{'jsonrpc':'2.0','id':2,'method':'frame','params':{'frame':2,'proto':true}}\n"
		 "{'jsonrpc':'2.0','id':3,'method':'frames'}\n"
		 "{'jsonrpc':'2.0','id':4,'method':'frame','params':{'frame':2,'proto':true}}\n"
		 "{'jsonrpc':'2.0','id':5,'method':'frame','params':{'frame':1,'proto':true}}\n",
		 share("capture", hg_buf_span(&capture)));

	const char *out = strstr(
		run_unprivileged(ARGS("env", folder), ARGS("sharkd", "-"), toy_json(requests)), "\"id\":4");

	assert_non_null(out);
	assert_contains(out, "message: spans two");
	assert_contains(out, "username: Ada");
}

TEST(a_field_points_at_its_bytes)
{
	begin();
	add_connect(schema->crc);
	add_text("ChatMessage", "message", "hi");
	capture_stream();

	char expected[80];

	snprintf(expected, sizeof expected, "size=\"2\" pos=\"%zu\" show=\"hi\" value=\"6869\"",
		 sizeof(struct iphdr) + sizeof(struct tcphdr) + stream.len - 2);
	assert_contains(dissect(ARGS("-Tpdml")), expected);
}

TEST(every_packet_is_read_to_its_end_with_its_texts_masked_as_hygate_masks_them)
{
	struct hg_buf payload = { 0 };
	size_t secrets = 0, masked = 0;

	begin();
	add_connect(schema->crc);
	for (const struct hg_packet_type *packet = schema->packets;
	     packet < schema->packets + schema->packet_count; packet++) {
		struct hg_value *value = new_value(packet->name);
		struct hg_view view;

		for (size_t i = 0; i < packet->type->field_count; i++)
			if (packet->type->fields[i].type->kind == HG_TEXT ||
			    packet->type->fields[i].type->kind == HG_BYTES)
				hg_value_set_bytes(hg_value_field(value, &packet->type->fields[i]),
						   hg_span_of("plain"));
		payload.len = 0;
		if (!hg_value_encode(value, &payload, &toy.err)) /* it needs a union's member */
			continue;
		add_value(packet->name, value);
		if (hg_packet_type_has_secrets(packet)) {
			assert_int_equal(hg_codec_check(toy.codec, packet->type, hg_buf_span(&payload), &view,
							&toy.err),
					 HG_OK);
			hg_mask_secrets(packet, view, value);
			payload.len = 0;
			assert_true(hg_value_encode(value, &payload, &toy.err));
			for (size_t i = 0; i + 3 <= payload.len; i++)
				secrets += !memcmp(payload.p + i, "***", 3);
		}
	}
	hg_buf_fini(&payload);
	capture_stream();

	const char *out = dissect(ARGS("-O", "hytale"));

	for (const char *at = out; (at = strstr(at, ": ***\n")); at++)
		masked++;
	assert_true(secrets > 5);
	assert_int_equal(masked, secrets + 1); /* and the first Connect's */
	assert_null(strstr(out, "hunter2"));
	assert_contains(out, "username: Ada");
	assert_contains(out, "clientType: Game (0)");
	assert_null(strstr(out, "Error/Malformed"));
	assert_null(strstr(out, "after the last field"));
}

TEST(a_bad_payload_gets_a_note_and_the_stream_goes_on)
{
	begin();
	add_connect(schema->crc);
	add_hex("ChatMessage", "");
	add_hex("ChatMessage", "01 05 68");
	add_hex("ChatMessage", "01 ffffffffffff");
	add_hex("WorldSettings", "0102030405");
	add_hex("WorldSettings", "28b52ffd a0 ffffff7f");
	hg_frame_write(&stream, 99999, hg_span_of(""));
	add_text("ChatMessage", "message", "still here");
	hg_buf_add(&stream, toy_bytes("ffffffff 00000000"));
	capture_stream();

	const char *out = dissect(ARGS("-O", "hytale"));

	assert_contains(out, "The payload ends at byte 0");
	assert_contains(out, "The payload ends at byte 3, but a value needs 5 at byte 2");
	assert_contains(out, "The varint at byte 1 is over its limit");
	assert_contains(out, "not a zstd frame");
	assert_contains(out, "expands to more than");
	assert_contains(out, "Build 51 has no packet 99999");
	assert_contains(out, "message: still here");
	assert_contains(out, "A frame's length is -1");
}

TEST(a_compressed_packet_is_expanded_or_says_why_not)
{
	struct hg_value *value = new_value("WorldSettings");

	begin();
	add_connect(schema->crc);
	hg_value_set_int(hg_value_get(value, "worldHeight"), 320);
	add_value("WorldSettings", value);
	capture_stream();

	const char *out = dissect(ARGS("-O", "hytale"));

	assert_contains(out, "Packet name: WorldSettings");
	assert_true(strstr(out, "worldHeight: 320") || strstr(out, "this Wireshark's Lua cannot expand"));
}

TEST(without_connect_only_the_preference_gives_a_build)
{
	begin();
	add_text("ChatMessage", "message", "its start was missed");

	size_t second = stream.len;

	add_text("ChatMessage", "message", "seen from its start");
	add_segment(3, second - 3, false);
	add_segment(second, stream.len - second, false);
	assert_string_equal(dissect(ARGS("-Y", "hytale")), "");
	assert_string_equal(dissect(ARGS("-o", "hytale.build:51", CHAT)), "seen from its start\n");
	write_dissector(ARGS("schema", "dissector", "--build", "51"));
	assert_string_equal(dissect(ARGS(CHAT)), "seen from its start\n");
	write_dissector(ARGS("schema", "dissector"));
}

TEST(an_unknown_crc_says_what_to_do)
{
	begin();
	add_connect(7);
	capture_stream();
	assert_contains(dissect(ARGS("-O", "hytale")),
			"No schema for build 51 (CRC 7); write the dissector again");
}

static void record_open(uint64_t conn, int32_t crc, const char *player)
{
	char json[200];

	snprintf(json, sizeof json, "{\"build\":%d,\"crc\":%d,\"player\":\"%s\"}", BUILD, crc, player);
	hg_record_append(&capture, &(struct hg_record){
					   .kind = HG_RECORD_OPEN, .conn = conn, .body = hg_span_of(json) });
}

/* `edited` may be NULL. */
static void record_chat(uint64_t conn, const char *text, const char *edited)
{
	struct hg_record record = { .kind = HG_RECORD_PACKET, .conn = conn, .stream = 4 };

	stream.len = 0;
	add_text("ChatMessage", "message", text);

	size_t first = stream.len;

	if (edited) {
		add_text("ChatMessage", "message", edited);
		record.verdict = HG_RECORD_EDIT;
		record.rule = hg_span_of("no-swearing");
		record.out = hg_span(stream.p + first, stream.len - first);
	}
	record.frame = hg_span(stream.p, first);
	hg_record_append(&capture, &record);
}

TEST(a_recording_shows_who_sent_what_and_what_became_of_it)
{
	capture.len = 0;
	hg_record_stream_begin(&capture);
	record_open(1, schema->crc, "Ada");
	record_open(2, 7, "Bo");
	record_chat(1, "hello", NULL);
	record_chat(2, "of an unknown build", NULL);
	record_chat(1, "darn", "****");
	hg_record_append(&capture,
			 &(struct hg_record){ .kind = HG_RECORD_GAP, .body = hg_span_of("{\"lost\":3}") });
	hg_record_append(&capture, &(struct hg_record){ .kind = HG_RECORD_CLOSE, .conn = 1 });
	assert_string_equal(dissect(ARGS("-2", CHAT, "-ehygate.player", "-ehygate.dir", "-ehygate.stream",
					 "-ehygate.verdict", "-ehygate.rule")),
			    "hello\tAda\tin\t4\tpass\t\ndarn,****\tAda\tin\t4\tedit\tno-swearing\n");
	assert_string_equal(dissect(ARGS("-Tfields", "-e_ws.col.Info")),
			    "#1 Ada open\n#2 Bo open\n#1 Ada in ChatMessage\n#2 Bo in\n#1 Ada in ChatMessage "
			    "[edit]\n#0 gap\n#1 Ada close\n");
	assert_contains(dissect(ARGS("-Y", "hygate.conn == 2", "-V")),
			"No schema for this connection's build");
	assert_contains(dissect(ARGS("-Y", "hytale.gap", "-V")), "lost");
}

TEST(a_record_in_parts_is_joined_and_a_damaged_one_gets_a_note)
{
	static uint8_t large[3 * HG_PCAPNG_SNAP_BYTES];
	struct hg_record record = { .kind = HG_RECORD_PACKET, .conn = 1 };

	stream.len = capture.len = 0;
	hg_record_stream_begin(&capture);
	record_open(1, schema->crc, "Ada");
	hg_frame_write(&stream, 99999, hg_span(large, sizeof large));
	record.frame = hg_buf_span(&stream);
	hg_record_append(&capture, &record);
	record.frame.len = 3;
	hg_record_append(&capture, &record);
	pcapng_add_packet(&capture, 0, hg_span_of("another program's packet"), hg_span_of(""),
			  hg_span_of(""));
	record_chat(1, "still here", NULL);

	const char *out = dissect(ARGS("-2", "-V"));

	assert_contains(out, "Build 51 has no packet 99999");
	assert_contains(out, "The record is shorter than its packet");
	assert_contains(out, "User encapsulation not handled");
	assert_contains(out, "message: still here");
}

/* A Tree's two offsets may name the same bytes, so each level doubles the values. */
static const char tree_layout[] =
	"{'version':3,'build':900,'crc':7,'game':'x','enum_sizes':{},'enums':{},'unions':{},'structs':{},'"
	"packets':["
	"{'id':1,'name':'Tree','category':'x','direction':'both','channel':'Default','compressed':false,"
	"'null_bytes':1,'fixed_size':1,'var_start':9,'max_size':99999,'fields':["
	"{'name':'end','type':'Tree','null_bit':0,'var':0},{'name':'2nd','type':'Tree','null_bit':1,'var':1}]"
	"}]}";

static void add_tree(size_t depth, const char *level)
{
	struct hg_buf body = { 0 };

	while (depth--)
		hg_buf_add(&body, toy_bytes(level));
	hg_buf_add(&body, toy_bytes("00 ffffffff ffffffff"));
	hg_frame_write(&stream, 1, hg_buf_span(&body));
	hg_buf_fini(&body);
}

TEST(a_schema_file_is_served_with_bounded_depth_and_size)
{
	scratch_write("schemas/tree.json", toy_json(tree_layout));
	write_dissector(
		ARGS("schema", "dissector", "--schema-dir", scratch_path("schemas"), "--build", "900"));
	begin();
	add_tree(1000, "01 00000000 ffffffff");
	add_tree(60, "03 00000000 00000000");
	capture_stream();

	const char *out = dissect(ARGS("-Y", "hytale.Tree.end", "-Tfields", "-e", "_ws.expert.message"));

	assert_contains(out, "Values nest more than 200 deep");
	assert_contains(out, "shows 100000 values at most");
	write_dissector(ARGS("schema", "dissector"));
}

static int setup(void **state)
{
	toy_setup(state);
	catalog = hg_catalog_new(NULL, &toy.err);
	schema = hg_catalog_by_build(catalog, BUILD);
	write_dissector(ARGS("schema", "dissector"));
	return 0;
}

static int teardown(void **state)
{
	child_fini(&tshark);
	hg_buf_fini(&stream);
	hg_buf_fini(&capture);
	hg_catalog_free(catalog);
	return toy_teardown(state);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_quic_sample_reads_the_same_in_one_pass_and_in_two),
		cmocka_unit_test(an_opaque_packet_is_named_and_is_not_malformed),
		cmocka_unit_test(segments_may_be_split_reordered_repeated_and_overlapping),
		cmocka_unit_test(packets_can_be_looked_at_in_any_order),
		cmocka_unit_test(a_field_points_at_its_bytes),
		cmocka_unit_test(every_packet_is_read_to_its_end_with_its_texts_masked_as_hygate_masks_them),
		cmocka_unit_test(a_bad_payload_gets_a_note_and_the_stream_goes_on),
		cmocka_unit_test(a_compressed_packet_is_expanded_or_says_why_not),
		cmocka_unit_test(without_connect_only_the_preference_gives_a_build),
		cmocka_unit_test(an_unknown_crc_says_what_to_do),
		cmocka_unit_test(a_recording_shows_who_sent_what_and_what_became_of_it),
		cmocka_unit_test(a_record_in_parts_is_joined_and_a_damaged_one_gets_a_note),
		cmocka_unit_test(a_schema_file_is_served_with_bounded_depth_and_size),
	};

	return cmocka_run_group_tests(tests, setup, teardown);
}
