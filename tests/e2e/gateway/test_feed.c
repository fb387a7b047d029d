#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "captures/file/pcapng.h"
#include "captures/record.h"
#include "gateway/services/control/protocol.h"
#include "gateway/services/feed/feed.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

#define WATCH "{\"version\":1,\"verb\":\"watch\"}\n"
#define CTL(...) assert_int_equal(run_hygate(ARGS("ctl", __VA_ARGS__, "--control", control), NULL).status, 0)
#define VIEW_UNTIL(rig, viewer, condition) RIG_UNTIL(rig, (look(viewer), (condition)))

enum { ANN = 1, BOB, CAT, CONNS, READ_BYTES = 1 << 20, PACKET_DATA_AT = 28 };

struct viewer {
	int fd;
	bool has_ended;
	struct hg_buf stream;
	size_t at;
	struct hg_record_reader reader;
	struct seen {
		size_t kinds[HG_RECORD_HISTORY + 1], snapshots, snapshot_packets;
		char statistics[1024]; /* the latest */
	} conns[CONNS];
};

static const char *control;

static struct rig *start(void)
{
	control = scratch_path("feed.sock");
	return RIG(.listen = HG_TCP, .backend = HG_TCP,
		   .rules = "drop ChatMessage if message contains \"rude\"",
		   .args = ARGS("--control", control));
}

static void tell(const struct viewer *viewer, const char *text)
{
	assert_int_equal(send(viewer->fd, text, strlen(text), MSG_NOSIGNAL), strlen(text));
}

static struct viewer *attach(const char *request)
{
	struct viewer *viewer = HG_NEW(struct viewer);
	struct hg_error err;

	viewer->fd = hg_control_dial(control, &err);
	assert_true(viewer->fd >= 0);
	tell(viewer, request);
	return viewer;
}

static void leave(struct viewer *viewer)
{
	close(viewer->fd);
	hg_buf_fini(&viewer->stream);
	hg_record_reader_fini(&viewer->reader);
	free(viewer);
}

static void note(struct viewer *viewer, struct hg_span data)
{
	struct hg_record record;
	struct hg_error err;
	enum hg_err result = hg_record_read(&viewer->reader, data, 0, &record, &err);

	if (result == HG_MORE)
		return;
	assert_int_equal(result, HG_OK);
	assert_true(record.conn < CONNS);

	struct seen *seen = &viewer->conns[record.conn];

	seen->kinds[record.kind]++;
	seen->snapshot_packets += record.snapshot;
	if (record.kind == HG_RECORD_OPEN)
		seen->snapshots += hg_span_contains(record.body, hg_span_of("\"snapshot\":true"));
	/* Only a line of chat, which is a player's, may come without a snapshot. */
	if (record.kind == HG_RECORD_PACKET && record.dir == HG_OUTBOUND)
		assert_true(seen->snapshots);
	if (record.kind == HG_RECORD_STATISTICS)
		snprintf(seen->statistics, sizeof seen->statistics, "%.*s", HG_SPAN_ARG(record.body));
}

static void look(struct viewer *viewer)
{
	struct hg_buf *stream = &viewer->stream;
	uint32_t words[PACKET_DATA_AT / 4];
	ssize_t count;

	while ((count = read(viewer->fd, hg_buf_reserve(stream, READ_BYTES), READ_BYTES)) > 0)
		stream->len += count;
	viewer->has_ended = !count || errno != EAGAIN;
	while (stream->len - viewer->at >= sizeof words && stream->p[0] != '{') {
		memcpy(words, stream->p + viewer->at, sizeof words);
		if (stream->len - viewer->at < words[1])
			return;
		if (words[0] == HG_PCAPNG_PACKET)
			note(viewer, hg_span(stream->p + viewer->at + PACKET_DATA_AT, words[5]));
		viewer->at += words[1];
	}
}

static bool has(const struct viewer *viewer, const char *text)
{
	return hg_span_contains(hg_buf_span(&viewer->stream), hg_span_of(text));
}

static void say(struct rig_player *player, const char *text)
{
	char *json = hg_format("{'message': '%s'}", text);

	rig_send(&player->client, "ChatMessage", json);
	rig_sync(player);
	free(json);
}

TEST(chat_comes_for_everyone_and_other_packets_only_for_the_shown_player)
{
	struct rig *rig = start();
	struct rig_player *ann = rig_join(rig, 258, "Ann"), *bob = rig_join(rig, 258, "Bob");
	struct viewer *viewer = attach(WATCH "{\"show\":1}\r\n\n");

	VIEW_UNTIL(rig, viewer,
		   viewer->conns[ANN].snapshot_packets && viewer->conns[BOB].kinds[HG_RECORD_OPEN]);
	say(bob, "overheard");
	say(bob, "/register hunter2");
	say(ann, "first");
	say(ann, "/login hunter2");
	VIEW_UNTIL(rig, viewer, has(viewer, "/login") && has(viewer, "/register"));
	assert_int_equal(viewer->conns[BOB].kinds[HG_RECORD_PACKET], 2);
	assert_false(has(viewer, "hunter2"));

	tell(viewer, "{\"show\":2}\n");
	VIEW_UNTIL(rig, viewer, viewer->conns[BOB].snapshot_packets);
	say(bob, "second");
	CTL("kick", "Ann");
	VIEW_UNTIL(rig, viewer,
		   viewer->conns[ANN].kinds[HG_RECORD_CLOSE] && has(viewer, "second") &&
			   viewer->conns[BOB].statistics[0]);

	const char *path = scratch_path("feed.pcapng");
	struct hg_error err;

	assert_true(hg_file_write(path, hg_span(viewer->stream.p, viewer->at), 0600, &err));

	struct outcome done = run_hygate(ARGS("read", path, "--json", "-Y", "ChatMessage"), NULL);

	assert_int_equal(done.status, 0);
	assert_non_null(strstr(done.out, "first"));
	assert_non_null(strstr(done.out, "second"));
	assert_non_null(strstr(done.out, "overheard"));
	rig_stop(rig);
	leave(viewer);
}

TEST(statistics_count_from_before_the_viewer_came)
{
	struct rig *rig = start();
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	say(ann, "rude");
	say(ann, "rude again");
	CTL("mute", "Ann");
	CTL("record", "start", "Ann");

	struct viewer *viewer = attach(WATCH);
	json_int_t packets[2], bytes[2], hits;
	int muted, recorded;

	VIEW_UNTIL(rig, viewer, viewer->conns[ANN].statistics[0]);

	json_t *facts = json_loads(viewer->conns[ANN].statistics, 0, NULL);

	assert_int_equal(json_unpack(facts, "{s[II] s[II] sI sb sb}", "packets", &packets[0], &packets[1],
				     "bytes", &bytes[0], &bytes[1], "rule_hits", &hits, "muted", &muted,
				     "recorded", &recorded),
			 0);
	assert_int_equal(packets[0], ann->server.packet_count + 2);
	assert_true(packets[1] > 0 && bytes[0] > packets[0] && bytes[1] > packets[1]);
	assert_int_equal(hits, 2);
	assert_true(muted && recorded);
	assert_true(json_object_size(json_object_get(facts, "ping_us")) > 0);
	assert_int_equal(viewer->conns[ANN].kinds[HG_RECORD_PACKET], 0);
	json_decref(facts);
	leave(viewer);
	rig_stop(rig);
}

TEST(the_findings_of_a_player_who_leaves_at_once_are_told)
{
	struct rig *rig = start();
	struct rig_player *ann = rig_join(rig, 258, "Ann");
	struct viewer *viewer = attach(WATCH);

	VIEW_UNTIL(rig, viewer, viewer->conns[ANN].statistics[0]);
	rig_send(&ann->server, "EntityUpdates", "{'removed':[4242]}");
	rig_sync(ann);
	CTL("kick", "Ann");
	VIEW_UNTIL(rig, viewer, viewer->conns[ANN].kinds[HG_RECORD_CLOSE]);
	assert_true(has(viewer, "removed_unknown_entity"));
	leave(viewer);
	rig_stop(rig);
}

TEST(a_viewer_that_stops_reading_gets_a_gap_and_then_the_present)
{
	struct rig *rig = start();
	struct rig_player *ann = rig_join(rig, 258, "Ann"), *bob = rig_join(rig, 258, "Bob");
	struct viewer *viewer = attach(WATCH "{\"show\":1}\n");
	char *json = hg_format("{'message': {'rawText': '%0*d'}}", 100000, 0);
	struct hg_span frame = rig_frame(&ann->server, "ServerMessage", json);

	VIEW_UNTIL(rig, viewer, viewer->conns[ANN].snapshots && viewer->conns[BOB].kinds[HG_RECORD_OPEN]);
	for (size_t i = 0; i < 120; i++) {
		rig_send_raw(&ann->server, HG_STREAM_DEFAULT, frame);
		rig_sync(ann);
		/* Its CLOSE is then in the backlog that is dropped. */
		if (i == 25) {
			CTL("kick", "Bob");
			rig_await_close(&bob->client);
		}
	}
	rig_join(rig, 258, "Cat");
	VIEW_UNTIL(rig, viewer,
		   viewer->conns[ANN].snapshots == 2 && viewer->conns[CAT].kinds[HG_RECORD_OPEN]);
	assert_int_equal(viewer->conns[0].kinds[HG_RECORD_GAP], 1);
	assert_int_equal(viewer->conns[BOB].kinds[HG_RECORD_CLOSE], 1);
	assert_true(viewer->stream.len < 60 * frame.len);
	say(ann, "caught up");
	VIEW_UNTIL(rig, viewer, has(viewer, "caught up"));
	free(json);
	leave(viewer);
	rig_stop(rig);
}

TEST(garbage_costs_only_its_viewer)
{
	struct rig *rig = start();
	struct rig_player *ann = rig_join(rig, 258, "Ann");
	struct viewer *good = attach(WATCH "{\"show\":1}\n");
	char *endless = hg_format("%*s", 300, "");
	const char *lines[] = {
		"\xff\x01\n", "{\"show\":-1}\n", "{\"show\":\"Ann\"}\n", "{\"show\":1,\"a\":1}\n", "[1]\n",
		endless
	};

	for (size_t i = 0; i < HG_COUNT(lines); i++) {
		struct viewer *bad = attach(WATCH);

		tell(bad, lines[i]);
		VIEW_UNTIL(rig, bad, bad->has_ended);
		leave(bad);
	}
	rig_await_log(rig, "a viewer was disconnected");
	VIEW_UNTIL(rig, good, good->conns[ANN].snapshots);
	say(ann, "still here");
	VIEW_UNTIL(rig, good, has(good, "still here"));
	free(endless);
	leave(good);
	rig_stop(rig);
}

TEST(a_viewer_too_many_is_told_so)
{
	struct rig *rig = start();
	struct viewer *viewers[HG_FEED_VIEWERS + 1];

	for (size_t i = 0; i < HG_COUNT(viewers); i++) {
		viewers[i] = attach(WATCH);
		VIEW_UNTIL(rig, viewers[i], viewers[i]->stream.len);
		assert_int_equal(has(viewers[i], "which is the most"), i == HG_FEED_VIEWERS);
	}
	CTL("status");
	rig_stop(rig);
	for (size_t i = 0; i < HG_COUNT(viewers); i++)
		leave(viewers[i]);
}

static bool is_admitted(struct rig *rig)
{
	struct viewer *viewer = attach(WATCH);

	VIEW_UNTIL(rig, viewer, viewer->stream.len);

	bool admitted = !has(viewer, "which is the most");

	leave(viewer);
	return admitted;
}

TEST(a_frozen_viewer_makes_room_even_if_its_socket_is_not_full)
{
	struct rig *rig = start();
	struct rig_player *ann = rig_join(rig, 258, "Ann");
	struct viewer *viewers[HG_FEED_VIEWERS];
	size_t ended = 0;

	for (size_t i = 0; i < HG_COUNT(viewers); i++) {
		viewers[i] = attach(WATCH "{\"show\":1}\n");
		VIEW_UNTIL(rig, viewers[i], viewers[i]->conns[ANN].snapshots);
	}
	say(ann, "only the oldest reads this");
	VIEW_UNTIL(rig, viewers[0], is_admitted(rig));
	for (size_t i = 0; i < HG_COUNT(viewers); i++) {
		look(viewers[i]);
		ended += viewers[i]->has_ended;
	}
	assert_int_equal(ended, 1);
	assert_false(viewers[0]->has_ended);
	rig_stop(rig);
	for (size_t i = 0; i < HG_COUNT(viewers); i++)
		leave(viewers[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(chat_comes_for_everyone_and_other_packets_only_for_the_shown_player),
		cmocka_unit_test(statistics_count_from_before_the_viewer_came),
		cmocka_unit_test(the_findings_of_a_player_who_leaves_at_once_are_told),
		cmocka_unit_test(a_viewer_that_stops_reading_gets_a_gap_and_then_the_present),
		cmocka_unit_test(garbage_costs_only_its_viewer),
		cmocka_unit_test(a_viewer_too_many_is_told_so),
		cmocka_unit_test(a_frozen_viewer_makes_room_even_if_its_socket_is_not_full),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
