/* A server's stream that waits while a large frame is decoded elsewhere. */
#include <unistd.h>

#include "base/alloc.h"
#include "decoders/decoding.h"
#include "filters/tracker.h"
#include "gateway/offload.h"
#include "store/tables.h"
#include "tests/fake/world.h"
#include "tests/support/test.h"

enum { CHUNKS = 3 };

static struct hg_link *player, *server;
static struct hg_buf sent;
static int wakes;

static void on_wake(void *user)
{
	(void)user;
	wakes++;
}

static void play(void)
{
	fake_start(258, (const char *const[]){ "gateway.chunk_rate", "0", NULL });
	hg_inspector_allow_waiting(world.sessions.inspector, on_wake, NULL);
	player = fake_verify();
	server = fake_server();
	fake_admit(server);
	fake_next(player, "WorldSettings");
	wakes = 0;
}

static void stop(void)
{
	hg_buf_fini(&sent);
	fake_stop();
}

static void add_large(int x)
{
	char *json = hg_format("{'x':%d,'localLight':'%0*d'}", x, 4 * HG_LARGE_FRAME_BYTES, 0);

	hg_buf_add(&sent, fake_frame("SetChunk", json));
	free(json);
}

static void add_pings(int count)
{
	struct hg_span ping = fake_frame("Ping", "{}");

	while (count--)
		hg_buf_add(&sent, ping);
}

static struct hg_decoding *next_decoding(void)
{
	struct hg_decoding *decoding = NULL;

	while (hg_inspector_resume(world.sessions.inspector, 1, &decoding) && !decoding)
		;
	return decoding;
}

/* Returns how many frames were decoded elsewhere. */
static int resume_all(void)
{
	int count = 0;

	for (struct hg_decoding *decoding; (decoding = next_decoding()); count++)
		hg_decoding_run(decoding);
	return count;
}

static void assert_all_arrived(int64_t stream)
{
	assert_true(hg_span_equal(hg_buf_span(&player->streams[stream].written), hg_buf_span(&sent)));
}

TEST(only_its_own_stream_waits_for_a_large_frame)
{
	play();
	add_large(1);
	add_pings(1);
	fake_send_raw(server, CHUNKS, hg_buf_span(&sent));
	assert_int_equal(wakes, 1);
	assert_true(server->streams[CHUNKS].paused);
	assert_int_equal(player->streams[CHUNKS].written.len, 0);
	assert_int_equal(hg_conn_unfinished_bytes(hg_session_conn(fake_session()), HG_OUTBOUND), sent.len);
	fake_send(server, "Ping", "{}");
	fake_next(player, "Ping");
	assert_false(server->streams[0].paused);

	assert_int_equal(resume_all(), 1);
	assert_all_arrived(CHUNKS);
	assert_false(server->streams[CHUNKS].paused);
	assert_int_equal(hg_session_conn(fake_session())->undecoded[HG_OUTBOUND], 0);
	stop();
}

TEST(a_large_frame_that_repeats_arrives_unchanged_from_its_shared_copy)
{
	enum { LIGHT_BYTES = 200000 };
	char *light = hg_alloc(LIGHT_BYTES + 1, 1);
	uint32_t noise = 1;

	for (size_t i = 0; i < LIGHT_BYTES; i++)
		light[i] = (char)('0' + ((noise = noise * 1664525 + 1013904223) >> 29));

	char *json = hg_format("{'x':1,'localLight':'%s'}", light);

	play();
	for (int i = 0; i < 4; i++) {
		hg_buf_add(&sent, fake_frame("SetChunk", json));
		add_pings(i % 2);
	}
	assert_true(sent.len > 4 * (size_t)(32 << 10));
	fake_send_raw(server, CHUNKS, hg_buf_span(&sent));
	resume_all();
	assert_all_arrived(CHUNKS);
	stop();
	free(json);
	free(light);
}

TEST(packets_keep_their_order_however_the_bytes_are_cut)
{
	for (size_t piece = 1; piece < 100000; piece *= 7) {
		play();
		for (int x = 0; x < 3; x++) {
			add_large(x);
			add_pings(x * 1000);
		}
		for (size_t at = 0; at < sent.len; at += piece)
			fake_send_raw(server, 0, hg_span(sent.p + at, HG_MIN(piece, sent.len - at)));
		assert_int_equal(resume_all(), 3);
		assert_all_arrived(0);
		assert_false(server->streams[0].paused);
		stop();
	}
}

TEST(a_frame_that_waits_on_two_streams_is_decoded_once)
{
	play();
	add_large(1);
	fake_send_raw(server, 0, hg_buf_span(&sent));
	fake_send_raw(server, CHUNKS, hg_buf_span(&sent));
	assert_int_equal(resume_all(), 1);
	assert_all_arrived(0);
	assert_all_arrived(CHUNKS);
	/* The memo has it now, so it only takes its turn. */
	fake_send_raw(server, 7, hg_buf_span(&sent));
	assert_int_equal(player->streams[7].written.len, 0);
	assert_int_equal(resume_all(), 0);
	assert_all_arrived(7);
	stop();
}

TEST(a_large_frame_that_does_not_decode_is_counted_and_passed)
{
	play();
	add_large(1);
	sent.p[0]--;
	sent.len--;
	fake_send_raw(server, 0, hg_buf_span(&sent));
	assert_int_equal(resume_all(), 1);
	assert_all_arrived(0);
	assert_int_equal(hg_session_conn(fake_session())->undecoded[HG_OUTBOUND], 1);
	stop();
}

TEST(a_stream_ends_after_what_waits_on_it)
{
	play();
	add_large(1);
	add_large(2);
	fake_send_raw(server, CHUNKS, hg_buf_span(&sent));

	struct hg_decoding *under_way = next_decoding();

	server->events->ended(server->user, CHUNKS, false, 0);
	assert_all_arrived(CHUNKS);
	assert_true(player->streams[CHUNKS].finished);
	hg_decoding_run(under_way);
	assert_int_equal(resume_all(), 0);
	stop();
}

TEST(the_last_words_of_a_server_that_closes_are_not_lost_behind_a_large_frame)
{
	play();
	add_large(1);
	hg_buf_add(&sent, fake_frame("ServerDisconnect", "{}"));
	fake_send_raw(server, 0, hg_buf_span(&sent));
	fake_hang_up(server, &(struct hg_close){ .kind = HG_CLOSE_APPLICATION });
	assert_all_arrived(0);
	assert_true(player->was_closed);
	stop();
}

TEST(a_result_is_not_given_to_another_frame_when_its_own_is_gone)
{
	play();
	add_large(1);
	sent.p[0]--;
	sent.len--;
	fake_send_raw(server, 0, hg_buf_span(&sent));

	struct hg_decoding *under_way = next_decoding();

	hg_session_connect(fake_session(), world.sessions.generation->backends.all);
	server = fake_server();
	fake_admit(server);
	sent.len = 0;
	add_large(2);
	fake_send_raw(server, CHUNKS, hg_buf_span(&sent));
	hg_decoding_run(under_way);
	assert_int_equal(resume_all(), 1);
	assert_all_arrived(CHUNKS);
	assert_int_equal(hg_session_conn(fake_session())->undecoded[HG_OUTBOUND], 0);
	stop();
}

static enum hg_verdict kick(void *user, struct hg_packet *packet)
{
	(void)user;
	hg_conn_kick(packet->conn, "Bye.", "a test");
	return HG_DROP;
}

TEST(a_filter_judges_a_frame_that_has_waited)
{
	play();
	hg_chain_register(hg_inspector_chain(world.sessions.inspector),
			  &(struct hg_adapter){ .filter = kick, .outbound = true });
	add_large(1);
	add_pings(1);
	fake_send_raw(server, CHUNKS, hg_buf_span(&sent));
	assert_false(player->was_closed);
	assert_int_equal(resume_all(), 1);
	assert_true(player->was_closed);
	assert_int_equal(player->streams[CHUNKS].written.len, 0);
	stop();
}

static enum hg_verdict rename_block(void *user, struct hg_packet *packet)
{
	(void)user;
	hg_value_set_text(
		hg_value_get(hg_value_at(hg_value_get(hg_packet_edit(packet), "blockTypes"), 0), "name"),
		"Edited");
	return HG_PASS;
}

TEST(the_store_gets_the_table_that_was_delivered)
{
	for (int is_edited = 0; is_edited <= 1; is_edited++) {
		play();

		struct hg_inspector *inspector = world.sessions.inspector;
		struct hg_tracker *tracker = hg_tracker_new(
			inspector, &(struct hg_shadow_limits)HG_SHADOW_LIMITS_DEFAULT, NULL, NULL);
		char *json = hg_format("{'type':'Init','blockTypes':[[7,{'name':'Stone','item':'%0*d'}]]}",
				       2 * HG_LARGE_FRAME_BYTES, 0);

		if (is_edited)
			hg_chain_register(hg_inspector_chain(inspector),
					  &(struct hg_adapter){ .filter = rename_block, .outbound = true });
		fake_send(server, "UpdateBlockTypes", json);
		assert_int_equal(resume_all(), 1);
		assert_string_equal(
			hg_tables_name(hg_conn_shadow(hg_session_conn(fake_session())), HG_TABLE_BLOCKS, 7),
			is_edited ? "Edited" : "Stone");
		fake_hang_up(player, &(struct hg_close){ .kind = HG_CLOSE_APPLICATION });
		fake_wait(1);
		hg_tracker_free(tracker);
		free(json);
		stop();
	}
}

TEST(a_player_may_leave_while_a_stream_waits)
{
	play();
	add_large(1);
	fake_send_raw(server, 0, hg_buf_span(&sent));
	fake_hang_up(player, &(struct hg_close){ .kind = HG_CLOSE_APPLICATION });
	assert_int_equal(resume_all(), 0);
	stop();
}

/* These run on the worker, which owns the fake world while an offload is started. */

static void send_with_offload(void *offload)
{
	hg_offload_start(offload, world.sessions.inspector);
	fake_send_raw(server, CHUNKS, hg_buf_span(&sent));
}

static void count_arrived(void *bytes)
{
	*(size_t *)bytes = player->streams[CHUNKS].written.len;
}

static void stop_offload(void *offload)
{
	hg_offload_stop(offload);
}

static void send_and_stop_offload(void *offload)
{
	send_with_offload(offload);
	hg_offload_stop(offload);
}

TEST(an_offload_takes_up_what_waits_each_time_and_nothing_once_it_is_stopped)
{
	struct hg_offload offload;
	struct hg_error err;
	struct hg_thread *worker = hg_thread_new("worker", &err);
	struct hg_buf *written;

	play();
	written = &player->streams[CHUNKS].written;
	assert_true(worker && hg_offload_init(&offload, worker, &err));
	for (int round = 0; round < 2; round++) {
		size_t arrived = 0;

		add_large(2 * round);
		add_pings(5000);
		add_large(2 * round + 1);
		hg_thread_call(worker, send_with_offload, &offload);
		for (int i = 0; arrived < sent.len; i++) {
			assert_true(i < 3000);
			usleep(10000);
			hg_thread_call(worker, count_arrived, &arrived);
		}
		hg_thread_call(worker, stop_offload, &offload);
		assert_all_arrived(CHUNKS);
		written->len = sent.len = 0;
	}
	add_large(4);
	hg_thread_call(worker, send_and_stop_offload, &offload);
	hg_offload_fini(&offload);
	hg_thread_free(worker);
	assert_int_equal(written->len, 0);
	stop();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_its_own_stream_waits_for_a_large_frame),
		cmocka_unit_test(a_large_frame_that_repeats_arrives_unchanged_from_its_shared_copy),
		cmocka_unit_test(packets_keep_their_order_however_the_bytes_are_cut),
		cmocka_unit_test(a_frame_that_waits_on_two_streams_is_decoded_once),
		cmocka_unit_test(a_large_frame_that_does_not_decode_is_counted_and_passed),
		cmocka_unit_test(a_stream_ends_after_what_waits_on_it),
		cmocka_unit_test(the_last_words_of_a_server_that_closes_are_not_lost_behind_a_large_frame),
		cmocka_unit_test(a_result_is_not_given_to_another_frame_when_its_own_is_gone),
		cmocka_unit_test(a_filter_judges_a_frame_that_has_waited),
		cmocka_unit_test(the_store_gets_the_table_that_was_delivered),
		cmocka_unit_test(a_player_may_leave_while_a_stream_waits),
		cmocka_unit_test(an_offload_takes_up_what_waits_each_time_and_nothing_once_it_is_stopped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
