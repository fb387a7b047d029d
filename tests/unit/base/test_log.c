#include <fcntl.h>
#include <jansson.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

/* The log is the process's, so each case has a process of its own. */
static void log_to(int fd, enum hg_log_format format, void (*speak)(void))
{
	int status;
	pid_t pid = fork();

	if (!pid) {
		alarm(30);
		dup2(fd, STDERR_FILENO);
		hg_log_set_format(format);
		hg_log_start();
		speak();
		hg_log_stop();
		hg_log(HG_ERROR, "afterwards");
		_exit(0);
	}
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_int_equal(status, 0);
	close(fd);
}

static struct hg_buf logged(enum hg_log_format format, void (*speak)(void))
{
	const char *path = scratch_write("log", "");
	struct hg_buf text = { 0 };
	struct hg_error err;

	log_to(open(path, O_WRONLY), format, speak);
	assert_true(hg_file_read(path, 16 << 20, &text, &err));
	return text;
}

static void oddities(void)
{
	hg_log(HG_DEBUG, "below the level");
	hg_log(HG_WARNING, "\"a\"\n\x1b\xff");
}

TEST(json_lines_have_time_level_and_an_escaped_message)
{
	struct hg_buf text = logged(HG_LOG_JSON, oddities);
	json_t *first = json_loads(hg_buf_text(&text), JSON_DISABLE_EOF_CHECK, NULL);
	const char *time, *level, *message;

	assert_int_equal(json_unpack(first, "{ssssss!}", "time", &time, "level", &level, "message", &message),
			 0);
	assert_int_equal(strlen(time), strlen("2026-01-01T00:00:00.000Z"));
	assert_string_equal(level, "warning");
	assert_contains(message, "\\x1b\\xff");
	assert_contains(hg_buf_text(&text), "\"level\":\"error\",\"message\":\"afterwards\"}\n");
	json_decref(first);
	hg_buf_fini(&text);
}

enum { FLOOD_LINES = 4 * HG_LOG_BURST_LINES };

static void flood(void)
{
	for (int i = 0; i < FLOOD_LINES; i++)
		hg_log(HG_INFO, "flood");
	hg_log(HG_ERROR, "still heard");
}

TEST(a_flood_is_cut_and_counted_and_spares_the_other_levels)
{
	struct hg_buf text = logged(HG_LOG_TEXT, flood);
	struct hg_span rest = hg_span_of(hg_buf_text(&text)), line;
	size_t shown = 0, left_out = 0;

	while (hg_text_split(&rest, '\n', &line)) {
		shown += hg_span_contains(line, hg_span_of("Z flood"));
		if (hg_span_contains(line, hg_span_of("info lines were left out")))
			left_out += strtoul(strstr((const char *)line.p, "warning:") + strlen("warning:"),
					    NULL, 10);
	}
	assert_in_range(shown, HG_LOG_BURST_LINES, FLOOD_LINES - 1);
	assert_int_equal(shown + left_out, FLOOD_LINES);
	assert_contains(hg_buf_text(&text), "error: still heard\n");
	hg_buf_fini(&text);
}

TEST(a_standard_error_that_nobody_reads_does_not_hang_the_exit)
{
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	log_to(ends[1], HG_LOG_JSON, flood);
	close(ends[0]);
}

/* Gives what the terminal showed, and the file that this names after `lead`. */
static void hold(void (*speak)(void), const char *lead, struct hg_buf *shown, struct hg_buf *kept)
{
	int terminal = posix_openpt(O_RDWR | O_NOCTTY), status;
	struct hg_error err;
	char piece[4096];

	assert_true(terminal >= 0 && !unlockpt(terminal));

	int screen = open(ptsname(terminal), O_RDWR | O_NOCTTY);
	pid_t pid = fork();

	if (!pid) {
		alarm(30);
		dup2(screen, STDERR_FILENO);
		setenv("TMPDIR", scratch_path(""), 1);
		hg_log_hold();
		hg_log_start();
		speak();
		hg_log_stop();
		_exit(0);
	}
	close(screen);
	for (ssize_t got; (got = read(terminal, piece, sizeof piece)) > 0;)
		hg_buf_add(shown, hg_span(piece, (size_t)got));
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_contains(hg_buf_text(shown), lead);
	assert_int_equal(sscanf(strstr(hg_buf_text(shown), lead) + strlen(lead), "%4095[^\r\n]", piece), 1);
	assert_true(hg_file_read(piece, 64 << 20, kept, &err));
	close(terminal);
}

static void number_lines(void)
{
	for (int i = 0; i < 1000; i++)
		hg_log(HG_INFO, "line %d, %0100d", i, 0);
}

TEST(a_hold_on_a_terminal_keeps_the_whole_log_in_a_file)
{
	struct hg_buf shown = { 0 }, kept = { 0 };

	hold(number_lines, "the whole log is in ", &shown, &kept);
	assert_contains(hg_buf_text(&shown), "line 999,");
	assert_contains(hg_buf_text(&kept), "line 0,");
	assert_contains(hg_buf_text(&kept), "line 999,");
	hg_buf_fini(&shown);
	hg_buf_fini(&kept);
}

/* The pauses let the writer keep up, since what it has no room for never reaches the file. */
static void write_30_megabytes(void)
{
	for (int i = 0; i < 3 * HG_LOG_BURST_LINES; i++) {
		hg_log(i % 3, "%02000d", i);
		if (i % 50 == 0)
			usleep(5000);
	}
}

TEST(the_file_of_a_hold_is_bounded)
{
	struct hg_buf shown = { 0 }, kept = { 0 };

	hold(write_30_megabytes, "first 16 MiB are in ", &shown, &kept);
	assert_in_range(kept.len, 16 << 20, 17 << 20);
	hg_buf_fini(&shown);
	hg_buf_fini(&kept);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_hold_on_a_terminal_keeps_the_whole_log_in_a_file),
		cmocka_unit_test(the_file_of_a_hold_is_bounded),
		cmocka_unit_test(json_lines_have_time_level_and_an_escaped_message),
		cmocka_unit_test(a_flood_is_cut_and_counted_and_spares_the_other_levels),
		cmocka_unit_test(a_standard_error_that_nobody_reads_does_not_hang_the_exit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
