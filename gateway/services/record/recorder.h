/* Recordings, and the flight recorder. These calls wait for the workers and the disk, so they are for one
 * thread that is not a worker. A conn_id is that of a connection that was there a moment ago; it may be gone.
 */
#pragma once

#include <jansson.h>

#include "base/error.h"

struct hg_recorder;

/* Records everyone, for conn_id 0, or one connection from now until it ends. Without a path it makes one up
 * in record.dir. Returns the path, which the caller frees, or NULL. It never overwrites a file. */
char *hg_recorder_start(struct hg_recorder *recorder, uint64_t conn_id, const char *path,
			struct hg_error *err);
/* Finishes that connection's recording, or for 0 all recordings. Returns a new array of their paths. */
json_t *hg_recorder_stop(struct hg_recorder *recorder, uint64_t conn_id);
/* Saves what the flight recorder has of the connection. The path is as above; the file is whole when this
 * returns. */
char *hg_recorder_dump(struct hg_recorder *recorder, uint64_t conn_id, const char *path,
		       struct hg_error *err);
/* A new array with an object for each recording in progress: `path`, `conn` (null for everyone), `bytes`,
 * `lost`. */
json_t *hg_recorder_status(struct hg_recorder *recorder);

/* From any thread, without waiting. */
struct hg_recorder_figures {
	uint64_t written_bytes, lost_records;
	size_t queued_bytes, flight_bytes;
};

struct hg_recorder_figures hg_recorder_figures(struct hg_recorder *recorder);
