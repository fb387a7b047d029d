#include "base/alloc.h"
#include "tests/support/inspected.h"
#include "tests/support/test.h"

static struct inspected it;

static void begin(const struct hg_inspector_options *options)
{
	inspected_init(&it, 258, options);
	inspected_join(&it);
}

static const char *feed_raw(enum hg_dir dir, const char *name, struct hg_span body)
{
	it.frame.len = 0;
	hg_frame_write(&it.frame, hg_schema_packet_named(it.schema, name)->id, body);
	return inspected_feed(&it, dir, hg_buf_span(&it.frame));
}

#define CUT_SHORT hg_span_of("\1\40short")

TEST(bytes_come_out_the_same_wherever_they_are_cut)
{
	struct hg_buf in = { 0 };

	begin(NULL);
	hg_buf_add(&in, inspected_frame(&it, "EntityUpdates", "{'removed':[1,2,3]}"));
	hg_buf_add(&in, inspected_frame(&it, "WorldLoadFinished", "{}"));
	hg_buf_add(&in, inspected_frame(&it, "Ping", "{'id':9}"));
	for (size_t cut = 0; cut <= in.len; cut++) {
		it.out[HG_OUTBOUND].len = 0;
		inspected_feed(&it, HG_OUTBOUND, hg_span(in.p, cut));
		inspected_feed(&it, HG_OUTBOUND, hg_span_skip(hg_buf_span(&in), cut));
		assert_true(hg_span_equal(hg_buf_span(&it.out[HG_OUTBOUND]), hg_buf_span(&in)));
	}
	hg_buf_fini(&in);
	inspected_fini(&it);
}

TEST(only_reencoding_changes_an_untouched_packet)
{
	for (int reencode = 0; reencode <= 1; reencode++) {
		begin(&(struct hg_inspector_options){ .reencode = reencode });
		assert_contains(feed_raw(HG_INBOUND, "ChatMessage", hg_span_of("\1\2hitail")), "'hi'");
		assert_int_equal(hg_span_contains(hg_buf_span(&it.out[HG_INBOUND]), hg_span_of("tail")),
				 !reencode);
		inspected_fini(&it);
	}
}

static enum hg_verdict pass(void *user, struct hg_packet *packet)
{
	(void)user, (void)packet;
	return HG_PASS;
}

TEST(a_malformed_packet_passes_until_a_filter_applies_to_it)
{
	begin(NULL);
	assert_string_equal(feed_raw(HG_INBOUND, "ChatMessage", CUT_SHORT), "undecoded\n");
	hg_chain_register(it.chain,
			  &(struct hg_adapter){ .filter = pass, .inbound = true, .outbound = true });
	assert_string_equal(feed_raw(HG_OUTBOUND, "ServerMessage", hg_span_of("\1")), "undecoded\n");
	assert_contains(feed_raw(HG_INBOUND, "ChatMessage", CUT_SHORT), "ServerDisconnect");
	assert_contains(it.kick_cause, "ChatMessage");
	assert_contains(it.kick_cause, "message");
	assert_int_equal(it.conn->undecoded[HG_INBOUND], 2);
	inspected_fini(&it);
}

TEST(a_packet_against_its_direction_is_malformed)
{
	begin(&(struct hg_inspector_options){ .kick_malformed = true });
	inspected_feed(&it, HG_INBOUND, inspected_frame(&it, "Ping", "{}"));
	assert_contains(it.kick_cause, "not sent in this direction");
	inspected_fini(&it);
}

TEST(a_large_frame_is_refused_on_its_header)
{
	int32_t header[2] = { HG_LOGIN_FRAME_BYTES + 1, 0 };

	inspected_init(&it, 258, NULL);
	inspected_feed(&it, HG_INBOUND, hg_span(header, sizeof header));
	assert_contains(it.kick_cause, "announced a frame of 65537 bytes");
	inspected_fini(&it);
}

TEST(unfinished_frames_on_many_streams_share_one_limit)
{
	int32_t *half = hg_alloc(HG_PLAYER_FRAME_BYTES, 1);

	begin(NULL);
	half[0] = HG_PLAYER_FRAME_BYTES;
	for (int64_t stream = 0; stream <= 8; stream += 4) {
		assert_string_equal(it.kick_cause, "");
		hg_conn_feed(it.conn, HG_INBOUND, stream, hg_span(half, HG_PLAYER_FRAME_BYTES / 2), 0);
	}
	assert_contains(it.kick_cause, "unfinished frames");
	free(half);
	inspected_fini(&it);
}

TEST(a_player_may_inflate_only_so_much_at_once)
{
	struct hg_buf json = { 0 };

	begin(NULL);
	hg_buf_printf(&json, "{'scene':'%02000000d'}", 0);

	struct hg_span megabyte = inspected_frame(&it, "UpdateMachinimaScene", hg_buf_text(&json));

	for (int i = 0; i < 40; i++, it.now_us += 1000000)
		inspected_feed(&it, HG_INBOUND, megabyte);
	assert_string_equal(it.kick_cause, "");
	for (int i = 0; i < 40; i++)
		inspected_feed(&it, HG_INBOUND, megabyte);
	assert_contains(it.kick_cause, "compressed packets at once");
	hg_buf_fini(&json);
	inspected_fini(&it);
}

TEST(an_unknown_build_is_relayed_undecoded_or_refused)
{
	inspected_init(&it, 258, NULL);
	assert_string_equal(inspected_send(&it, "Connect", "{'protocolCrc':1234}"), "undecoded\n");
	assert_string_equal(inspected_send(&it, "Ping", "{}"), "undecoded\n");
	inspected_fini(&it);

	inspected_init(&it, 258, &(struct hg_inspector_options){ .refuse_unknown_build = true });
	assert_string_equal(inspected_send(&it, "Connect", "{'protocolCrc':1234}"), "");
	assert_contains(it.kick_cause, "CRC 1234");
	inspected_fini(&it);
}

TEST(a_player_who_is_no_longer_decoded_never_joins_and_is_sent_nothing)
{
	inspected_init(&it, 258,
		       &(struct hg_inspector_options){ .guess = hg_catalog_newest(test_catalog()) });
	inspected_send(&it, "Connect", "{'protocolCrc':1234}");
	hg_conn_stop_decoding(it.conn);
	it.delivered.len = 0;
	hg_conn_tell(it.conn, "Welcome");
	assert_int_equal(it.delivered.len, 0);
	assert_false(it.conn->joined);
	inspected_fini(&it);
}

TEST(a_server_packet_that_does_not_decode_still_moves_the_stage)
{
	begin(NULL);
	feed_raw(HG_OUTBOUND, "JoinWorld", hg_span_of(""));
	assert_int_equal(it.conn->stage, HG_STAGE_SETUP);
	feed_raw(HG_OUTBOUND, "SetClientId", hg_span_of(""));
	assert_int_equal(it.conn->stage, HG_STAGE_PLAY);
	assert_int_equal(it.conn->undecoded[HG_OUTBOUND], 2);
	inspected_fini(&it);
}

TEST(a_notice_waits_until_the_client_is_in_a_world)
{
	begin(NULL);
	inspected_send(&it, "JoinWorld", "{}");
	it.delivered.len = 0;
	hg_conn_tell(it.conn, "Welcome");
	assert_int_equal(it.delivered.len, 0);
	assert_contains(inspected_send(&it, "SetClientId", "{}"),
			"SetClientId {'clientId':0}\nServerMessage");
	inspected_fini(&it);
}

static void end_server_streams(void *user, const struct hg_packet *packet)
{
	(void)user;
	hg_conn_end_streams(packet->conn, HG_OUTBOUND);
}

TEST(a_replaced_server_leaves_no_unfinished_frame)
{
	struct hg_buf in = { 0 };

	begin(NULL);
	hg_buf_add(&in, inspected_frame(&it, "Ping", "{'id':1}"));
	hg_buf_add(&in, inspected_frame(&it, "Ping", "{'id':2}"));
	inspected_feed(&it, HG_OUTBOUND, hg_span(in.p, 9));
	hg_conn_end_streams(it.conn, HG_OUTBOUND);
	assert_int_equal(hg_conn_unfinished_bytes(it.conn, HG_OUTBOUND), 0);

	/* From inside a watcher, the packet in hand still leaves, and the bytes behind it do not. */
	hg_chain_register(it.chain, &(struct hg_adapter){ .watch = end_server_streams, .outbound = true });
	inspected_feed(&it, HG_OUTBOUND, hg_span(in.p, 9));
	it.out[HG_OUTBOUND].len = 0;
	inspected_feed(&it, HG_OUTBOUND, hg_span_skip(hg_buf_span(&in), 9));
	assert_true(hg_span_equal(hg_buf_span(&it.out[HG_OUTBOUND]), hg_span(in.p, in.len / 2)));
	assert_contains(inspected_send(&it, "Ping", "{'id':3}"), "'id':3");
	hg_buf_fini(&in);
	inspected_fini(&it);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bytes_come_out_the_same_wherever_they_are_cut),
		cmocka_unit_test(only_reencoding_changes_an_untouched_packet),
		cmocka_unit_test(a_malformed_packet_passes_until_a_filter_applies_to_it),
		cmocka_unit_test(a_packet_against_its_direction_is_malformed),
		cmocka_unit_test(a_large_frame_is_refused_on_its_header),
		cmocka_unit_test(unfinished_frames_on_many_streams_share_one_limit),
		cmocka_unit_test(a_player_may_inflate_only_so_much_at_once),
		cmocka_unit_test(an_unknown_build_is_relayed_undecoded_or_refused),
		cmocka_unit_test(a_player_who_is_no_longer_decoded_never_joins_and_is_sent_nothing),
		cmocka_unit_test(a_server_packet_that_does_not_decode_still_moves_the_stage),
		cmocka_unit_test(a_notice_waits_until_the_client_is_in_a_world),
		cmocka_unit_test(a_replaced_server_leaves_no_unfinished_frame),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
