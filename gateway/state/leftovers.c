#include "gateway/state/leftovers.h"

#include <dirent.h>
#include <fcntl.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "gateway/config/schemas.h"

enum { RANDOM_BYTES = 6 };

#define RANDOM "[A-Za-z0-9]{6}$"

static bool matches(const char *text, const char *pattern)
{
	regex_t regex;

	if (regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB))
		return false;

	bool does = !regexec(&regex, text, 0, NULL, 0);

	regfree(&regex);
	return does;
}

/* An earlier release added only the six random characters, and "backup", "240131" and "myCopy" have six too.
 * So an ending must mix the letter cases, and not as words do. A doubtful file stays. */
static bool is_from_earlier_release(const char *name)
{
	if (!matches(name, "(.\\.json|^certificate\\.pem)\\." RANDOM))
		return false;

	const char *ending = name + strlen(name) - RANDOM_BYTES;

	return matches(ending, "[a-z]") && matches(ending, ".[A-Z]") &&
	       !matches(ending, "^[0-9]*([A-Za-z][a-z]+)+[A-Z]?[0-9]*$");
}

/* A file that is locked is being written, by `hygate login` for example. */
static void remove_if_abandoned(int folder_fd, const char *folder, const char *name)
{
	struct stat status;

	if (fstatat(folder_fd, name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode))
		return;

	int fd = openat(folder_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return;
	if (!flock(fd, LOCK_SH | LOCK_NB) && !unlinkat(folder_fd, name, 0))
		hg_log(HG_INFO, "removed the half-written file %s/%s", folder, name);
	close(fd);
}

static void clear_folder(const char *folder)
{
	DIR *entries = folder ? opendir(folder) : NULL;

	if (!entries)
		return;
	for (const struct dirent *entry; (entry = readdir(entries));)
		if (matches(entry->d_name, ".\\" HG_FILE_PARTIAL RANDOM) ||
		    is_from_earlier_release(entry->d_name))
			remove_if_abandoned(dirfd(entries), folder, entry->d_name);
	closedir(entries);
}

void hg_leftovers_clear(const struct hg_config *config)
{
	char *schemas = hg_schemas_folder(config);

	clear_folder(config->state_dir);
	clear_folder(schemas);
	free(schemas);
}
