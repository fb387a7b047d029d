#include "decoders/frame.h"
#include "gateway/services/record/visits.h"
#include "tests/support/test.h"

enum { TICK_MS = 200, QUIET_RATE = 20000, MAX_PLAYERS = 150 };

static const uint8_t zeros[1 << 20];

/* Plays for so long, with the first player at a rate of their own. Gives the least time that a dump of the
 * first, and of any other, held in the second half. */
static void play(struct hg_flights *all, size_t count, size_t first_rate, uint64_t seconds, double least[2])
{
	struct hg_flight *flights[MAX_PLAYERS];

	least[0] = least[1] = (double)seconds;
	for (size_t i = 0; i < count; i++)
		flights[i] = hg_flight_new(all);
	for (uint64_t now_ms = 0; now_ms < seconds * 1000; now_ms += TICK_MS) {
		for (size_t i = 0; i < count; i++) {
			if (hg_flight_tend(flights[i], now_ms))
				hg_flight_begin_segment(flights[i], hg_span(zeros, 1000), NULL, now_ms);
			hg_flight_add(flights[i],
				      hg_span(zeros, (i ? QUIET_RATE : first_rate) * TICK_MS / 1000), now_ms);
			if (now_ms > seconds * 500)
				least[i > 0] = HG_MIN(least[i > 0], hg_flight_seconds(flights[i]));
			assert_true(all->bytes <= all->max_bytes);
		}
	}
	for (size_t i = 0; i < count; i++)
		hg_flight_free(flights[i]);
	assert_int_equal(all->bytes, 0);
}

TEST(the_default_budget_holds_the_window_of_a_crowd_beside_a_flood)
{
	struct hg_flights all = { .max_bytes = 1 << 30, .window_ms = 20000, .follows_players = true };
	double least[2];

	play(&all, MAX_PLAYERS, 5000000, 44, least);
	assert_true(least[1] >= 20);
}

TEST(under_pressure_a_busy_player_keeps_about_the_time_of_the_others)
{
	struct hg_flights all = { .max_bytes = 4 << 20, .window_ms = 60000 };
	double least[2];

	play(&all, 11, 10 * QUIET_RATE, 60, least);
	assert_true(least[0] >= 2.5);
	assert_true(least[1] >= 2.5);
}

TEST(under_pressure_a_flood_leaves_the_others_their_time)
{
	struct hg_flights all = { .max_bytes = 4 << 20, .window_ms = 60000 };
	double least[2];

	play(&all, 11, 5000000, 60, least);
	assert_true(least[1] >= 2.5);
}

TEST(a_body_that_repeats_cannot_make_a_dump_larger_than_the_budget)
{
	struct hg_flights all = { .max_bytes = 4 << 20, .window_ms = 60000 };
	struct hg_flight *flight = hg_flight_new(&all);
	struct hg_record record = { .kind = HG_RECORD_PACKET, .frame = hg_span(zeros, 100000) };
	struct hg_shareable body = { .bytes = hg_span_skip(record.frame, HG_FRAME_HEADER_BYTES) };
	struct hg_buf dump = { 0 };

	for (uint64_t now_ms = 0; now_ms < 100000; now_ms += TICK_MS) {
		if (hg_flight_tend(flight, now_ms))
			hg_flight_begin_segment(flight, hg_span(zeros, 1000), NULL, now_ms);
		hg_flight_add_packet(flight, &record, &body, now_ms);
	}
	hg_flight_copy(flight, &dump);
	assert_in_range(dump.len, 1 << 20, 4 << 20);
	assert_true(all.bytes < 200000);
	hg_flight_free(flight);
	assert_int_equal(all.bytes, 0);
	hg_blob_release(body.blob);
	hg_buf_fini(&dump);
}

TEST(a_snapshot_shares_its_sections_and_is_whole_or_absent_at_any_budget)
{
	enum { SECTIONS = 40, BETWEEN_BYTES = 16 };
	struct hg_shared_record sections[SECTIONS];
	struct hg_buf others = { 0 }, whole = { 0 };
	size_t kept = 0;

	for (size_t i = 0; i < SECTIONS; i++) {
		struct hg_span between = hg_span("0123456789abcdef", i % 3 == 1 ? 0 : BETWEEN_BYTES);
		struct hg_blob *body = hg_blob_new(hg_span(zeros, 10000 + i));
		struct hg_record record = {
			.kind = HG_RECORD_PACKET, .conn = 3, .dir = HG_OUTBOUND, .stream = 3, .snapshot = true
		};
		struct hg_buf frame = { 0 };

		hg_buf_add(&others, between);
		hg_buf_add(&whole, between);
		sections[i] =
			(struct hg_shared_record){ others.len, record, { (int32_t)body->len, 131 }, body };
		hg_frame_write(&frame, 131, hg_blob_span(body));
		record.frame = hg_buf_span(&frame);
		hg_record_append(&whole, &record);
		hg_buf_fini(&frame);
	}
	for (size_t max_bytes = 0; max_bytes < 1 << 20; max_bytes += 10000) {
		struct hg_flights all = { .max_bytes = max_bytes, .window_ms = 60000 };
		struct hg_flight *flights[] = { hg_flight_new(&all), hg_flight_new(&all) };

		for (size_t i = 0; i < HG_COUNT(flights); i++)
			hg_flight_begin_segment(flights[i], hg_buf_span(&others),
						&(struct hg_shared_records){ sections, SECTIONS }, 0);
		assert_true(all.bytes <= HG_MIN(max_bytes, 500000));
		for (size_t i = 0; i < HG_COUNT(flights); i++) {
			struct hg_buf dump = { 0 };

			hg_flight_copy(flights[i], &dump);
			assert_true(hg_flight_is_paused(flights[i])
					    ? !dump.len
					    : hg_span_equal(hg_buf_span(&dump), hg_buf_span(&whole)));
			kept += i && dump.len;
			hg_buf_fini(&dump);
			hg_flight_free(flights[i]);
		}
		assert_int_equal(all.bytes, 0);
	}
	assert_true(kept > 30);
	for (size_t i = 0; i < SECTIONS; i++)
		hg_blob_release(sections[i].body);
	hg_buf_fini(&others);
	hg_buf_fini(&whole);
}

static bool is_anyone(const struct hg_visitor *visitor, const void *user)
{
	(void)user;
	return visitor->name[0];
}

TEST(a_visit_is_kept_for_five_minutes_if_its_player_had_joined)
{
	struct hg_visits visits;
	struct hg_visitor found;

	hg_visits_init(&visits, NULL);
	visits.flights.max_bytes = 1 << 20;
	for (uint64_t id = 1; id <= 2; id++) {
		struct hg_flight *flight = hg_flight_new(&visits.flights);
		struct hg_player_visit *visit = hg_visits_begin(&visits, id, flight);

		hg_flight_begin_segment(flight, hg_span(zeros, 1000), NULL, 0);
		if (id == 1)
			hg_visits_name(visit, &(struct hg_conn){ .name = "Ann" });
		hg_visits_end(visit, 0);
	}
	hg_visits_expire(&visits, HG_VISIT_KEEP_MS - 1);
	assert_true(hg_visits_find(&visits, is_anyone, NULL, &found));
	assert_int_equal(found.conn_id, 1);
	assert_int_equal(visits.flights.bytes, 1000);
	hg_visits_expire(&visits, HG_VISIT_KEEP_MS);
	assert_false(hg_visits_find(&visits, is_anyone, NULL, &found));
	assert_int_equal(visits.flights.bytes, 0);
	hg_visits_fini(&visits);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_default_budget_holds_the_window_of_a_crowd_beside_a_flood),
		cmocka_unit_test(under_pressure_a_busy_player_keeps_about_the_time_of_the_others),
		cmocka_unit_test(under_pressure_a_flood_leaves_the_others_their_time),
		cmocka_unit_test(a_body_that_repeats_cannot_make_a_dump_larger_than_the_budget),
		cmocka_unit_test(a_snapshot_shares_its_sections_and_is_whole_or_absent_at_any_budget),
		cmocka_unit_test(a_visit_is_kept_for_five_minutes_if_its_player_had_joined),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
