#include "gateway/services/record/folder.h"

#include <dirent.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/runtime/rotation.h"
#include "gateway/services/record/recorder.h"

#define MINUTE_NS UINT64_C(60000000000)

void hg_record_folder_init(struct hg_record_folder *folder, struct hg_disk *disk)
{
	*folder = (struct hg_record_folder){ .disk = disk };
	pthread_mutex_init(&folder->lock, NULL);
}

void hg_record_folder_set(struct hg_record_folder *folder, char *path)
{
	pthread_mutex_lock(&folder->lock);
	free(folder->path);
	folder->path = path;
	pthread_mutex_unlock(&folder->lock);
}

void hg_record_folder_fini(struct hg_record_folder *folder)
{
	pthread_mutex_destroy(&folder->lock);
	free(folder->path);
}

char *hg_record_folder_path(struct hg_record_folder *folder, const char *kind, uint64_t conn_id,
			    struct hg_error *err)
{
	int64_t now_ms = hg_unix_us() / 1000;
	time_t now = now_ms / 1000;
	char when[32], who[32] = "";
	struct tm parts;

	pthread_mutex_lock(&folder->lock);
	char *dir = folder->path ? hg_strdup(folder->path) : NULL, *path = NULL;

	pthread_mutex_unlock(&folder->lock);
	strftime(when, sizeof when, "%Y%m%dT%H%M%S", gmtime_r(&now, &parts));
	if (conn_id)
		snprintf(who, sizeof who, "-conn%" PRIu64, conn_id);
	if (!dir)
		hg_error_set(err, "there is no folder for recordings; set record.dir");
	else
		path = hg_format("%s/%s-%s.%03dZ%s.pcapng", dir, kind, when, (int)(now_ms % 1000), who);
	free(dir);
	return path;
}

static bool make_folder_of(const char *path, struct hg_error *err)
{
	char *dir = hg_span_dup(hg_span(path, (size_t)(strrchr(path, '/') - path)));
	bool ok = hg_folder_make(dir, err);

	free(dir);
	return ok;
}

char *hg_record_folder_name(struct hg_record_folder *folder, const char *kind, uint64_t conn_id,
			    struct hg_error *err)
{
	char *path = hg_record_folder_path(folder, kind, conn_id, err);

	if (path && make_folder_of(path, err))
		return path;
	free(path);
	return NULL;
}

bool hg_record_folder_admits_ban(struct hg_record_folder *folder)
{
	uint64_t now_ns = uv_hrtime();

	pthread_mutex_lock(&folder->lock);
	if (folder->ban_minute_ends_ns <= now_ns) {
		folder->ban_minute_ends_ns = now_ns + MINUTE_NS;
		folder->bans = 0;
	}

	size_t bans = ++folder->bans;

	pthread_mutex_unlock(&folder->lock);
	if (bans == HG_BAN_DUMPS_AT_ONCE + 1)
		hg_log(HG_WARNING,
		       "rules and scripts have made over %d bans within a minute; the rest of that minute's "
		       "get no dump",
		       HG_BAN_DUMPS_AT_ONCE);
	return bans <= HG_BAN_DUMPS_AT_ONCE;
}

bool hg_record_folder_admits(struct hg_record_folder *folder, const struct hg_conn *conn)
{
	struct hg_recent_incident *vacant = NULL;
	uint64_t now_ns = uv_hrtime();
	bool is_repeat = false;

	pthread_mutex_lock(&folder->lock);
	for (size_t i = 0; i < HG_COUNT(folder->recent); i++) {
		if (folder->recent[i].until_ns <= now_ns)
			vacant = &folder->recent[i];
		else if (!memcmp(folder->recent[i].uuid, conn->uuid, HG_UUID_BYTES))
			is_repeat = true;
	}
	if (vacant && !is_repeat) {
		memcpy(vacant->uuid, conn->uuid, HG_UUID_BYTES);
		vacant->until_ns = now_ns + MINUTE_NS;
	}
	pthread_mutex_unlock(&folder->lock);
	return vacant && !is_repeat;
}

/* Deletes the oldest files that match, in the folder of the newest, which stays. Their names sort by time. */
static void prune(const char *newest, const char *pattern, size_t max_files, int64_t max_bytes)
{
	const char *slash = strrchr(newest, '/');
	char *folder = hg_span_dup(hg_span(newest, (size_t)(slash - newest)));
	struct dirent **entries = NULL;
	size_t files = 0;
	int64_t bytes = 0;

	for (int i = scandir(folder, &entries, NULL, alphasort) - 1; i >= 0; i--) {
		char *path = hg_format("%s/%s", folder, entries[i]->d_name);
		struct stat status;

		if (!fnmatch(pattern, entries[i]->d_name, 0) && !lstat(path, &status)) {
			bytes += status.st_size;
			if ((++files > max_files || bytes > max_bytes) && strcmp(path, newest) != 0 &&
			    !unlink(path))
				hg_rotation_log_deleted(path);
		}
		free(path);
		free(entries[i]);
	}
	free(entries);
	free(folder);
}

void hg_record_folder_save_ban(struct hg_record_folder *folder, const char *path, struct hg_span records)
{
	struct hg_error err;

	if (!records.len) {
		hg_log(HG_WARNING, "no dump of a ban: the flight recorder had no room for %s", path);
	} else if (make_folder_of(path, &err) && hg_disk_save(folder->disk, path, records, &err)) {
		prune(path, "ban-*Z-conn*.pcapng", HG_BAN_FILES, HG_BAN_BYTES);
		hg_log(HG_INFO, "saved the dump of a ban to %s", path);
	} else {
		hg_log(HG_WARNING, "no dump of a ban: %s", err.text);
	}
}

struct incident {
	struct hg_record_folder *folder;
	uint64_t conn_id;
	char *what;
	struct hg_buf records;
};

static void free_incident(struct incident *incident)
{
	hg_buf_fini(&incident->records);
	free(incident->what);
	free(incident);
}

static void save(void *arg)
{
	struct incident *incident = arg;
	struct hg_record_folder *folder = incident->folder;
	struct hg_error err;
	char *path = hg_record_folder_name(folder, "incident", incident->conn_id, &err);

	if (path && hg_disk_save(folder->disk, path, hg_buf_span(&incident->records), &err)) {
		prune(path, "incident-*Z-conn*.pcapng", HG_INCIDENT_FILES, INT64_MAX);
		hg_log(HG_INFO, "%s: saved %s", incident->what, path);
	} else {
		hg_log(HG_WARNING, "%s: no dump: %s", incident->what, err.text);
	}
	free_incident(incident);
	free(path);
}

void hg_record_folder_keep(struct hg_record_folder *folder, const struct hg_conn *conn, const char *why,
			   struct hg_buf records)
{
	struct incident *incident = HG_NEW(struct incident);

	*incident =
		(struct incident){ folder, conn->id,
				   hg_format("#%" PRIu64 " %s (%s): %s", conn->id, conn->name, conn->ip, why),
				   records };
	if (hg_async_writer_submit(folder->disk->writer, records.len, save, incident))
		return;
	hg_conn_log(conn, HG_WARNING, "%s: no dump: too much is waiting for the disk", why);
	free_incident(incident);
}
