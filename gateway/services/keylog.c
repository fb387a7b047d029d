#include "gateway/services/keylog.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/runtime/async_writer.h"
#include "gateway/service.h"

/* A handshake's five lines take under 1 KiB. */
enum { BACKLOG_BYTES = 4 << 20 };

struct file {
	struct keylog *keylog;
	char *path;
	int fd;                /* -1 until the disk has room for the file */
	bool failing, is_torn; /* the latest write failed; the file ends within a line */
};

struct keylog {
	struct hg_async_writer *writer;
	atomic_bool is_on;
	char *path;        /* the value of record.keylog that is in force, or NULL */
	struct file *file; /* only the writer's thread uses it; NULL until there is a path */
};

/* Without O_NONBLOCK, a pipe that nobody reads would hang the start. A device keeps its mode. After
 * a failure errno has the cause. */
static bool open_file(struct file *file, struct hg_error *err)
{
	struct stat status;
	int fd = open(file->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, 0600);

	if (fd < 0 || fstat(fd, &status) || fcntl(fd, F_SETFL, O_APPEND))
		hg_error_set(err, "cannot write %s: %s", file->path,
			     errno == ENXIO ? "nothing reads from it" : strerror(errno));
	else if (S_ISREG(status.st_mode) && fchmod(fd, 0600))
		hg_error_set(err, "cannot make %s private: %s; name a file that this user owns", file->path,
			     strerror(errno));
	else
		file->fd = fd;
	if (fd != file->fd)
		close(fd);
	return file->fd >= 0;
}

static void free_file(struct file *file)
{
	if (!file)
		return;
	if (file->fd >= 0)
		close(file->fd);
	free(file->path);
	free(file);
}

static bool append(struct file *file, struct hg_span lines)
{
	while (lines.len) {
		ssize_t count = write(file->fd, lines.p, lines.len);

		if (count <= 0)
			return false;
		file->is_torn = lines.p[count - 1] != '\n';
		lines = hg_span_skip(lines, count);
	}
	return true;
}

/* Lines that cannot be written are dropped, so that secrets do not pile up in memory. */
static size_t write_lines(void *user, struct hg_span lines)
{
	struct file *file = ((struct keylog *)user)->file;
	struct hg_error err;

	if (!file)
		return lines.len;

	bool ok = (file->fd >= 0 || open_file(file, &err)) &&
		  (!file->is_torn || append(file, hg_span_of("\n"))) && append(file, lines);

	if (!ok && !file->failing)
		hg_log(HG_WARNING, "cannot write the key log %s: %s; new connections will not decrypt",
		       file->path, strerror(errno));
	file->failing = !ok;
	return lines.len;
}

static bool report_lost(void *user, size_t lost, struct hg_buf *out)
{
	const struct file *file = ((struct keylog *)user)->file;

	(void)out;
	if (lost && file)
		hg_log(HG_WARNING, "the key log %s is too slow, and lost %zu lines", file->path, lost);
	return false;
}

static void queue_line(void *user, struct hg_span line)
{
	struct keylog *keylog = user;

	if (keylog->is_on)
		hg_async_writer_append(keylog->writer, line);
}

struct hg_secrets hg_keylog_service_secrets(void *state)
{
	return (struct hg_secrets){ queue_line, state };
}

static void use_file(void *arg)
{
	struct file *file = arg;

	free_file(file->keylog->file);
	file->keylog->file = file;
}

static void use_no_file(void *arg)
{
	struct keylog *keylog = arg;

	free_file(keylog->file);
	keylog->file = NULL;
}

static bool start_file(struct keylog *keylog, const char *path, struct hg_error *err)
{
	struct file *file = HG_NEW(struct file);

	*file = (struct file){ .keylog = keylog, .path = hg_strdup(path), .fd = -1 };
	if (!open_file(file, err) && !hg_file_lacks_room(errno)) {
		free_file(file);
		return hg_fail_in(err, "record.keylog");
	}
	hg_async_writer_submit(keylog->writer, 0, use_file, file);
	hg_log(HG_WARNING,
	       "writing TLS secrets to %s: whoever has this file can decrypt players' traffic, tokens "
	       "included",
	       path);
	return true;
}

/* After a failure the earlier file stays in use. */
static bool set_path(struct keylog *keylog, const char *path, struct hg_error *err)
{
	if (path && keylog->path && !strcmp(path, keylog->path))
		return true;
	if (!path)
		hg_async_writer_submit(keylog->writer, 0, use_no_file, keylog);
	else if (!start_file(keylog, path, err))
		return false;
	keylog->is_on = path != NULL;
	free(keylog->path);
	keylog->path = path ? hg_strdup(path) : NULL;
	return true;
}

static void close_keylog(void *state)
{
	struct keylog *keylog = state;

	hg_async_writer_free(keylog->writer);
	free_file(keylog->file);
	free(keylog->path);
	free(keylog);
}

static void *open_keylog(struct hg_gateway *gateway, struct hg_error *err)
{
	struct keylog *keylog = HG_NEW(struct keylog);
	struct hg_async_writer_options options = { "hygate-keylog", BACKLOG_BYTES, write_lines, report_lost,
						   keylog };

	keylog->writer = hg_async_writer_new(&options, err);
	if (keylog->writer && set_path(keylog, gateway->startup->keylog, err))
		return keylog;
	close_keylog(keylog);
	return NULL;
}

static void reload(void *state, const struct hg_config *config, struct hg_problems *problems)
{
	struct hg_error err;

	if (!set_path(state, config->keylog, &err))
		hg_problem(problems, "%s", err.text);
}

const struct hg_service hg_keylog_service = { .open = open_keylog, .reload = reload, .close = close_keylog };
