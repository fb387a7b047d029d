#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "tests/support/captures/tap.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

static const char *const labels[] = { "CLIENT_HANDSHAKE_TRAFFIC_SECRET ", "SERVER_HANDSHAKE_TRAFFIC_SECRET ",
				      "CLIENT_TRAFFIC_SECRET_0 ", "SERVER_TRAFFIC_SECRET_0 " };

static const char *content(const char *path)
{
	static struct hg_buf text;
	struct hg_error err;

	assert_true(hg_file_read(path, 1 << 20, &text, &err));
	return hg_buf_text(&text);
}

static size_t count(const char *text, const char *part)
{
	size_t found = 0;

	for (; (text = strstr(text, part)); text++)
		found++;
	return found;
}

static bool has_handshakes(const char *path, size_t handshakes)
{
	for (size_t i = 0; i < HG_COUNT(labels); i++)
		if (count(content(path), labels[i]) != handshakes)
			return false;
	return true;
}

static mode_t mode_of(const char *path)
{
	struct stat status;

	assert_int_equal(stat(path, &status), 0);
	return status.st_mode & 07777;
}

static void both_legs_are_logged(enum hg_scheme scheme, const char *path)
{
	struct rig *rig = RIG(.listen = scheme, .backend = scheme, .args = ARGS("--keylog", path));

	rig_join(rig, 258, "Ann");
	RIG_UNTIL(rig, has_handshakes(path, 2));
	assert_int_equal(mode_of(path), 0600);
	assert_int_equal(count(child_log(&rig->gateway), "decrypt players' traffic, tokens included"), 1);
	rig_stop(rig);
}

TEST(both_quic_legs_are_logged_while_the_gateway_runs)
{
	both_legs_are_logged(HG_QUIC, scratch_path("quic.keys"));
}

TEST(both_tls_legs_are_logged_while_the_gateway_runs)
{
	both_legs_are_logged(HG_TLS, scratch_path("tls.keys"));
}

TEST(an_existing_file_is_appended_to_and_made_private)
{
	const char *path = scratch_write("old.keys", "# earlier\n");

	assert_int_equal(chmod(path, 0644), 0);
	both_legs_are_logged(HG_QUIC, path);
	assert_memory_equal(content(path), "# earlier\n", strlen("# earlier\n"));
}

static void assert_refused(const char *path, const char *why)
{
	struct outcome run = run_hygate(ARGS("run", "--auth", "none", "--listen", "127.0.0.1:0", "--backend",
					     "127.0.0.1:1", "--keylog", path),
					NULL);

	assert_int_equal(run.status, 1);
	assert_contains(run.log, "record.keylog: cannot write");
	assert_contains(run.log, path);
	assert_contains(run.log, why);
	assert_null(strstr(run.log, "listening on"));
}

TEST(an_unwritable_path_stops_the_start)
{
	assert_refused(scratch_path("missing/keys"), "No such file or directory");
	assert_int_equal(mkfifo(scratch_path("unread"), 0600), 0);
	assert_refused(scratch_path("unread"), "nothing reads from it");
}

/* A full pipe stands for a disk that hangs, and one without a reader for a disk that fails. */
TEST(a_log_that_hangs_or_fails_holds_up_no_player)
{
	const char *path = scratch_path("pipe");

	assert_int_equal(mkfifo(path, 0600), 0);

	int fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);

	assert_true(fd >= 0);
	while (write(fd, "#", 1) == 1)
		continue;

	struct rig *rig = RIG(.args = ARGS("--keylog", path));

	rig_sync(rig_join(rig, 258, "Ann"));
	close(fd);
	rig_await_log(rig, "cannot write the key log");
	rig_sync(rig_join(rig, 258, "Bob"));
	rig_stop_gateway(rig);
	assert_int_equal(count(child_log(&rig->gateway), "cannot write the key log"), 1);
	rig_stop(rig);
}

TEST(sslkeylogfile_gets_no_secrets)
{
	const char *path = scratch_path("variable.keys");

	setenv("SSLKEYLOGFILE", path, 1);

	struct rig *rig = RIG(.auth = true);

	rig_join(rig, 258, "Ann");
	rig_stop(rig);
	unsetenv("SSLKEYLOGFILE");
	assert_int_equal(access(path, F_OK), -1);
}

/* Ann says a line through the gateway, with a tap before it. The capture has no secrets of its own. */
static void capture_a_visit(const char *path, const char *keys)
{
	struct rig *rig = RIG(.args = ARGS("--keylog", keys));
	FILE *file = fopen(path, "we");
	struct hg_reel reel;
	struct hg_error err;

	assert_non_null(file);
	hg_reel_init(&reel, file);

	struct hg_wiretap *tap = hg_wiretap_new(&rig->loop, &rig->url, &reel, 1, &err);

	assert_non_null(tap);
	rig->url = *hg_wiretap_url(tap);

	struct rig_player *ann = rig_join(rig, 258, "Ann");

	rig_send(&ann->client, "ChatMessage", "{'message':'for the record'}");
	rig_sync(ann);
	hg_bot_leave(ann->bot);
	rig_await_close(&ann->server);
	hg_wiretap_close(tap);
	rig_stop(rig);
	hg_reel_fini(&reel);
	assert_int_equal(fclose(file), 0);
}

TEST(a_tapped_connection_reads_back_with_the_log_and_not_without)
{
	const char *path = scratch_path("visit.pcapng"), *keys = scratch_path("visit.keys");

	capture_a_visit(path, keys);

	struct outcome run = run_hygate(ARGS("read", path, "--keylog", keys, "--json"), NULL);

	assert_int_equal(run.status, 0);
	assert_contains(run.out, "\"for the record\"");
	assert_contains(run.out, "\"WorldSettings\"");
	run = run_hygate(ARGS("read", path, "--json"), NULL);
	assert_int_equal(run.status, 1);
	assert_string_equal(run.out, "");
	assert_contains(run_hygate(ARGS("read", path, "--keylog", scratch_write("none.keys", "")), NULL).log,
			"none.keys is empty");
	assert_contains(
		run_hygate(ARGS("read", path, "--keylog", scratch_write("words", "toad\n")), NULL).log,
		"words is no TLS 1.3 key log");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(both_quic_legs_are_logged_while_the_gateway_runs),
		cmocka_unit_test(both_tls_legs_are_logged_while_the_gateway_runs),
		cmocka_unit_test(an_existing_file_is_appended_to_and_made_private),
		cmocka_unit_test(an_unwritable_path_stops_the_start),
		cmocka_unit_test(a_log_that_hangs_or_fails_holds_up_no_player),
		cmocka_unit_test(sslkeylogfile_gets_no_secrets),
		cmocka_unit_test(a_tapped_connection_reads_back_with_the_log_and_not_without),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
