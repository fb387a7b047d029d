/* The process's one terminal: its modes, its keys, and the signals that concern it. Once it is open, even a
 * crash restores it. */
#pragma once

#include "base/error.h"
#include "tui/widgets.h"

/* It draws in the encoding of LC_CTYPE, which the caller has set. */
bool hg_terminal_open(struct hg_error *err);
void hg_terminal_close(void);

enum hg_terminal_event {
	HG_TERMINAL_SAME,
	HG_TERMINAL_STALE, /* resized or resumed: draw it again */
	HG_TERMINAL_ENDED, /* hung up, or a signal says to stop */
};

/* Until a key, a signal, something to read on fd (which may be -1), or wait_ms if that is not negative. */
enum hg_terminal_event hg_terminal_wait(int fd, int wait_ms);
/* False if none is waiting. */
bool hg_terminal_key(struct hg_key_event *key);

/* Lends the terminal to $EDITOR, or to vi, for this file, and waits. False unless the editor succeeds. */
bool hg_terminal_edit(const char *path, struct hg_error *err);

/* Starts a blank picture, and returns the whole screen. */
struct hg_area hg_terminal_begin(void);
/* Sends the cells that differ from the last picture shown. */
void hg_terminal_show(void);
