#include "gateway/auth/spare.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"

/* The largest login has four tokens of 8 KiB. */
enum { ROOM_BYTES = 36 << 10 };
/* A file's first version uses a spare up, and each later one changes places with a spare. */
enum { SPARES = 2 };

static char *spare_path(const char *folder, int number)
{
	return hg_format("%s/credentials.spare%d", folder, number);
}

static void reserve(const char *path, int flags)
{
	int fd = open(path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC | flags, 0600);

	if (fd < 0)
		return;
	fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, ROOM_BYTES);
	close(fd);
}

void hg_spare_reserve(const char *folder, const char *path)
{
	reserve(path, 0);
	for (int number = 1; number <= SPARES; number++) {
		char *spare = spare_path(folder, number);

		reserve(spare, O_CREAT);
		free(spare);
	}
}

/* Truncating would give the room away, so spaces cover the rest of the old content. */
static bool overwrite(const char *path, struct hg_span json)
{
	int fd = open(path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status;

	if (fd < 0)
		return false;

	bool ok = !fstat(fd, &status) && !fchmod(fd, 0600) &&
		  dprintf(fd, "%-*.*s", (int)status.st_size, (int)json.len, (const char *)json.p) >= 0 &&
		  !fsync(fd);

	close(fd);
	return ok;
}

static bool sync_folder(const char *folder)
{
	int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	bool ok = fd >= 0 && !fsync(fd);

	if (fd >= 0)
		close(fd);
	return ok;
}

bool hg_spare_write(const char *folder, const char *path, struct hg_span json)
{
	bool ok = false;

	for (int number = 1; !ok && number <= SPARES; number++) {
		char *spare = spare_path(folder, number);

		ok = overwrite(spare, json) &&
		     (!renameat2(AT_FDCWD, spare, AT_FDCWD, path, RENAME_EXCHANGE) ||
		      (errno == ENOENT && !rename(spare, path)));
		/* A spare keeps no tokens, but the old ones go only once the exchange is on the disk. */
		if (!ok || sync_folder(folder))
			overwrite(spare, hg_span_of(""));
		free(spare);
	}
	return ok;
}
