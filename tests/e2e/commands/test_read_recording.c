#include "base/alloc.h"
#include "base/file.h"
#include "captures/record.h"
#include "tests/support/inspected.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

static struct inspected maker;
static struct hg_buf file;

static void add(struct hg_record record)
{
	record.conn = record.conn ? record.conn : 40;
	record.time_us = INT64_C(1800000000000000) + (int64_t)file.len;
	hg_record_append(&file, &record);
}

static void add_open(int32_t crc, const char *more)
{
	char *json =
		hg_format("{\"build\":258,\"crc\":%d,\"player\":\"Ann\",\"ip\":\"192.0.2.1\"%s}", crc, more);

	add((struct hg_record){ .kind = HG_RECORD_OPEN, .body = hg_span_of(json) });
	free(json);
}

static void add_packet(struct hg_record record, const char *name, const char *json)
{
	record.kind = HG_RECORD_PACKET;
	record.dir =
		hg_schema_packet_named(maker.schema, name)->travels[HG_INBOUND] ? HG_INBOUND : HG_OUTBOUND;
	record.frame = inspected_frame(&maker, name, json);
	add(record);
}

static void begin(void)
{
	inspected_init(&maker, 258, NULL);
	hg_record_stream_begin(&file);
}

static const char *save(void)
{
	const char *path = scratch_write_bytes("game.pcapng", hg_buf_span(&file));

	hg_buf_fini(&file);
	inspected_fini(&maker);
	return path;
}

TEST(verdicts_are_those_recorded_unless_rules_are_tried)
{
	struct hg_buf edited = { 0 };

	begin();
	add_open(maker.schema->crc, "");
	hg_buf_add(&edited, inspected_frame(&maker, "ChatMessage", "{'message':'a ***'}"));
	add_packet((struct hg_record){ .verdict = HG_RECORD_EDIT,
				       .rule = hg_span_of("polite"),
				       .out = hg_buf_span(&edited) },
		   "ChatMessage", "{'message':'a cad'}");
	add_packet((struct hg_record){ .injected = true }, "ServerMessage",
		   "{'message':{'rawText':'Manners!'}}");
	add((struct hg_record){ .kind = 99, .body = hg_span_of("from a later release") });
	hg_buf_fini(&edited);

	const char *path = save();
	struct outcome outcome = run_hygate(ARGS("read", path), NULL);

	assert_string_equal(outcome.log, "");
	assert_contains(outcome.out, "  1 Ann              -> ChatMessage                      7  [edit "
				     "polite] \"a cad\" => \"a ***\"\n");
	assert_contains(outcome.out, "[by hygate] \"Manners!\"\n");
	outcome = run_hygate(ARGS("read", path, "--rules",
				  scratch_write("r", "new: drop any if player.ip == \"192.0.2.1\"")),
			     NULL);
	assert_contains(outcome.out, "[drop new] \"a cad\"\n");
	assert_contains(outcome.out, "[by hygate] \"Manners!\"\n");
}

TEST(a_snapshot_feeds_the_store_alone_and_replaces_what_it_had)
{
	begin();
	add_open(maker.schema->crc, "");
	add_packet((struct hg_record){ 0 }, "EntityUpdates", "{'updates':[{'networkId':111}]}");
	add((struct hg_record){ .kind = HG_RECORD_GAP, .body = hg_span_of("{\"lost\":7}") });
	add_open(maker.schema->crc, ",\"snapshot\":true");
	add_packet((struct hg_record){ .snapshot = true }, "EntityUpdates",
		   "{'updates':[{'networkId':222}]}");

	const char *path = save();
	struct outcome outcome = run_hygate(ARGS("read", path, "--state"), NULL);

	assert_contains(outcome.out, "\"entities\":[{\"id\":222,");
	assert_contains(outcome.log, "left out 7 record(s)");
	assert_null(strstr(run_hygate(ARGS("read", path), NULL).out, "updated: 222"));
}

TEST(a_snapshots_history_keeps_findings_and_lets_the_checks_go_on)
{
	static const char history[] = "{\"store\":[true],\"fates\":[[101,2]],"
				      "\"findings\":[{\"kind\":\"tick_stall\",\"text\":\"Earlier.\"}]}";

	begin();
	add_open(maker.schema->crc, ",\"snapshot\":true");
	add_packet((struct hg_record){ .snapshot = true }, "JoinWorld", "{'clearWorld':true}");
	add((struct hg_record){ .kind = HG_RECORD_HISTORY, .body = hg_span_of("not JSON") });
	add((struct hg_record){ .kind = HG_RECORD_HISTORY, .body = hg_span_of(history) });
	add_packet((struct hg_record){ 0 }, "EntityUpdates", "{'removed':[101,777]}");

	struct outcome outcome = run_hygate(ARGS("read", save(), "--findings"), NULL);

	assert_contains(outcome.out, "Earlier.");
	assert_contains(outcome.out, "Entity 777 was removed");
	assert_null(strstr(outcome.out, "Entity 101"));
}

TEST(a_step_is_listed_in_blocks)
{
	begin();
	add_open(maker.schema->crc, "");
	add_packet((struct hg_record){ 0 }, "ClientMovement", "{'relativePosition':{'x':2229,'z':-10000}}");
	assert_contains(run_hygate(ARGS("read", save()), NULL).out, "by x=0.2229 y=0 z=-1");
}

TEST(a_recording_brings_its_schema_and_large_packets_come_whole)
{
	struct hg_buf layout = { 0 }, json = { 0 };
	struct hg_error err;

	begin();
	assert_true(hg_file_read("decoders/schemas/build-258.json", 1 << 20, &layout, &err));

	uint8_t *crc = memmem(layout.p, layout.len, "\"crc\":-", 7);

	assert_non_null(crc);
	crc[6] = ' ';
	add((struct hg_record){ .kind = HG_RECORD_SCHEMA, .body = hg_buf_span(&layout) });
	add_open(-maker.schema->crc, "");
	hg_buf_printf(&json, "{'motd':'%0600000d','maxPlayers':12}", 0);
	add_packet((struct hg_record){ 0 }, "ServerInfo", hg_buf_text(&json));
	hg_buf_fini(&layout);
	hg_buf_fini(&json);

	const char *rules = scratch_write("r", "full: drop ServerInfo");
	struct outcome outcome =
		run_hygate(ARGS("read", save(), "-Y", "ServerInfo.maxPlayers == 12", "--rules", rules), NULL);

	assert_string_equal(outcome.log, "");
	assert_contains(outcome.out, "[drop full] motd=\"000");
}

TEST(a_later_format_is_named)
{
	begin();
	add_open(maker.schema->crc, "");

	uint8_t *head = memmem(file.p, file.len, "HYGR", 4);

	assert_non_null(head);
	head[4]++;

	struct outcome outcome = run_hygate(ARGS("read", save()), NULL);

	assert_contains(outcome.log, "the recording has format 2");
	assert_int_equal(outcome.status, 1);
}

TEST(a_connection_has_its_number_in_the_log_too)
{
	begin();
	add_open(maker.schema->crc, "");
	add_packet((struct hg_record){ 0 }, "ChatMessage", "{'message':'hi'}");

	const char *path = save();

	assert_contains(run_hygate(ARGS("read", path, "--json"), NULL).out, "\"log_conn\":40");
	assert_contains(run_hygate(ARGS("read", path, "--state"), NULL).out, "\"log_conn\":40");
	assert_contains(run_hygate(ARGS("read", path, "--stats", "--json"), NULL).out, "\"log_conn\":40");
	assert_contains(run_hygate(ARGS("read", path, "--stats"), NULL).out, "1: Ann (#40 in the log)");
	assert_null(strstr(run_hygate(ARGS("read", "captures/samples/tcp-51.pcapng", "--json"), NULL).out,
			   "log_conn"));
}

TEST(a_moment_can_be_pasted_from_the_log_or_from_ctl)
{
	static const char *const after[] = { "2027-01-15T08:00:00.001Z", "2027-01-15 10:00:00.001" };
	static const char *const before[] = { "2027-01-15T07:59:59.9Z", "2027-01-15 09:59:59.9" };

	begin();
	add_open(maker.schema->crc, "");
	add_packet((struct hg_record){ 0 }, "ChatMessage", "{'message':'hi'}");

	const char *path = save();

	setenv("TZ", "EET-2", 1);
	for (size_t i = 0; i < HG_COUNT(after); i++) {
		assert_contains(run_hygate(ARGS("read", path, "--at", after[i]), NULL).out, "ChatMessage");
		assert_string_equal(run_hygate(ARGS("read", path, "--at", before[i]), NULL).out, "");
	}
	assert_int_equal(run_hygate(ARGS("read", path, "--at", "2027-01-15 noon"), NULL).status, 2);
	unsetenv("TZ");
}

static void add_player(uint64_t conn, const char *name, int x, bool sees_sheep)
{
	char *open = hg_format("{\"build\":258,\"crc\":%d,\"player\":\"%s\"}", maker.schema->crc, name);
	char *own = hg_format("{'updates':[{'networkId':1,'updates':[{'$type':'TransformUpdate','transform':{"
			      "'position':{'x':%d}}}]}]}",
			      x);
	struct hg_record record = { .conn = conn };

	add((struct hg_record){ .kind = HG_RECORD_OPEN, .conn = conn, .body = hg_span_of(open) });
	add_packet(record, "JoinWorld", "{'clearWorld':true}");
	add_packet(record, "SetClientId", "{'clientId':1}");
	add_packet(record, "EntityUpdates", own);
	if (sees_sheep)
		add_packet(record, "EntityUpdates", "{'updates':[{'networkId':7}]}");
	free(open);
	free(own);
}

TEST(why_cites_a_neighbour_whichever_connection_ends_first)
{
	begin();
	add_player(1, "Ann", 0, false);
	add_player(2, "Bob", 3, true);
	add_player(3, "Cy", 8, false);

	const char *out = run_hygate(ARGS("read", save(), "--why", "7"), NULL).out;

	assert_contains(out, "Bob, 3 blocks away, sees it");
	assert_contains(out, "Bob, 5 blocks away, sees it");
}

TEST(a_moment_includes_records_that_were_written_after_later_ones)
{
	begin();
	add_player(1, "Ann", 0, false);
	hg_record_append(&file, &(struct hg_record){ .kind = HG_RECORD_PACKET,
						     .conn = 1,
						     .time_us = INT64_C(1800000002000000),
						     .dir = HG_INBOUND,
						     .frame = inspected_frame(&maker, "ChatMessage",
									      "{'message':'late'}") });
	hg_record_append(&file, &(struct hg_record){ .kind = HG_RECORD_CLOSE,
						     .conn = 1,
						     .time_us = INT64_C(1800000003000000) });
	add_player(2, "Bob", 3, true);

	const char *path = save(), *out = run_hygate(ARGS("read", path, "--at", "+1s"), NULL).out;

	assert_contains(out, "Bob");
	assert_null(strstr(out, "ChatMessage"));
	assert_contains(run_hygate(ARGS("read", path, "--at", "+1s", "--why", "7"), NULL).out,
			"Bob, 3 blocks away");
}

TEST(a_loss_before_the_moment_is_told)
{
	begin();
	add_open(maker.schema->crc, "");
	add((struct hg_record){ .kind = HG_RECORD_GAP, .body = hg_span_of("{\"lost\":7}") });
	hg_record_append(&file, &(struct hg_record){ .kind = HG_RECORD_CLOSE,
						     .conn = 40,
						     .time_us = INT64_C(1800000003000000) });
	assert_contains(run_hygate(ARGS("read", save(), "--at", "+1s", "--state"), NULL).log,
			"left out 7 record(s)");
}

TEST(two_runs_may_give_one_number_to_different_players)
{
	begin();
	add_open(maker.schema->crc, ",\"uuid\":\"00000000-0000-4000-8000-000000000001\"");
	add_packet((struct hg_record){ 0 }, "ChatMessage", "{'message':'one'}");
	hg_record_stream_begin(&file);
	add_open(maker.schema->crc, ",\"uuid\":\"00000000-0000-4000-8000-000000000002\"");
	add_packet((struct hg_record){ 0 }, "ChatMessage", "{'message':'two'}");
	assert_contains(run_hygate(ARGS("read", save(), "--stats"), NULL).out, "Total of 2 connections");
}

TEST(a_file_that_is_interrupted_is_no_success)
{
	struct child reader;

	begin();
	add_open(maker.schema->crc, "");
	for (int i = 0; i < 20000; i++)
		add_packet((struct hg_record){ 0 }, "ChatMessage", "{'message':'hi'}");

	/* The listing is larger than a pipe, so the signal comes while a write waits. */
	char *script = hg_format(
		"mkfifo \"$0\"; { read -r line; sleep 0.3; kill -INT $$; sleep 0.1; cat; } <\"$0\" & "
		"exec \"$HYGATE\" read '%s' >\"$0\"",
		save());

	child_start_program(&reader, "sh", ARGS("-c", script, scratch_path("listing")), NULL);
	assert_int_equal(child_wait(&reader), 1);
	assert_contains(child_log(&reader), "interrupted");
	child_fini(&reader);
	free(script);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(verdicts_are_those_recorded_unless_rules_are_tried),
		cmocka_unit_test(a_snapshot_feeds_the_store_alone_and_replaces_what_it_had),
		cmocka_unit_test(a_snapshots_history_keeps_findings_and_lets_the_checks_go_on),
		cmocka_unit_test(a_step_is_listed_in_blocks),
		cmocka_unit_test(a_recording_brings_its_schema_and_large_packets_come_whole),
		cmocka_unit_test(a_later_format_is_named),
		cmocka_unit_test(a_connection_has_its_number_in_the_log_too),
		cmocka_unit_test(a_moment_can_be_pasted_from_the_log_or_from_ctl),
		cmocka_unit_test(why_cites_a_neighbour_whichever_connection_ends_first),
		cmocka_unit_test(a_moment_includes_records_that_were_written_after_later_ones),
		cmocka_unit_test(a_loss_before_the_moment_is_told),
		cmocka_unit_test(two_runs_may_give_one_number_to_different_players),
		cmocka_unit_test(a_file_that_is_interrupted_is_no_success),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
