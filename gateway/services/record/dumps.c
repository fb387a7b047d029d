#include "gateway/services/record/dumps.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "captures/file/pcap.h"
#include "captures/record.h"

static void ignore_secrets(void *user, struct hg_span lines)
{
	(void)user, (void)lines;
}

/* The first open record that names the player, or NULL. A dump is of one connection. */
static json_t *read_player(struct hg_pcap *file)
{
	struct hg_record_reader reader = { 0 };
	struct hg_pcap_record block;
	struct hg_record record;
	struct hg_error ignored;
	json_t *facts = NULL;

	while (!facts && hg_pcap_next(file, &block) == HG_PCAP_READ) {
		if (hg_record_read(&reader, block.bytes, block.time_us, &record, &ignored) ||
		    record.kind != HG_RECORD_OPEN)
			continue;
		facts = json_loadb((const char *)record.body.p, record.body.len, 0, NULL);
		if (!json_string_length(json_object_get(facts, "player"))) {
			json_decref(facts);
			facts = NULL;
		}
	}
	hg_record_reader_fini(&reader);
	return facts;
}

static bool delete_if_theirs(const char *path, const struct hg_history_subject *subject, int64_t *count,
			     struct hg_error *err)
{
	struct stat status;

	/* A crash may leave an empty dump, which holds nobody. */
	if (stat(path, &status) || !S_ISREG(status.st_mode) || !status.st_size)
		return true;

	struct hg_pcap *file = hg_pcap_open(path, ignore_secrets, NULL, err);

	if (!file)
		return false;

	json_t *player = read_player(file);
	bool is_theirs = hg_history_is_about(player, subject);

	json_decref(player);
	hg_pcap_free(file);
	if (is_theirs && unlink(path) && errno != ENOENT)
		return hg_fail(err, "cannot delete %s: %s", path, strerror(errno));
	if (is_theirs)
		hg_file_sync_folder(path);
	*count += is_theirs;
	return true;
}

static int is_dump(const struct dirent *entry)
{
	return !fnmatch("@(ban|incident|dump)-*Z-conn*.pcapng", entry->d_name, FNM_EXTMATCH);
}

bool hg_dumps_delete(struct hg_record_folder *folder, const struct hg_history_subject *subject,
		     int64_t *count, struct hg_error *err)
{
	struct dirent **entries = NULL;

	hg_async_writer_flush(folder->disk->writer);
	pthread_mutex_lock(&folder->lock);
	char *dir = folder->path ? hg_strdup(folder->path) : NULL;

	pthread_mutex_unlock(&folder->lock);

	int found = dir ? scandir(dir, &entries, is_dump, NULL) : 0;
	bool ok = found >= 0 || errno == ENOENT || hg_fail(err, "cannot read %s: %s", dir, strerror(errno));

	*count = 0;
	for (int i = 0; i < found; i++) {
		char *path = hg_format("%s/%s", dir, entries[i]->d_name);

		ok = ok && delete_if_theirs(path, subject, count, err);
		free(path);
		free(entries[i]);
	}
	free(entries);
	free(dir);
	return ok;
}
