#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

#include "base/alloc.h"
#include "base/text.h"

bool hg_file_read(const char *path, size_t max_bytes, struct hg_buf *out, struct hg_error *err)
{
	enum { STEP_BYTES = 64 << 10 };
	FILE *file = fopen(path, "rbe");

	out->len = 0;
	if (!file)
		return hg_fail(err, "cannot read %s: %s", path, strerror(errno));
	while (out->len <= max_bytes && !feof(file) && !ferror(file))
		out->len += fread(hg_buf_reserve(out, STEP_BYTES), 1, STEP_BYTES, file);

	int failure = ferror(file) ? errno : 0;

	fclose(file);
	if (failure)
		return hg_fail(err, "cannot read %s: %s", path, strerror(failure));
	if (out->len > max_bytes)
		return hg_fail(err, "%s is larger than the limit of %zu bytes", path, max_bytes);
	return true;
}

static void unify_line_ends(struct hg_buf *text)
{
	size_t kept = 0;

	for (size_t i = 0; i < text->len; i++)
		if (text->p[i] != '\r' || i + 1 == text->len || text->p[i + 1] != '\n')
			text->p[kept++] = text->p[i] == '\r' ? '\n' : text->p[i];
	text->len = kept;
}

bool hg_file_read_text(const char *path, size_t max_bytes, struct hg_buf *out, struct hg_error *err)
{
	if (!hg_file_read(path, max_bytes, out, err))
		return false;
	if (out->len >= 3 && !memcmp(out->p, "\xef\xbb\xbf", 3))
		hg_buf_drop(out, 3);
	unify_line_ends(out);

	size_t good = hg_utf8_valid_bytes(hg_span_of(hg_buf_text(out))), line = 1, column = 1;

	if (good == out->len)
		return true;
	for (size_t i = 0; i < good; i++) {
		line += out->p[i] == '\n';
		column = out->p[i] == '\n' ? 1 : column + ((out->p[i] & 0xc0) != 0x80);
	}
	return hg_fail(err,
		       "%s:%zu:%zu: this is not UTF-8 text (UTF-16 or ANSI, perhaps); save the file as UTF-8",
		       path, line, column);
}

static bool write_and_sync(int fd, struct hg_span content, mode_t mode)
{
	bool ok = !fchmod(fd, mode);

	while (ok && content.len) {
		ssize_t n = TEMP_FAILURE_RETRY(write(fd, content.p, content.len));

		ok = n > 0;
		content = hg_span_skip(content, ok ? n : 0);
	}
	return ok && !fsync(fd);
}

void hg_file_sync_folder(const char *path)
{
	char *folder = hg_path_beside(path, ".");
	int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0) {
		fsync(fd);
		close(fd);
	}
	free(folder);
}

bool hg_file_write(const char *path, struct hg_span content, mode_t mode, struct hg_error *err)
{
	char *temporary = hg_format("%s" HG_FILE_PARTIAL "XXXXXX", path);
	int fd = mkostemp(temporary, O_CLOEXEC);

	if (fd >= 0)
		flock(fd, LOCK_EX | LOCK_NB);

	bool ok = fd >= 0 && write_and_sync(fd, content, mode) && !rename(temporary, path);

	if (ok) {
		hg_file_sync_folder(path);
	} else {
		hg_error_set(err, "cannot write %s: %s", path, strerror(errno));
		if (fd >= 0)
			unlink(temporary);
	}
	if (fd >= 0)
		close(fd);
	free(temporary);
	return ok;
}

bool hg_file_lacks_room(int failure)
{
	return failure == ENOSPC || failure == EDQUOT || failure == EFBIG;
}

bool hg_folder_make(const char *path, struct hg_error *err)
{
	char *prefix = hg_format("%s/", path);
	struct stat status;
	int failure = 0;

	for (char *slash = strchr(prefix + 1, '/'); slash && !failure; slash = strchr(slash + 1, '/')) {
		*slash = 0;
		if (mkdir(prefix, 0700) && errno != EEXIST)
			failure = errno;
		*slash = '/';
	}
	if (!failure && stat(prefix, &status))
		failure = errno;
	free(prefix);
	return !failure || hg_fail(err, "cannot make the folder %s: %s", path, strerror(failure));
}

char *hg_path_beside(const char *file, const char *path)
{
	const char *slash = strrchr(file, '/');

	if (path[0] == '/' || !slash)
		return hg_strdup(path);
	return hg_format("%.*s/%s", (int)(slash - file), file, path);
}

char *hg_path_typed(const char *file, const char *path, struct hg_error *err)
{
	char home[PATH_MAX];
	size_t len = sizeof home;

	if (path[0] != '~' || (path[1] && path[1] != '/'))
		return file ? hg_path_beside(file, path) : hg_strdup(path);
	if (!uv_os_homedir(home, &len) && len)
		return hg_format("%s%s", home, path + 1);
	hg_error_set(err, "%s: the home folder is not known; set HOME, or write the whole path", path);
	return NULL;
}

const char *hg_temporary_folder(void)
{
	const char *folder = getenv("TMPDIR");

	return folder && *folder ? folder : "/var/tmp";
}
