/* record.dir: names for files that were given none, and the dumps that incidents and bans leave there. */
#pragma once

#include <pthread.h>

#include "filters/conn.h"
#include "gateway/services/record/disk.h"

enum { HG_INCIDENTS_A_MINUTE = 32, HG_INCIDENT_FILES = 100, HG_BAN_FILES = 1000, HG_BAN_BYTES = 1 << 30 };

struct hg_record_folder {
	struct hg_disk *disk;
	pthread_mutex_t lock;
	char *path; /* NULL if there is none */
	struct hg_recent_incident {
		uint8_t uuid[HG_UUID_BYTES];
		uint64_t until_ns;
	} recent[HG_INCIDENTS_A_MINUTE];
	uint64_t ban_minute_ends_ns;
	size_t bans; /* in that minute */
};

void hg_record_folder_init(struct hg_record_folder *folder, struct hg_disk *disk);
/* Takes the path, which may be NULL. */
void hg_record_folder_set(struct hg_record_folder *folder, char *path);
void hg_record_folder_fini(struct hg_record_folder *folder);

/* Returns KIND-TIME[-connN].pcapng in the folder, which the caller frees, or NULL. */
char *hg_record_folder_path(struct hg_record_folder *folder, const char *kind, uint64_t conn_id,
			    struct hg_error *err);
/* The same, but it makes the folder, so it waits for the disk. */
char *hg_record_folder_name(struct hg_record_folder *folder, const char *kind, uint64_t conn_id,
			    struct hg_error *err);

/* These two are for workers. Whether the player, and all together, may have another dump this minute. */
bool hg_record_folder_admits(struct hg_record_folder *folder, const struct hg_conn *conn);
/* Takes the records, and has them saved. The oldest such files make way. */
void hg_record_folder_keep(struct hg_record_folder *folder, const struct hg_conn *conn, const char *why,
			   struct hg_buf records);

/* Whether rules and scripts may have the dump of another ban this minute. */
bool hg_record_folder_admits_ban(struct hg_record_folder *folder);
/* For the disk's writer. The oldest dumps of bans make way. */
void hg_record_folder_save_ban(struct hg_record_folder *folder, const char *path, struct hg_span records);
