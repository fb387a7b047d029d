/* A player logs in at the real gateway and plays on NettyServer.java. The server's lines come from a
 * rehearsal with the stand-in server. */
#include <stdio.h>

#include "base/file.h"
#include "base/rng.h"
#include "net/certificate.h"
#include "sim/server/server.h"
#include "tests/interop/script.h"
#include "tests/support/test.h"

#define PLAYER "Ann"
#define PASSWORD "open sesame"
#define FAREWELL "That is all for today."

enum { SECTIONS = 128, SECTION_BYTES = 32 << 10, MAX_FILE_BYTES = 1 << 20 };

struct play {
	const struct hg_schema *schema;
	struct script script;
	struct hg_buf close_reason;
	struct child netty;
	struct rig *rig;
	struct rig_player *player;
};

static void write_chat(struct play *play, struct rig_end *end, const char *line)
{
	hg_put_text(hg_endpoint_begin(end->endpoint, "ChatMessage"), "message", line);
	script_read(&play->script, play->schema, "ChatMessage", hg_builder_frame(end->endpoint->builder));
}

/* Noise does not compress, so that the sections fill the windows many times over. */
static void write_sections(struct play *play, struct hg_builder *builder)
{
	static uint8_t noise[SECTION_BYTES];
	struct hg_rng rng = { 1 };

	for (int x = 0; x < SECTIONS; x++) {
		struct hg_value *section = hg_builder_begin_named(builder, play->schema, "SetChunk");

		for (size_t i = 0; i < sizeof noise; i++)
			noise[i] = hg_rng_next(&rng);
		hg_put_int(section, "x", x);
		hg_put_bytes(section, "localLight", hg_span(noise, sizeof noise));
		script_send(&play->script, play->schema, "SetChunk", hg_builder_frame(builder));
	}
}

static void write_close(struct play *play, struct hg_builder *builder)
{
	hg_put_text(hg_builder_begin_struct(builder, hg_schema_type(play->schema, "FormattedMessage")),
		    "rawText", FAREWELL);
	hg_buf_add(&play->close_reason, play->schema->version >= HG_GAME_FORMATTED_CLOSE_VERSION
						? hg_builder_payload(builder)
						: hg_span_of(FAREWELL));
	script_close(&play->script, HG_GAME_TIMEOUT, hg_buf_span(&play->close_reason));
}

static void write_script(struct play *play, int build)
{
	struct rig *rig = RIG(.direct = true, .password = PASSWORD);
	struct rig_end *end = &script_rehearse_join(&play->script, rig, build, PLAYER)->client;

	play->schema = end->endpoint->schema;
	write_chat(play, end, "hello");
	script_send(&play->script, play->schema, "ServerMessage",
		    rig_frame(end, "ServerMessage", "{'message': {'rawText': 'hello'}}"));
	script_send(&play->script, play->schema, "UpdateWorldMap",
		    rig_frame(end, "UpdateWorldMap", "{'chunks': [{'chunkX': 1, 'chunkZ': 2}]}"));
	write_sections(play, end->endpoint->builder);
	write_chat(play, end, "bye");
	write_close(play, end->endpoint->builder);
	rig_stop(rig);
}

/* Returns its port. */
static long start_netty(struct play *play, const char *client_streams, const char *clients)
{
	static const char mark[] = "\nport ";
	const char *script = scratch_write_bytes("script", hg_buf_span(&play->script.lines)), *line;
	char version[16];

	snprintf(version, sizeof version, "%d", play->schema->version);
	child_start_program(&play->netty, "java",
			    ARGS("NettyServer", version, client_streams, script, scratch_path("received"),
				 scratch_path("client.der"), clients),
			    NULL);
	while (!(line = strstr(child_out(&play->netty), mark)) || !strchr(line + 1, '\n')) {
		if (child_has_ended(&play->netty))
			fail_msg("the Netty server ended:\n%s", child_log(&play->netty));
		uv_sleep(10);
	}
	return strtol(line + strlen(mark), NULL, 10);
}

static void assert_same(struct hg_span got, const struct hg_buf *wanted)
{
	assert_int_equal(got.len, wanted->len);
	assert_true(hg_span_equal(got, hg_buf_span(wanted)));
}

static void check_stream_at_client(struct play *play, int64_t stream)
{
	const struct rig_end *end = &play->player->client;
	struct hg_buf got = { 0 };

	for (size_t i = 0; i < end->packet_count; i++)
		if (end->packets[i]->stream == stream &&
		    !hg_role_is_login(hg_schema_packet_named(play->schema, end->packets[i]->name)->role))
			hg_buf_add(&got, end->packets[i]->frame);
	assert_true(got.len > 0);
	assert_same(hg_buf_span(&got), &play->script.from_server[stream]);
	hg_buf_fini(&got);
}

static void check_client(struct play *play)
{
	struct rig_end *end = &play->player->client;
	const struct hg_close *close = rig_await_close(end);

	assert_int_equal(rig_count(end, "ServerAuthToken"), 1);
	check_stream_at_client(play, HG_STREAM_DEFAULT);
	check_stream_at_client(play, HG_STREAM_CHUNKS);
	check_stream_at_client(play, HG_STREAM_WORLD_MAP);
	assert_int_equal(close->kind, HG_CLOSE_APPLICATION);
	assert_int_equal(close->code, HG_GAME_TIMEOUT);
	assert_same(close->reason, &play->close_reason);
	rig_assert_no_violations(play->rig);
}

/* Returns whether this packet of the login is the one that names the player. */
static bool check_login(struct play *play, const struct hg_packet_type *packet, const struct hg_frame *frame)
{
	struct hg_codec *codec = hg_bot_endpoint(play->player->bot)->builder->codec;
	struct hg_game_profile player;
	struct hg_view view;
	struct hg_error err;

	if (hg_codec_check(codec, packet->type, frame->body, &view, &err))
		fail_msg("%s: %s", packet->name, err.text);
	if (packet->role == HG_ROLE_PASSWORD_RESPONSE)
		assert_same(frame->whole, &play->script.password_response);
	assert_false(hg_view_present(hg_view_get(view, "identityToken")));
	if (!hg_view_present(hg_view_get(view, "username")))
		return false;
	hg_game_profile_init(&player, PLAYER);
	if (packet->role == HG_ROLE_INSECURE_OPTIONS)
		assert_span_is(hg_view_bytes(hg_view_get(view, "skin.haircut")), PLAYER);
	assert_span_is(hg_view_bytes(hg_view_get(view, "username")), PLAYER);
	assert_true(hg_span_equal(hg_view_bytes(hg_view_get(view, "uuid")),
				  hg_span(player.uuid, sizeof player.uuid)));
	return true;
}

static struct hg_span read_scratch(const char *name, struct hg_buf *into)
{
	struct hg_error err;

	if (!hg_file_read(scratch_path(name), MAX_FILE_BYTES, into, &err))
		fail_msg("%s", err.text);
	return hg_buf_span(into);
}

static void check_frames_at_server(struct play *play)
{
	struct hg_buf file = { 0 }, got = { 0 };
	struct hg_span rest = read_scratch("received", &file);
	struct hg_framer framer = { 0 };
	struct hg_frame frame;
	int identities = 0;

	while (hg_framer_next(&framer, &rest, MAX_FILE_BYTES, &frame) == HG_OK) {
		const struct hg_packet_type *packet = hg_schema_packet(play->schema, frame.id);

		assert_non_null(packet);
		if (hg_role_is_login(packet->role))
			identities += check_login(play, packet, &frame);
		else
			hg_buf_add(&got, frame.whole);
	}
	assert_int_equal(identities, 1);
	assert_same(hg_buf_span(&got), &play->script.from_client);
	hg_framer_fini(&framer);
	hg_buf_fini(&got);
	hg_buf_fini(&file);
}

static void check_handshake_at_server(struct play *play)
{
	struct hg_error err;
	struct hg_certificate *own = hg_certificate_open(scratch_path("state/certificate.pem"), &err);
	struct hg_buf seen = { 0 };
	char alpn[32];

	assert_non_null(own);
	assert_true(hg_span_equal(read_scratch("client.der", &seen), hg_certificate_der(own)));
	snprintf(alpn, sizeof alpn, "alpn hytale/%d\n", play->schema->version);
	assert_contains(child_out(&play->netty), alpn);
	hg_buf_fini(&seen);
	hg_certificate_free(own);
}

static void play_on_netty(int build, const char *client_streams)
{
	struct play play = { 0 };
	char backend[HG_URL_TEXT_BYTES];

	write_script(&play, build);
	snprintf(backend, sizeof backend, "quic://127.0.0.1:%ld", start_netty(&play, client_streams, "1"));
	play.rig = RIG(.auth = true, .backend_url = backend, .password = PASSWORD);
	play.player = rig_dial(play.rig, build, PLAYER);

	struct rig_end *client = &play.player->client;

	rig_await(client, "Ping");
	hg_bot_say(play.player->bot, "hello");
	rig_await(client, "ServerMessage");
	rig_await(client, "UpdateWorldMap");
	for (int i = 0; i < SECTIONS; i++)
		rig_await(client, "SetChunk");
	hg_bot_say(play.player->bot, "bye");

	check_client(&play);
	if (child_wait(&play.netty))
		fail_msg("the Netty server failed:\n%s", child_log(&play.netty));
	check_handshake_at_server(&play);
	check_frames_at_server(&play);
	print_message("%s", child_out(&play.netty));

	rig_stop(play.rig);
	child_fini(&play.netty);
	hg_buf_fini(&play.close_reason);
	script_fini(&play.script);
}

TEST(build_20_plays_over_hytale_2_with_one_client_stream)
{
	play_on_netty(20, "1");
}

TEST(build_100_plays_over_hytale_2)
{
	play_on_netty(100, "8");
}

TEST(build_258_plays_over_hytale_3)
{
	play_on_netty(258, "8");
}

/* The server waits for all eight, so their connections are open together. */
TEST(eight_players_share_one_socket)
{
	struct play play = { 0 };
	struct rig_player *players[8];
	char backend[HG_URL_TEXT_BYTES], name[16];

	write_script(&play, 258);
	snprintf(backend, sizeof backend, "quic://127.0.0.1:%ld", start_netty(&play, "8", "8"));
	play.rig = RIG(.auth = true, .backend_url = backend, .password = PASSWORD,
		       .args = ARGS("--set", "gateway.workers=1"));
	for (size_t i = 0; i < HG_COUNT(players); i++) {
		snprintf(name, sizeof name, "Player%zu", i);
		players[i] = rig_dial(play.rig, 258, name);
	}
	for (size_t i = 0; i < HG_COUNT(players); i++) {
		rig_await(&players[i]->client, "Ping");
		hg_bot_say(players[i]->bot, "hello");
	}
	for (size_t i = 0; i < HG_COUNT(players); i++) {
		play.player = players[i];
		for (int n = 0; n < SECTIONS; n++)
			rig_await(&play.player->client, "SetChunk");
		hg_bot_say(play.player->bot, "bye");
		check_client(&play);
	}
	if (child_wait(&play.netty))
		fail_msg("the Netty server failed:\n%s", child_log(&play.netty));

	const char *first = strstr(child_out(&play.netty), "from ");
	size_t same = 0;

	assert_non_null(first);
	for (const char *line = first; line; line = strstr(line + 1, "from "))
		same += !strncmp(line, first, strcspn(first, "\n") + 1);
	assert_int_equal(same, HG_COUNT(players));
	rig_stop(play.rig);
	child_fini(&play.netty);
	hg_buf_fini(&play.close_reason);
	script_fini(&play.script);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(build_20_plays_over_hytale_2_with_one_client_stream),
		cmocka_unit_test(build_100_plays_over_hytale_2),
		cmocka_unit_test(build_258_plays_over_hytale_3),
		cmocka_unit_test(eight_players_share_one_socket),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
