/* Whole files. These wait for the disk, so they are not for a worker. Every error names the path. */
#pragma once

#include <sys/types.h>

#include "base/buf.h"
#include "base/error.h"

/* Replaces the content of *out. A file of more than max_bytes is an error. */
bool hg_file_read(const char *path, size_t max_bytes, struct hg_buf *out, struct hg_error *err);
/* The same for a file that a person typed: it must be UTF-8, a byte order mark is left out, and every line
 * end becomes a line feed. */
bool hg_file_read_text(const char *path, size_t max_bytes, struct hg_buf *out, struct hg_error *err);
/* After a crash at any moment the file has its old content or the new. The umask does not apply. */
bool hg_file_write(const char *path, struct hg_span content, mode_t mode, struct hg_error *err);
/* What hg_file_write() adds to a path, followed by six random characters, until the file is whole. It holds
 * flock() on that file for as long as it writes. */
#define HG_FILE_PARTIAL ".hygate-partial-"
/* Makes the name of a file that was made, moved or removed survive a power cut, where the folder allows. */
void hg_file_sync_folder(const char *path);
/* $TMPDIR, or else /var/tmp, since /tmp is often held in memory. */
const char *hg_temporary_folder(void);
/* Whether this errno says that the disk, a quota or the limit on a file's size leaves no room. */
bool hg_file_lacks_room(int failure);
/* Makes the folder, and those above it, with mode 0700 where they are missing. */
bool hg_folder_make(const char *path, struct hg_error *err);
/* path as seen from the folder that holds `file`. The caller frees it. */
char *hg_path_beside(const char *file, const char *path);
/* A path that a person wrote, in `file` or, if that is NULL, on the command line. A leading ~/ is the home
 * folder, and any other relative path starts beside the file. The caller frees it. NULL if it needs a home
 * folder and there is none. */
char *hg_path_typed(const char *file, const char *path, struct hg_error *err);
