
#include "base/alloc.h"
#include "decoders/codec.h"
#include "store/entities/entities.h"
#include "tests/support/inspected.h"
#include "tests/support/test.h"
#include "tests/support/updates.h"
#include "tui/model/model.h"

enum { SECOND_US = 1000000 };

static struct hg_model *model;
static const struct hg_schema *schema;
static int64_t now_us;

static void tell(enum hg_record_kind kind, uint64_t conn, const char *json)
{
	char *body = hg_strdup(json);

	for (char *quote = body; (quote = strchr(quote, '\''));)
		*quote = '"';
	hg_model_apply(model,
		       &(struct hg_record){
			       .kind = kind, .conn = conn, .time_us = now_us, .body = hg_span_of(body) });
	free(body);
}

static void join(uint64_t conn, bool with_snapshot)
{
	char *json = hg_format("{'player':'Alice','ip':'10.0.0.1','crc':%d,'build':%d,'snapshot':%s}",
			       schema->crc, schema->build, with_snapshot ? "true" : "false");

	tell(HG_RECORD_OPEN, conn, json);
	free(json);
}

static void begin(void)
{
	hg_model_free(model);
	model = hg_model_new(test_catalog());
	schema = hg_catalog_newest(test_catalog());
	now_us = INT64_C(1800000000000000);
	join(1, false);
}

static struct hg_buf frame_of(const struct hg_packet_type *type, const char *json)
{
	struct hg_codec *codec = hg_codec_new(1);
	struct hg_arena arena = { 0 };
	struct hg_buf frame = { 0 };
	struct hg_error err;

	assert_true(hg_codec_frame_value(codec, type, test_value(&arena, type, json), &frame, &err));
	hg_arena_fini(&arena);
	hg_codec_free(codec);
	return frame;
}

static void take_frame(struct hg_record record, struct hg_span frame)
{
	record.kind = HG_RECORD_PACKET;
	record.conn = 1;
	record.time_us = now_us;
	record.frame = frame;
	hg_model_apply(model, &record);
}

static void take(struct hg_record record, const char *name, const char *json, const char *edited)
{
	const struct hg_packet_type *type = hg_schema_packet_named(schema, name);
	struct hg_buf frame = frame_of(type, json),
		      out = edited ? frame_of(type, edited) : (struct hg_buf){ 0 };

	record.dir = type->travels[HG_OUTBOUND] ? HG_OUTBOUND : HG_INBOUND;
	record.out = hg_buf_span(&out);
	take_frame(record, hg_buf_span(&frame));
	hg_buf_fini(&frame);
	hg_buf_fini(&out);
}

static void pass(const char *name, const char *json)
{
	take((struct hg_record){ 0 }, name, json, NULL);
}

static const struct hg_model_chat *last_line(void)
{
	return hg_model_chat(model, model->chat.end - 1);
}

static struct hg_model_player *alice(void)
{
	return hg_model_player(model, 1);
}

static bool knows(int32_t id)
{
	struct hg_shadow *shadow = hg_conn_shadow(alice()->conn);

	return hg_store_has(hg_entities_store(shadow), hg_entities_find(shadow, id));
}

static void provoke_finding(void)
{
	pass("JoinWorld", "{'clearWorld':true}");
	pass("SetClientId", "{'clientId':1}");
	pass("EntityUpdates", "{'removed':[77]}");
}

TEST(an_open_for_a_known_id_updates_it)
{
	begin();
	tell(HG_RECORD_OPEN, 1, "{'player':'Bob'}");
	assert_int_equal(model->player_count, 1);
	assert_string_equal(alice()->conn->name, "Bob");
	assert_string_equal(alice()->conn->ip, "10.0.0.1");
	assert_ptr_equal(alice()->conn->schema, schema);
}

TEST(players_are_bounded_and_those_who_went_first_make_way)
{
	begin();
	for (uint64_t id = HG_MODEL_PLAYERS + 10; id > 1; id--)
		join(id, false);
	assert_int_equal(model->player_count, HG_MODEL_PLAYERS);
	for (size_t i = 1; i < model->player_count; i++)
		assert_true(model->players[i - 1]->id < model->players[i]->id);
	for (uint64_t id = 200; id >= 200 - HG_MODEL_GONE_PLAYERS; id--)
		tell(HG_RECORD_CLOSE, id, "");
	assert_null(hg_model_player(model, 200));
	assert_true(hg_model_player(model, 199)->is_gone);
}

TEST(packets_are_bounded_by_count_and_by_bytes)
{
	struct hg_buf body = { 0 }, frame = { 0 };

	begin();
	hg_frame_write(&frame, -5, hg_buf_span(&body));
	for (size_t i = 0; i < HG_MODEL_PACKETS + 3; i++)
		take_frame((struct hg_record){ 0 }, hg_buf_span(&frame));
	assert_int_equal(model->packets.first, 3);
	assert_null(hg_model_packet(model, 2));
	assert_true(hg_model_packet(model, 3)->is_undecoded);

	hg_buf_extend(&body, HG_MODEL_PACKET_BYTES / 4);
	frame.len = 0;
	hg_frame_write(&frame, -5, hg_buf_span(&body));
	for (size_t i = 0; i < 5; i++)
		take_frame((struct hg_record){ 0 }, hg_buf_span(&frame));
	assert_int_equal(model->packets.end - model->packets.first, 3);
	hg_buf_fini(&body);
	hg_buf_fini(&frame);
}

TEST(numbers_are_not_reused_after_a_reset)
{
	begin();
	for (size_t i = 0; i < HG_MODEL_CHAT_LINES + 1; i++)
		pass("ChatMessage", "{'message':'hi'}");
	assert_int_equal(model->chat.first, 1);
	hg_model_reset(model);
	assert_int_equal(model->player_count, 0);
	assert_int_equal(model->chat.first, HG_MODEL_CHAT_LINES + 1);
	assert_null(last_line());
}

TEST(a_snapshot_replaces_the_shadow_and_is_no_history)
{
	begin();
	pass("EntityUpdates", "{'updates':[{'networkId':5,'updates':[" AT(1, 2, 3) "]}]}");
	assert_true(knows(5));
	join(1, true);
	take((struct hg_record){ .snapshot = true }, "EntityUpdates",
	     "{'updates':[{'networkId':6,'updates':[" AT(1, 2, 3) "]}]}", NULL);
	assert_false(knows(5));
	assert_true(knows(6));
	assert_int_equal(model->packets.end, 1);
	assert_int_equal(alice()->traffic.packets[HG_OUTBOUND], 1);
}

TEST(a_finding_is_kept_once_across_a_snapshot_and_a_seek)
{
	begin();
	provoke_finding();
	join(1, true);
	provoke_finding();
	assert_int_equal(model->findings.end, 1);

	struct hg_model_finding early = *hg_model_finding(model, 0);

	assert_int_equal(early.finding.entity, 77);
	early.name = early.finding.text = (char[]){ "earlier" };
	hg_model_reset(model);
	hg_model_add_finding(model, &early);
	join(1, true);
	provoke_finding();
	assert_int_equal(model->findings.end - model->findings.first, 1);
	assert_string_equal(hg_model_finding(model, model->findings.first)->finding.text, "earlier");
	assert_int_equal(alice()->findings, 1);
}

TEST(an_edited_line_has_both_texts_and_decodes_to_both)
{
	struct hg_packet packet;

	begin();
	take((struct hg_record){ .verdict = HG_RECORD_EDIT, .rule = hg_span_of("words") }, "ChatMessage",
	     "{'message':'darn it'}", "{'message':'**** it'}");
	assert_string_equal(last_line()->name, "Alice");
	assert_string_equal(last_line()->text, "darn it");
	assert_string_equal(last_line()->became, "**** it");
	assert_string_equal(last_line()->rule, "words");
	assert_int_equal(alice()->rule_hits, 1);
	assert_true(hg_model_decode(model, hg_model_packet(model, 0), &packet));
	assert_span_is(hg_view_bytes(hg_view_get(packet.original, "message")), "darn it");
	assert_span_is(hg_view_bytes(hg_view_get(packet.view, "message")), "**** it");
	pass("ChatMessage", "{'message':'/login hunter2'}");
	assert_null(strstr(last_line()->text, "hunter2"));
}

#define PARAM(key, text) "['" key "',{'$type':'StringParamValue','value':'" text "'}]"

TEST(a_servers_message_is_flattened)
{
	begin();
	pass("ServerMessage",
	     "{'message':{'rawText':'a ','children':[{'rawText':'b "
	     "'},{'messageId':'coins','params':[['n',{'$type':'IntParamValue','value':3}]]}]}}");
	assert_string_equal(last_line()->text, "a b coins n=3");
	pass("ServerMessage", "{'message':{'messageId':'chat','params':[" PARAM("message", "hi") "," PARAM(
				      "username", "Eve") "]}}");
	assert_string_equal(last_line()->text, "Eve: hi");
	pass("ServerMessage", "{}");
	assert_string_equal(last_line()->text, "");
}

TEST(a_long_line_is_cut_between_characters)
{
	struct hg_buf json = { 0 };

	begin();
	hg_buf_printf(&json, "{'message':{'rawText':'");
	for (size_t i = 0; i < 5000; i++)
		hg_buf_printf(&json, "世");
	hg_buf_printf(&json, "'}}");
	pass("ServerMessage", hg_buf_text(&json));

	struct hg_span text = hg_span_of(last_line()->text);

	assert_in_range(text.len, 4000, 4200);
	assert_int_equal(hg_utf8_valid_bytes(text), text.len);
	hg_buf_fini(&json);
}

TEST(statistics_take_over_from_counting)
{
	begin();
	pass("SetClientId", "{'clientId':1}");
	now_us += SECOND_US;
	tell(HG_RECORD_STATISTICS, 1, "{'bytes':[100,1000],'packets':[1,2]}");
	assert_true(alice()->bytes_per_s[HG_OUTBOUND][HG_MODEL_SECONDS - 1] > 0);
	now_us += INT64_C(2) * SECOND_US;
	tell(HG_RECORD_STATISTICS, 1,
	     "{'bytes':[300,5000],'packets':[3,4],'muted':true,'ping_us':{'player_leg':1500}}");
	pass("SetClientId", "{'clientId':1}");
	assert_int_equal(alice()->traffic.packets[HG_OUTBOUND], 4);
	assert_int_equal(alice()->bytes_per_s[HG_OUTBOUND][HG_MODEL_SECONDS - 2], 2000);
	assert_true(alice()->is_muted);
	assert_int_equal(alice()->ping_us[HG_PING_RAW], -1);
	assert_int_equal(hg_pings_over(hg_conn_shadow(alice()->conn), HG_PING_PLAYER_LEG, SECOND_US).max_us,
			 1500);
}

TEST(statistics_bring_the_findings_from_before_the_snapshot_once)
{
	begin();
	pass("SetClientId", "{'clientId':1}");
	for (int i = 0; i < 2; i++)
		tell(HG_RECORD_STATISTICS, 1,
		     "{'found':[7,{'kind':'later','text':''},{'kind':'tick_stall','text':'Stalled.','time':"
		     "1e300}]}");
	assert_int_equal(model->findings.end - model->findings.first, 1);
	assert_int_equal(hg_model_finding(model, model->findings.first)->finding.kind, HG_TICK_STALL);
	assert_string_equal(hg_model_finding(model, model->findings.first)->finding.text, "Stalled.");
}

TEST(damaged_records_cost_nothing_but_themselves)
{
	static const char *const bodies[] = {
		"", "{", "[1]", "{'crc':'x','player':7,'bytes':[-1,{}],'ping_us':3,'lost':-4}"
	};
	static const int64_t times[] = { INT64_MIN, INT64_MAX, 0 };
	struct hg_packet packet;

	begin();
	for (enum hg_record_kind kind = HG_RECORD_PACKET; kind <= HG_RECORD_STATISTICS + 1; kind++) {
		for (size_t i = 0; i < HG_COUNT(bodies) * HG_COUNT(times); i++) {
			now_us = times[i % HG_COUNT(times)];
			tell(HG_RECORD_OPEN, 2, bodies[i % HG_COUNT(bodies)]);
			tell(kind, i % 3, bodies[i % HG_COUNT(bodies)]);
		}
	}
	assert_int_equal(model->packets.end + model->lost + model->generation, 0);

	struct hg_buf frame = frame_of(schema->by_role[HG_ROLE_CHAT_MESSAGE], "{'message':'hello'}");

	for (size_t i = 0; i < frame.len; i++) {
		frame.p[i] ^= 0xff;
		take_frame((struct hg_record){ .verdict = HG_RECORD_EDIT, .out = hg_span_of("junk") },
			   hg_buf_span(&frame));
		frame.p[i] ^= 0xff;
	}
	hg_buf_fini(&frame);
	assert_true(model->packets.end > 0);
	for (uint64_t number = 0; number < model->packets.end; number++) {
		assert_true(hg_model_decode(model, hg_model_packet(model, number), &packet));
		assert_int_equal(packet.error != NULL, hg_model_packet(model, number)->is_undecoded);
	}
	pass("ChatMessage", "{'message':'still here'}");
	assert_string_equal(last_line()->text, "still here");
}

static int end(void **state)
{
	(void)state;
	hg_model_free(model);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_open_for_a_known_id_updates_it),
		cmocka_unit_test(players_are_bounded_and_those_who_went_first_make_way),
		cmocka_unit_test(packets_are_bounded_by_count_and_by_bytes),
		cmocka_unit_test(numbers_are_not_reused_after_a_reset),
		cmocka_unit_test(a_snapshot_replaces_the_shadow_and_is_no_history),
		cmocka_unit_test(a_finding_is_kept_once_across_a_snapshot_and_a_seek),
		cmocka_unit_test(an_edited_line_has_both_texts_and_decodes_to_both),
		cmocka_unit_test(a_servers_message_is_flattened),
		cmocka_unit_test(a_long_line_is_cut_between_characters),
		cmocka_unit_test(statistics_take_over_from_counting),
		cmocka_unit_test(statistics_bring_the_findings_from_before_the_snapshot_once),
		cmocka_unit_test(damaged_records_cost_nothing_but_themselves),
	};

	return cmocka_run_group_tests(tests, NULL, end);
}
