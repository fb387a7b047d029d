#include "gateway/services/audit/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/file.h"
#include "base/log.h"
#include "base/rotation.h"
#include "base/thread.h"

enum { BACKLOG_BYTES = 32 << 20, RETRY_MS = 1000, KEPT_BYTES = 64 << 10 };

struct hg_audit {
	char *path;
	size_t max_bytes, max_files;
	struct hg_thread *thread;
	pthread_mutex_t names_lock; /* held to rename the files, or to read them */

	pthread_mutex_t queue_lock;
	struct hg_buf queue;
	size_t lost;

	/* The thread's. */
	struct hg_buf batch;
	int fd; /* -1 if it could not be opened again */
	size_t file_bytes;
	bool is_torn; /* the file ends within a line that an earlier run began */
	bool mid_line, failing;
	int failure; /* the errno of the latest failure to open or write */
	uv_timer_t retry;
};

static bool cannot_write(struct hg_audit *audit, struct hg_error *err)
{
	audit->failure = errno;
	return hg_fail(err, "cannot write the audit log %s: %s", audit->path, strerror(errno));
}

static bool prepare_file(struct hg_audit *audit, int fd, struct hg_error *err)
{
	struct stat status;
	char last;

	if (fstat(fd, &status))
		return cannot_write(audit, err);
	if (!S_ISREG(status.st_mode))
		return hg_fail(err, "the audit log %s must be a regular file", audit->path);

	if (fchmod(fd, 0600))
		return cannot_write(audit, err);
	audit->is_torn = status.st_size && pread(fd, &last, 1, status.st_size - 1) == 1 && last != '\n';
	audit->file_bytes = status.st_size;
	return true;
}

static bool open_file(struct hg_audit *audit, struct hg_error *err)
{
	int fd = open(audit->path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0600);

	if (fd < 0)
		return cannot_write(audit, err);
	if (!prepare_file(audit, fd, err)) {
		close(fd);
		return false;
	}
	audit->fd = fd;
	return true;
}

static void close_file(struct hg_audit *audit)
{
	if (audit->fd >= 0)
		close(audit->fd);
	audit->fd = -1;
}

/* Someone may have moved or removed the file, and what went to it now would not be found. */
static bool is_in_place(const struct hg_audit *audit)
{
	struct stat named, held;

	return !stat(audit->path, &named) && !fstat(audit->fd, &held) && named.st_dev == held.st_dev &&
	       named.st_ino == held.st_ino;
}

static bool rotate(struct hg_audit *audit, struct hg_error *err)
{
	if (!hg_rotation_shift(audit->path, audit->max_files - 1, err))
		return false;
	close_file(audit);
	return true;
}

/* While a search reads the files, the newest grows past its size instead. */
static bool make_room(struct hg_audit *audit, struct hg_error *err)
{
	bool ok = true;

	if (!audit->mid_line && !is_in_place(audit))
		close_file(audit);
	if (audit->fd >= 0 && audit->file_bytes >= audit->max_bytes && !audit->mid_line &&
	    !pthread_mutex_trylock(&audit->names_lock)) {
		ok = rotate(audit, err) && open_file(audit, err);
		pthread_mutex_unlock(&audit->names_lock);
	}
	return ok && (audit->fd >= 0 || open_file(audit, err));
}

/* A crash may have cut the last line short, and the next must not be joined to it. */
static bool end_torn_line(struct hg_audit *audit, struct hg_error *err)
{
	if (audit->is_torn && write(audit->fd, "\n", 1) != 1)
		return cannot_write(audit, err);
	audit->file_bytes += audit->is_torn;
	audit->is_torn = false;
	return true;
}

/* Up to the end of the line that fills the file. */
static size_t portion(const struct hg_audit *audit, struct hg_span lines)
{
	size_t room = audit->max_bytes - HG_MIN(audit->file_bytes, audit->max_bytes);

	if (room >= lines.len)
		return lines.len;
	return (const uint8_t *)memchr(lines.p + room, '\n', lines.len - room) - lines.p + 1;
}

/* What cannot be written stays in the batch. */
static bool write_batch(struct hg_audit *audit, struct hg_error *err)
{
	struct hg_span rest = hg_buf_span(&audit->batch);

	while (rest.len && make_room(audit, err) && end_torn_line(audit, err)) {
		ssize_t written = write(audit->fd, rest.p, portion(audit, rest));

		if (written <= 0) {
			cannot_write(audit, err);
			break;
		}
		audit->mid_line = rest.p[written - 1] != '\n';
		audit->file_bytes += written;
		rest = hg_span_skip(rest, written);
	}
	if (rest.len)
		hg_buf_drop(&audit->batch, audit->batch.len - rest.len);
	else
		hg_buf_clear(&audit->batch, KEPT_BYTES);
	return !rest.len;
}

/* Takes the details. The caller frees the text. */
static char *spell(const char *event, json_t *details)
{
	char now[HG_LOG_TIME_BYTES];
	json_t *entry = json_pack("{ssss}", "time", hg_log_time(now), "event", event);

	json_object_update_missing_new(entry, details);

	char *text = json_dumps(entry, JSON_COMPACT | JSON_ENSURE_ASCII);

	json_decref(entry);
	return text;
}

static void take_queue(struct hg_audit *audit)
{
	struct hg_buf empty = audit->batch;

	pthread_mutex_lock(&audit->queue_lock);
	size_t lost = audit->lost;

	audit->batch = audit->queue;
	audit->queue = empty;
	audit->lost = 0;
	pthread_mutex_unlock(&audit->queue_lock);
	if (!lost)
		return;

	char *text = spell("lost", json_pack("{sI}", "entries", (json_int_t)lost));

	hg_buf_printf(&audit->batch, "%s\n", text);
	free(text);
	hg_log(HG_ERROR, "%zu entries are missing from %s: the disk did not keep up", lost, audit->path);
}

static void on_retry(uv_timer_t *timer);

static void flush(void *arg)
{
	struct hg_audit *audit = arg;
	struct hg_error err;
	bool ok = write_batch(audit, &err);

	if (ok) {
		take_queue(audit);
		ok = write_batch(audit, &err);
	}
	if (!ok && !audit->failing)
		hg_log(HG_ERROR, "%s; entries wait in memory until that is fixed", err.text);
	else if (ok && audit->failing)
		hg_log(HG_INFO, "the audit log %s is being written again", audit->path);
	if (!ok)
		uv_timer_start(&audit->retry, on_retry, RETRY_MS, 0);
	audit->failing = !ok;
}

static void on_retry(uv_timer_t *timer)
{
	flush(timer->data);
}

static void begin(void *arg)
{
	struct hg_audit *audit = arg;

	uv_timer_init(hg_thread_loop(audit->thread), &audit->retry);
	audit->retry.data = audit;
}

static void finish(void *arg)
{
	struct hg_audit *audit = arg;

	flush(audit);
	if (audit->failing)
		hg_log(HG_ERROR, "the last entries of %s could not be written, and are lost", audit->path);
	uv_close((uv_handle_t *)&audit->retry, NULL);
}

struct hg_audit *hg_audit_open(const char *path, size_t max_bytes, size_t max_files, struct hg_error *err)
{
	struct hg_audit *audit = HG_NEW(struct hg_audit);

	*audit = (struct hg_audit){
		.path = hg_strdup(path), .max_bytes = max_bytes, .max_files = max_files, .fd = -1
	};
	pthread_mutex_init(&audit->names_lock, NULL);
	pthread_mutex_init(&audit->queue_lock, NULL);
	if (open_file(audit, err) || hg_file_lacks_room(audit->failure))
		audit->thread = hg_thread_new("hygate-audit", err);
	if (!audit->thread) {
		hg_audit_close(audit);
		return NULL;
	}
	hg_thread_post(audit->thread, begin, audit);
	return audit;
}

void hg_audit_close(struct hg_audit *audit)
{
	if (!audit)
		return;
	if (audit->thread) {
		hg_thread_post(audit->thread, finish, audit);
		hg_thread_free(audit->thread);
	}
	close_file(audit);
	hg_buf_fini(&audit->batch);
	hg_buf_fini(&audit->queue);
	pthread_mutex_destroy(&audit->queue_lock);
	pthread_mutex_destroy(&audit->names_lock);
	free(audit->path);
	free(audit);
}

void hg_audit_add(struct hg_audit *audit, const char *event, json_t *details)
{
	char *text = spell(event, details);

	pthread_mutex_lock(&audit->queue_lock);
	bool was_empty = !audit->queue.len;

	if (text && audit->queue.len < BACKLOG_BYTES)
		hg_buf_printf(&audit->queue, "%s\n", text);
	else
		audit->lost++;
	pthread_mutex_unlock(&audit->queue_lock);
	if (was_empty)
		hg_thread_post(audit->thread, flush, audit);
	free(text);
}

void hg_audit_action(struct hg_audit *audit, json_t *entry)
{
	if (!audit) {
		json_decref(entry);
		return;
	}
	hg_audit_add(audit, "control", entry);
	hg_thread_call(audit->thread, flush, audit);
}

json_t *hg_audit_history(struct hg_audit *audit, const char *player, size_t max_entries)
{
	json_t *found = json_array();

	if (!audit)
		return found;
	hg_thread_call(audit->thread, flush, audit);
	pthread_mutex_lock(&audit->names_lock);
	for (size_t age = 0; age < audit->max_files && json_array_size(found) < max_entries; age++) {
		char *name = hg_rotation_name(audit->path, age);

		hg_audit_search(name, player, max_entries, found);
		free(name);
	}
	pthread_mutex_unlock(&audit->names_lock);
	return found;
}
