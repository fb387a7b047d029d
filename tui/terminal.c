#include "tui/terminal.h"

#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

#include "base/alloc.h"

enum { MAX_SIDE = 2000, ESCAPE_MS = 25, FROZEN_MS = 2000, EDITOR_POLL_MS = 20, CTRL_L = 12 };

static const int polite_signals[] = { SIGINT, SIGTERM, SIGHUP, SIGWINCH, SIGTSTP };
static const int fatal_signals[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS, SIGQUIT };

static struct {
	SCREEN *screen;
	WINDOW *keyboard; /* a pad, since reading from a window would also show the picture */
	struct hg_key_event mouse[8];
	size_t mouse_count;

	int wake_fd;
	atomic_uint raised; /* a bit for each signal */
	struct sigaction actions[NSIG];
	sigset_t taken, mask;

	/* The crash handler restores the terminal from these, because a signal handler cannot call
	 * ncurses. */
	struct termios modes;
	char reset_sequence[256];
	size_t reset_sequence_len;
} tty;

/* If the terminal takes no output, the blocked write is sent nowhere, so that the program can end. */
static void abandon_if_frozen(void)
{
	struct pollfd out = { STDOUT_FILENO, POLLOUT, 0 };
	int nowhere = poll(&out, 1, FROZEN_MS) ? -1 : open("/dev/null", O_WRONLY | O_CLOEXEC);

	if (nowhere < 0)
		return;
	tcsetattr(STDIN_FILENO, TCSANOW, &tty.modes);
	dup2(nowhere, STDOUT_FILENO);
	close(nowhere);
}

static void on_polite_signal(int number)
{
	int before = errno;

	if (number == SIGINT || number == SIGTERM)
		abandon_if_frozen();

	atomic_fetch_or(&tty.raised, 1U << number);
	eventfd_write(tty.wake_fd, 1);
	errno = before;
}

static void on_fatal_signal(int number, siginfo_t *info, void *context)
{
	struct pollfd out = { STDOUT_FILENO, POLLOUT, 0 };

	(void)context;
	tcsetattr(STDIN_FILENO, TCSANOW, &tty.modes);
	/* A frozen terminal must not keep a crashed process alive. */
	if (poll(&out, 1, 200) > 0 && write(STDOUT_FILENO, tty.reset_sequence, tty.reset_sequence_len) < 0)
		tty.reset_sequence_len = 0;
	sigaction(number, &tty.actions[number], NULL);
	/* A fault comes again by itself, with its address for a core dump or a sanitizer. */
	if (info->si_code <= 0 || number == SIGTRAP || number == SIGSYS || number == SIGQUIT)
		raise(number);
}

static void take_signal(int number, struct sigaction action)
{
	bool is_optional = number == SIGHUP || number == SIGTSTP || number == SIGQUIT;

	sigaction(number, NULL, &tty.actions[number]);
	if (is_optional && tty.actions[number].sa_handler != SIG_DFL)
		return;
	sigaction(number, &action, NULL);
	sigaddset(&tty.taken, number);
}

/* The handlers are installed before ncurses starts, or it would install its own. */
static void take_signals(void)
{
	sigemptyset(&tty.taken);
	tty.raised = 0;
	for (size_t i = 0; i < HG_COUNT(polite_signals); i++)
		take_signal(polite_signals[i],
			    (struct sigaction){ .sa_handler = on_polite_signal, .sa_flags = SA_RESTART });
	for (size_t i = 0; i < HG_COUNT(fatal_signals); i++)
		take_signal(fatal_signals[i], (struct sigaction){ .sa_sigaction = on_fatal_signal,
								  .sa_flags = SA_SIGINFO | SA_ONSTACK });
	pthread_sigmask(SIG_UNBLOCK, &tty.taken, &tty.mask);
}

static void return_signals(void)
{
	pthread_sigmask(SIG_SETMASK, &tty.mask, NULL);
	for (int number = 1; number < NSIG; number++)
		if (sigismember(&tty.taken, number) == 1)
			sigaction(number, &tty.actions[number], NULL);
}

static int add_to_reset_sequence(int c)
{
	if (tty.reset_sequence_len < sizeof tty.reset_sequence)
		tty.reset_sequence[tty.reset_sequence_len++] = (char)c;
	return c;
}

static void prepare_reset_sequence(void)
{
	const char *parts[] = { has_mouse() ? "\033[?1006;1000l" : NULL, exit_attribute_mode, cursor_normal,
				keypad_local, exit_ca_mode };

	for (size_t i = 0; i < HG_COUNT(parts); i++)
		if (parts[i])
			tputs(parts[i], 1, add_to_reset_sequence);
}

static void fit_to_window(void)
{
	struct winsize size;

	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row && size.ws_col)
		resize_term(HG_MIN(size.ws_row, MAX_SIDE), HG_MIN(size.ws_col, MAX_SIDE));
	clearok(curscr, TRUE);
}

static void set_modes(void)
{
	const char *no_color = getenv("NO_COLOR");

	cbreak();
	noecho();
	nonl();
	curs_set(0);
	leaveok(stdscr, TRUE);
	typeahead(-1);
	set_escdelay(ESCAPE_MS);
	tty.keyboard = newpad(1, 1);
	keypad(tty.keyboard, TRUE);
	nodelay(tty.keyboard, TRUE);
	/* Every mouse event is requested, because after a masked one ncurses blocks until the next. */
	mousemask(ALL_MOUSE_EVENTS | REPORT_MOUSE_POSITION, NULL);
	mouseinterval(0);
	if ((no_color && *no_color) || !has_colors())
		return;
	start_color();

	short background = use_default_colors() == OK ? -1 : COLOR_BLACK;

	/* The styles are numbered as the colours are. */
	for (int colour = HG_RED; colour <= HG_CYAN; colour++)
		init_pair((short)colour, (short)colour, background);
}

bool hg_terminal_open(struct hg_error *err)
{
	if (tcgetattr(STDIN_FILENO, &tty.modes) || (tty.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
		return hg_fail(err, "cannot use the terminal: %s", strerror(errno));
	tty.reset_sequence_len = tty.mouse_count = 0;
	take_signals();
	tty.screen = newterm(NULL, stdout, stdin);
	if (!tty.screen || !cursor_address) {
		const char *name = getenv("TERM");

		hg_terminal_close();
		return hg_fail(
			err,
			"the dashboard cannot draw on a terminal of type \"%s\"; set TERM to what yours "
			"is, such as xterm-256color, or use `hygate ctl` or `hygate read`",
			name ? name : "");
	}
	set_modes();
	prepare_reset_sequence();
	fit_to_window();
	return true;
}

void hg_terminal_close(void)
{
	if (tty.screen) {
		endwin();
		delscreen(tty.screen);
		tty.screen = NULL;
	}
	return_signals();
	close(tty.wake_fd);
}

static void suspend(void)
{
	struct sigaction ours;

	endwin();
	sigaction(SIGTSTP, &tty.actions[SIGTSTP], &ours);
	raise(SIGTSTP);
	sigaction(SIGTSTP, &ours, NULL);
	doupdate();
}

/* The shell splits $EDITOR, which may have arguments. Returns 0 or an errno. */
static int spawn_editor(const char *path, pid_t *pid)
{
	char shell[] = "sh", flag[] = "-c", script[] = "eval \"exec ${EDITOR:-vi}\" '\"$1\"'";
	char *argv[] = { shell, flag, script, shell, hg_span_dup(hg_span_of(path)), NULL };
	posix_spawnattr_t attributes;
	sigset_t signals;

	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&attributes, &signals);

	int failure = posix_spawn(pid, "/bin/sh", NULL, &attributes, argv, environ);

	posix_spawnattr_destroy(&attributes);
	free(argv[4]);
	return failure;
}

/* Returns its wait status. A signal that ends the dashboard ends the editor too. */
static int await_editor(pid_t pid)
{
	int status = -1;

	while (!waitpid(pid, &status, WNOHANG)) {
		if (tty.raised & (1U << SIGTERM | 1U << SIGHUP))
			kill(pid, SIGTERM);
		poll(NULL, 0, EDITOR_POLL_MS);
	}
	return status;
}

/* Ctrl-C and Ctrl-\ are meant for the editor meanwhile, and must not end a gateway in this process. */
bool hg_terminal_edit(const char *path, struct hg_error *err)
{
	struct sigaction ignore = { .sa_handler = SIG_IGN }, interrupt, quit, stop;
	pid_t pid;

	endwin();
	sigaction(SIGINT, &ignore, &interrupt);
	sigaction(SIGQUIT, &ignore, &quit);
	sigaction(SIGTSTP, &tty.actions[SIGTSTP], &stop);

	int failure = spawn_editor(path, &pid), status = failure ? 0 : await_editor(pid);

	sigaction(SIGINT, &interrupt, NULL);
	sigaction(SIGQUIT, &quit, NULL);
	sigaction(SIGTSTP, &stop, NULL);
	doupdate();
	fit_to_window();
	if (failure)
		return hg_fail(err, "cannot start the editor: %s", strerror(failure));
	if (WIFEXITED(status) && WEXITSTATUS(status) == 127)
		return hg_fail(err, "the editor was not found; set EDITOR");
	return !status || hg_fail(err, "the editor did not end with success");
}

static bool has_hung_up(short events)
{
	int waiting = 0;

	if (events & (POLLHUP | POLLERR | POLLNVAL))
		return true;
	if (!(events & POLLIN) || (!ioctl(STDIN_FILENO, FIONREAD, &waiting) && waiting))
		return false;
	/* Ctrl-C and Ctrl-Z discard what was typed, so only an empty input that stays readable has ended. */
	return poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, 0) > 0 &&
	       (ioctl(STDIN_FILENO, FIONREAD, &waiting) || !waiting);
}

enum hg_terminal_event hg_terminal_wait(int fd, int wait_ms)
{
	struct pollfd fds[] = { { STDIN_FILENO, POLLIN, 0 }, { tty.wake_fd, POLLIN, 0 }, { fd, POLLIN, 0 } };
	eventfd_t count;

	poll(fds, HG_COUNT(fds), wait_ms);
	if (fds[1].revents)
		eventfd_read(tty.wake_fd, &count);

	unsigned raised = atomic_exchange(&tty.raised, 0);

	if (raised & (1U << SIGINT | 1U << SIGTERM | 1U << SIGHUP) || has_hung_up(fds[0].revents))
		return HG_TERMINAL_ENDED;
	if (!raised)
		return HG_TERMINAL_SAME;
	if (raised & 1U << SIGTSTP)
		suspend();
	fit_to_window();
	return HG_TERMINAL_STALE;
}

/* One KEY_MOUSE may stand for several events. They come newest first, so a stack puts them in order. */
static void collect_mouse(void)
{
	MEVENT event;

	while (tty.mouse_count < HG_COUNT(tty.mouse) && getmouse(&event) == OK) {
		int code = event.bstate & BUTTON4_PRESSED                       ? HG_KEY_WHEEL_UP
			   : event.bstate & BUTTON5_PRESSED                     ? HG_KEY_WHEEL_DOWN
			   : event.bstate & (BUTTON1_PRESSED | BUTTON1_CLICKED) ? HG_KEY_CLICK
										: 0;

		if (code)
			tty.mouse[tty.mouse_count++] = (struct hg_key_event){ code, event.y, event.x };
	}
}

/* 0 for a key that has no use here. */
static int code_of(wint_t c, bool is_function)
{
	static const struct {
		bool is_function;
		wint_t c;
		int code;
	} names[] = {
		{ true, KEY_UP, HG_KEY_UP },         { true, KEY_DOWN, HG_KEY_DOWN },
		{ true, KEY_LEFT, HG_KEY_LEFT },     { true, KEY_RIGHT, HG_KEY_RIGHT },
		{ true, KEY_PPAGE, HG_KEY_PAGE_UP }, { true, KEY_NPAGE, HG_KEY_PAGE_DOWN },
		{ true, KEY_HOME, HG_KEY_HOME },     { true, KEY_END, HG_KEY_END },
		{ true, KEY_ENTER, HG_KEY_ENTER },   { true, KEY_BTAB, HG_KEY_BACK_TAB },
		{ true, KEY_DC, HG_KEY_DELETE },     { true, KEY_BACKSPACE, HG_KEY_BACKSPACE },
		{ false, '\r', HG_KEY_ENTER },       { false, '\n', HG_KEY_ENTER },
		{ false, '\t', HG_KEY_TAB },         { false, '\033', HG_KEY_ESCAPE },
		{ false, '\b', HG_KEY_BACKSPACE },   { false, 0x7f, HG_KEY_BACKSPACE },
	};

	for (size_t i = 0; i < HG_COUNT(names); i++)
		if (names[i].is_function == is_function && names[i].c == c)
			return names[i].code;
	return is_function || c >= HG_KEY_UP ? 0 : (int)c;
}

/* Skips the rest of an escape sequence that ncurses does not know. Its letters must not act as keys, since
 * one of them could mute a player. */
static bool skip_unknown_sequence(void)
{
	int c = wgetch(tty.keyboard);

	if (c != '[' && c != 'O') {
		if (c != ERR)
			ungetch(c);
		return false;
	}
	do
		c = wgetch(tty.keyboard);
	while (c >= ' ' && c < '@');
	return true;
}

bool hg_terminal_key(struct hg_key_event *key)
{
	while (!tty.mouse_count) {
		wint_t c;
		int kind = wget_wch(tty.keyboard, &c);

		if (kind == ERR)
			return false;
		if (kind == KEY_CODE_YES && c == KEY_MOUSE)
			collect_mouse();
		*key = (struct hg_key_event){ .code = code_of(c, kind == KEY_CODE_YES) };
		if (key->code == HG_KEY_ESCAPE && skip_unknown_sequence())
			continue;
		if (key->code == CTRL_L)
			clearok(curscr, TRUE);
		if (key->code)
			return true;
	}
	*key = tty.mouse[--tty.mouse_count];
	return true;
}

struct hg_area hg_terminal_begin(void)
{
	erase();
	return (struct hg_area){ 0, 0, LINES, COLS };
}

void hg_terminal_show(void)
{
	refresh();
}
