/* The files of recordings and dumps, and the background writer that they share. */
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include "base/runtime/async_writer.h"

enum { HG_DISK_QUEUE_BYTES = 128 << 20 };

struct hg_disk {
	struct hg_async_writer *writer;
	_Atomic int64_t max_file_bytes, max_files; /* of each recording */
	atomic_uint_fast64_t written_bytes, lost_records;
};

/* These functions wait for the disk. Every error names the path. */

struct hg_disk_file {
	int fd; /* -1 if it is not open */
	off_t bytes;
};

/* Describes errno, which it keeps, with the remedy if the gateway may not write there. Returns false. */
bool hg_disk_fail_to_create(const char *path, struct hg_error *err);
/* A new file of mode 0600, which is locked while it is open. Fails if the path exists, and errno then has the
 * cause. */
bool hg_disk_create(struct hg_disk_file *file, const char *path, struct hg_error *err);
/* Appends whole records, after the start of a recording if the file is empty. What fails is taken back. */
bool hg_disk_append(struct hg_disk *disk, struct hg_disk_file *file, const char *path, struct hg_span records,
		    struct hg_error *err);
void hg_disk_close(struct hg_disk_file *file);
/* Creates, writes and closes a file. A failure leaves no file. */
bool hg_disk_save(struct hg_disk *disk, const char *path, struct hg_span records, struct hg_error *err);
