#include "gateway/services/record/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "captures/record.h"

bool hg_disk_fail_to_create(const char *path, struct hg_error *err)
{
	int cause = errno;

	hg_error_set(err, "cannot create %s: %s%s", path, strerror(cause),
		     cause == EACCES || cause == EROFS
			     ? "; the gateway writes it as its own user, so name a file in its state folder, "
			       "which ctl does without --file"
			     : "");
	errno = cause;
	return false;
}

bool hg_disk_create(struct hg_disk_file *file, const char *path, struct hg_error *err)
{
	*file = (struct hg_disk_file){ .fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) };
	if (file->fd < 0)
		return hg_disk_fail_to_create(path, err);
	/* The umask can only have taken rights away, so a file system that refuses this does no harm. */
	fchmod(file->fd, 0600);
	flock(file->fd, LOCK_EX | LOCK_NB);
	return true;
}

static bool write_all(int fd, struct hg_span bytes)
{
	while (bytes.len) {
		ssize_t n = write(fd, bytes.p, bytes.len);

		if (n < 0 && errno != EINTR)
			return false;
		bytes = hg_span_skip(bytes, HG_MAX(n, 0));
	}
	return true;
}

bool hg_disk_append(struct hg_disk *disk, struct hg_disk_file *file, const char *path, struct hg_span records,
		    struct hg_error *err)
{
	struct hg_buf start = { 0 };

	if (!file->bytes)
		hg_record_stream_begin(&start);

	bool ok = write_all(file->fd, hg_buf_span(&start)) && write_all(file->fd, records);

	if (ok) {
		file->bytes += (off_t)(start.len + records.len);
		disk->written_bytes += start.len + records.len;
	} else {
		hg_error_set(err, "cannot write %s: %s", path, strerror(errno));
		/* Half a record would hide all that follow it. */
		if (!ftruncate(file->fd, file->bytes))
			lseek(file->fd, file->bytes, SEEK_SET);
	}
	hg_buf_fini(&start);
	return ok;
}

void hg_disk_close(struct hg_disk_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	file->fd = -1;
}

bool hg_disk_save(struct hg_disk *disk, const char *path, struct hg_span records, struct hg_error *err)
{
	struct hg_disk_file file;

	if (!hg_disk_create(&file, path, err))
		return false;

	bool ok = hg_disk_append(disk, &file, path, records, err);

	hg_disk_close(&file);
	if (!ok)
		unlink(path);
	return ok;
}
