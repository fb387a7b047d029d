/* The relay: holding a sender back, pacing, and frames that go in pieces. */
#include "base/alloc.h"
#include "tests/fake/world.h"
#include "tests/support/test.h"

enum { UNKNOWN_ID = 99999, CHUNKS = 3 };

static struct hg_link *player, *server;

static void play(const char *const *settings)
{
	fake_start(258, settings);
	player = fake_verify();
	server = fake_server();
	fake_admit(server);
	fake_next(player, "WorldSettings");
}

static struct hg_buf frame_of(size_t bytes)
{
	uint8_t *body = hg_alloc(bytes, 1);
	struct hg_buf frame = { 0 };

	hg_frame_write(&frame, UNKNOWN_ID, hg_span(body, bytes));
	free(body);
	return frame;
}

TEST(a_full_queue_holds_back_its_own_stream_until_it_drains)
{
	struct hg_buf frame = frame_of(HG_RELAY_HIGH_BYTES);

	play(NULL);
	fake_send_raw(server, 7, hg_buf_span(&frame));
	assert_true(server->streams[7].paused);
	assert_false(server->streams[0].paused);
	fake_drain(player, 7);
	assert_false(server->streams[7].paused);
	fake_send_raw(player, 0, hg_buf_span(&frame));
	assert_true(player->streams[0].paused);
	/* A new upstream has an empty queue. */
	hg_session_connect(fake_session(), world.sessions.generation->backends.all);
	assert_false(player->streams[0].paused);
	hg_buf_fini(&frame);
	fake_stop();
}

TEST(sections_leave_at_the_chunk_rate_and_the_stream_ends_after_them)
{
	enum { SECTIONS = 300 };

	play((const char *const[]){ "gateway.chunk_rate", "100", NULL });

	struct hg_span section = fake_frame("SetChunk", "{}");
	const struct fake_stream *out = &player->streams[CHUNKS];

	for (int i = 0; i < SECTIONS; i++)
		fake_send_raw(server, CHUNKS, section);
	server->events->ended(server->user, CHUNKS, false, 0);
	for (int i = 0; i < 40; i++)
		fake_wait(25);
	assert_in_range(out->written.len / section.len, 100, 200);
	assert_true(server->streams[CHUNKS].paused && !out->finished);
	for (int i = 0; i < 100; i++)
		fake_wait(25);
	assert_int_equal(out->written.len, SECTIONS * section.len);
	assert_true(out->finished);
	fake_stop();
}

TEST(nothing_is_written_into_a_frame_that_goes_in_pieces)
{
	struct hg_buf frame = frame_of(1 << 20);
	struct hg_buf *out = &world.links[0].streams[0].written;

	play((const char *const[]){ "gateway.max_buffer_megabytes", "1", NULL });
	fake_send(server, "SetClientId", "{}");
	fake_next(player, "SetClientId");
	fake_send_raw(server, 0, hg_span(frame.p, 1000));
	hg_conn_tell(hg_session_conn(fake_session()), "hello");
	assert_int_equal(out->len, 1000);
	fake_send_raw(server, 0, hg_span_skip(hg_buf_span(&frame), 1000));
	assert_memory_equal(out->p, frame.p, frame.len);
	hg_buf_drop(out, frame.len);
	fake_next(player, "ServerMessage");
	assert_true(server->streams[0].paused);
	hg_buf_fini(&frame);
	fake_stop();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_full_queue_holds_back_its_own_stream_until_it_drains),
		cmocka_unit_test(sections_leave_at_the_chunk_rate_and_the_stream_ends_after_them),
		cmocka_unit_test(nothing_is_written_into_a_frame_that_goes_in_pieces),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
