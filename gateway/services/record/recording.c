#include "gateway/services/record/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/runtime/rotation.h"
#include "captures/record.h"
#include "records/writer.h"

/* When the disk falls behind, a recording pauses for a time that doubles. */
enum { FIRST_PAUSE_S = 1, LAST_PAUSE_S = 32, CALM_S = 60 };

static const uint64_t second_ns = 1000000000;

struct hg_recording {
	struct hg_disk *disk;
	char *path;
	bool is_special; /* a pipe or a device, which is not rotated */
	atomic_uint_fast64_t written_bytes, lost;
	atomic_uint_fast64_t unmarked; /* lost records that no gap record counts yet */
	atomic_bool has_ended;

	pthread_mutex_t lock; /* for this group; never held while the disk is waited for */
	struct hg_recording_segment segment;
	size_t filling[2]; /* batches that workers hold, by the parity of their file */
	uint64_t file_bytes, snapshot_bytes;
	uint64_t resume_ns, pause_s;

	/* Only the writer's thread uses these. A worker may still fill a batch for the previous file. */
	struct hg_disk_file newest, previous;
	uint64_t newest_number;
	bool is_pending;       /* the first file is yet to be made, and an earlier run's may be at its path */
	uint64_t least_losses; /* batches of earlier segments depend on one that could not be written */
	uint64_t marked_losses;
};

/* O_NONBLOCK makes a pipe without a reader an error, where the open would otherwise hang. */
static bool open_special(struct hg_recording *recording, struct hg_error *err)
{
	recording->is_special = true;
	recording->newest.fd = open(recording->path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (recording->newest.fd < 0 || fcntl(recording->newest.fd, F_SETFL, 0))
		return hg_fail(err, "cannot write %s: %s", recording->path, strerror(errno));
	return true;
}

static bool write_header(struct hg_recording *recording, struct hg_error *err)
{
	return hg_disk_append(recording->disk, &recording->newest, recording->path, hg_span(NULL, 0), err);
}

/* Whether the file is a recording without a record, such as a run that served nobody leaves. */
static bool is_blank(const char *path)
{
	struct hg_buf header = { 0 }, content = { 0 };
	struct hg_error err;

	hg_record_stream_begin(&header);

	bool blank = hg_file_read(path, header.len, &content, &err) &&
		     (!content.len || hg_span_equal(hg_buf_span(&content), hg_buf_span(&header)));

	hg_buf_fini(&header);
	hg_buf_fini(&content);
	return blank;
}

/* A blank file is not kept, or a gateway that restarts again and again would push the good ones out. */
static bool take_over(struct hg_recording *recording, struct hg_error *err)
{
	if (!recording->is_pending)
		return true;

	int lock = hg_rotation_lock(recording->path);

	if (!hg_rotation_is_in_use(recording->path) && is_blank(recording->path))
		unlink(recording->path);
	recording->is_pending =
		!hg_rotation_shift(recording->path, HG_MAX(recording->disk->max_files - 1, 1), err) ||
		!hg_disk_create(&recording->newest, recording->path, err);
	hg_rotation_unlock(recording->path, lock);
	return !recording->is_pending;
}

static bool check_folder(const char *path, struct hg_error *err)
{
	char *folder = hg_path_beside(path, ".");
	bool ok = !eaccess(folder, W_OK | X_OK) || hg_disk_fail_to_create(path, err);

	free(folder);
	return ok;
}

static bool open_first(struct hg_recording *recording, bool may_exist, struct hg_error *err)
{
	struct stat status;

	if (!may_exist)
		return hg_disk_create(&recording->newest, recording->path, err) &&
		       write_header(recording, err);
	if (!stat(recording->path, &status) && !S_ISREG(status.st_mode))
		return open_special(recording, err);
	recording->is_pending = true;
	if (!lstat(recording->path, &status))
		return check_folder(recording->path, err);
	return take_over(recording, err) || hg_file_lacks_room(errno);
}

struct hg_recording *hg_recording_new(struct hg_disk *disk, const char *path, bool may_exist,
				      struct hg_error *err)
{
	struct hg_recording *recording = HG_NEW(struct hg_recording);

	recording->disk = disk;
	recording->path = hg_strdup(path);
	recording->newest.fd = recording->previous.fd = -1;
	pthread_mutex_init(&recording->lock, NULL);
	if (open_first(recording, may_exist, err))
		return recording;
	hg_recording_free(recording);
	return NULL;
}

static void start(void *arg)
{
	struct hg_recording *recording = arg;
	struct hg_error err;

	/* A pipe gets its header with the first records, since its reader may keep us waiting. */
	if (!recording->is_special && (!take_over(recording, &err) || !write_header(recording, &err)))
		hg_log(HG_WARNING, "%s; the recording begins once that is fixed", err.text);
}

void hg_recording_start(struct hg_recording *recording)
{
	hg_async_writer_submit(recording->disk->writer, 0, start, recording);
	hg_async_writer_flush(recording->disk->writer);
}

void hg_recording_count_lost(struct hg_recording *recording, size_t records)
{
	recording->lost += records;
	recording->disk->lost_records += records;
}

static void leave_out(struct hg_recording *recording, size_t records)
{
	hg_recording_count_lost(recording, records);
	recording->unmarked += records;
}

/* The caller holds the lock. Resuming costs a snapshot of everyone, so it is tried ever less often. */
static void pause_after_loss(struct hg_recording *recording, const char *why)
{
	uint64_t now_ns = uv_hrtime();

	if (!recording->pause_s || now_ns > recording->resume_ns + CALM_S * second_ns) {
		hg_log(HG_WARNING, "the recording %s has a gap: %s", recording->path, why);
		recording->pause_s = FIRST_PAUSE_S;
	} else {
		recording->pause_s = HG_MIN(2 * recording->pause_s, LAST_PAUSE_S);
	}
	recording->resume_ns = now_ns + recording->pause_s * second_ns;
	recording->segment.losses++;
}

static bool append(struct hg_recording *recording, struct hg_disk_file *file, struct hg_span records,
		   struct hg_error *err)
{
	if (!hg_disk_append(recording->disk, file, recording->path, records, err))
		return false;
	recording->written_bytes += records.len;
	return true;
}

static bool mark_gap(struct hg_recording *recording, struct hg_disk_file *file, int64_t time_us,
		     struct hg_error *err)
{
	uint64_t lost = recording->unmarked;
	struct hg_buf gap = { 0 };

	if (!lost)
		return true;
	hg_record_write_gap(0, lost, time_us, &gap);

	bool ok = append(recording, file, hg_buf_span(&gap), err);

	if (ok)
		recording->unmarked -= lost;
	hg_buf_fini(&gap);
	return ok;
}

/* After a failure the next batch tries again. It shifts again too, since another process may have made a file
 * at the path meanwhile. */
static bool rotate(struct hg_recording *recording, uint64_t number, struct hg_error *err)
{
	int lock = hg_rotation_lock(recording->path);

	/* A shift spares locked files, which must not include our own. No batch is left for the previous one.
	 */
	if (recording->newest.fd >= 0) {
		hg_disk_close(&recording->previous);
		flock(recording->newest.fd, LOCK_UN);
	}

	bool ok = hg_rotation_shift(recording->path, recording->disk->max_files - 1, err);

	if (recording->newest.fd >= 0) {
		flock(recording->newest.fd, LOCK_EX | LOCK_NB);
		if (ok)
			recording->previous = recording->newest;
	}
	ok = ok && hg_disk_create(&recording->newest, recording->path, err);
	hg_rotation_unlock(recording->path, lock);
	if (ok)
		recording->newest_number = number;
	return ok;
}

static bool put(struct hg_recording *recording, const struct hg_recording_batch *batch, struct hg_error *err)
{
	if (!take_over(recording, err) ||
	    (batch->segment.file > recording->newest_number && !rotate(recording, batch->segment.file, err)))
		return false;

	struct hg_disk_file *file =
		batch->segment.file < recording->newest_number ? &recording->previous : &recording->newest;

	if (batch->segment.losses != recording->marked_losses &&
	    !mark_gap(recording, file, batch->began_us, err))
		return false;
	recording->marked_losses = batch->segment.losses;
	return append(recording, file, hg_buf_span(&batch->content.bytes), err);
}

static void free_batch(struct hg_recording_batch *batch)
{
	hg_buf_fini(&batch->content.bytes);
	free(batch);
}

/* What is not in the file must not count towards a rotation, or a full disk would push the good files out. */
static void discard(struct hg_recording *recording, const struct hg_recording_batch *batch, const char *why)
{
	leave_out(recording, batch->content.records);
	pthread_mutex_lock(&recording->lock);
	if (batch->segment.file == recording->segment.file) {
		recording->file_bytes -= batch->content.bytes.len;
		recording->snapshot_bytes -= batch->content.snapshot_bytes;
	}
	if (why) {
		pause_after_loss(recording, why);
		recording->least_losses = recording->segment.losses;
	}
	pthread_mutex_unlock(&recording->lock);
}

static void write_batch(void *arg)
{
	struct hg_recording_batch *batch = arg;
	struct hg_recording *recording = batch->recording;
	struct hg_error err;

	if (batch->segment.losses < recording->least_losses)
		discard(recording, batch, NULL);
	else if (!put(recording, batch, &err))
		discard(recording, batch, err.text);
	free_batch(batch);
}

/* The caller holds the lock. */
static struct hg_recording_batch *new_batch(struct hg_recording *recording,
					    struct hg_recording_segment segment)
{
	struct hg_recording_batch *batch = HG_NEW(struct hg_recording_batch);

	*batch = (struct hg_recording_batch){ .segment = segment,
					      .recording = recording,
					      .began_us = hg_unix_us() };
	recording->filling[segment.file % 2]++;
	return batch;
}

struct hg_recording_batch *hg_recording_new_batch(struct hg_recording *recording)
{
	struct hg_recording_batch *batch = NULL;

	pthread_mutex_lock(&recording->lock);
	if (uv_hrtime() >= recording->resume_ns)
		batch = new_batch(recording, recording->segment);
	else
		leave_out(recording, 1);
	pthread_mutex_unlock(&recording->lock);
	return batch;
}

struct hg_recording_batch *hg_recording_new_earlier_batch(struct hg_recording *recording,
							  struct hg_recording_segment segment)
{
	struct hg_recording_batch *batch = NULL;

	pthread_mutex_lock(&recording->lock);
	if (segment.file + 1 == recording->segment.file && segment.losses == recording->segment.losses)
		batch = new_batch(recording, segment);
	pthread_mutex_unlock(&recording->lock);
	return batch;
}

/* The caller holds the lock. Snapshots alone never fill a file: the next would start with the same ones. */
static void count_towards_rotation(struct hg_recording *recording, const struct hg_recording_batch *batch)
{
	uint64_t max_bytes = recording->disk->max_file_bytes;

	if (recording->is_special || batch->segment.file != recording->segment.file)
		return;
	recording->file_bytes += batch->content.bytes.len;
	recording->snapshot_bytes += batch->content.snapshot_bytes;
	if (recording->file_bytes < max_bytes ||
	    recording->file_bytes - recording->snapshot_bytes < max_bytes / 2 ||
	    recording->filling[(recording->segment.file + 1) % 2])
		return;
	recording->segment.file++;
	recording->file_bytes = recording->snapshot_bytes = 0;
}

void hg_recording_submit(struct hg_recording_batch *batch)
{
	struct hg_recording *recording = batch->recording;

	pthread_mutex_lock(&recording->lock);
	recording->filling[batch->segment.file % 2]--;

	bool follows_loss = batch->segment.losses != recording->segment.losses;
	/* The writer may free the batch as soon as it has it. */
	struct hg_recording_batch submitted = *batch;

	if (!follows_loss &&
	    hg_async_writer_submit(recording->disk->writer, batch->content.bytes.len, write_batch, batch)) {
		count_towards_rotation(recording, &submitted);
	} else {
		if (!follows_loss)
			pause_after_loss(recording, "the disk does not keep up");
		leave_out(recording, batch->content.records);
		free_batch(batch);
	}
	pthread_mutex_unlock(&recording->lock);
}

bool hg_recording_is_congested(const struct hg_recording *recording)
{
	return hg_async_writer_queued_bytes(recording->disk->writer) >= HG_DISK_QUEUE_BYTES / 2;
}

static void finish(void *arg)
{
	struct hg_recording *recording = arg;
	struct hg_error err;

	if (recording->newest.fd >= 0 && !mark_gap(recording, &recording->newest, hg_unix_us(), &err))
		hg_log(HG_WARNING, "a recording lacks its end: %s", err.text);
	hg_disk_close(&recording->newest);
	hg_disk_close(&recording->previous);
}

void hg_recording_end(struct hg_recording *recording)
{
	hg_async_writer_submit(recording->disk->writer, 0, finish, recording);
	recording->has_ended = true;
}

void hg_recording_free(struct hg_recording *recording)
{
	hg_async_writer_submit(recording->disk->writer, 0, finish, recording);
	hg_async_writer_flush(recording->disk->writer);
	pthread_mutex_destroy(&recording->lock);
	free(recording->path);
	free(recording);
}

struct hg_recording_status hg_recording_status(struct hg_recording *recording)
{
	return (struct hg_recording_status){ recording->path, recording->written_bytes, recording->lost,
					     recording->has_ended };
}
