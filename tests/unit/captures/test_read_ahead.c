#include <inttypes.h>
#include <stdio.h>

#include "base/table.h"
#include "captures/record.h"
#include "tests/support/captures/captured.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

/* Together they are several times what the queue holds. */
enum { VISITS = 12, VISIT_BYTES = 500000 };

static struct hg_capture *capture;
static struct hg_buf seen;
static size_t opened, closed;

static void note(const char *what, const struct hg_flow *flow)
{
	hg_buf_printf(&seen, "%s %u %" PRIu64 " %.*s\n", what, flow->client.port, flow->stream_bytes,
		      HG_SPAN_ARG(hg_capture_comment(capture)));
}

static void on_opened(void *user, struct hg_flow *flow)
{
	(void)user;
	flow->user = flow;
	opened++;
	note("opened", flow);
}

static void on_data(void *user, struct hg_flow *flow, enum hg_dir dir, int64_t stream, struct hg_span bytes,
		    int64_t time_us)
{
	(void)user;
	assert_ptr_equal(flow->user, flow);
	hg_buf_printf(&seen, "%d %" PRId64 " %" PRIx64 " %" PRId64 " ", dir, stream, hg_hash(bytes), time_us);
	note("data", flow);
}

static void on_broken(void *user, struct hg_flow *flow, enum hg_dir dir, int64_t stream)
{
	(void)user, (void)dir, (void)stream;
	note("broken", flow);
}

static void on_closed(void *user, struct hg_flow *flow)
{
	(void)user;
	closed++;
	note("closed", flow);
}

static void on_record(void *user, struct hg_flow *flow, const struct hg_record *record, const json_t *facts)
{
	(void)user, (void)flow, (void)facts;
	hg_buf_printf(&seen, "record %d\n", record->kind);
}

static void add_visit(int number)
{
	struct hg_buf *sent = &captured.sent[HG_OUTBOUND];
	char comment[32];

	captured.client_port++;
	captured.acked[HG_INBOUND] = captured.acked[HG_OUTBOUND] = 0;
	captured_handshake();
	captured_send(HG_INBOUND, 0, 0, captured.sent[HG_INBOUND].len);
	for (size_t at = 0; at + 1000 <= sent->len; at += 1000) {
		snprintf(comment, sizeof comment, "at %zu", at);
		captured.comment = hg_span_of(at % 7000 ? "" : comment);
		if (number % 3 || at != 50000)
			captured_send(HG_OUTBOUND, 0, at, at + 1000);
	}
	captured.comment = hg_span(NULL, 0);
	if (number % 2)
		captured_send(HG_INBOUND, TH_RST, captured.sent[HG_INBOUND].len,
			      captured.sent[HG_INBOUND].len);
}

static void make_capture(void)
{
	struct hg_buf *sent = &captured.sent[HG_OUTBOUND];

	captured_begin_raw();
	while (sent->len < VISIT_BYTES) {
		hg_buf_reserve(sent, sent->len);
		hg_buf_add(sent, hg_buf_span(sent));
	}
	for (int i = 0; i < VISITS; i++)
		add_visit(i);
}

static void open_capture(bool reads_ahead)
{
	static const struct hg_flow_events events = { on_opened, on_data,   on_broken,
						      on_closed, on_record, NULL };
	static const char *path;
	struct hg_error err;

	path = scratch_write_bytes("file", hg_buf_span(&captured.file));
	capture = hg_capture_open(
		&(struct hg_capture_options){ .paths = &path, .path_count = 1, .catalog = test_catalog() },
		&events, NULL, &err);
	assert_non_null(capture);
	seen.len = opened = closed = 0;
	if (reads_ahead)
		hg_capture_read_ahead(capture);
}

/* Returns the events and the notes, which the caller frees. */
static char *read_capture(bool reads_ahead, size_t max_steps)
{
	struct hg_problems notes = { 0 };

	open_capture(reads_ahead);
	while (max_steps-- && hg_capture_step(capture))
		assert_true(hg_capture_progress(capture) >= 0);
	hg_capture_catch_up(capture);
	hg_capture_finish(capture, &notes);
	hg_capture_free(capture);
	for (size_t i = 0; i < notes.count; i++)
		hg_buf_printf(&seen, "%s\n", notes.lines[i]);
	hg_problems_fini(&notes);
	return strdup(hg_buf_text(&seen));
}

static void assert_same_ahead(const char *expected_part)
{
	char *plain = read_capture(false, SIZE_MAX), *ahead = read_capture(true, SIZE_MAX);

	assert_contains(plain, expected_part);
	assert_true(!strcmp(plain, ahead));
	free(plain);
	free(ahead);
}

TEST(events_comments_and_notes_are_the_same_from_the_second_thread)
{
	make_capture();
	captured.file.len -= 5;
	assert_same_ahead("cut short");
	assert_int_equal(closed, VISITS);
	assert_contains(hg_buf_text(&seen), "broken");
	assert_contains(hg_buf_text(&seen), "at 7000");
}

TEST(a_recording_after_a_capture_is_read_in_its_turn)
{
	make_capture();
	hg_record_stream_begin(&captured.file);
	hg_record_append(&captured.file, &(struct hg_record){ .kind = HG_RECORD_OPEN,
							      .conn = 1,
							      .time_us = captured.now_us,
							      .body = hg_span_of("{}") });
	assert_same_ahead("record 1");
	assert_int_equal(closed, VISITS + 1);
}

TEST(a_reading_that_ends_early_closes_what_it_opened)
{
	make_capture();
	free(read_capture(true, 4));
	assert_in_range(opened, 1, VISITS - 1);
	assert_int_equal(closed, opened);
}

TEST(freeing_a_capture_midway_raises_nothing)
{
	make_capture();
	open_capture(true);
	hg_capture_step(capture);
	seen.len = 0;
	hg_capture_free(capture);
	assert_int_equal(seen.len, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(events_comments_and_notes_are_the_same_from_the_second_thread),
		cmocka_unit_test(a_recording_after_a_capture_is_read_in_its_turn),
		cmocka_unit_test(a_reading_that_ends_early_closes_what_it_opened),
		cmocka_unit_test(freeing_a_capture_midway_raises_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
