#include <sys/stat.h>

#include "tests/support/rig.h"
#include "tests/support/test.h"

static const char rules[] = "drop ChatMessage if message contains \"banned_word\"\n";

static void assert_plays(struct rig_player *player, bool streams)
{
	rig_forget(&player->client);
	rig_send(&player->client, "ChatMessage", "{'message':'a banned_word'}");
	rig_send(&player->client, "ChatMessage", "{'message':'hello'}");
	assert_string_equal(rig_await_text(&player->server, "ChatMessage", "message"), "hello");

	struct hg_span sent = rig_send(&player->server, "SetChunk", "{'x':9,'localLight':'00ff'}");
	const struct rig_packet *chunk = rig_await(&player->client, "SetChunk");

	assert_true(hg_span_equal(chunk->frame, sent));
	assert_int_equal(chunk->stream, streams ? HG_STREAM_CHUNKS : HG_STREAM_DEFAULT);
}

TEST(every_build_plays_through_one_gateway)
{
	static const int builds[] = { 20, 51, 100, 258 };
	struct rig *rig = RIG(.rules = rules);

	for (size_t i = 0; i < HG_COUNT(builds); i++)
		assert_plays(rig_join(rig, builds[i], (char[]){ 'A' + i, 0 }), true);
	rig_await_log(rig, "D (127.0.0.1): joined");
	rig_assert_no_violations(rig);
	rig_stop(rig);
}

TEST(any_transport_may_face_any_other)
{
	for (enum hg_scheme front = HG_QUIC; front <= HG_TLS; front++) {
		for (enum hg_scheme back = HG_QUIC; back <= HG_TLS; back++) {
			struct rig *rig = RIG(.listen = front, .backend = back, .rules = rules);

			assert_plays(rig_join(rig, 51, "Ann"), front == HG_QUIC);
			rig_assert_no_violations(rig);
			rig_stop(rig);
		}
	}
}

TEST(a_close_keeps_its_code_and_its_bytes)
{
	struct rig *rig = RIG(0);
	struct rig_player *ann = rig_join(rig, 258, "Ann");
	struct hg_close sent = { HG_CLOSE_APPLICATION, 7, hg_span("\xff\0raw", 5) };

	hg_endpoint_close(ann->server.endpoint, &sent);

	const struct hg_close *got = rig_await_close(&ann->client);

	assert_int_equal(got->code, 7);
	assert_true(hg_span_equal(got->reason, sent.reason));
	rig_stop(rig);
}

TEST(a_server_that_is_down_gives_the_player_a_reason)
{
	for (enum hg_scheme scheme = HG_QUIC; scheme <= HG_TCP; scheme++) {
		struct rig *rig = RIG(.listen = scheme, .backend = scheme);

		rig_stop_server(rig);
		assert_contains(rig_await_reason(rig_dial(rig, 51, "Ann")), "cannot be reached");
		rig_await_log(rig, "cannot reach");
		rig_stop(rig);
	}
}

TEST(a_malformed_packet_costs_only_its_sender)
{
	struct rig *rig = RIG(.rules = rules, .args = ARGS("--workers", "1"));
	struct rig_player *ann = rig_join(rig, 258, "Ann"), *eve = rig_join(rig, 258, "Eve");
	struct hg_span frame = rig_frame(&eve->client, "ChatMessage", "{'message':'evil'}");
	struct hg_buf spoilt = { 0 };

	hg_buf_add(&spoilt, frame);
	spoilt.p[spoilt.len - 1] = 0xff;
	rig_send_raw(&eve->client, HG_STREAM_DEFAULT, hg_buf_span(&spoilt));
	hg_buf_fini(&spoilt);
	assert_contains(rig_await_reason(eve), "cannot take");
	rig_await_close(&eve->server);
	assert_int_equal(rig_count(&eve->server, "ChatMessage"), 0);
	rig_await_log(rig, "bad ChatMessage");
	assert_plays(ann, true);
	rig_stop(rig);
}

TEST(a_stalled_stream_holds_the_server_back_and_loses_nothing)
{
	enum { FRAMES = 60, EDITS = 22000 };
	struct rig *rig = RIG(0);
	struct rig_player *ann = rig_join(rig, 258, "Ann");
	struct hg_buf json = { 0 };

	hg_buf_printf(&json, "{'x':1,'cmds':[{}");
	for (int i = 0; i < EDITS; i++)
		hg_buf_printf(&json, ",{}");
	hg_buf_printf(&json, "]}");

	struct hg_span frame = rig_frame(&ann->server, "ServerSetBlocks", hg_buf_text(&json));

	hg_buf_fini(&json);
	hg_link_pause(ann->client.endpoint->link, HG_STREAM_CHUNKS, true);
	for (int i = 0; i < FRAMES; i++)
		rig_send_raw(&ann->server, HG_STREAM_CHUNKS, frame);
	for (int i = 0; i < 50; i++)
		rig_sync(ann);
	assert_true(hg_link_queued(ann->server.endpoint->link, HG_STREAM_CHUNKS) > FRAMES * frame.len / 2);
	hg_link_pause(ann->client.endpoint->link, HG_STREAM_CHUNKS, false);
	RIG_UNTIL(rig, rig_count(&ann->client, "ServerSetBlocks") == FRAMES);
	rig_stop(rig);
}

TEST(streams_that_end_unread_cannot_pile_up)
{
	static uint8_t body[100000];
	struct rig *rig = RIG(0);
	struct rig_player *eve = rig_join(rig, 258, "Eve");
	struct hg_buf frame = { 0 };

	for (int i = 0; i < 10; i++)
		hg_frame_write(&frame, 99999, hg_span(body, sizeof body));
	for (int64_t id = 2; id < 4 * 40; id += 4) {
		hg_link_pause(eve->server.endpoint->link, id, true);
		rig_send_raw(&eve->client, id, hg_buf_span(&frame));
		hg_link_finish(eve->client.endpoint->link, id);
	}
	hg_buf_fini(&frame);
	assert_contains(rig_await_reason(eve), "more than the server takes");
	rig_stop(rig);
}

TEST(stopping_tells_the_players)
{
	struct rig *rig = RIG(0);
	struct rig_player *ann = rig_join(rig, 20, "Ann");

	rig_stop_gateway(rig);
	assert_contains(rig_await_reason(ann), "shutting down");
	rig_await_close(&ann->server);
	rig_stop(rig);
}

TEST(the_certificate_is_private_and_outlasts_a_restart)
{
	const char *path = scratch_path("kept/certificate.pem");
	struct hg_buf shown[2] = { 0 };
	struct stat status;

	for (int run = 0; run < 2; run++) {
		struct rig *rig = RIG(.args = ARGS("--state-dir", scratch_path("kept")));

		hg_buf_add(&shown[run],
			   hg_link_peer_certificate(rig_join(rig, 100, "Ann")->client.endpoint->link));
		rig_stop(rig);
	}
	assert_true(shown[0].len && hg_span_equal(hg_buf_span(&shown[0]), hg_buf_span(&shown[1])));
	assert_int_equal(stat(path, &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);
	hg_buf_fini(&shown[0]);
	hg_buf_fini(&shown[1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_build_plays_through_one_gateway),
		cmocka_unit_test(any_transport_may_face_any_other),
		cmocka_unit_test(a_close_keeps_its_code_and_its_bytes),
		cmocka_unit_test(a_server_that_is_down_gives_the_player_a_reason),
		cmocka_unit_test(a_malformed_packet_costs_only_its_sender),
		cmocka_unit_test(a_stalled_stream_holds_the_server_back_and_loses_nothing),
		cmocka_unit_test(streams_that_end_unread_cannot_pile_up),
		cmocka_unit_test(stopping_tells_the_players),
		cmocka_unit_test(the_certificate_is_private_and_outlasts_a_restart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
