/* Does what the how-to pages say, in their order and in one folder, and expects what they show.
 *
 * A block with title="NAME" is a file to write. In a console block, a line after `$ ` is a command, and the
 * lines below are its output (tests/support/terminal/likeness.h). It must succeed, unless it ends in `#
 * fails`. One that ends in
 * `&` runs on until `kill $(jobs -p)`, or `kill $!` if it is the latest; one that ends in `# keys: KEY` is a
 * dashboard, which must show those lines.
 *
 * Three things differ from the pages. Free ports take the place of 5520 to 5524. A PostgreSQL of the test's
 * own takes the place of the system's, on 5432, and gets the statements that psql is given. And tcpdump,
 * which needs root, is not run: a sample capture of the same player and fault stands in for its file, and
 * brings its own secrets. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "tests/support/postgres.h"
#include "tests/support/terminal/likeness.h"
#include "tests/support/terminal/tmux.h"
#include "tests/support/test.h"

enum { FILE_BYTES = 1 << 20, PORTS = 5, MAX_JOBS = 8, MAX_WORDS = 16, WAIT_S = 60, POLL_US = 20000 };

#define PSQL "sudo -u postgres psql -qc \""

static char *checkout;
static struct postgres postgres;
static unsigned first_port;
static struct child jobs[MAX_JOBS];
static size_t job_count, commands_run;

static bool is_free(unsigned port, int type)
{
	struct sockaddr_in at = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) }, { 0 } };
	int fd = socket(AF_INET, type | SOCK_CLOEXEC, 0);

	assert_true(fd >= 0);

	bool bound = !bind(fd, (struct sockaddr *)&at, sizeof at);

	close(fd);
	return bound;
}

/* Below those that the kernel hands out, so that no other test takes one between the pages. */
static void choose_ports(void)
{
	first_port = 10000 + (unsigned)getpid() % 4000 * PORTS;
	while (!is_free(first_port, SOCK_DGRAM) || !is_free(first_port + 1, SOCK_DGRAM) ||
	       !is_free(first_port + 2, SOCK_STREAM) || !is_free(first_port + 3, SOCK_DGRAM) ||
	       !is_free(first_port + 4, SOCK_DGRAM))
		first_port += PORTS;
}

static void read_from_checkout(const char *name, struct hg_buf *into)
{
	char *path = hg_format("%s/%s", checkout, name);
	struct hg_error err;

	if (!hg_file_read(path, FILE_BYTES, into, &err))
		fail_msg("%s", err.text);
	free(path);
}

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

static bool has_time_left(uint64_t since_ns)
{
	usleep(POLL_US);
	return uv_hrtime() - since_ns < WAIT_S * 1000000000ULL;
}

/* A busy machine may really stall the stand-in server, and that is rightly found. Valid until the next call.
 */
static const char *without_stalls(const char *output)
{
	static struct hg_buf kept;
	struct hg_span rest = hg_span_of(output), line;

	kept.len = 0;
	while (hg_text_split(&rest, '\n', &line))
		if (!hg_span_contains(line, hg_span_of("tick_stall")))
			hg_buf_printf(&kept, "%.*s\n", HG_SPAN_ARG(line));
	return hg_buf_text(&kept);
}

static void give_up(const char *command, const char *shown, const char *real)
{
	fprintf(stderr, "$ %s\nThe page shows:\n%sBut there was:\n%s", command, shown, real);
	for (size_t i = 0; i < job_count; i++)
		fprintf(stderr, "Job %zu wrote:\n%s", i + 1, child_out(&jobs[i]));
	fail_msg("the page is wrong about `%s`", command);
}

static void start_shell(struct child *child, const char *prefix, struct hg_span command)
{
	char *script = hg_format("exec 2>&1; PATH=${HYGATE%%/*}:$PATH; %s%.*s", prefix, HG_SPAN_ARG(command));

	child_start_program(child, "sh", ARGS("-c", script), NULL);
	free(script);
}

/* A person takes a moment before these, in which the game goes on. Repeating them changes nothing. */
static bool may_be_early(const char *command)
{
	return strstr(command, " findings") || strstr(command, " players") || strstr(command, " history ") ||
	       strstr(command, " --to ") || strstr(command, " backends");
}

static void run_to_end(const char *command, const char *shown)
{
	struct child child = { 0 };

	for (uint64_t since_ns = uv_hrtime();; child_fini(&child)) {
		start_shell(&child, "", hg_span_of(command));

		bool ends_as_shown = child_wait(&child) == ends_with(command, "# fails");

		if (ends_as_shown && is_like(shown, without_stalls(child_out(&child)), false))
			break;
		if (!may_be_early(command) || !has_time_left(since_ns))
			give_up(command, shown, child_out(&child));
	}
	child_fini(&child);
}

/* What it shows first is the sign that it is ready. */
static void start_job(const char *command, const char *shown)
{
	assert_true(job_count < MAX_JOBS);

	struct child *job = &jobs[job_count++];

	start_shell(job, "exec ", hg_span(command, strlen(command) - 1));
	for (uint64_t since_ns = uv_hrtime(); !*child_out(job) || !is_like(shown, child_out(job), true);)
		if (child_has_ended(job) || !has_time_left(since_ns))
			give_up(command, shown, child_out(job));
}

/* The players first. One who was banned, or whose account has joined again, was sent away before. */
static void stop_jobs(size_t kept)
{
	for (; job_count > kept; job_count--) {
		struct child *job = &jobs[job_count - 1];

		if (!child_has_ended(job))
			kill(job->pid, SIGTERM);
		if (child_wait(job) && !strstr(child_out(job), "You are banned"))
			assert_contains(child_out(job), "You logged in from somewhere else.");
		assert_null(strstr(child_out(job), "Sanitizer"));
		child_fini(job);
	}
}

static bool is_on_screen(const char *shown, const char *screen)
{
	char *anywhere = hg_format("...\n%s", shown);
	bool found = is_like(anywhere, without_stalls(screen), true);

	free(anywhere);
	return found;
}

static void open_dashboard(char *command, const char *shown)
{
	char *keys = strstr(command, "# keys: "), *rest;
	const char *words[MAX_WORDS] = { 0 }, *screen;
	size_t count = 0;

	*keys = 0;
	assert_string_equal(strtok_r(command, " ", &rest), "hygate");
	while ((words[count] = strtok_r(NULL, " ", &rest)))
		assert_true(++count < MAX_WORDS);

	struct tmux *tmux = TMUX(.args = words);

	tmux_await(tmux, "q quit");
	tmux_keys(tmux, ARGS(keys + strlen("# keys: ")));
	for (uint64_t since_ns = uv_hrtime(); !is_on_screen(shown, screen = tmux_await(tmux, "q quit"));)
		if (!has_time_left(since_ns))
			give_up(words[0], shown, screen);
	tmux_quit(tmux);
}

static void stand_in_for_tcpdump(const char *command)
{
	struct hg_buf sample = { 0 };
	char file[64];

	assert_contains(command, " -w ");
	assert_int_equal(sscanf(strstr(command, " -w "), " -w %63s", file), 1);
	read_from_checkout("captures/samples/faults-258.pcapng", &sample);
	scratch_write_bytes(file, hg_buf_span(&sample));
	hg_buf_fini(&sample);
}

static void stand_in_for_psql(char *statement)
{
	assert_true(ends_with(statement, "\""));
	statement[strlen(statement) - 1] = 0;
	postgres_number(&postgres, "postgres", statement);
}

static void run_command(const char *typed, const char *shown)
{
	struct hg_buf text = { 0 };

	likeness_translate(typed, &text);

	char *command = hg_strdup(hg_buf_text(&text));

	if (starts_with(command, "sudo tcpdump "))
		stand_in_for_tcpdump(command);
	else if (starts_with(command, PSQL))
		stand_in_for_psql(command + strlen(PSQL));
	else if (!strcmp(command, "kill $(jobs -p)"))
		stop_jobs(0);
	else if (!strcmp(command, "kill $!"))
		stop_jobs(job_count - 1);
	else if (ends_with(command, " &"))
		start_job(command, shown);
	else if (strstr(command, "# keys: "))
		open_dashboard(command, shown);
	else
		run_to_end(command, shown);
	commands_run++;
	free(command);
	hg_buf_fini(&text);
}

static void run_console(const char *block)
{
	while (*block) {
		const char *output = strchr(block, '\n') + 1, *next = strstr(output - 1, "\n$ ");

		assert_true(starts_with(block, "$ "));
		next = next ? next + 1 : output + strlen(output);

		char *command = hg_span_dup(hg_span(block + 2, output - block - 3));
		char *shown = hg_span_dup(hg_span(output, next - output));

		run_command(command, shown);
		free(command);
		free(shown);
		block = next;
	}
}

static void take_block(const char *info, const char *block)
{
	char name[64];

	if (starts_with(info, "console\n"))
		run_console(block);
	else if (sscanf(info, "%*s title=\"%63[^\"]\"", name) == 1)
		scratch_write(name, block);
	else
		fail_msg("a block is neither a console nor a file with a title: %s", block);
}

static void follow(const char *name)
{
	struct hg_buf raw = { 0 }, page = { 0 };
	size_t commands_shown = 0;

	read_from_checkout(name, &raw);
	for (const char *at = hg_buf_text(&raw); *at; at++) {
		commands_shown += starts_with(at, "\n$ ");
		if (starts_with(at, "552") && at[3] >= '0' && at[3] < '0' + PORTS) {
			at += 3;
			hg_buf_printf(&page, "%u", first_port + (*at - '0'));
		} else if (starts_with(at, ":5432/")) {
			at += strlen("5432");
			hg_buf_printf(&page, ":%s", postgres.port);
		} else {
			hg_buf_add(&page, hg_span(at, 1));
		}
	}
	commands_run = 0;
	for (const char *at = hg_buf_text(&page); (at = strstr(at, "\n```"));) {
		const char *info = at + strlen("\n```"), *start = strchr(info, '\n'),
			   *end = strstr(info, "\n```\n");

		assert_true(start && end);

		char *block = hg_span_dup(hg_span(start + 1, end - start));

		take_block(info, block);
		free(block);
		at = end + strlen("\n```");
	}
	assert_true(commands_shown);
	assert_int_equal(commands_run, commands_shown);
	assert_int_equal(job_count, 0);
	hg_buf_fini(&raw);
	hg_buf_fini(&page);
}

TEST(output_that_differs_from_a_page_is_noticed)
{
	assert_true(is_like("at 10:00:00.000 (1.5 s)  x\n...\n", "at 23:59:01.250 (12.0 s) x\ny\n", false));
	assert_true(is_like("a ... c\n", "a b b c\n", false));
	assert_false(is_like("a ... c\n", "a b\nb c\n", false));
	assert_false(is_like("rules: 2\n", "rules: 23\n", true));
	assert_false(is_like("127.0.0.1\n", "127.0.0.2\n", false));
	assert_false(is_like("a\n", "a\nb\n", false));
	assert_false(is_like("...\nb\n", "ab\n", true));
	assert_false(is_like("a\nb\n", "a\n", true));
}

TEST(the_jobs_go_as_their_pages_say)
{
	checkout = getcwd(NULL, 0);
	choose_ports();
	unsetenv("HYTALE_SERVER_SESSION_TOKEN");
	unsetenv("HYTALE_SERVER_IDENTITY_TOKEN");
	assert_int_equal(chdir(scratch_path("")), 0);
	follow("docs/moderate/howto-filter.md");
	follow("docs/debug/howto-debug.md");
	follow("docs/debug/howto-replay.md");
	follow("docs/operate/howto-network.md");
	postgres_init(&postgres);
	follow("docs/operate/howto-cluster.md");
	postgres_fini(&postgres);
	free(checkout);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(output_that_differs_from_a_page_is_noticed),
		cmocka_unit_test(the_jobs_go_as_their_pages_say),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
