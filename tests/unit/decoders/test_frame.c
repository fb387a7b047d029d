#include <zstd.h>

#include "tests/support/test.h"
#include "tests/support/toy_schema.h"

static const char *const bodies[] = { "first", "", "the third and last" };

/* Returns how many frames have been seen in all. */
static size_t feed(struct hg_framer *framer, struct hg_span in, size_t seen)
{
	struct hg_frame frame;
	enum hg_err result;

	while ((result = hg_framer_next(framer, &in, 100, &frame)) == HG_OK) {
		assert_true(seen < HG_COUNT(bodies));
		assert_int_equal(frame.id, seen);
		assert_span_is(frame.body, bodies[seen]);
		assert_int_equal(frame.whole.len, HG_FRAME_HEADER_BYTES + frame.length);
		seen++;
	}
	assert_int_equal(result, HG_MORE);
	assert_int_equal(in.len, 0);
	return seen;
}

TEST(frames_come_out_the_same_wherever_the_stream_is_split)
{
	struct hg_buf stream = { 0 };
	struct hg_framer framer = { 0 };

	for (size_t i = 0; i < HG_COUNT(bodies); i++)
		hg_frame_write(&stream, i, hg_span_of(bodies[i]));
	for (size_t a = 0; a <= stream.len; a++) {
		for (size_t b = a; b <= stream.len; b++) {
			size_t seen = feed(&framer, hg_span(stream.p, a), 0);

			seen = feed(&framer, hg_span(stream.p + a, b - a), seen);
			seen = feed(&framer, hg_span(stream.p + b, stream.len - b), seen);
			assert_int_equal(seen, HG_COUNT(bodies));
			assert_int_equal(hg_framer_pending(&framer), 0);
		}
	}
	hg_framer_fini(&framer);
	hg_buf_fini(&stream);
}

TEST(a_whole_frame_is_not_copied_and_a_claimed_length_reserves_nothing)
{
	struct hg_span in = toy_bytes("01000000 05000000 aa 00000040 05000000 bb"), start = in;
	struct hg_framer framer = { 0 };
	struct hg_frame frame;

	assert_int_equal(hg_framer_next(&framer, &in, INT32_MAX, &frame), HG_OK);
	assert_ptr_equal(frame.whole.p, start.p);
	assert_int_equal(hg_framer_next(&framer, &in, INT32_MAX, &frame), HG_MORE);
	assert_int_equal(hg_framer_pending(&framer), 9);
	assert_true(framer.held.room < 1024);
	hg_framer_fini(&framer);
}

TEST(a_bad_length_is_refused_from_its_header_alone)
{
	for (int negative = 0; negative < 2; negative++) {
		struct hg_span in = toy_bytes(negative ? "ffffffff 05000000" : "65000000 05000000");
		struct hg_framer framer = { 0 };
		struct hg_frame frame;

		assert_int_equal(hg_framer_next(&framer, &in, 100, &frame),
				 negative ? HG_MALFORMED : HG_TOOBIG);
		assert_int_equal(frame.id, 5);
		assert_int_equal(frame.length, negative ? -1 : 101);
		hg_framer_fini(&framer);
	}
}

TEST(connect_is_recognised_without_a_schema)
{
	struct hg_frame frame = { .body = toy_bytes("00 feffffff 02010000") };
	int32_t crc, build;

	assert_true(hg_connect_peek(&frame, &crc, &build));
	assert_true(crc == -2 && build == 258);
	frame.body.len--;
	assert_false(hg_connect_peek(&frame, &crc, &build));
}

static enum hg_err inflate_blob(struct hg_span body, size_t max_bytes, struct hg_span *payload)
{
	return hg_codec_inflate(toy.codec, hg_schema_packet_named(toy.schema, "Blob"), body, max_bytes,
				payload, &toy.err);
}

/* A zstd frame that states a size, and holds "hi" in one raw block. */
#define HI(size) "28b52ffd a0 " size " 110000 6869"

TEST(zstd_is_taken_as_the_game_takes_it)
{
	static const char *const refused[][2] = {
		{ "6869", "not zstd" },
		{ "502a4d18 00000000" HI("02000000"), "not zstd" },
		{ "28b52ffd a0 02000000 110000 68", "damaged" },
		{ "28b52ffd 00 00 110000 6869", "does not state the content size" },
		{ HI("01000000"), "does not hold the 1 bytes" },
		{ HI("03000000"), "does not hold the 3 bytes" },
		{ HI("00000001"), "over the game's limit" },
		{ HI("02000000") "00", "junk" },
		{ HI("02000000") HI("02000000"), "junk" },
		{ HI("02000000") "502a4d18 02000000 ff", "junk" },
	};
	struct hg_span payload;

	for (size_t i = 0; i < HG_COUNT(refused); i++) {
		assert_int_equal(inflate_blob(toy_bytes(refused[i][0]), 100, &payload), HG_MALFORMED);
		assert_contains(toy.err.text, refused[i][1]);
	}
	assert_int_equal(inflate_blob(toy_bytes(HI("02000000")), 1, &payload), HG_TOOBIG);
	assert_int_equal(inflate_blob(toy_bytes(HI("02000000") "502a4d18 01000000 ff"), 2, &payload), HG_OK);
	assert_span_is(payload, "hi");
	assert_int_equal(inflate_blob(toy_bytes(""), 2, &payload), HG_OK);
	assert_int_equal(payload.len, 0);
}

TEST(a_compressed_packet_states_its_size_and_an_empty_one_has_no_body)
{
	const struct hg_packet_type *blob = hg_schema_packet_named(toy.schema, "Blob");
	struct hg_span large = hg_span(hg_arena_alloc(&toy.arena, blob->max_bytes + 1, 1), blob->max_bytes);
	struct hg_span payload;
	struct hg_buf out = { 0 };

	assert_true(hg_codec_frame(toy.codec, blob, hg_span("", 0), &out, &toy.err));
	assert_true(hg_span_equal(hg_buf_span(&out), toy_bytes("00000000 03000000")));
	out.len = 0;
	assert_false(hg_codec_frame(toy.codec, blob, hg_span(large.p, large.len + 1), &out, &toy.err));
	assert_true(hg_codec_frame(toy.codec, blob, large, &out, &toy.err));

	struct hg_span body = hg_span_skip(hg_buf_span(&out), HG_FRAME_HEADER_BYTES);

	assert_int_equal(ZSTD_getFrameContentSize(body.p, body.len), large.len);
	assert_int_equal(inflate_blob(body, large.len, &payload), HG_OK);
	assert_true(hg_span_equal(payload, large));
	hg_buf_fini(&out);
}

TEST(a_value_is_framed_with_its_length_and_id)
{
	const struct hg_packet_type *draw = hg_schema_packet_named(toy.schema, "Draw");
	struct hg_buf out = { 0 };

	assert_true(
		hg_codec_frame_value(toy.codec, draw, hg_value_new(&toy.arena, draw->type), &out, &toy.err));
	assert_true(hg_span_equal(hg_buf_span(&out),
				  toy_bytes("0e000000 05000000 00 00000000 ffffffff 00000000 00")));
	hg_buf_fini(&out);
}

TEST(pooled_framers_share_a_frame_only_while_their_bytes_agree)
{
	enum { FRAMERS = 12, BYTES = 100000, PIECE_BYTES = 1200 };
	static uint8_t body[BYTES];
	struct hg_frame_pool pool = { 0 };
	struct hg_framer framers[FRAMERS];
	struct hg_buf streams[FRAMERS] = { 0 };
	size_t fed[FRAMERS] = { 0 }, done = 0;

	/* The first two agree, the third differs half-way, and the rest are more than the pool takes. */
	for (size_t i = 0; i < FRAMERS; i++) {
		framers[i] = (struct hg_framer){ .pool = &pool };
		body[BYTES / 2] = i == 2;
		hg_frame_write(&streams[i], i < 3 ? 0 : i, hg_span(body, BYTES));
	}
	for (size_t turn = 0; done < FRAMERS; turn++) {
		size_t i = turn % FRAMERS;
		struct hg_span in = hg_span_skip(hg_buf_span(&streams[i]), fed[i]);
		struct hg_frame frame;

		in.len = HG_MIN(in.len, PIECE_BYTES + (turn / FRAMERS + i) % 2 * 500);
		fed[i] += in.len;
		for (; hg_framer_next(&framers[i], &in, BYTES, &frame) == HG_OK; done++)
			assert_true(hg_span_equal(frame.whole, hg_buf_span(&streams[i])));
		assert_int_equal(hg_framer_pending(&framers[i]), fed[i] % streams[i].len);
		assert_true(i > 1 || framers[i].held.room < 1024);
	}
	for (size_t i = 0; i < FRAMERS; i++) {
		hg_framer_fini(&framers[i]);
		hg_buf_fini(&streams[i]);
	}
	for (size_t i = 0; i < HG_COUNT(pool.frames); i++)
		assert_null(pool.frames[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(frames_come_out_the_same_wherever_the_stream_is_split),
		cmocka_unit_test(a_whole_frame_is_not_copied_and_a_claimed_length_reserves_nothing),
		cmocka_unit_test(pooled_framers_share_a_frame_only_while_their_bytes_agree),
		cmocka_unit_test(a_bad_length_is_refused_from_its_header_alone),
		cmocka_unit_test(connect_is_recognised_without_a_schema),
		cmocka_unit_test(zstd_is_taken_as_the_game_takes_it),
		cmocka_unit_test(a_compressed_packet_states_its_size_and_an_empty_one_has_no_body),
		cmocka_unit_test(a_value_is_framed_with_its_length_and_id),
	};

	return cmocka_run_group_tests(tests, toy_setup, toy_teardown);
}
