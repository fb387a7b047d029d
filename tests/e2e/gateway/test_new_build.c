/* A game update: the default schema folder, and a reload that brings schemas to a running gateway. */
#include <arpa/inet.h>
#include <signal.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "tests/support/hosted.h"
#include "tests/support/rig.h"
#include "tests/support/terminal/tmux.h"
#include "tests/support/test.h"

#define CTL(...) run_hygate(ARGS("ctl", "--state-dir", scratch_path("state"), __VA_ARGS__), NULL)
#define IMPORT "hygate schema import HytaleServer.jar"

static const char installed[] = "state/schemas/next.json";
static struct hg_catalog *world;

static void replace(struct hg_buf *text, const char *old, const char *with)
{
	char *before = hg_strdup(hg_buf_text(text)), *at = strstr(before, old);

	assert_non_null(at);
	text->len = 0;
	hg_buf_printf(text, "%.*s%s%s", (int)(at - before), before, with, at + strlen(old));
	free(before);
}

/* Build 300 is build 258 with another CRC, and with another name for RemoveMapMarker. */
static const char *write_next(const char *file, const char *quoted_name)
{
	struct hg_buf text = { 0 };
	struct hg_error err;

	assert_true(hg_file_read("decoders/schemas/build-258.json", 8 << 20, &text, &err));
	replace(&text, "\"build\":258", "\"build\":300");
	replace(&text, "\"crc\":-386561135", "\"crc\":300300");
	replace(&text, "\"RemoveMapMarker\"", quoted_name);

	const char *path = scratch_write(file, hg_buf_text(&text));

	hg_buf_fini(&text);
	return path;
}

static void write_tiny(int crc)
{
	char *text = hg_format(
		"{\"version\":3,\"build\":7,\"crc\":%d,\"game\":\"x\",\"packets\":[{\"id\":1,"
		"\"name\":\"Hum\",\"category\":\"x\",\"direction\":\"to_server\",\"channel\":\"Default\","
		"\"compressed\":false,\"null_bytes\":0,\"fixed_size\":0,\"var_start\":0,\"max_size\":0,"
		"\"fields\":[]}]}",
		crc);

	scratch_write(installed, text);
	free(text);
}

static void free_world(void)
{
	hg_catalog_free(world);
}

/* What the players and the server know. The gateway's folder starts empty. */
static const struct hg_catalog *updated_world(void)
{
	struct hg_error err;

	unlink(scratch_path(installed));
	if (!world) {
		write_next("world/next.json", "\"Forget\"");
		world = hg_catalog_new(scratch_path("world"), &err);
		assert_non_null(world);
		atexit(free_world);
	}
	return world;
}

static void assert_reloads(void)
{
	struct outcome outcome = CTL("reload");

	if (outcome.status)
		fail_msg("%s", outcome.log);
}

static void assert_reload_fails(const char *words)
{
	struct outcome outcome = CTL("reload");

	assert_contains(outcome.log, words);
	assert_int_equal(outcome.status, 1);
}

static bool passes(struct rig_player *player, const char *packet, const char *json)
{
	size_t before = rig_count(&player->server, packet);

	rig_send(&player->client, packet, json);
	rig_sync(player);
	return rig_count(&player->server, packet) > before;
}

static bool may_forget(struct rig_player *player)
{
	return passes(player, "Forget", "{'markerId': 'home'}");
}

static bool may_chat(struct rig_player *player)
{
	return passes(player, "ChatMessage", "{'message': 'hello'}");
}

static size_t occurrences(const char *text, const char *part)
{
	size_t count = 0;

	for (; (text = strstr(text, part)); text++)
		count++;
	return count;
}

/* Valid until the next call. */
static const char *metrics_of(struct rig *rig)
{
	static const char mark[] = "metrics at http://127.0.0.1:",
			  request[] = "GET /metrics HTTP/1.0\r\n\r\n";
	static char page[1 << 17];
	const char *line = strstr(child_log(&rig->gateway), mark);

	assert_non_null(line);

	union hg_address address = { .v4 = { .sin_family = AF_INET,
					     .sin_port = htons(strtoul(line + strlen(mark), NULL, 10)),
					     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	assert_int_equal(connect(fd, &address.any, sizeof address.v4), 0);
	send(fd, request, strlen(request), MSG_NOSIGNAL);

	ssize_t got = recv(fd, page, sizeof page - 1, MSG_WAITALL);

	page[HG_MAX(got, 0)] = 0;
	close(fd);
	return page;
}

TEST(commands_see_the_default_folder_which_may_be_missing)
{
	const char *config = scratch_write("hygate.conf", "[gateway]\nstate_dir = other\n");
	struct outcome outcome = run_hygate(ARGS("decode", "--build", "300"), "");

	assert_int_equal(outcome.status, 1);
	assert_contains(outcome.log, "`" IMPORT "`");

	const char *path = write_next(".local/state/hygate/schemas/next.json", "\"Forget\"");

	assert_int_equal(run_hygate(ARGS("decode", "--build", "300"), "").status, 0);
	assert_contains(run_hygate(ARGS("schema", "list"), NULL).out, "300300");
	assert_contains(run_hygate(ARGS("check", "--auth", "none", "--listen", "127.0.0.1:0", "--backend",
					"127.0.0.1:1", "--rules", scratch_write("new.rules", "drop Forget")),
				   NULL)
				.out,
			"is good");
	assert_null(strstr(run_hygate(ARGS("schema", "list", "-c", config), NULL).out, "300300"));
	unlink(path);

	write_next("other/schemas/next.json", "\"Forget\"");
	assert_contains(run_hygate(ARGS("schema", "list", "-c", config), NULL).out, "300300");
	assert_contains(run_hygate(ARGS("schema", "list", "--state-dir", scratch_path("other")), NULL).out,
			"300300");
	assert_contains(run_hygate(ARGS("schema", "list", "--schema-dir", scratch_path("missing")), NULL).log,
			"cannot read the schema folder");
	assert_contains(run_hygate(ARGS("schema", "list", "-c", scratch_path("no.conf")), NULL).log,
			"no.conf");
}

TEST(a_refused_build_joins_after_the_command_in_the_log_and_a_sighup)
{
	scratch_write("Ann's schemas/.keep", "");

	struct rig *rig = RIG(.catalog = updated_world(), .auth = true,
			      .args = ARGS("--schema-dir", scratch_path("Ann's schemas")));
	char *advice = hg_format("run `" IMPORT " --schema-dir '%s'\"'\"'s schemas'` and reload",
				 scratch_path("Ann"));

	rig_await_close(&rig_dial(rig, 300, "Ann")->client);
	rig_await_log(rig, advice);
	write_next("Ann's schemas/next.json", "\"Forget\"");
	kill(rig->gateway.pid, SIGHUP);
	rig_await_log(rig, "loaded the schema of build 300 (CRC 300300)");
	assert_true(may_chat(rig_join(rig, 300, "Bob")));
	assert_int_equal(occurrences(child_log(&rig->gateway), "no schema has"), 1);
	rig_stop(rig);
	free(advice);
}

TEST(a_new_schema_serves_rules_plugins_the_store_and_every_service)
{
	const char *script = scratch_write("new.lua", "");
	struct rig *rig =
		RIG(.catalog = updated_world(), .rules = "",
		    .args = ARGS("--plugin", script, "--plugin", built_path("docs/examples/welcome.so"),
				 "--metrics", "127.0.0.1:0"));
	struct rig_player *old = rig_join(rig, 258, "Old"), *early = rig_join(rig, 300, "Early");
	struct tmux *tmux = TMUX(.args = ARGS("top", "--state-dir", scratch_path("state")), .rig = rig);

	tmux_await(tmux, "Old");
	rig_await_log(rig, "enforced on it; run `" IMPORT " --schema-dir /");
	write_next(installed, "\"Forget\"");
	scratch_write("rig.rules", "drop Forget\ndrop ChatMessage");
	scratch_write("new.lua", "hygate.watch('Forget', function(packet, player)\n"
				 "  player:tell('forgot ' .. packet.markerId) end)");
	assert_reloads();
	assert_reloads();
	assert_int_equal(occurrences(child_log(&rig->gateway), "loaded the schema"), 1);
	assert_false(may_chat(old));
	assert_true(may_chat(early));

	for (const char *const *name = ARGS("Ann", "Bob", "Cy", "Di"); *name; name++) {
		struct rig_player *player = rig_join(rig, 300, *name);

		while (!strstr(rig_json(rig, rig_await(&player->client, "ServerMessage")->view), "Welcome"))
			continue;
		assert_false(may_forget(player));
		assert_contains(rig_json(rig, rig_await(&player->client, "ServerMessage")->view),
				"forgot home");
	}
	assert_contains(CTL("state", "Ann").out, "Ann");
	assert_false(may_chat(rig_join(rig, 300, "Eve")));
	RIG_UNTIL(rig, strstr(CTL("history", "Eve").out, "hello"));
	tmux_await(tmux, "Ann +.*300");
	tmux_quit(tmux);
	RIG_UNTIL(rig, strstr(metrics_of(rig), "packet=\"Forget\"} 4\n"));
	rig_stop(rig);
}

TEST(players_keep_a_replaced_schema_under_the_new_rules_and_in_the_recording)
{
	const char *recording = scratch_path("both.pcapng");
	const struct hg_catalog *catalog = updated_world();

	write_next(installed, "\"Forget\"");

	struct rig *rig = RIG(.catalog = catalog, .rules = "", .args = ARGS("--record", recording));
	struct rig_player *ann = rig_join(rig, 300, "Ann");

	write_next(installed, "\"Erase\"");
	scratch_write("rig.rules", "drop Forget");
	assert_reload_fails("no packet or category named \"Forget\"");
	scratch_write("rig.rules", "drop Erase\ndrop ChatMessage");
	assert_reloads();

	struct rig_player *bob = rig_join(rig, 300, "Bob");

	assert_true(may_forget(ann));
	assert_false(may_forget(bob));
	assert_false(may_chat(ann));

	unlink(scratch_path(installed));
	scratch_write("rig.rules", "drop ChatMessage");
	assert_reloads();
	rig_await_log(rig, "no schema of build 300 (CRC 300300) any more");
	assert_false(may_chat(ann));
	assert_false(may_chat(bob));
	rig_stop(rig);

	const char *packets = run_hygate(ARGS("read", recording), NULL).out;

	assert_int_equal(occurrences(packets, "Forget"), 1);
	assert_int_equal(occurrences(packets, "Erase"), 1);
}

TEST(a_faulty_schema_or_faulty_rules_change_nothing)
{
	const char *recording = scratch_path("unknown.pcapng");
	struct rig *rig = RIG(.catalog = updated_world(), .rules = "", .args = ARGS("--record", recording));
	struct rig_player *ann = rig_join(rig, 258, "Ann");
	const char *faulty = scratch_write("state/schemas/torn.json", "{\"build\":");

	write_next(installed, "\"Forget\"");
	scratch_write("rig.rules", "drop ChatMessage");
	assert_reload_fails("torn.json");
	assert_true(may_chat(ann));

	unlink(faulty);
	scratch_write("rig.rules", "drop Nonsense");
	assert_reload_fails("wait until the rest loads");
	rig_join(rig, 300, "Bob");
	rig_await_log(rig, "no schema has CRC 300300");
	assert_null(strstr(child_log(&rig->gateway), "loaded the schema"));
	rig_stop(rig);
	assert_contains(run_hygate(ARGS("read", recording), NULL).log, "no schema has; run `" IMPORT "`");
}

TEST(replaced_schemas_are_bounded_and_an_earlier_one_is_reused)
{
	struct rig *rig = RIG(.catalog = updated_world());

	for (int crc = 1; crc <= HG_MAX_RETIRED + 1; crc++) {
		write_tiny(crc);
		assert_reloads();
	}
	write_tiny(1000);
	assert_reload_fails("restart");
	write_tiny(1);
	assert_reloads();
	rig_stop(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(commands_see_the_default_folder_which_may_be_missing),
		cmocka_unit_test(a_refused_build_joins_after_the_command_in_the_log_and_a_sighup),
		cmocka_unit_test(a_new_schema_serves_rules_plugins_the_store_and_every_service),
		cmocka_unit_test(players_keep_a_replaced_schema_under_the_new_rules_and_in_the_recording),
		cmocka_unit_test(a_faulty_schema_or_faulty_rules_change_nothing),
		cmocka_unit_test(replaced_schemas_are_bounded_and_an_earlier_one_is_reused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
