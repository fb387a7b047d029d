/* Recordings, and the flight recorder. These calls wait for the workers and the disk, so they are for one
 * thread that is not a worker. A conn_id is that of a connection that was there a moment ago; it may be gone.
 *
 * A start returns when all players are in the file. A configured recording that was stopped stays stopped
 * until record.file changes. A ban is dumped once its connection has closed, and the ban of a pattern or a
 * range saves the latest visit that it covers. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/text.h"
#include "gateway/state/sanctions.h"
#include "gateway/state/staff.h"

struct hg_history_subject;
struct hg_recorder;

/* Records everyone, for conn_id 0, or one connection from now until it ends. Without a path it makes one up
 * in record.dir. Returns the path, which the caller frees, or NULL. It never overwrites a file. With
 * is_shared another process has that path, so this one adds its pid to the name. */
char *hg_recorder_start(struct hg_recorder *recorder, uint64_t conn_id, const char *path, bool is_shared,
			enum hg_staff_role role, struct hg_error *err);
/* Finishes that connection's recording, or for 0 all recordings. Returns a new array of their paths. Those
 * that a higher role started go on, and are counted in *spared. The configuration counts as an admin. */
json_t *hg_recorder_stop(struct hg_recorder *recorder, uint64_t conn_id, enum hg_staff_role role,
			 size_t *spared);
/* Saves what the flight recorder has of the connection. The path is as above; the file is whole when this
 * returns. */
char *hg_recorder_dump(struct hg_recorder *recorder, uint64_t conn_id, const char *path, double *seconds,
		       struct hg_error *err);
/* A new array with an object for each recording in progress: `path`, `conn` (null for everyone), `bytes`,
 * `lost`. */
json_t *hg_recorder_status(struct hg_recorder *recorder);

/* Deletes a player's dumps from record.dir, and counts them. */
bool hg_recorder_forget(struct hg_recorder *recorder, const struct hg_history_subject *subject,
			int64_t *count, struct hg_error *err);

/* The rest is for any thread, and does not wait. */

/* A player whom the flight recorder holds, online or not. The name is "" until they have joined. */
struct hg_visitor {
	uint64_t conn_id;
	char name[64], ip[64];
	uint8_t uuid[HG_UUID_BYTES];
};

/* It runs under a lock that the workers take, so it must be quick. */
typedef bool hg_visitor_match_fn(const struct hg_visitor *visitor, const void *user);

/* Finds the latest visit that matches. */
bool hg_recorder_find(struct hg_recorder *recorder, hg_visitor_match_fn *matches, const void *user,
		      struct hg_visitor *found);

/* So many dumps come of one order, or of a minute's bans by rules and scripts. */
enum { HG_BAN_DUMPS_AT_ONCE = 100 };

/* Has the dump of that connection saved once it has closed, or for conn_id 0 that of the latest visit which
 * the ban covers. Returns the file's path as a new JSON string, or NULL if there will be none. */
json_t *hg_recorder_dump_banned(struct hg_recorder *recorder, const struct hg_sanction *ban, uint64_t conn_id,
				bool is_automatic);

struct hg_recorder_figures {
	uint64_t written_bytes, lost_records;
	size_t queued_bytes, flight_bytes;
};

struct hg_recorder_figures hg_recorder_figures(struct hg_recorder *recorder);
