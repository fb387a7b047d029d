#include "base/log.h"

#include <errno.h>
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

#include "base/clock.h"
#include "base/text.h"

enum {
	LINE_BYTES = 2048,
	BACKLOG_BYTES = 1 << 20,
	HELD_BYTES = 64 << 10,
	LEVELS = HG_DEBUG + 1,
	PATIENCE_S = 2
};

static const char *const level_names[LEVELS] = { "error", "warning", "info", "debug" };
static enum hg_level threshold = HG_INFO;
static enum hg_log_format line_format = HG_LOG_TEXT;

static struct {
	pthread_mutex_t lock;
	pthread_cond_t wake, ended;
	pthread_t thread;
	enum { DIRECT, RUNNING, STOPPING, ABANDONED } state;
	struct hg_buf backlog;
	bool is_held;
	atomic_size_t writes;
	struct allowance {
		double spent, at_s; /* a leaky bucket of lines */
		size_t left_out;
	} levels[LEVELS];
	size_t lost;
	double report_at_s; /* when to say what is missing; 0 while nothing is */
} writer = { .lock = PTHREAD_MUTEX_INITIALIZER,
	     .wake = PTHREAD_COND_INITIALIZER,
	     .ended = PTHREAD_COND_INITIALIZER };

static double monotonic_s(void)
{
	return (double)hg_steady_us() / 1e6;
}

static void wait_until(pthread_cond_t *condition, double at_s)
{
	struct timespec at = { (time_t)at_s, (long)((at_s - (double)(time_t)at_s) * 1e9) };

	pthread_cond_clockwait(condition, &writer.lock, CLOCK_MONOTONIC, &at);
}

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
	else if (writer.state == DIRECT)
		hg_buf_printf(out, "%s%s\n", level == HG_WARNING ? labels[level] : "", hg_buf_text(&escaped));
	else
		hg_buf_printf(out, "%s %s%s\n", hg_log_time(now), labels[level], hg_buf_text(&escaped));
	hg_buf_fini(&escaped);
}

static void write_directly(enum hg_level level, const char *text)
{
	struct hg_buf line = { 0 };

	add_line(&line, level, text);
	fputs(hg_buf_text(&line), stderr);
	hg_buf_fini(&line);
}

/* Drops the oldest lines. */
static void keep_tail(void)
{
	struct hg_buf *lines = &writer.backlog;
	size_t excess = lines->len > HELD_BYTES ? lines->len - HELD_BYTES : 0;
	const uint8_t *end = excess ? memchr(lines->p + excess, '\n', HELD_BYTES) : NULL;

	if (end)
		hg_buf_drop(lines, end + 1 - lines->p);
}

static void enqueue(enum hg_level level, const char *text)
{
	struct allowance *allowance = &writer.levels[level];
	double now_s = monotonic_s();

	allowance->spent = HG_MAX(0, allowance->spent - (now_s - allowance->at_s) * HG_LOG_LINES_PER_S);
	allowance->at_s = now_s;
	if (allowance->spent + 1 > HG_LOG_BURST_LINES) {
		allowance->left_out++;
	} else if (writer.backlog.len >= BACKLOG_BYTES) {
		writer.lost++;
	} else {
		allowance->spent++;
		add_line(&writer.backlog, level, text);
	}
	if (writer.is_held)
		keep_tail();
	if ((allowance->left_out || writer.lost) && !writer.report_at_s)
		writer.report_at_s = now_s + 1;
	pthread_cond_signal(&writer.wake);
}

void hg_log(enum hg_level level, const char *format, ...)
{
	char text[LINE_BYTES];
	va_list args;

	if (level > threshold)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof text, format, args);
	va_end(args);

	pthread_mutex_lock(&writer.lock);
	if (writer.state == DIRECT)
		write_directly(level, text);
	else
		enqueue(level, text);
	pthread_mutex_unlock(&writer.lock);
}

void hg_log_set_level(enum hg_level level)
{
	threshold = level;
}

void hg_log_set_format(enum hg_log_format format)
{
	line_format = format;
}

static void report_missing(void)
{
	char text[128];

	for (size_t level = 0; level < LEVELS; level++) {
		snprintf(text, sizeof text, "%zu %s lines were left out: they came faster than %d a second",
			 writer.levels[level].left_out, level_names[level], HG_LOG_LINES_PER_S);
		if (writer.levels[level].left_out)
			add_line(&writer.backlog, HG_WARNING, text);
		writer.levels[level].left_out = 0;
	}
	snprintf(text, sizeof text, "%zu log lines were lost: standard error is too slow", writer.lost);
	if (writer.lost)
		add_line(&writer.backlog, HG_WARNING, text);
	writer.lost = 0;
	writer.report_at_s = 0;
}

/* Not through stdio, whose lock a blocked write would hold at exit. In pieces, so that progress shows. */
static void write_out(struct hg_span rest)
{
	while (rest.len) {
		ssize_t written = write(STDERR_FILENO, rest.p, HG_MIN(rest.len, PIPE_BUF));

		if (written > 0) {
			rest = hg_span_skip(rest, written);
			writer.writes++;
		} else if (errno == EAGAIN || errno == EINTR) {
			poll(&(struct pollfd){ .fd = STDERR_FILENO, .events = POLLOUT }, 1, -1);
		} else {
			return;
		}
	}
}

static void *write_backlog(void *unused)
{
	(void)unused;
	pthread_mutex_lock(&writer.lock);
	while (writer.state == RUNNING || writer.backlog.len || writer.report_at_s) {
		if (writer.report_at_s && (writer.state != RUNNING || monotonic_s() >= writer.report_at_s))
			report_missing();

		struct hg_buf lines = writer.backlog;

		if (lines.len && !writer.is_held) {
			writer.backlog = (struct hg_buf){ 0 };
			pthread_mutex_unlock(&writer.lock);
			write_out(hg_buf_span(&lines));
			hg_buf_fini(&lines);
			pthread_mutex_lock(&writer.lock);
		} else if (writer.report_at_s) {
			wait_until(&writer.wake, writer.report_at_s);
		} else {
			pthread_cond_wait(&writer.wake, &writer.lock);
		}
	}
	writer.state = DIRECT;
	pthread_cond_signal(&writer.ended);
	pthread_mutex_unlock(&writer.lock);
	return NULL;
}

void hg_log_hold(void)
{
	writer.is_held = isatty(STDERR_FILENO);
}

void hg_log_start(void)
{
	pthread_mutex_lock(&writer.lock);
	if (writer.state == DIRECT && !pthread_create(&writer.thread, NULL, write_backlog, NULL))
		writer.state = RUNNING;
	pthread_mutex_unlock(&writer.lock);
}

/* False if the thread has stopped getting anywhere. */
static bool await_end(void)
{
	size_t writes;

	do {
		double until_s = monotonic_s() + PATIENCE_S;

		writes = writer.writes;
		while (writer.state == STOPPING && monotonic_s() < until_s)
			wait_until(&writer.ended, until_s);
	} while (writer.state == STOPPING && writes != writer.writes);
	return writer.state == DIRECT;
}

void hg_log_stop(void)
{
	pthread_mutex_lock(&writer.lock);
	writer.is_held = false;
	if (writer.state == RUNNING) {
		writer.state = STOPPING;
		pthread_cond_signal(&writer.wake);
		if (await_end()) {
			pthread_join(writer.thread, NULL);
		} else {
			pthread_detach(writer.thread);
			writer.state = ABANDONED;
		}
	}
	pthread_mutex_unlock(&writer.lock);
}
