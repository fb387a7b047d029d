/* The log, on standard error, from any thread. Every line is escaped as a whole, so foreign text may
 * be given to it as it is; secrets may not. A line is cut at 2 KiB. */
#pragma once

#include "base/span.h"

enum hg_level { HG_ERROR, HG_WARNING, HG_INFO, HG_DEBUG };

void hg_log(enum hg_level level, const char *format, ...) HG_PRINTF(2);
/* Lines less severe than this are left out. HG_INFO at first. Call it before there are threads. */
void hg_log_set_level(enum hg_level level);

/* Between these two calls lines carry the time, and a thread of the log's own writes them, so that no
 * caller waits for a terminal or a disk. Past 1 MiB of backlog, lines are dropped and counted. */
void hg_log_start(void);
void hg_log_stop(void);
