/* Many slow, silent or noisy connections cost the others nothing. */
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

enum { MIB = 1 << 20, PART_BYTES = 5 * MIB / 2, STALLED = 12 };

/* An AssetPart whose bytes zstd cannot shrink. The caller frees it. */
static struct hg_buf asset_part(const struct rig *rig)
{
	const struct hg_packet_type *type =
		hg_schema_packet_named(hg_catalog_by_build(rig->catalog, 258), "AssetPart");
	struct hg_codec *codec = hg_codec_new(1);
	struct hg_arena arena = { 0 };
	struct hg_value *value = hg_value_new(&arena, type->type);
	uint8_t *noise = hg_arena_alloc(&arena, PART_BYTES, 1);
	struct hg_buf frame = { 0 };
	struct hg_error err;

	assert_int_equal(uv_random(NULL, NULL, noise, PART_BYTES, 0, NULL), 0);
	assert_true(hg_value_set_bytes(hg_value_get(value, "part"), hg_span(noise, PART_BYTES)));
	assert_true(hg_codec_frame_value(codec, type, value, &frame, &err));
	hg_arena_fini(&arena);
	hg_codec_free(codec);
	return frame;
}

static void stall_downloads(struct rig *rig, struct rig_player **crowd, struct hg_span part)
{
	char name[16];

	for (size_t i = 0; i < STALLED; i++) {
		snprintf(name, sizeof name, "Slow%zu", i);
		crowd[i] = rig_join(rig, 258, name);
	}
	for (size_t i = 0; i < STALLED; i++) {
		hg_link_pause(crowd[i]->client.endpoint->link, 0, true);
		rig_send_raw(&crowd[i]->server, 0, part);
	}
}

static void finish_downloads(struct rig_player **crowd, struct hg_span part)
{
	for (size_t i = 0; i < STALLED; i++) {
		assert_false(crowd[i]->client.closed);
		hg_link_pause(crowd[i]->client.endpoint->link, 0, false);
	}
	for (size_t i = 0; i < STALLED; i++)
		assert_true(hg_span_equal(rig_await(&crowd[i]->client, "AssetPart")->frame, part));
}

TEST(stalled_downloads_lose_nobody_and_hold_up_no_reader)
{
	struct rig *rig = RIG(.args = ARGS("--set", "gateway.max_buffer_megabytes=8"));
	struct hg_buf part = asset_part(rig);
	struct rig_player *ann = rig_join(rig, 258, "Ann"), *crowd[STALLED];

	stall_downloads(rig, crowd, hg_buf_span(&part));
	for (int i = 0; i < 3; i++) {
		rig_send_raw(&ann->server, 0, hg_buf_span(&part));
		assert_true(hg_span_equal(rig_await(&ann->client, "AssetPart")->frame, hg_buf_span(&part)));
	}
	/* What the gateway says itself waits for the end of a frame that goes in pieces. */
	assert_int_equal(
		run_hygate(ARGS("ctl", "--state-dir", scratch_path("state"), "say", "hello"), NULL).status,
		0);
	finish_downloads(crowd, hg_buf_span(&part));
	for (size_t i = 0; i < STALLED; i++)
		assert_contains(rig_await_text(&crowd[i]->client, "ServerMessage", "message.rawText"),
				"hello");
	hg_buf_fini(&part);
	rig_stop(rig);
}

TEST(a_large_frame_that_a_rule_reads_waits_for_room_and_is_never_passed_unread)
{
	struct rig *rig = RIG(.rules = "drop AssetPart if player.name == \"Ann\"",
			      .args = ARGS("--set", "gateway.max_buffer_megabytes=8"));
	struct hg_buf part = asset_part(rig);
	struct rig_player *ann = rig_join(rig, 258, "Ann"), *crowd[STALLED];

	stall_downloads(rig, crowd, hg_buf_span(&part));
	rig_send_raw(&ann->server, 0, hg_buf_span(&part));
	finish_downloads(crowd, hg_buf_span(&part));
	rig_sync(ann);
	assert_int_equal(rig_count(&ann->client, "AssetPart"), 0);
	hg_buf_fini(&part);
	rig_stop(rig);
}

static void chat(struct rig_player *player, int lines)
{
	struct hg_span frame = rig_frame(&player->client, "ChatMessage", "{'message':'spam'}");

	for (int i = 0; i < lines; i++)
		rig_send_raw(&player->client, 0, frame);
}

TEST(dropped_packets_count_toward_the_rate_limit)
{
	struct rig *rig = RIG(.rules = "drop ChatMessage");
	struct rig_player *eve = rig_join(rig, 258, "Eve");

	chat(eve, 400);
	rig_sync(eve);
	chat(eve, 100000);
	assert_contains(rig_await_reason(eve), "too many packets");
	rig_await_log(rig, "gateway.max_packets_per_second");
	rig_stop(rig);
}

TEST(a_backlog_that_the_gateway_caused_is_no_flood)
{
	struct rig *rig = RIG(.rules = "drop ChatMessage");
	struct rig_player *ann = rig_join(rig, 258, "Ann");
	uint64_t until_ns = uv_hrtime() + 1000000000;

	assert_int_equal(kill(rig->gateway.pid, SIGSTOP), 0);
	/* Until the signal has been taken, a worker would still read, and rightly see a flood. */
	assert_int_equal(waitpid(rig->gateway.pid, NULL, WUNTRACED), rig->gateway.pid);
	chat(ann, 1500);
	RIG_UNTIL(rig, uv_hrtime() > until_ns);
	assert_int_equal(kill(rig->gateway.pid, SIGCONT), 0);
	rig_sync(ann);
	assert_false(ann->client.closed);
	rig_stop(rig);
}

TEST(a_silent_connection_makes_room_for_a_player)
{
	struct rig *rig = RIG(.auth = true, .args = ARGS("--set", "auth.max_logins=1"));
	struct rig_player *silent = rig_dial_mute(rig, 258);

	RIG_UNTIL(
		rig,
		strstr(run_hygate(ARGS("ctl", "--state-dir", scratch_path("state"), "status", "--json"), NULL)
			       .out,
		       "\"logging_in\":1"));
	rig_sync(rig_join(rig, 258, "Ann"));
	rig_await_close(&silent->client);
	rig_await_log(rig, "had to make room");
	rig_stop(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stalled_downloads_lose_nobody_and_hold_up_no_reader),
		cmocka_unit_test(a_large_frame_that_a_rule_reads_waits_for_room_and_is_never_passed_unread),
		cmocka_unit_test(dropped_packets_count_toward_the_rate_limit),
		cmocka_unit_test(a_backlog_that_the_gateway_caused_is_no_flood),
		cmocka_unit_test(a_silent_connection_makes_room_for_a_player),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
