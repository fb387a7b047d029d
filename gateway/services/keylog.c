#include "gateway/services/keylog.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/log.h"
#include "base/thread.h"

struct hg_keylog_writer {
	char *path;
	int fd; /* -1 until the disk has room for the file */
	struct hg_thread *thread;
	atomic_size_t waiting, dropped;
	bool failing, torn; /* the latest write failed; the file ends within a line */
};

struct job {
	struct hg_keylog_writer *keylog;
	size_t len;
	uint8_t line[];
};

static bool append(struct hg_keylog_writer *keylog, struct hg_span line)
{
	for (size_t done = 0; done < line.len;) {
		ssize_t count = write(keylog->fd, line.p + done, line.len - done);

		if (count < 0)
			return false;
		done += count;
		keylog->torn = done < line.len;
	}
	return true;
}

static bool open_file(struct hg_keylog_writer *keylog, struct hg_error *err);

static void write_line(void *arg)
{
	struct job *job = arg;
	struct hg_keylog_writer *keylog = job->keylog;
	struct hg_error err;
	bool ok = (keylog->fd >= 0 || open_file(keylog, &err)) &&
		  (!keylog->torn || append(keylog, hg_span_of("\n"))) &&
		  append(keylog, hg_span(job->line, job->len));

	if (!ok && !keylog->failing)
		hg_log(HG_WARNING, "cannot write the key log %s: %s; new connections will not decrypt",
		       keylog->path, strerror(errno));
	keylog->failing = !ok;
	free(job);

	size_t dropped = --keylog->waiting ? 0 : atomic_exchange(&keylog->dropped, 0);

	if (dropped)
		hg_log(HG_WARNING, "the key log %s is too slow, and lost %zu lines", keylog->path, dropped);
}

static void queue_line(void *user, struct hg_span line)
{
	struct hg_keylog_writer *keylog = user;

	if (keylog->waiting++ >= HG_KEYLOG_BACKLOG) {
		keylog->dropped++;
		keylog->waiting--;
		return;
	}

	struct job *job = hg_alloc(1, sizeof *job + line.len);

	job->keylog = keylog;
	job->len = line.len;
	memcpy(job->line, line.p, line.len);
	hg_thread_post(keylog->thread, write_line, job);
}

/* Without O_NONBLOCK, a pipe that nobody reads would hang the start. A device keeps its mode. After
 * a failure errno has the cause. */
static bool open_file(struct hg_keylog_writer *keylog, struct hg_error *err)
{
	struct stat status;
	int fd = open(keylog->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, 0600);

	if (fd < 0 || fstat(fd, &status) || fcntl(fd, F_SETFL, O_APPEND))
		hg_error_set(err, "cannot write %s: %s", keylog->path,
			     errno == ENXIO ? "nothing reads from it" : strerror(errno));
	else if (S_ISREG(status.st_mode) && fchmod(fd, 0600))
		hg_error_set(err, "cannot make %s private: %s; name a file that this user owns", keylog->path,
			     strerror(errno));
	else
		keylog->fd = fd;
	if (fd != keylog->fd)
		close(fd);
	return keylog->fd >= 0;
}

struct hg_keylog_writer *hg_keylog_writer_open(const char *path, struct hg_error *err)
{
	struct hg_keylog_writer *keylog = HG_NEW(struct hg_keylog_writer);

	keylog->path = hg_strdup(path);
	keylog->fd = -1;
	if (open_file(keylog, err) || hg_file_lacks_room(errno))
		keylog->thread = hg_thread_new("hygate-keylog", err);
	if (!keylog->thread) {
		hg_keylog_writer_close(keylog);
		return NULL;
	}
	hg_log(HG_WARNING,
	       "writing TLS secrets to %s: whoever has this file can decrypt players' traffic, tokens "
	       "included",
	       path);
	return keylog;
}

void hg_keylog_writer_close(struct hg_keylog_writer *keylog)
{
	if (!keylog)
		return;
	if (keylog->thread)
		hg_thread_free(keylog->thread);
	if (keylog->fd >= 0)
		close(keylog->fd);
	free(keylog->path);
	free(keylog);
}

struct hg_secrets hg_keylog_writer_secrets(struct hg_keylog_writer *keylog)
{
	return (struct hg_secrets){ keylog ? queue_line : NULL, keylog };
}
