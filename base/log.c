#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/runtime/async_writer.h"
#include "base/text.h"

enum {
	LINE_BYTES = 2048,
	BACKLOG_BYTES = 1 << 20,
	HELD_BYTES = 64 << 10,
	HELD_FILE_BYTES = 16 << 20,
	LEVELS = HG_DEBUG + 1,
	PATIENCE_S = 2,
	/* A little less than the writer's retry interval, so that the next retry finds the report due. */
	REPORT_DELAY_US = HG_ASYNC_WRITER_RETRY_MS * 900
};

static const char *const level_names[LEVELS] = { "error", "warning", "info", "debug" };
static _Atomic enum hg_level threshold = HG_INFO;
static _Atomic enum hg_log_format line_format = HG_LOG_TEXT;

static struct {
	pthread_mutex_t lock;
	struct hg_async_writer *writer; /* NULL while lines are written directly */
	atomic_int fd;                  /* where the writer writes */
	bool is_held, is_stopping;
	struct hg_buf held; /* the latest lines of a hold, for the terminal */
	bool is_held_cut;
	char *held_path;         /* the file that takes the lines of a hold, or NULL */
	atomic_int held_failure; /* the errno of a failure to make or write that file */
	atomic_bool is_held_file_full;
	struct allowance {
		double spent; /* a leaky bucket of lines */
		int64_t at_us;
		size_t left_out;
	} levels[LEVELS];
	size_t lost;
	int64_t report_at_us; /* when to say which lines are missing; 0 while none are */
} logger = { .lock = PTHREAD_MUTEX_INITIALIZER, .fd = STDERR_FILENO };

const char *hg_log_time(char out[HG_LOG_TIME_BYTES])
{
	int64_t now_ms = hg_unix_us() / 1000;
	time_t second = now_ms / 1000;
	struct tm utc;
	size_t len = strftime(out, HG_LOG_TIME_BYTES, "%FT%T", gmtime_r(&second, &utc));

	snprintf(out + len, HG_LOG_TIME_BYTES - len, ".%03dZ", (int)(now_ms % 1000));
	return out;
}

static void add_json(struct hg_buf *out, enum hg_level level, const char *message)
{
	char now[HG_LOG_TIME_BYTES];
	json_t *object = json_pack("{ssssss}", "time", hg_log_time(now), "level", level_names[level],
				   "message", message);
	char *line = json_dumps(object, JSON_COMPACT);

	if (line)
		hg_buf_printf(out, "%s\n", line);
	free(line);
	json_decref(object);
}

/* For a command that a person is watching, an error needs no time, and starts with its place. */
static void add_line(struct hg_buf *out, enum hg_level level, const char *text)
{
	static const char *const labels[LEVELS] = { "error: ", "warning: ", "", "debug: " };
	struct hg_buf escaped = { 0 };
	char now[HG_LOG_TIME_BYTES];

	hg_text_escape(&escaped, hg_span_of(text));
	if (line_format == HG_LOG_JSON)
		add_json(out, level, hg_buf_text(&escaped));
	else if (!logger.writer)
		hg_buf_printf(out, "%s%s\n", level == HG_WARNING ? labels[level] : "", hg_buf_text(&escaped));
	else
		hg_buf_printf(out, "%s %s%s\n", hg_log_time(now), labels[level], hg_buf_text(&escaped));
	hg_buf_fini(&escaped);
}

/* Keeps the line for the end of the hold, and drops the oldest ones. */
static void hold_line(struct hg_span line)
{
	struct hg_buf *lines = &logger.held;

	hg_buf_add(lines, line);

	size_t excess = lines->len > HELD_BYTES ? lines->len - HELD_BYTES : 0;
	const uint8_t *end = excess ? memchr(lines->p + excess, '\n', HELD_BYTES) : NULL;

	if (end)
		hg_buf_drop(lines, end + 1 - lines->p);
	logger.is_held_cut |= end != NULL;
}

static void schedule_report(void)
{
	if (!logger.report_at_us)
		logger.report_at_us = hg_steady_us() + REPORT_DELAY_US;
}

static bool is_within_rate(enum hg_level level)
{
	struct allowance *allowance = &logger.levels[level];
	int64_t now_us = hg_steady_us();

	allowance->spent =
		HG_MAX(0, allowance->spent - (double)(now_us - allowance->at_us) / 1e6 * HG_LOG_LINES_PER_S);
	allowance->at_us = now_us;
	if (allowance->spent + 1 > HG_LOG_BURST_LINES) {
		allowance->left_out++;
		schedule_report();
		return false;
	}
	allowance->spent++;
	return true;
}

static void emit(struct hg_buf *out, enum hg_level level, const char *text)
{
	size_t start = out->len;

	add_line(out, level, text);
	if (logger.is_held && logger.writer)
		hold_line(hg_span_skip(hg_buf_span(out), start));
}

void hg_log(enum hg_level level, const char *format, ...)
{
	char text[LINE_BYTES];
	struct hg_buf line = { 0 };
	va_list args;

	if (level > threshold)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof text, format, args);
	va_end(args);

	pthread_mutex_lock(&logger.lock);
	if (!logger.writer || is_within_rate(level))
		emit(&line, level, text);
	/* Even an empty line wakes the writer, which then reports what was left out. */
	if (logger.writer)
		hg_async_writer_append(logger.writer, hg_buf_span(&line));
	else
		fputs(hg_buf_text(&line), stderr);
	pthread_mutex_unlock(&logger.lock);
	hg_buf_fini(&line);
}

void hg_log_set_level(enum hg_level level)
{
	threshold = level;
}

void hg_log_set_format(enum hg_log_format format)
{
	line_format = format;
}

static void report_missing(struct hg_buf *out)
{
	char text[128];

	for (size_t level = 0; level < LEVELS; level++) {
		snprintf(text, sizeof text, "%zu %s lines were left out: they came faster than %d a second",
			 logger.levels[level].left_out, level_names[level], HG_LOG_LINES_PER_S);
		if (logger.levels[level].left_out)
			emit(out, HG_WARNING, text);
		logger.levels[level].left_out = 0;
	}
	snprintf(text, sizeof text, "%zu log lines were lost: standard error is too slow", logger.lost);
	if (logger.lost)
		emit(out, HG_WARNING, text);
	logger.lost = 0;
	logger.report_at_us = 0;
}

static bool report(void *unused, size_t refused, struct hg_buf *out)
{
	(void)unused;
	pthread_mutex_lock(&logger.lock);
	logger.lost += refused;
	if (refused)
		schedule_report();
	if (logger.report_at_us && (logger.is_stopping || hg_steady_us() >= logger.report_at_us))
		report_missing(out);

	bool is_pending = logger.report_at_us;

	pthread_mutex_unlock(&logger.lock);
	return is_pending;
}

/* This avoids stdio, whose lock a blocked write would hold at exit. It writes small pieces, so that
 * hg_log_stop() can tell a slow reader from a stuck one. */
static size_t write_lines(void *unused, struct hg_span lines)
{
	int fd = logger.fd;
	ssize_t written;

	(void)unused;
	if (fd != STDERR_FILENO && lseek(fd, 0, SEEK_CUR) >= HELD_FILE_BYTES) {
		logger.is_held_file_full = true;
		return lines.len;
	}
	while ((written = write(fd, lines.p, HG_MIN(lines.len, PIPE_BUF))) < 0 &&
	       (errno == EAGAIN || errno == EINTR))
		poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
	if (written < 0 && fd >= 0 && fd != STDERR_FILENO)
		logger.held_failure = errno;
	return written > 0 ? (size_t)written : lines.len;
}

void hg_log_hold(void)
{
	if (!isatty(STDERR_FILENO))
		return;
	logger.is_held = true;
	logger.held_path = hg_format("%s/hygate-log-XXXXXX", hg_temporary_folder());
	logger.fd = mkostemp(logger.held_path, O_CLOEXEC);
	logger.held_failure = logger.fd < 0 ? errno : 0;
}

/* The file stays only if it has lines that the terminal does not get. */
static void end_hold(void)
{
	bool is_idle = !logger.writer || hg_async_writer_try_flush(logger.writer, PATIENCE_S);
	char text[LINE_BYTES];

	pthread_mutex_lock(&logger.lock);
	int fd = atomic_exchange(&logger.fd, STDERR_FILENO);

	if (logger.held_failure)
		snprintf(text, sizeof text, "earlier lines are lost: cannot write %s: %s", logger.held_path,
			 strerror(logger.held_failure));
	else if (logger.is_held_file_full)
		snprintf(text, sizeof text, "these are the last lines; the log's first %d MiB are in %s",
			 HELD_FILE_BYTES >> 20, logger.held_path);
	else
		snprintf(text, sizeof text, "these are the last lines; the whole log is in %s",
			 logger.held_path);
	if (logger.is_held_cut)
		add_line(&logger.held, logger.held_failure ? HG_WARNING : HG_INFO, text);
	else if (fd >= 0)
		unlink(logger.held_path);
	if (fd >= 0 && is_idle)
		close(fd);
	if (logger.writer)
		hg_async_writer_append(logger.writer, hg_buf_span(&logger.held));
	hg_buf_fini(&logger.held);
	free(logger.held_path);
	logger.held_path = NULL;
	logger.is_held = logger.is_held_cut = false;
	logger.is_held_file_full = false;
	pthread_mutex_unlock(&logger.lock);
}

void hg_log_start(void)
{
	static const struct hg_async_writer_options options = { .thread_name = "hygate-log",
								.max_bytes = BACKLOG_BYTES,
								.write = write_lines,
								.report = report };
	struct hg_error err;

	pthread_mutex_lock(&logger.lock);
	if (!logger.writer) {
		logger.writer = hg_async_writer_new(&options, &err);
		logger.is_stopping = false;
	}
	pthread_mutex_unlock(&logger.lock);
}

void hg_log_stop(void)
{
	if (logger.is_held)
		end_hold();
	pthread_mutex_lock(&logger.lock);
	struct hg_async_writer *writer = logger.is_stopping ? NULL : logger.writer;

	logger.is_stopping = true;
	pthread_mutex_unlock(&logger.lock);
	/* A writer that is stuck stays in place, so that later lines do not get their callers stuck too. */
	if (!writer || !hg_async_writer_try_flush(writer, PATIENCE_S))
		return;
	pthread_mutex_lock(&logger.lock);
	logger.writer = NULL;
	pthread_mutex_unlock(&logger.lock);
	hg_async_writer_free(writer);
}
