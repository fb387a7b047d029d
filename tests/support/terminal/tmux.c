#include "tests/support/terminal/tmux.h"

#include <regex.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "tests/support/test.h"

enum { WAIT_S = 20, MAX_ARGS = 32, NOTE_BYTES = 1024 };

/* The pane's shell outlives the binary, so that what the binary left of the terminal can be looked at. */
static const char wrapper[] = "notes=$1 LC_ALL=$2; export LC_ALL; shift 2; unset NO_COLOR\n"
			      "stty -g >\"$notes/before\"\n"
			      "sh -c 'echo $$ >\"$0/pid\"; exec \"$@\"' \"$notes\" \"$@\"\n"
			      "status=$?; stty -g >\"$notes/after\"\n"
			      "echo \"ended with status $status.\"; read -r _\n";

struct tmux {
	struct rig *rig;
	struct child server, client;
	unsigned number;
	const char *socket;
	struct hg_buf note;
};

static const char *path_of(const struct tmux *tmux, const char *name)
{
	char path[64];

	snprintf(path, sizeof path, "tmux-%u/%s", tmux->number, name);
	return scratch_path(path);
}

/* Lets the others run. False once the wait has been too long. */
static bool turn(struct tmux *tmux, uint64_t since_ns)
{
	if (tmux->rig)
		uv_run(&tmux->rig->loop, UV_RUN_ONCE);
	else
		usleep(1000);
	return uv_hrtime() - since_ns < WAIT_S * 1000000000ULL;
}

/* False if tmux refuses. With -N it starts no server that would outlive the test. */
static bool try_command(struct tmux *tmux, const char *const *words, const char *const *more)
{
	const char *args[MAX_ARGS] = { "-u", "-N", "-S", tmux->socket };
	size_t count = 4;

	for (; *words; words++)
		args[count++] = *words;
	for (; more && *more; more++) {
		assert_true(count + 1 < MAX_ARGS);
		args[count++] = *more;
	}
	child_fini(&tmux->client);
	child_start_program(&tmux->client, "tmux", args, NULL);
	for (uint64_t since_ns = uv_hrtime(); !child_has_ended(&tmux->client);)
		if (!turn(tmux, since_ns))
			fail_msg("tmux %s did not end", args[4]);
	return !tmux->client.status;
}

static const char *command(struct tmux *tmux, const char *const *words, const char *const *more)
{
	if (!try_command(tmux, words, more))
		fail_msg("tmux %s: %s", words[0], child_log(&tmux->client));
	return child_out(&tmux->client);
}

struct tmux *tmux_start(const struct tmux_options *options)
{
	static unsigned started;
	struct tmux *tmux = HG_NEW(struct tmux);
	const char *settings = scratch_write("tmux.conf", "set -g status off\n");
	struct hg_error err;

	tmux->rig = options->rig;
	tmux->number = started++;
	tmux->socket = path_of(tmux, "socket");
	assert_true(hg_folder_make(path_of(tmux, ""), &err));
	child_start_program(&tmux->server, "tmux", ARGS("-u", "-D", "-S", tmux->socket, "-f", settings),
			    NULL);
	for (uint64_t since_ns = uv_hrtime(); !try_command(tmux, ARGS("start-server"), NULL);)
		if (child_has_ended(&tmux->server) || !turn(tmux, since_ns))
			fail_msg("tmux did not start: %s", child_log(&tmux->server));
	command(tmux,
		ARGS("new-session", "-d", "-x", "80", "-y", "24", "sh", scratch_write("tmux.sh", wrapper),
		     path_of(tmux, ""), options->locale ? options->locale : "C.UTF-8", getenv("HYGATE")),
		options->args);
	return tmux;
}

static const char *await(struct tmux *tmux, const char *pattern, bool is_wanted)
{
	regex_t regex;
	const char *screen;

	assert_int_equal(regcomp(&regex, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB), 0);
	for (uint64_t since_ns = uv_hrtime();;) {
		screen = command(tmux, ARGS("capture-pane", "-p"), NULL);
		if (!regexec(&regex, screen, 0, NULL, 0) == is_wanted)
			break;
		if (!turn(tmux, since_ns)) {
			fputs(screen, stderr); /* cmocka cuts a message this long */
			fail_msg("waited in vain for \"%s\" to %s", pattern, is_wanted ? "show" : "go");
		}
	}
	regfree(&regex);
	return screen;
}

const char *tmux_await(struct tmux *tmux, const char *pattern)
{
	return await(tmux, pattern, true);
}

const char *tmux_await_gone(struct tmux *tmux, const char *pattern)
{
	return await(tmux, pattern, false);
}

void tmux_keys(struct tmux *tmux, const char *const *keys)
{
	command(tmux, ARGS("send-keys", "--"), keys);
}

void tmux_type(struct tmux *tmux, const char *text)
{
	command(tmux, ARGS("send-keys", "-l", "--", text), NULL);
}

void tmux_resize(struct tmux *tmux, int columns, int rows)
{
	char x[16], y[16];

	snprintf(x, sizeof x, "%d", columns);
	snprintf(y, sizeof y, "%d", rows);
	command(tmux, ARGS("resize-window", "-x", x, "-y", y), NULL);
}

/* What the wrapper wrote down. */
static const char *note(struct tmux *tmux, const char *name)
{
	struct hg_error err;

	if (!hg_file_read(path_of(tmux, name), NOTE_BYTES, &tmux->note, &err))
		fail_msg("%s", err.text);
	return hg_buf_text(&tmux->note);
}

void tmux_signal(struct tmux *tmux, int number)
{
	pid_t pid = (pid_t)strtol(note(tmux, "pid"), NULL, 10);

	assert_true(pid > 1);
	assert_int_equal(kill(pid, number), 0);
}

int tmux_finish(struct tmux *tmux)
{
	static const char mark[] = "ended with status ";
	const char *line = strstr(tmux_await(tmux, "ended with status [0-9]+\\."), mark);

	assert_non_null(line);

	int status = (int)strtol(line + strlen(mark), NULL, 10);
	char before[NOTE_BYTES];

	snprintf(before, sizeof before, "%s", note(tmux, "before"));
	assert_string_equal(note(tmux, "after"), before);
	assert_string_equal(
		command(tmux,
			ARGS("display-message", "-p",
			     "alternate #{alternate_on}, cursor #{cursor_flag}, mouse #{mouse_any_flag}"),
			NULL),
		"alternate 0, cursor 1, mouse 0\n");
	child_fini(&tmux->client);
	child_fini(&tmux->server);
	hg_buf_fini(&tmux->note);
	free(tmux);
	return status;
}

void tmux_quit(struct tmux *tmux)
{
	tmux_keys(tmux, ARGS("q"));
	assert_int_equal(tmux_finish(tmux), 0);
}
