#include "gateway/services/record/folder.h"

#include <dirent.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"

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

char *hg_record_folder_name(struct hg_record_folder *folder, const char *kind, uint64_t conn_id,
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
	else if (hg_folder_make(dir, err))
		path = hg_format("%s/%s-%s.%03dZ%s.pcapng", dir, kind, when, (int)(now_ms % 1000), who);
	free(dir);
	return path;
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
		vacant->until_ns = now_ns + UINT64_C(60000000000);
	}
	pthread_mutex_unlock(&folder->lock);
	return vacant && !is_repeat;
}

static int is_incident(const struct dirent *entry)
{
	return !fnmatch("incident-*Z-conn*.pcapng", entry->d_name, 0);
}

/* Deletes the oldest incidents beside the newest. Their names sort by time. */
static void prune(const char *newest)
{
	char *folder = hg_path_beside(newest, ".");
	struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_incident, alphasort);

	for (int i = 0; i < count; i++) {
		char *path = hg_format("%s/%s", folder, entries[i]->d_name);

		if (i < count - HG_INCIDENT_FILES)
			unlink(path);
		free(path);
		free(entries[i]);
	}
	free(entries);
	free(folder);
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
		prune(path);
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
