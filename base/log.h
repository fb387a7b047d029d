/* The log, on standard error, from any thread. Every line is escaped as a whole, so foreign text may
 * be given to it as it is; secrets may not. A line is cut at 2 KiB. */
#pragma once

#include "base/span.h"

enum hg_level { HG_ERROR, HG_WARNING, HG_INFO, HG_DEBUG };
enum hg_log_format { HG_LOG_TEXT, HG_LOG_JSON };

enum { HG_LOG_BURST_LINES = 5000, HG_LOG_LINES_PER_S = 200, HG_LOG_TIME_BYTES = 32 };

void hg_log(enum hg_level level, const char *format, ...) HG_PRINTF(2);
/* Lines less severe than the level are left out. At first these are HG_INFO and HG_LOG_TEXT. */
void hg_log_set_level(enum hg_level level);
void hg_log_set_format(enum hg_log_format format);

/* Between these two calls lines carry the time, and a thread of the log's own writes them, so that no
 * caller waits for a terminal or a disk. Each level has the burst and the rate above. Lines past that, or
 * past 1 MiB of backlog, are left out and counted. */
void hg_log_start(void);
/* Before hg_log_start(), for a screen that must not be written over: if standard error is a terminal, lines
 * go to a temporary file. hg_log_stop() prints the last 64 KiB, and keeps and names the file if it has more.
 */
void hg_log_hold(void);
/* Gives up on a standard error that takes nothing for 2 s; later lines are then discarded. */
void hg_log_stop(void);

/* The present time in UTC, as RFC 3339 with milliseconds. Returns out. */
const char *hg_log_time(char out[HG_LOG_TIME_BYTES]);
