#include "base/log.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "base/text.h"

enum { LINE_BYTES = 2048, BACKLOG_BYTES = 1 << 20 };

static enum hg_level threshold = HG_INFO;

static struct {
	pthread_mutex_t lock;
	pthread_cond_t wake;
	pthread_t thread;
	bool running;
	struct hg_buf backlog;
	size_t dropped;
} writer = { .lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER };

static void add_line(struct hg_buf *out, enum hg_level level, struct hg_span text)
{
	static const char *const labels[] = { "error: ", "warning: ", "", "debug: " };
	struct timespec now;
	struct tm utc;
	char stamp[32];

	clock_gettime(CLOCK_REALTIME, &now);
	strftime(stamp, sizeof stamp, "%FT%T", gmtime_r(&now.tv_sec, &utc));
	hg_buf_printf(out, "%s.%03ldZ %s", stamp, now.tv_nsec / 1000000, labels[level]);
	hg_text_escape(out, text);
	hg_buf_add(out, hg_span_of("\n"));
}

/* For a command that a person is watching: an error needs no time, and starts with its place. */
static void write_plain(enum hg_level level, struct hg_span text)
{
	struct hg_buf line = { 0 };

	hg_text_escape(&line, text);
	fprintf(stderr, "%s%s\n", level == HG_WARNING ? "warning: " : "", hg_buf_text(&line));
	hg_buf_fini(&line);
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
	if (!writer.running)
		write_plain(level, hg_span_of(text));
	else if (writer.backlog.len < BACKLOG_BYTES)
		add_line(&writer.backlog, level, hg_span_of(text));
	else
		writer.dropped++;
	pthread_cond_signal(&writer.wake);
	pthread_mutex_unlock(&writer.lock);
}

void hg_log_set_level(enum hg_level level)
{
	threshold = level;
}

static void *write_backlog(void *unused)
{
	(void)unused;
	pthread_mutex_lock(&writer.lock);
	while (writer.running || writer.backlog.len) {
		if (!writer.backlog.len) {
			pthread_cond_wait(&writer.wake, &writer.lock);
			continue;
		}
		struct hg_buf lines = writer.backlog;
		size_t dropped = writer.dropped;

		writer.backlog = (struct hg_buf){ 0 };
		writer.dropped = 0;
		pthread_mutex_unlock(&writer.lock);
		fwrite(lines.p, 1, lines.len, stderr);
		hg_buf_fini(&lines);
		if (dropped)
			hg_log(HG_WARNING, "%zu log lines were lost: standard error is too slow", dropped);
		pthread_mutex_lock(&writer.lock);
	}
	pthread_mutex_unlock(&writer.lock);
	return NULL;
}

void hg_log_start(void)
{
	pthread_mutex_lock(&writer.lock);
	writer.running = !pthread_create(&writer.thread, NULL, write_backlog, NULL);
	pthread_mutex_unlock(&writer.lock);
}

void hg_log_stop(void)
{
	pthread_mutex_lock(&writer.lock);
	bool was_running = writer.running;

	writer.running = false;
	pthread_cond_signal(&writer.wake);
	pthread_mutex_unlock(&writer.lock);
	if (was_running)
		pthread_join(writer.thread, NULL);
}
