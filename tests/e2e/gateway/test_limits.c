/* The bounds of docs/reference/limits.md that span streams, connections or workers. */
#include <stdio.h>

#include "base/alloc.h"
#include "net/quic/quic.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"
#include "tests/support/wire.h"

enum { MIB = 1 << 20, UNKNOWN_ID = 99999 };

/* The first `sent` bytes of a frame. */
static void send_frame(struct rig_end *from, int64_t stream, size_t size, size_t sent)
{
	uint8_t *body = hg_alloc(size, 1);
	struct hg_buf frame = { 0 };

	hg_frame_write(&frame, UNKNOWN_ID, hg_span(body, size));
	rig_send_raw(from, stream, hg_span(frame.p, HG_MIN(sent, frame.len)));
	hg_buf_fini(&frame);
	free(body);
}

TEST(an_address_gets_only_so_many_connections)
{
	struct rig *rig =
		RIG(.args = ARGS("--workers", "4", "--set", "gateway.max_connections_per_address=2"));
	struct rig_player *ann = rig_join(rig, 258, "Ann"), *bob = rig_join(rig, 258, "Bob");

	assert_contains(rig_await_reason(rig_dial(rig, 258, "Cat")), "Too many");
	rig_await_log(rig, "gateway.max_connections_per_address");
	rig_sync(ann);
	hg_bot_leave(bob->bot);
	rig_await_close(&bob->server);
	rig_await_log(rig, "Bob (127.0.0.1): left\n");
	rig_sync(rig_join(rig, 258, "Dan"));
	assert_null(strstr(child_log(&rig->gateway), "public server"));
	rig_stop(rig);
}

TEST(handshakes_are_counted_over_all_workers)
{
	enum { CROWD = 100 };
	struct rig *rig = RIG(.args = ARGS("--workers", "16"));
	size_t retried = 0;

	wire_start("127.0.0.1:0", 1, false);
	for (int i = 0; i < CROWD; i++)
		hg_link_take_turn(wire_dial(&rig->url, "hytale/3")->link);
	for (int i = 0; i < CROWD; i++) {
		WIRE_UNTIL(wire.dialled[i]->ready);

		const struct hg_quic *quic = wire.dialled[i]->link->state;

		retried += ngtcp2_conn_get_remote_transport_params(quic->conn)->retry_scid_present;
	}
	assert_true(retried > 0);
	wire_stop();
	rig_stop(rig);
}

static size_t count_closed(struct rig_player **players, size_t count)
{
	size_t closed = 0;

	for (size_t i = 0; i < count; i++)
		closed += players[i]->client.closed;
	return closed;
}

TEST(connections_that_each_keep_their_bounds_share_one_more)
{
	struct rig *rig = RIG(.args = ARGS("--workers", "2", "--set", "gateway.max_buffer_megabytes=4"));
	struct rig_player *ann = rig_join(rig, 258, "Ann"), *hoarders[6];
	char name[16];

	for (size_t i = 0; i < HG_COUNT(hoarders); i++) {
		snprintf(name, sizeof name, "Eve%zu", i);
		hoarders[i] = rig_join(rig, 258, name);
	}
	for (size_t i = 0; i < HG_COUNT(hoarders); i++)
		send_frame(&hoarders[i]->client, 2, 4 * MIB, 3 * MIB / 2);
	RIG_UNTIL(rig, count_closed(hoarders, HG_COUNT(hoarders)) >= 4);
	rig_await_log(rig, "gateway.max_buffer_megabytes");
	rig_sync(ann);
	rig_stop(rig);
}

TEST(a_reader_that_stalls_many_streams_cannot_pile_them_up)
{
	struct rig *rig = RIG(0);
	struct rig_player *eve = rig_join(rig, 258, "Eve");

	for (int64_t id = 11; id < 11 + 4 * 20; id += 4) {
		hg_link_pause(eve->client.endpoint->link, id, true);
		send_frame(&eve->server, id, MIB, SIZE_MAX);
	}
	assert_contains(rig_await_reason(eve), "too slow");
	rig_stop(rig);
}

TEST(a_frame_larger_than_the_bound_on_queues_still_passes)
{
	struct rig *rig = RIG(0);
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	send_frame(&ann->server, 0, 17 * MIB, SIZE_MAX);
	rig_sync(ann);
	assert_int_equal(rig_await(&ann->client, "")->frame.len, 17 * MIB + HG_FRAME_HEADER_BYTES);
	rig_stop(rig);
}

TEST(a_line_that_exhausts_a_pattern_is_dropped_with_a_warning)
{
	struct rig *rig = RIG(.rules = "bad: drop ChatMessage if message ~ \"(a|aa)+$\"");
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	rig_send(&ann->client, "ChatMessage",
		 "{'message':'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaah'}");
	rig_sync(ann);
	assert_int_equal(rig_count(&ann->server, "ChatMessage"), 0);
	rig_await_log(rig, "dropped the player's ChatMessage: rule bad");
	rig_stop(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_address_gets_only_so_many_connections),
		cmocka_unit_test(handshakes_are_counted_over_all_workers),
		cmocka_unit_test(connections_that_each_keep_their_bounds_share_one_more),
		cmocka_unit_test(a_reader_that_stalls_many_streams_cannot_pile_them_up),
		cmocka_unit_test(a_frame_larger_than_the_bound_on_queues_still_passes),
		cmocka_unit_test(a_line_that_exhausts_a_pattern_is_dropped_with_a_warning),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
