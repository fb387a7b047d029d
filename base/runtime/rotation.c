#include "base/runtime/rotation.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"

#define LOCK_NAME "%s.hygate-lock"

char *hg_rotation_name(const char *path, size_t age)
{
	return age ? hg_format("%s.%zu", path, age) : hg_strdup(path);
}

static bool exists(const char *path, size_t age)
{
	char *name = hg_rotation_name(path, age);
	struct stat status;
	bool is_there = !lstat(name, &status);

	free(name);
	return is_there;
}

void hg_rotation_log_deleted(const char *path)
{
	hg_log(HG_INFO, "deleted %s, the oldest of its kind, to make room", path);
}

bool hg_rotation_is_in_use(const char *path)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return false;

	bool is = flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;

	close(fd);
	return is;
}

/* The age of the first free name, or of the file that has to make way. */
static size_t last_age(const char *path, size_t kept)
{
	size_t age = 0;

	for (; exists(path, age); age++) {
		char *name = hg_rotation_name(path, age);
		bool is_spared = hg_rotation_is_in_use(name);

		free(name);
		if (!is_spared && !kept--)
			break;
	}
	return age;
}

bool hg_rotation_shift(const char *path, size_t kept, struct hg_error *err)
{
	size_t vacant = last_age(path, kept);
	bool ok = true;

	if (!kept && !vacant && !unlink(path))
		hg_rotation_log_deleted(path);
	else if (!kept && !vacant && errno != ENOENT)
		return hg_fail(err, "cannot remove %s: %s", path, strerror(errno));
	for (; ok && vacant; vacant--) {
		char *from = hg_rotation_name(path, vacant - 1), *to = hg_rotation_name(path, vacant);
		bool replaces = exists(path, vacant);

		ok = !rename(from, to) || hg_fail(err, "cannot move %s to %s: %s", from, to, strerror(errno));
		if (ok && replaces)
			hg_rotation_log_deleted(to);
		free(from);
		free(to);
	}
	return ok;
}

/* The holder removes the lock's file, so whoever waited on that file starts again. */
int hg_rotation_lock(const char *path)
{
	char *name = hg_format(LOCK_NAME, path);
	struct stat status;
	int lock;

	while ((lock = open(name, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600)) >= 0 &&
	       !TEMP_FAILURE_RETRY(flock(lock, LOCK_EX)) && !fstat(lock, &status) && !status.st_nlink)
		close(lock);
	free(name);
	return lock;
}

void hg_rotation_unlock(const char *path, int lock)
{
	if (lock < 0)
		return;

	int failure = errno;
	char *name = hg_format(LOCK_NAME, path);

	unlink(name);
	close(lock);
	free(name);
	errno = failure;
}
