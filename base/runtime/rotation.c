#include "base/runtime/rotation.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"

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

bool hg_rotation_shift(const char *path, size_t kept, struct hg_error *err)
{
	size_t vacant = 0;
	bool ok = true;

	if (!kept && !unlink(path))
		hg_rotation_log_deleted(path);
	else if (!kept && errno != ENOENT)
		return hg_fail(err, "cannot remove %s: %s", path, strerror(errno));
	while (vacant < kept && exists(path, vacant))
		vacant++;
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
