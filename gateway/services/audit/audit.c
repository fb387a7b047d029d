#include "gateway/services/audit/audit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/log.h"
#include "base/runtime/async_writer.h"
#include "base/runtime/rotation.h"

enum { BACKLOG_BYTES = 32 << 20 };

struct hg_audit {
	char *path;
	size_t max_bytes, max_files;
	struct hg_async_writer *writer;
	atomic_bool failing;

	/* Only the writer's thread uses these. */
	int fd; /* -1 if it could not be opened again */
	size_t file_bytes;
	bool is_torn; /* the file ends within a line that an earlier run began */
	bool mid_line;
	int failure; /* the errno of the latest failure to open or write */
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
	/* Each write takes all that has queued, so a burst costs few syncs. */
	int fd = open(audit->path, O_RDWR | O_CREAT | O_APPEND | O_DSYNC | O_CLOEXEC | O_NONBLOCK | O_NOCTTY,
		      0600);

	if (fd < 0)
		return cannot_write(audit, err);
	if (!prepare_file(audit, fd, err)) {
		close(fd);
		return false;
	}
	hg_file_sync_folder(audit->path);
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
static bool is_in_place(struct hg_audit *audit)
{
	struct stat named, held;

	if (stat(audit->path, &named) || fstat(audit->fd, &held))
		return false;
	audit->file_bytes = held.st_size; /* after an upgrade, another process appends too */
	return named.st_dev == held.st_dev && named.st_ino == held.st_ino;
}

/* Another process may have rotated the file while this one waited for the lock. */
static bool rotate(struct hg_audit *audit, struct hg_error *err)
{
	int lock = hg_rotation_lock(audit->path);
	bool ok = !is_in_place(audit) || hg_rotation_shift(audit->path, audit->max_files - 1, err);

	hg_rotation_unlock(audit->path, lock);
	if (ok)
		close_file(audit);
	return ok;
}

static bool make_room(struct hg_audit *audit, struct hg_error *err)
{
	if (!audit->mid_line && !is_in_place(audit))
		close_file(audit);
	if (audit->fd >= 0 && audit->file_bytes >= audit->max_bytes && !audit->mid_line &&
	    !rotate(audit, err))
		return false;
	return audit->fd >= 0 || open_file(audit, err);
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

static size_t write_portion(struct hg_audit *audit, struct hg_span lines, struct hg_error *err)
{
	if (!make_room(audit, err) || !end_torn_line(audit, err))
		return 0;

	ssize_t written = write(audit->fd, lines.p, portion(audit, lines));

	if (written <= 0) {
		cannot_write(audit, err);
		return 0;
	}
	audit->mid_line = lines.p[written - 1] != '\n';
	audit->file_bytes += written;
	return written;
}

static size_t write_lines(void *user, struct hg_span lines)
{
	struct hg_audit *audit = user;
	struct hg_error err;
	size_t written = write_portion(audit, lines, &err);

	if (!written && !audit->failing) {
		hg_log(HG_ERROR, "%s; entries wait in memory until that is fixed", err.text);
		audit->failing = true;
	} else if (written == lines.len && audit->failing) {
		hg_log(HG_INFO, "the audit log %s is being written again", audit->path);
		audit->failing = false;
	}
	return written;
}

static void add_entry(struct hg_buf *out, const json_t *entry)
{
	char *text = json_dumps(entry, JSON_COMPACT | JSON_ENSURE_ASCII);

	if (text)
		hg_buf_printf(out, "%s\n", text);
	else
		hg_log(HG_ERROR, "an entry is missing from the audit log: it is not valid JSON");
	free(text);
}

static bool report_lost(void *user, size_t lost, struct hg_buf *out)
{
	const struct hg_audit *audit = user;

	if (lost) {
		char now[HG_LOG_TIME_BYTES];
		json_t *entry = json_pack("{sssssI}", "time", hg_log_time(now), "event", "lost", "entries",
					  (json_int_t)lost);

		add_entry(out, entry);
		json_decref(entry);
		hg_log(HG_ERROR, "%zu entries are missing from %s: the disk did not keep up", lost,
		       audit->path);
	}
	return false;
}

struct hg_audit *hg_audit_open(const char *path, size_t max_bytes, size_t max_files, struct hg_error *err)
{
	struct hg_audit *audit = HG_NEW(struct hg_audit);
	struct hg_async_writer_options options = { "hygate-audit", BACKLOG_BYTES, write_lines, report_lost,
						   audit };

	*audit = (struct hg_audit){
		.path = hg_strdup(path), .max_bytes = max_bytes, .max_files = max_files, .fd = -1
	};
	if (open_file(audit, err) || hg_file_lacks_room(audit->failure))
		audit->writer = hg_async_writer_new(&options, err);
	if (audit->writer)
		return audit;
	hg_audit_close(audit);
	return NULL;
}

void hg_audit_close(struct hg_audit *audit)
{
	if (!audit)
		return;
	hg_async_writer_free(audit->writer);
	if (audit->failing)
		hg_log(HG_ERROR, "the last entries of %s could not be written, and are lost", audit->path);
	close_file(audit);
	free(audit->path);
	free(audit);
}

const char *hg_audit_path(const struct hg_audit *audit)
{
	return audit->path;
}

void hg_audit_add(struct hg_audit *audit, const json_t *entry)
{
	struct hg_buf line = { 0 };

	if (!audit)
		return;
	add_entry(&line, entry);
	hg_async_writer_append(audit->writer, hg_buf_span(&line));
	hg_buf_fini(&line);
}

bool hg_audit_flush(struct hg_audit *audit)
{
	if (audit)
		hg_async_writer_flush(audit->writer);
	return !audit || !audit->failing;
}
