/* The real binary on a terminal: a tmux server of its own, on a socket in the scratch folder, which ends with
 * the test program at the latest. Any failure, and a wait of over 20 s, fails the test and prints the screen.
 *
 *	struct tmux *tmux = TMUX(.args = ARGS("replay", path));
 *
 *	tmux_keys(tmux, ARGS("4", "Enter"));
 *	tmux_await(tmux, "Ping .* pass");
 *	tmux_quit(tmux);
 */
#pragma once

#include "tests/support/rig.h"

struct tmux_options {
	const char *const *args; /* those that follow the binary's name */
	const char *locale;      /* C.UTF-8 unless given */
	struct rig *rig;         /* optional: its loop turns during every wait */
};

struct tmux;

#define TMUX(...) tmux_start(&(struct tmux_options){ __VA_ARGS__ })

/* At 80x24. */
struct tmux *tmux_start(const struct tmux_options *options);
/* Waits for the binary to end, asserts that the terminal is as it was before, frees everything, and returns
 * the exit status. */
int tmux_finish(struct tmux *tmux);
/* Presses q, finishes, and asserts status 0. */
void tmux_quit(struct tmux *tmux);

/* By tmux's names: "q", "Enter", "Up", "C-u". */
void tmux_keys(struct tmux *tmux, const char *const *keys);
void tmux_type(struct tmux *tmux, const char *text);
void tmux_resize(struct tmux *tmux, int columns, int rows);
void tmux_signal(struct tmux *tmux, int number);

/* These wait until some line matches an extended regular expression, or until none does. They return the
 * screen, which is valid until the next call. */
const char *tmux_await(struct tmux *tmux, const char *pattern);
const char *tmux_await_gone(struct tmux *tmux, const char *pattern);
