/* The flights of all workers, by player. A visit outlasts its connection by five minutes, so that a player
 * who has gone can still be dumped. Any thread may call these, and none waits for a disk. */
#pragma once

#include <sys/queue.h>

#include "gateway/services/record/flight.h"
#include "gateway/services/record/folder.h"
#include "gateway/services/record/recorder.h"

enum { HG_VISIT_KEEP_MS = 300000, HG_ENDED_VISITS = 4096 };

struct hg_visits {
	struct hg_flights flights;
	struct hg_record_folder *folder;

	/* private */
	pthread_mutex_t lock;
	TAILQ_HEAD(hg_visit_list, hg_player_visit) present, ended; /* the latest is last */
	size_t ended_count;
};

void hg_visits_init(struct hg_visits *visits, struct hg_record_folder *folder);
/* After the connections have closed and the disk's writer has finished. */
void hg_visits_fini(struct hg_visits *visits);

/* Takes the flight, which the connection's worker goes on using until it ends the visit. */
struct hg_player_visit *hg_visits_begin(struct hg_visits *visits, uint64_t conn_id, struct hg_flight *flight);
/* Only a visit that was named is found by its player, or is kept once it has ended. */
void hg_visits_name(struct hg_player_visit *visit, const struct hg_conn *conn);
void hg_visits_end(struct hg_player_visit *visit, uint64_t now_ms);
/* Forgets the ended visits that are too old, or whose memory is needed. */
void hg_visits_expire(struct hg_visits *visits, uint64_t now_ms);

/* Finds the latest visit that matches. One that goes on comes before those that have ended. */
bool hg_visits_find(struct hg_visits *visits, hg_visitor_match_fn *matches, const void *user,
		    struct hg_visitor *found);
/* Appends records that stand alone, or returns false if no such visit has ended. */
bool hg_visits_copy_ended(struct hg_visits *visits, uint64_t conn_id, struct hg_buf *out, double *seconds);
/* Has the visit saved as a ban's dump once it has ended. Returns the path, which the caller frees, or NULL.
 */
char *hg_visits_save_for_ban(struct hg_visits *visits, uint64_t conn_id);
