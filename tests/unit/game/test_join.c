/* game/client against game/server, with frames passed between them in memory. */
#include "decoders/schema/catalog.h"
#include "game/client.h"
#include "game/message.h"
#include "game/server.h"
#include "tests/support/test.h"

enum { OWN_ID = 7 };

static const struct hg_point spawn = { 10, 64, -20 };
static struct hg_catalog *catalog;

static struct {
	const struct hg_schema *schema;
	struct hg_builder builder;
	struct hg_game_profile profile;
	struct hg_client client;
	struct hg_game_server server;
	struct hg_buf frames[2]; /* not yet delivered, by direction */
	enum hg_client_result client_result;
	enum hg_server_result server_result;
	struct hg_error server_error;
	bool hides_own_entity;
	uint64_t random;
} pair;

static struct hg_value *begin(const char *name)
{
	return hg_builder_begin_named(&pair.builder, pair.schema, name);
}

static void server_sends(void *user, struct hg_builder *builder)
{
	(void)user;
	hg_builder_append(builder, &pair.frames[HG_OUTBOUND]);
}

static void send_built(void)
{
	server_sends(NULL, &pair.builder);
}

static void send_own_entity(void)
{
	hg_put_int(begin("SetClientId"), "clientId", OWN_ID);
	send_built();
	if (pair.hides_own_entity)
		return;

	struct hg_value *entity = hg_put_element(begin("EntityUpdates"), "updates");
	struct hg_value *update = hg_put_element(entity, "updates");

	hg_put_int(entity, "networkId", OWN_ID);
	hg_value_choose(update, "TransformUpdate");
	hg_motion_put_position(&pair.client.motion, hg_value_get(update, "transform.position"), spawn);
	send_built();
}

static void on_stage(void *user, enum hg_server_stage stage)
{
	static const char *const packets[HG_SERVER_PLAYING + 1] = {
		[HG_SERVER_AWAITS_ASSET_REQUEST] = "WorldSettings",
		[HG_SERVER_AWAITS_END_OF_SETUP] = "WorldLoadFinished",
		[HG_SERVER_AWAITS_READY_FOR_CHUNKS] = "JoinWorld",
	};

	(void)user;
	if (packets[stage]) {
		begin(packets[stage]);
		send_built();
	} else if (stage == HG_SERVER_AWAITS_READY_FOR_GAMEPLAY) {
		send_own_entity();
	}
}

static uint64_t on_random(void *user)
{
	(void)user;
	return ++pair.random;
}

static void client_sends(void *user, const struct hg_packet_type *type, const struct hg_value *value)
{
	struct hg_error err;

	(void)user;
	assert_true(hg_codec_frame_value(pair.builder.codec, type, value, &pair.frames[HG_INBOUND], &err));
}

static void deliver(enum hg_dir dir)
{
	struct hg_buf frames = pair.frames[dir];
	struct hg_span rest = hg_buf_span(&frames), payload;
	struct hg_framer framer = { 0 };
	struct hg_frame frame;
	struct hg_error err;
	struct hg_view view;

	pair.frames[dir] = (struct hg_buf){ 0 };
	while (hg_framer_next(&framer, &rest, 1 << 20, &frame) == HG_OK) {
		const struct hg_packet_type *type = hg_schema_packet(pair.schema, frame.id);

		assert_non_null(type);
		assert_true(type->travels[dir]);
		assert_int_equal(
			hg_codec_inflate(pair.builder.codec, type, frame.body, 1 << 20, &payload, &err),
			HG_OK);
		assert_int_equal(hg_codec_check(pair.builder.codec, type->type, payload, &view, &err), HG_OK);
		if (dir == HG_OUTBOUND && pair.client_result == HG_CLIENT_OK)
			pair.client_result = hg_client_take(&pair.client, type, view);
		if (dir == HG_INBOUND && pair.server_result <= HG_SERVER_PLAY)
			pair.server_result =
				hg_game_server_take(&pair.server, type, view, 0, &pair.server_error);
	}
	hg_framer_fini(&framer);
	hg_buf_fini(&frames);
}

static void settle(void)
{
	while (pair.frames[HG_INBOUND].len || pair.frames[HG_OUTBOUND].len) {
		deliver(HG_INBOUND);
		deliver(HG_OUTBOUND);
	}
}

static void end_pair(void)
{
	if (pair.schema)
		hg_builder_fini(&pair.builder);
	hg_buf_fini(&pair.frames[HG_INBOUND]);
	hg_buf_fini(&pair.frames[HG_OUTBOUND]);
	memset(&pair, 0, sizeof pair);
}

/* The client's Connect is not delivered yet. */
static void start(const struct hg_schema *schema, const char *password, struct hg_client_options options)
{
	static const struct hg_server_hooks server_hooks = { server_sends, on_stage, on_random };
	static const struct hg_client_hooks client_hooks = { .send = client_sends };

	end_pair();
	pair.schema = schema;
	hg_builder_init(&pair.builder);
	hg_game_profile_init(&pair.profile, "Ann");
	pair.server = (struct hg_game_server){ .hooks = &server_hooks,
					       .builder = &pair.builder,
					       .password = password };
	hg_game_server_set_schema(&pair.server, schema);
	options.schema = schema;
	options.hooks = &client_hooks;
	options.name = pair.profile.name;
	options.uuid = pair.profile.uuid;
	assert_int_equal(hg_client_start(&pair.client, &options, 0), HG_CLIENT_OK);
}

static void join(const struct hg_schema *schema)
{
	start(schema, NULL, (struct hg_client_options){ 0 });
	settle();
	assert_int_equal(pair.client.stage, HG_CLIENT_PLAYING);
	assert_int_equal(pair.server.stage, HG_SERVER_PLAYING);
}

static void assert_at(struct hg_point at)
{
	assert_memory_equal(&pair.client.pose.at, &at, sizeof at);
}

TEST(every_build_joins_plays_and_leaves)
{
	for (size_t i = 0; i < catalog->count; i++) {
		join(catalog->schemas[i]);
		assert_false(pair.client.was_challenged);
		assert_string_equal(pair.server.player.name, "Ann");
		assert_memory_equal(pair.server.player.uuid, pair.profile.uuid, HG_UUID_BYTES);
		assert_at(spawn);

		assert_true(hg_game_server_ping(&pair.server, 0, 0));
		assert_true(hg_game_server_teleport(&pair.server, &(struct hg_pose){ .at = { 1, 2, 3 } }));
		assert_int_equal(hg_game_server_open_pings(&pair.server), 1);
		settle();
		assert_int_equal(hg_game_server_open_pings(&pair.server), 0);
		assert_false(pair.server.teleport.open);
		assert_at((struct hg_point){ 1, 2, 3 });

		hg_client_leave(&pair.client, (struct hg_view){ 0 });
		settle();
		assert_int_equal(pair.server_result, HG_SERVER_LEFT);
	}
}

TEST(a_password_is_accepted_missing_or_wrong)
{
	static const struct {
		const char *password;
		enum hg_client_result result;
	} cases[] = { { "right", HG_CLIENT_OK },
		      { NULL, HG_CLIENT_NEEDS_PASSWORD },
		      { "wrong", HG_CLIENT_WRONG_PASSWORD } };

	for (size_t i = 0; i < catalog->count; i++) {
		for (size_t c = 0; c < HG_COUNT(cases); c++) {
			start(catalog->schemas[i], "right",
			      (struct hg_client_options){ .password = cases[c].password });
			settle();
			assert_int_equal(pair.client_result, cases[c].result);
			assert_true(pair.client.was_challenged);
			assert_int_equal(hg_client_is_logged_in(&pair.client),
					 cases[c].result == HG_CLIENT_OK);
		}
		start(catalog->schemas[i], "right",
		      (struct hg_client_options){ .password = "wrong", .retries_password = true });
		settle();
		assert_int_equal(pair.server_result, HG_SERVER_REFUSED);
	}
}

TEST(the_client_tells_why_a_login_ends)
{
	static const struct {
		const char *packet;
		enum hg_client_result result;
	} cases[] = {
		{ "AuthGrant", HG_CLIENT_NEEDS_ACCOUNT },
		{ "ClientReferral", HG_CLIENT_REFERRED },
		{ "PasswordAccepted", HG_CLIENT_OUT_OF_TURN },
		{ "WorldSettings", HG_CLIENT_OUT_OF_TURN },
	};

	for (size_t i = 0; i < catalog->count; i++) {
		struct hg_buf phrase = { 0 }, text = { 0 };

		start(catalog->schemas[i], NULL, (struct hg_client_options){ 0 });
		for (size_t c = 0; c < HG_COUNT(cases); c++) {
			const struct hg_packet_type *type =
				hg_schema_packet_named(pair.schema, cases[c].packet);

			assert_int_equal(hg_client_take(&pair.client, type, (struct hg_view){ 0 }),
					 cases[c].result);
		}
		assert_int_equal(hg_client_take(&pair.client, NULL, (struct hg_view){ 0 }),
				 HG_CLIENT_OUT_OF_TURN);
		hg_game_server_disconnect(&pair.server, "Go away.", &phrase);
		deliver(HG_OUTBOUND);
		assert_int_equal(pair.client_result, HG_CLIENT_DISCONNECTED);
		hg_message_text(hg_message_decode(pair.builder.codec, pair.schema, hg_buf_span(&phrase)), 100,
				&text);
		assert_string_equal(hg_buf_text(&text), pair.schema->version >= 3 ? "Go away." : "");
		hg_buf_fini(&phrase);
		hg_buf_fini(&text);
	}
}

TEST(a_template_connect_loses_its_token_and_its_name)
{
	for (size_t i = 0; i < catalog->count; i++) {
		struct hg_builder builder;
		struct hg_error err;
		struct hg_view sent;

		hg_builder_init(&builder);

		struct hg_value *connect = hg_builder_begin_named(&builder, catalog->schemas[i], "Connect");

		hg_put_text(connect, "identityToken", "secret");
		hg_put_text(connect, "username", "Eve");
		hg_put_text(connect, "language", "de-DE");

		struct hg_view template = { builder.packet->type, hg_builder_payload(&builder).p };

		start(catalog->schemas[i], NULL, (struct hg_client_options){ .connect = template });
		assert_int_equal(hg_codec_check(builder.codec, template.type,
						hg_span_skip(hg_buf_span(&pair.frames[HG_INBOUND]),
							     HG_FRAME_HEADER_BYTES),
						&sent, &err),
				 HG_OK);
		assert_false(hg_view_present(hg_view_get(sent, "identityToken")));
		assert_span_is(hg_view_bytes(hg_view_get(sent, "language")), "de-DE");
		settle();
		assert_string_equal(pair.server.player.name, "Ann");
		hg_builder_fini(&builder);
	}
}

TEST(a_teleport_honours_relative_and_ignored_axes)
{
	struct hg_point to = { spawn.x + 5, spawn.y, 100 };

	join(hg_catalog_newest(catalog));

	struct hg_value *teleport = begin("ClientTeleport");

	hg_motion_put_position(&pair.client.motion, hg_value_get(teleport, "modelTransform.position"),
			       (struct hg_point){ 5, -1, 100 });
	assert_true(hg_value_set_int(hg_value_get(teleport, "relativeTransformFields"), 1));
	assert_true(hg_value_set_int(hg_value_get(teleport, "ignoredTransformFields"), 2));
	send_built();
	pair.server.teleport.open = true;
	pair.server.teleport.to = to;
	settle();
	assert_at(to);
	assert_false(pair.server.teleport.open);

	hg_client_acknowledge_teleport(&pair.client, 0, to);
	settle();
	assert_int_equal(pair.server_result, HG_SERVER_VIOLATION);
	assert_contains(pair.server_error.text, "is not open");
}

TEST(time_limits_move_the_join_on_or_end_it)
{
	start(hg_catalog_newest(catalog), NULL, (struct hg_client_options){ 0 });
	pair.hides_own_entity = true;
	settle();
	hg_client_tick(&pair.client, 4999999);
	assert_int_equal(pair.client.stage, HG_CLIENT_ENTERING);
	hg_client_tick(&pair.client, 5000000);
	settle();
	assert_int_equal(pair.server.stage, HG_SERVER_PLAYING);
	assert_true(hg_game_server_tick(&pair.server, 59999999));
	assert_false(hg_game_server_tick(&pair.server, 1));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_build_joins_plays_and_leaves),
		cmocka_unit_test(a_password_is_accepted_missing_or_wrong),
		cmocka_unit_test(the_client_tells_why_a_login_ends),
		cmocka_unit_test(a_template_connect_loses_its_token_and_its_name),
		cmocka_unit_test(a_teleport_honours_relative_and_ignored_axes),
		cmocka_unit_test(time_limits_move_the_join_on_or_end_it),
	};
	struct hg_error err;

	catalog = hg_catalog_new(NULL, &err);

	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	end_pair();
	hg_catalog_free(catalog);
	return failed;
}
