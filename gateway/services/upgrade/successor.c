/* Until the new program is ready its standard error is a pipe to the old process. So `ctl` can show what it
 * wrote, also when that comes from a wrapper or from the dynamic linker. */
#include "gateway/services/upgrade/successor.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

enum { START_S = 30, POLL_MS = 20, PIPE_BYTES = 64 << 10, SHOWN_BYTES = 4096, COMMAND_BYTES = 1 << 20 };

struct launch {
	struct hg_successor *successor;
	struct hg_handover *handover;
	size_t sent;
	int output;         /* the pipe's end for reading */
	struct hg_buf tail; /* the last SHOWN_BYTES that came through it */
};

static char *name_file(int fd)
{
	struct stat status = { 0 };

	fstat(fd, &status);
	return hg_format("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
}

static void note_own_command(struct hg_handover *command)
{
	/* Unlike /proc/self/exe this is the path as it was given, so a symbolic link is followed anew. */
	const char *program = (const char *)getauxval(AT_EXECFN); // NOLINT(performance-no-int-to-ptr)
	char *folder = getcwd(NULL, 0);
	struct hg_buf line = { 0 };
	struct hg_error ignored;

	if (program && hg_file_read("/proc/self/cmdline", COMMAND_BYTES, &line, &ignored)) {
		const char *words = hg_buf_text(&line);

		hg_handover_add(command, "folder", hg_span_of(folder ? folder : "."), -1);
		hg_handover_add(command, "program", hg_span_of(program), -1);
		for (const char *word = words; word < words + line.len; word += strlen(word) + 1)
			hg_handover_add(command, "argument", hg_span_of(word), -1);
	}
	hg_buf_fini(&line);
	free(folder);
}

void hg_successor_note_command(struct hg_handover *command, const struct hg_handover *inherited)
{
	static const char *const names[] = { "folder", "program", "argument" };

	if (!inherited)
		note_own_command(command);
	for (size_t i = 0; i < HG_COUNT(names); i++)
		for (struct hg_handover_item *item = NULL;
		     (item = hg_handover_next(inherited, names[i], item));)
			hg_handover_add(command, names[i], item->value, -1);
}

static char **arguments(const struct hg_handover *handover)
{
	char **words = hg_alloc(handover->count + 1, sizeof *words), **next = words;

	for (struct hg_handover_item *item = NULL; (item = hg_handover_next(handover, "argument", item));)
		*next++ = item->name + strlen(item->name) + 1;
	return words;
}

/* With WATCHDOG_PID, which names this process, the new one would not feed systemd's watchdog. */
static char **environment(char *addition)
{
	size_t count = 0;

	while (environ[count])
		count++;

	char **variables = hg_alloc(count + 2, sizeof *variables), **next = variables;

	*next++ = addition;
	for (size_t i = 0; i < count; i++)
		if (strncmp(environ[i], "WATCHDOG_PID=", strlen("WATCHDOG_PID=")) != 0)
			*next++ = environ[i];
	return variables;
}

/* The child leads a process group, so that whatever a wrapper starts can be ended with it. Returns an errno.
 */
static int spawn(const struct hg_handover *handover, int channel, int output, pid_t *child)
{
	char *variable = hg_format(HG_HANDOVER_VARIABLE "=%d", channel);
	char **words = arguments(handover), **variables = environment(variable);
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addchdir_np(&actions, hg_handover_text(handover, "folder"));
	posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
	posix_spawn_file_actions_adddup2(&actions, channel, channel);

	int failure = posix_spawn(child, hg_handover_text(handover, "program"), &actions, &attributes, words,
				  variables);

	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	free(variables);
	free(words);
	free(variable);
	return failure;
}

/* False once the pipe has no writer. */
static bool relay_output(struct launch *launch)
{
	struct hg_buf *tail = &launch->tail;
	uint8_t *bytes = hg_buf_reserve(tail, PIPE_BYTES);
	ssize_t count = read(launch->output, bytes, PIPE_BYTES);
	struct pollfd log = { .fd = STDERR_FILENO, .events = POLLOUT };

	if (count <= 0)
		return count < 0;
	/* A log that takes nothing must not hold the upgrade up. */
	for (ssize_t done = 0, step = 1; done < count && step > 0 && poll(&log, 1, POLL_MS) > 0; done += step)
		step = write(log.fd, bytes + done, HG_MIN(count - done, PIPE_BUF));
	tail->len += count;
	if (tail->len > SHOWN_BYTES) {
		memmove(tail->p, tail->p + tail->len - SHOWN_BYTES, SHOWN_BYTES);
		tail->len = SHOWN_BYTES;
	}
	return true;
}

static void send_items(struct launch *launch)
{
	for (; launch->sent < launch->handover->count; launch->sent++) {
		const struct hg_handover_item *item = &launch->handover->items[launch->sent];

		if (!hg_handover_send(launch->successor->channel, item->name, item->value, item->fd))
			return;
	}
}

static bool hears_ready(struct hg_successor *successor, struct pollfd *channel)
{
	struct hg_handover heard = { 0 };
	int64_t pid = 0;

	if (!hg_handover_receive(successor->channel, &heard) && errno == EPIPE)
		channel->fd = -1;
	if (hg_handover_text(&heard, "ready") &&
	    hg_text_to_int(hg_handover_text(&heard, "ready"), 1, INT32_MAX, &pid))
		successor->pid = (pid_t)pid;
	hg_handover_fini(&heard);
	return successor->pid;
}

static bool await_ready(struct launch *launch, bool (*meanwhile)(void *user), void *user,
			struct hg_error *err)
{
	struct hg_successor *successor = launch->successor;
	struct pollfd fds[] = { { .fd = successor->channel, .events = POLLIN },
				{ .fd = launch->output, .events = POLLIN } };
	int64_t deadline_us = hg_steady_us() + START_S * INT64_C(1000000);

	for (;;) {
		siginfo_t end = { 0 };

		send_items(launch);
		poll(fds, HG_COUNT(fds), POLL_MS);
		if (!relay_output(launch))
			fds[1].fd = -1;
		if (hears_ready(successor, &fds[0]))
			return true;
		/* It stays a zombie, so that its group's number cannot go to another. */
		if (!waitid(P_PID, successor->child, &end, WEXITED | WNOHANG | WNOWAIT) && end.si_pid)
			return hg_fail(err, "it %s %d before it took players",
				       end.si_code == CLD_EXITED ? "exited with status" : "died of signal",
				       end.si_status);
		if (hg_steady_us() > deadline_us)
			return hg_fail(err, "it was not ready after %d s", START_S);
		if (!meanwhile(user))
			return hg_fail(err, "the gateway was told to stop");
	}
}

/* The log's value tells the pipe from whatever a wrapper may put in its place. */
static void add_last_items(struct hg_handover *handover, int output)
{
	char *pipe_name = name_file(output);

	hg_handover_add(handover, "log", hg_span_of(pipe_name), STDERR_FILENO);
	hg_handover_add(handover, "end", hg_span_of(""), -1);
	free(pipe_name);
}

static bool launch_and_wait(struct launch *launch, bool (*meanwhile)(void *user), void *user,
			    struct hg_error *err)
{
	struct hg_successor *successor = launch->successor;
	int channel[2], output[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channel))
		return hg_fail(err, "%s", strerror(errno));
	successor->channel = channel[0];

	int failure = pipe2(output, O_CLOEXEC) ? errno : 0;

	if (!failure) {
		launch->output = output[0];
		fcntl(output[0], F_SETFL, O_NONBLOCK);
		add_last_items(launch->handover, output[0]);
		failure = spawn(launch->handover, channel[1], output[1], &successor->child);
		close(output[1]);
	}
	close(channel[1]);
	if (failure)
		return hg_fail(err, "%s", strerror(failure));

	bool is_ready = await_ready(launch, meanwhile, user, err);

	if (!is_ready) {
		kill(-successor->child, SIGKILL);
		waitpid(successor->child, NULL, 0);
	}
	relay_output(launch);
	return is_ready;
}

bool hg_successor_start(struct hg_successor *successor, struct hg_handover *handover,
			bool (*meanwhile)(void *user), void *user, struct hg_problems *problems)
{
	struct launch launch = { .successor = successor, .handover = handover, .output = -1 };
	struct hg_error err;

	*successor = (struct hg_successor){ .channel = -1 };

	bool ok = launch_and_wait(&launch, meanwhile, user, &err);

	if (!ok) {
		struct hg_span rest = hg_buf_span(&launch.tail), line;

		hg_problem(problems, "%s did not start, and nothing has changed: %s",
			   hg_handover_text(handover, "program"), err.text);
		while (hg_text_split(&rest, '\n', &line))
			if (line.len)
				hg_problem(problems, "it wrote: %.*s", (int)line.len, (const char *)line.p);
		if (successor->channel >= 0)
			close(successor->channel);
		*successor = (struct hg_successor){ .channel = -1 };
	}
	if (launch.output >= 0)
		close(launch.output);
	hg_buf_fini(&launch.tail);
	return ok;
}

void hg_successor_report_ready(struct hg_handover *inherited, int channel)
{
	char *pid = hg_format("%d", (int)getpid()), *log_name = name_file(STDERR_FILENO);
	int log = hg_handover_take_fd(inherited, "log", log_name);

	if (log >= 0) {
		dup2(log, STDERR_FILENO);
		close(log);
	}
	hg_handover_send(channel, "ready", hg_span_of(pid), -1);
	free(log_name);
	free(pid);
}
