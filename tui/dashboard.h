/* The dashboard (docs/debug/dashboard.md). */
#pragma once

#include "tui/source.h"

/* Sets LC_CTYPE from the environment, so it must be called before any thread starts. Fails unless standard
 * input and output are a terminal; err then points to `hygate ctl` and `hygate read`. */
bool hg_dashboard_init(struct hg_error *err);
/* Runs until q, SIGINT, SIGTERM, the terminal's end or the source's, and restores the terminal. It handles
 * those signals, and SIGWINCH, while it runs, on this thread; other threads must block them. Fails for a
 * terminal that it cannot use. */
bool hg_dashboard_run(struct hg_source *source, const struct hg_catalog *catalog, struct hg_error *err);
