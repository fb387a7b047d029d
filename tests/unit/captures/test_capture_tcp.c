#include "base/rng.h"
#include "tests/support/captures/captured.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

#define UP_BYTES captured.sent[HG_INBOUND].len
#define DOWN_BYTES captured.sent[HG_OUTBOUND].len
#define PING_BYTES (DOWN_BYTES / 40)
#define assert_events(text) assert_string_equal(hg_buf_text(&captured.events), text)

static void assert_ends_as_sent(enum hg_dir dir, size_t len)
{
	const struct hg_buf *got = &captured.got[dir], *sent = &captured.sent[dir];

	assert_true(got->len >= len);
	assert_memory_equal(got->p + got->len - len, sent->p + sent->len - len, len);
}

TEST(segments_in_any_order_with_overlap_and_wrap_give_each_byte_once)
{
	for (uint64_t seed = 0; seed < 100; seed++) {
		struct hg_rng rng = { seed };

		captured_begin_raw();
		captured.first_seq[0] = captured.first_seq[1] = -hg_rng_below(&rng, 600);
		captured_handshake();
		for (int i = 0; i < 60; i++) {
			enum hg_dir dir = hg_rng_below(&rng, 2);
			size_t len = captured.sent[dir].len, from = hg_rng_below(&rng, len);
			size_t to = from + 1 + hg_rng_below(&rng, 90);

			captured_send(dir, to >= len ? TH_FIN : 0, from, HG_MIN(to, len));
		}
		captured_send(HG_OUTBOUND, TH_FIN, 0, DOWN_BYTES);
		captured_send(HG_INBOUND, TH_FIN, 0, UP_BYTES);
		captured_send(HG_INBOUND, TH_FIN, 0, UP_BYTES);
		assert_captured_whole();
		assert_events("(!!)");
		assert_int_equal(captured.flow.stream_bytes, UP_BYTES + DOWN_BYTES);
		assert_int_equal(captured.flow.server.port, CAPTURED_SERVER_PORT);
	}
}

TEST(without_a_syn_connect_still_starts_an_ordinary_connection)
{
	captured_begin_raw();
	captured_send(HG_INBOUND, 0, 10, 30);
	captured_send(HG_INBOUND, 0, 0, 10);
	captured_send(HG_OUTBOUND, 0, 50, DOWN_BYTES);
	captured_send(HG_OUTBOUND, 0, 0, 50);
	captured_send(HG_INBOUND, 0, 30, UP_BYTES);
	assert_captured_whole();
}

TEST(data_may_follow_a_reset)
{
	captured_begin_raw();
	captured_handshake();
	captured_send(HG_INBOUND, 0, 0, UP_BYTES);
	captured_send(HG_OUTBOUND, TH_RST, DOWN_BYTES, DOWN_BYTES);
	captured_send(HG_OUTBOUND, 0, 0, DOWN_BYTES);
	assert_captured_whole();
}

TEST(ports_that_are_used_again_make_a_new_connection)
{
	captured_begin_raw();
	captured_visit();
	captured.first_seq[0] = captured.first_seq[1] = 5;
	captured_visit();
	captured.first_seq[HG_INBOUND] = 1 << 30;
	captured_send(HG_INBOUND, 0, 0, UP_BYTES);
	assert_string_equal(captured_read(NULL), "");
	assert_events("()()()");
	assert_int_equal(captured.got[HG_INBOUND].len, 3 * UP_BYTES);
}

TEST(a_missed_connect_is_explained_or_read_with_the_given_build)
{
	captured_begin_raw();
	for (size_t at = PING_BYTES + 3; at < DOWN_BYTES; at += 7)
		captured_send(HG_OUTBOUND, 0, at, HG_MIN(at + 7, DOWN_BYTES));
	captured_send(HG_INBOUND, 0, 200, UP_BYTES);
	assert_contains(captured_read(NULL), "--build N");
	assert_events("");

	assert_string_equal(captured_read(captured.game.schema), "");
	assert_events("[)");
	assert_int_equal(captured.flow.server.port, CAPTURED_SERVER_PORT);
	assert_int_equal(captured.got[HG_OUTBOUND].len, DOWN_BYTES - 2 * PING_BYTES);
	assert_ends_as_sent(HG_OUTBOUND, DOWN_BYTES - 2 * PING_BYTES);
	assert_ends_as_sent(HG_INBOUND, UP_BYTES - 220);
}

TEST(a_gap_is_given_up_in_time_and_reading_goes_on_at_a_frame)
{
	captured_begin_raw();
	captured_handshake();
	captured_send(HG_INBOUND, 0, 0, UP_BYTES);
	captured_send(HG_OUTBOUND, 0, 0, PING_BYTES + 5);
	captured_send(HG_OUTBOUND, 0, 3 * PING_BYTES + 1, DOWN_BYTES);
	captured.acked[HG_OUTBOUND] = DOWN_BYTES;
	captured.now_us += 2000000;
	captured_send(HG_INBOUND, 0, UP_BYTES, UP_BYTES);

	const char *path = scratch_write_bytes("gap", hg_buf_span(&captured.file));
	struct hg_capture *capture =
		captured_open((struct hg_capture_options){ .paths = &path, .path_count = 1 });

	while (hg_capture_step(capture))
		;
	assert_events("(!");
	assert_int_equal(captured.got[HG_OUTBOUND].len, DOWN_BYTES - 3 * PING_BYTES + 5);
	assert_ends_as_sent(HG_OUTBOUND, DOWN_BYTES - 4 * PING_BYTES);
	assert_contains(captured_drain(capture), "1 gap");
}

TEST(at_an_early_stop_a_hole_that_may_be_filled_is_no_gap)
{
	captured_begin_raw();
	captured_handshake();
	captured_send(HG_INBOUND, 0, 0, UP_BYTES);
	captured_send(HG_OUTBOUND, 0, PING_BYTES, DOWN_BYTES);
	assert_contains(captured_read(NULL), "1 gap");

	const char *path = scratch_write_bytes("hole", hg_buf_span(&captured.file));
	struct hg_capture *capture =
		captured_open((struct hg_capture_options){ .paths = &path, .path_count = 1 });

	hg_capture_stop_early(capture);
	assert_string_equal(captured_drain(capture), "");
}

TEST(a_snap_length_is_named_rather_than_its_gaps)
{
	captured_begin_raw();
	captured_handshake();

	size_t at = captured.file.len;
	uint32_t wire_bytes = 40 + 300;

	captured_record(hg_span(captured_packet(HG_INBOUND, 0, 0, 300)->p, 128));
	memcpy(captured.file.p + at + 24, &wire_bytes, sizeof wire_bytes);
	captured_send(HG_INBOUND, 0, 300, UP_BYTES);
	assert_contains(captured_read(NULL), "tcpdump -s 0");
	assert_null(strstr(hg_buf_text(&captured.notes), "gap"));
	assert_ends_as_sent(HG_INBOUND, UP_BYTES - 320);
}

TEST(a_flood_of_other_connections_neither_counts_nor_crowds_out_the_game)
{
	struct hg_rng rng = { 1 };

	captured_begin_raw();
	captured_handshake();
	captured_send(HG_INBOUND, 0, 0, UP_BYTES);
	for (captured.client_port = 1; captured.client_port < 20000; captured.client_port++) {
		struct hg_buf *packet = captured_packet(HG_INBOUND, 0, 0, 100);

		/* Mostly zeros, as frame headers are. */
		for (size_t i = 40; i < packet->len; i++)
			packet->p[i] = hg_rng_below(&rng, 3) ? 0 : hg_rng_next(&rng);
		packet->p[44] |= 1;
		captured_record(hg_buf_span(packet));
	}
	captured.client_port = 40000;
	captured_send(HG_OUTBOUND, 0, 0, DOWN_BYTES);
	assert_captured_whole();
	assert_events("()");
}

TEST(too_many_game_connections_close_the_longest_silent)
{
	captured_begin_raw();
	for (captured.client_port = 1; captured.client_port <= 4100; captured.client_port++)
		captured_send(HG_INBOUND, 0, 0, 100);
	assert_contains(captured_read(NULL), "the 4 longest silent");
	assert_int_equal(captured.events.len, 2 * 4100);
}

TEST(a_game_on_both_sides_of_a_nat_is_one_connection)
{
	captured_begin_raw();
	for (enum hg_dir dir = HG_INBOUND; dir <= HG_OUTBOUND; dir++) {
		struct hg_buf *packet = captured_packet(dir, 0, 0, captured.sent[dir].len);

		captured_record(hg_buf_span(packet));
		packet->p[dir == HG_INBOUND ? 16 : 12] ^= 1;
		captured_record(hg_buf_span(packet));
	}
	assert_captured_whole();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_game_on_both_sides_of_a_nat_is_one_connection),
		cmocka_unit_test(segments_in_any_order_with_overlap_and_wrap_give_each_byte_once),
		cmocka_unit_test(without_a_syn_connect_still_starts_an_ordinary_connection),
		cmocka_unit_test(data_may_follow_a_reset),
		cmocka_unit_test(ports_that_are_used_again_make_a_new_connection),
		cmocka_unit_test(a_missed_connect_is_explained_or_read_with_the_given_build),
		cmocka_unit_test(at_an_early_stop_a_hole_that_may_be_filled_is_no_gap),
		cmocka_unit_test(a_gap_is_given_up_in_time_and_reading_goes_on_at_a_frame),
		cmocka_unit_test(a_snap_length_is_named_rather_than_its_gaps),
		cmocka_unit_test(a_flood_of_other_connections_neither_counts_nor_crowds_out_the_game),
		cmocka_unit_test(too_many_game_connections_close_the_longest_silent),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
