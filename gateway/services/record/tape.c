#include "gateway/services/record/tape.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/rotation.h"
#include "captures/record.h"
#include "gateway/services/record/scribe.h"

enum { FIRST_PAUSE_S = 1, LAST_PAUSE_S = 32, CALM_S = 60 };

static const uint64_t second_ns = 1000000000;

struct hg_tape {
	struct hg_disk *disk;
	char *path;
	uint64_t max_bytes;
	int64_t max_files;
	atomic_uint_fast64_t written_bytes, lost, unmarked; /* the last: lost, and in no gap record yet */
	atomic_bool has_ended;

	pthread_mutex_t lock; /* for this group; never held while the disk is waited for */
	struct hg_take take;
	size_t filling[2]; /* batches that workers hold, by the parity of their file */
	uint64_t file_bytes, snapshot_bytes;
	uint64_t resume_ns, pause_s;

	/* The disk's thread's. A worker may still fill a batch for the file before the newest. */
	struct hg_disk_file newest, previous;
	uint64_t newest_number;
	bool is_pending;       /* the first file is yet to be made, and an earlier run's may be at its path */
	uint64_t least_losses; /* a batch with fewer follows one that could not be written */
	uint64_t marked_losses;
};

/* Not waiting for a pipe's reader makes its absence an error. */
static bool open_special(struct hg_tape *tape, struct hg_error *err)
{
	tape->max_bytes = UINT64_MAX;
	tape->newest.fd = open(tape->path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (tape->newest.fd < 0 || fcntl(tape->newest.fd, F_SETFL, 0))
		return hg_fail(err, "cannot write %s: %s", tape->path, strerror(errno));
	return true;
}

static bool write_header(struct hg_tape *tape, struct hg_error *err)
{
	return hg_disk_append(tape->disk, &tape->newest, tape->path, hg_span(NULL, 0), err);
}

/* Whether the file is a recording without a record, such as a run that served nobody leaves. */
static bool is_blank(const char *path)
{
	struct hg_buf header = { 0 }, content = { 0 };
	struct hg_error err;

	hg_recording_begin(&header);

	bool blank = hg_file_read(path, header.len, &content, &err) &&
		     (!content.len || hg_span_equal(hg_buf_span(&content), hg_buf_span(&header)));

	hg_buf_fini(&header);
	hg_buf_fini(&content);
	return blank;
}

/* A blank file is not kept, or a gateway that restarts again and again would push the good ones out. */
static bool take_over(struct hg_tape *tape, struct hg_error *err)
{
	if (!tape->is_pending)
		return true;
	if (is_blank(tape->path))
		unlink(tape->path);
	tape->is_pending = !hg_rotation_shift(tape->path, HG_MAX(tape->max_files - 1, 1), err) ||
			   !hg_disk_create(&tape->newest, tape->path, err);
	return !tape->is_pending;
}

static bool check_folder(const char *path, struct hg_error *err)
{
	char *folder = hg_path_beside(path, ".");
	bool ok =
		!eaccess(folder, W_OK | X_OK) || hg_fail(err, "cannot create %s: %s", path, strerror(errno));

	free(folder);
	return ok;
}

static bool open_first(struct hg_tape *tape, bool may_exist, struct hg_error *err)
{
	struct stat status;

	if (!may_exist)
		return hg_disk_create(&tape->newest, tape->path, err) && write_header(tape, err);
	if (!stat(tape->path, &status) && !S_ISREG(status.st_mode))
		return open_special(tape, err);
	tape->is_pending = true;
	if (!lstat(tape->path, &status))
		return check_folder(tape->path, err);
	return take_over(tape, err) || hg_file_lacks_room(errno);
}

struct hg_tape *hg_tape_new(struct hg_disk *disk, const struct hg_config *config, const char *path,
			    bool may_exist, struct hg_error *err)
{
	struct hg_tape *tape = HG_NEW(struct hg_tape);

	tape->disk = disk;
	tape->path = hg_strdup(path);
	tape->max_bytes = (uint64_t)config->record_megabytes << 20;
	tape->max_files = config->record_files;
	tape->newest.fd = tape->previous.fd = -1;
	pthread_mutex_init(&tape->lock, NULL);
	if (open_first(tape, may_exist, err))
		return tape;
	hg_tape_free(tape);
	return NULL;
}

static void start(void *arg)
{
	struct hg_tape *tape = arg;
	struct hg_error err;

	/* A pipe gets its header with the first records, since its reader may keep us waiting. */
	if (tape->max_bytes != UINT64_MAX && (!take_over(tape, &err) || !write_header(tape, &err)))
		hg_log(HG_WARNING, "%s; the recording begins once that is fixed", err.text);
}

void hg_tape_start(struct hg_tape *tape)
{
	hg_thread_call(tape->disk->thread, start, tape);
}

static void count_lost(struct hg_tape *tape, size_t records)
{
	tape->lost += records;
	tape->disk->lost_records += records;
}

static void leave_out(struct hg_tape *tape, size_t records)
{
	count_lost(tape, records);
	tape->unmarked += records;
}

/* With the lock. Resuming costs a snapshot of everyone, so it is tried ever less often. */
static void pause_after_loss(struct hg_tape *tape, const char *why)
{
	uint64_t now_ns = uv_hrtime();

	if (!tape->pause_s || now_ns > tape->resume_ns + CALM_S * second_ns) {
		hg_log(HG_WARNING, "the recording %s has a gap: %s", tape->path, why);
		tape->pause_s = FIRST_PAUSE_S;
	} else {
		tape->pause_s = HG_MIN(2 * tape->pause_s, LAST_PAUSE_S);
	}
	tape->resume_ns = now_ns + tape->pause_s * second_ns;
	tape->take.losses++;
}

static bool append(struct hg_tape *tape, struct hg_disk_file *file, struct hg_span records,
		   struct hg_error *err)
{
	if (!hg_disk_append(tape->disk, file, tape->path, records, err))
		return false;
	tape->written_bytes += records.len;
	return true;
}

static bool mark_gap(struct hg_tape *tape, struct hg_disk_file *file, int64_t time_us, struct hg_error *err)
{
	uint64_t lost = tape->unmarked;
	struct hg_buf gap = { 0 };

	if (!lost)
		return true;
	hg_scribe_gap(0, lost, time_us, &gap);

	bool ok = append(tape, file, hg_buf_span(&gap), err);

	if (ok)
		tape->unmarked -= lost;
	hg_buf_fini(&gap);
	return ok;
}

/* After a failure the next batch takes up where this left off. */
static bool rotate(struct hg_tape *tape, uint64_t number, struct hg_error *err)
{
	if (tape->newest.fd >= 0) {
		if (!hg_rotation_shift(tape->path, tape->max_files - 1, err))
			return false;
		hg_disk_close(&tape->previous);
		tape->previous = tape->newest;
	}
	if (!hg_disk_create(&tape->newest, tape->path, err))
		return false;
	tape->newest_number = number;
	return true;
}

static bool put(struct hg_tape *tape, const struct hg_batch *batch, struct hg_error *err)
{
	if (!take_over(tape, err) ||
	    (batch->take.file > tape->newest_number && !rotate(tape, batch->take.file, err)))
		return false;

	struct hg_disk_file *file = batch->take.file < tape->newest_number ? &tape->previous : &tape->newest;

	if (batch->take.losses != tape->marked_losses && !mark_gap(tape, file, batch->began_us, err))
		return false;
	tape->marked_losses = batch->take.losses;
	return append(tape, file, hg_buf_span(&batch->bytes), err);
}

static void free_batch(struct hg_batch *batch)
{
	hg_buf_fini(&batch->bytes);
	free(batch);
}

/* What is not in the file must not count towards a rotation, or a full disk would push the good files out. */
static void write_off(struct hg_tape *tape, const struct hg_batch *batch, const char *why)
{
	leave_out(tape, batch->records);
	pthread_mutex_lock(&tape->lock);
	if (batch->take.file == tape->take.file) {
		tape->file_bytes -= batch->bytes.len;
		tape->snapshot_bytes -= batch->snapshot_bytes;
	}
	if (why) {
		pause_after_loss(tape, why);
		tape->least_losses = tape->take.losses;
	}
	pthread_mutex_unlock(&tape->lock);
}

static void write_batch(void *arg)
{
	struct hg_batch *batch = arg;
	struct hg_tape *tape = batch->tape;
	struct hg_error err;

	if (batch->take.losses < tape->least_losses)
		write_off(tape, batch, NULL);
	else if (!put(tape, batch, &err))
		write_off(tape, batch, err.text);
	tape->disk->queued_bytes -= batch->bytes.len;
	free_batch(batch);
}

struct hg_batch *hg_tape_begin(struct hg_tape *tape)
{
	struct hg_batch *batch = NULL;

	pthread_mutex_lock(&tape->lock);
	if (uv_hrtime() >= tape->resume_ns) {
		batch = HG_NEW(struct hg_batch);
		*batch = (struct hg_batch){ .take = tape->take, .tape = tape, .began_us = hg_unix_us() };
		tape->filling[tape->take.file % 2]++;
	} else {
		leave_out(tape, 1);
	}
	pthread_mutex_unlock(&tape->lock);
	return batch;
}

/* With the lock. Snapshots alone never fill a file: the next would start with the same ones. */
static void weigh(struct hg_tape *tape, const struct hg_batch *batch)
{
	if (batch->take.file != tape->take.file)
		return;
	tape->file_bytes += batch->bytes.len;
	tape->snapshot_bytes += batch->snapshot_bytes;
	if (tape->file_bytes < tape->max_bytes ||
	    tape->file_bytes - tape->snapshot_bytes < tape->max_bytes / 2 ||
	    tape->filling[(tape->take.file + 1) % 2])
		return;
	tape->take.file++;
	tape->file_bytes = tape->snapshot_bytes = 0;
}

void hg_tape_submit(struct hg_batch *batch)
{
	struct hg_tape *tape = batch->tape;

	pthread_mutex_lock(&tape->lock);
	tape->filling[batch->take.file % 2]--;

	bool follows_loss = batch->take.losses != tape->take.losses;

	if (!follows_loss && hg_disk_reserve(tape->disk, batch->bytes.len)) {
		weigh(tape, batch);
		hg_thread_post(tape->disk->thread, write_batch, batch);
	} else {
		if (!follows_loss)
			pause_after_loss(tape, "the disk does not keep up");
		leave_out(tape, batch->records);
		free_batch(batch);
	}
	pthread_mutex_unlock(&tape->lock);
}

bool hg_tape_turns_away(struct hg_tape *tape)
{
	if (tape->disk->queued_bytes < HG_DISK_QUEUE_BYTES / 2)
		return false;
	count_lost(tape, 1);
	return true;
}

static void finish(void *arg)
{
	struct hg_tape *tape = arg;
	struct hg_error err;

	if (tape->newest.fd >= 0 && !mark_gap(tape, &tape->newest, hg_unix_us(), &err))
		hg_log(HG_WARNING, "a recording lacks its end: %s", err.text);
	hg_disk_close(&tape->newest);
	hg_disk_close(&tape->previous);
}

void hg_tape_end(struct hg_tape *tape)
{
	hg_thread_post(tape->disk->thread, finish, tape);
	tape->has_ended = true;
}

void hg_tape_free(struct hg_tape *tape)
{
	hg_thread_call(tape->disk->thread, finish, tape);
	pthread_mutex_destroy(&tape->lock);
	free(tape->path);
	free(tape);
}

struct hg_tape_status hg_tape_status(struct hg_tape *tape)
{
	return (struct hg_tape_status){ tape->path, tape->written_bytes, tape->lost, tape->has_ended };
}
