#include "gateway/services/record/visits.h"

#include "base/alloc.h"

struct hg_player_visit {
	TAILQ_ENTRY(hg_player_visit) link;
	struct hg_visits *visits;
	struct hg_visitor visitor;
	struct hg_flight
		*flight;     /* it no longer changes once the visit has ended, so any thread may copy it */
	atomic_uint holders; /* its list, and whoever is copying it */
	bool has_ended;
	uint64_t ended_ms;
	char *ban_path; /* or NULL */
	struct hg_player_visit *next_forgotten;
};

static void release(struct hg_player_visit *visit)
{
	if (--visit->holders)
		return;
	hg_flight_free(visit->flight);
	free(visit->ban_path);
	free(visit);
}

/* Freeing a flight takes time, so the visit joins *forgotten, which is released outside the lock. */
static void forget(struct hg_visits *visits, struct hg_player_visit *visit,
		   struct hg_player_visit **forgotten)
{
	TAILQ_REMOVE(&visits->ended, visit, link);
	visits->ended_count--;
	visits->flights.ended_bytes -= hg_flight_bytes(visit->flight);
	visit->next_forgotten = *forgotten;
	*forgotten = visit;
}

static void release_all(struct hg_player_visit *forgotten)
{
	for (struct hg_player_visit *next; forgotten; forgotten = next) {
		next = forgotten->next_forgotten;
		release(forgotten);
	}
}

void hg_visits_init(struct hg_visits *visits, struct hg_record_folder *folder)
{
	*visits = (struct hg_visits){ .folder = folder };
	pthread_mutex_init(&visits->lock, NULL);
	TAILQ_INIT(&visits->present);
	TAILQ_INIT(&visits->ended);
}

void hg_visits_fini(struct hg_visits *visits)
{
	hg_visits_expire(visits, UINT64_MAX);
	pthread_mutex_destroy(&visits->lock);
}

struct hg_player_visit *hg_visits_begin(struct hg_visits *visits, uint64_t conn_id, struct hg_flight *flight)
{
	struct hg_player_visit *visit = HG_NEW(struct hg_player_visit);

	*visit = (struct hg_player_visit){
		.visits = visits, .visitor.conn_id = conn_id, .flight = flight, .holders = 1
	};
	pthread_mutex_lock(&visits->lock);
	TAILQ_INSERT_TAIL(&visits->present, visit, link);
	pthread_mutex_unlock(&visits->lock);
	return visit;
}

void hg_visits_name(struct hg_player_visit *visit, const struct hg_conn *conn)
{
	struct hg_visitor *visitor = &visit->visitor;

	pthread_mutex_lock(&visit->visits->lock);
	hg_text_copy(visitor->name, sizeof visitor->name, hg_span_of(conn->name));
	hg_text_copy(visitor->ip, sizeof visitor->ip, hg_span_of(conn->ip));
	memcpy(visitor->uuid, conn->uuid, HG_UUID_BYTES);
	pthread_mutex_unlock(&visit->visits->lock);
}

static void save(void *arg)
{
	struct hg_player_visit *visit = arg;
	struct hg_buf records = { 0 };

	hg_flight_copy(visit->flight, &records);
	hg_record_folder_save_ban(visit->visits->folder, visit->ban_path, hg_buf_span(&records));
	hg_buf_fini(&records);
	release(visit);
}

/* The writer makes the copy, so the queue holds no bytes and a wave of bans costs the workers nothing. */
static void queue_save(struct hg_player_visit *visit)
{
	visit->holders++;
	hg_async_writer_submit(visit->visits->folder->disk->writer, 0, save, visit);
}

void hg_visits_end(struct hg_player_visit *visit, uint64_t now_ms)
{
	struct hg_visits *visits = visit->visits;
	struct hg_player_visit *forgotten = NULL;

	hg_flight_end(visit->flight);
	pthread_mutex_lock(&visits->lock);
	visit->has_ended = true;
	visit->ended_ms = now_ms;
	TAILQ_REMOVE(&visits->present, visit, link);
	TAILQ_INSERT_TAIL(&visits->ended, visit, link);
	visits->ended_count++;
	visits->flights.ended_bytes += hg_flight_bytes(visit->flight);
	if (visit->ban_path)
		queue_save(visit);
	if (!visit->visitor.name[0] || hg_flight_is_paused(visit->flight))
		forget(visits, visit, &forgotten);
	else if (visits->ended_count > HG_ENDED_VISITS)
		forget(visits, TAILQ_FIRST(&visits->ended), &forgotten);
	pthread_mutex_unlock(&visits->lock);
	release_all(forgotten);
}

static struct hg_player_visit *largest_ended(const struct hg_visits *visits)
{
	struct hg_player_visit *largest = TAILQ_FIRST(&visits->ended), *visit;

	TAILQ_FOREACH(visit, &visits->ended, link)
		if (hg_flight_bytes(visit->flight) > hg_flight_bytes(largest->flight))
			largest = visit;
	return largest;
}

void hg_visits_expire(struct hg_visits *visits, uint64_t now_ms)
{
	struct hg_player_visit *forgotten = NULL;

	pthread_mutex_lock(&visits->lock);
	size_t held = visits->flights.ended_bytes;

	for (struct hg_player_visit *visit = TAILQ_FIRST(&visits->ended), *next;
	     visit && visit->ended_ms + HG_VISIT_KEEP_MS <= now_ms; visit = next) {
		next = TAILQ_NEXT(visit, link);
		forget(visits, visit, &forgotten);
	}
	/* The largest goes first, so that a player who floods and leaves cannot push the others out. */
	while (hg_flights_need_ended_bytes(&visits->flights, held - visits->flights.ended_bytes))
		forget(visits, largest_ended(visits), &forgotten);
	pthread_mutex_unlock(&visits->lock);
	release_all(forgotten);
}

static struct hg_player_visit *latest(struct hg_visits *visits, hg_visitor_match_fn *matches,
				      const void *user)
{
	struct hg_visit_list *lists[] = { &visits->present, &visits->ended };
	struct hg_player_visit *visit;

	for (size_t i = 0; i < HG_COUNT(lists); i++)
		TAILQ_FOREACH_REVERSE(visit, lists[i], hg_visit_list, link)
			if (matches(&visit->visitor, user))
				return visit;
	return NULL;
}

bool hg_visits_find(struct hg_visits *visits, hg_visitor_match_fn *matches, const void *user,
		    struct hg_visitor *found)
{
	pthread_mutex_lock(&visits->lock);
	const struct hg_player_visit *visit = latest(visits, matches, user);

	if (visit)
		*found = visit->visitor;
	pthread_mutex_unlock(&visits->lock);
	return visit;
}

static bool has_id(const struct hg_visitor *visitor, const void *conn_id)
{
	return visitor->conn_id == *(const uint64_t *)conn_id;
}

bool hg_visits_copy_ended(struct hg_visits *visits, uint64_t conn_id, struct hg_buf *out, double *seconds)
{
	pthread_mutex_lock(&visits->lock);
	struct hg_player_visit *visit = latest(visits, has_id, &conn_id);
	bool found = visit && visit->has_ended;

	if (found)
		visit->holders++;
	pthread_mutex_unlock(&visits->lock);
	if (!found)
		return false;
	hg_flight_copy(visit->flight, out);
	*seconds = hg_flight_seconds(visit->flight);
	release(visit);
	return true;
}

char *hg_visits_save_for_ban(struct hg_visits *visits, uint64_t conn_id)
{
	struct hg_error ignored;

	pthread_mutex_lock(&visits->lock);
	struct hg_player_visit *visit = latest(visits, has_id, &conn_id);

	if (visit && !visit->ban_path) {
		visit->ban_path = hg_record_folder_path(visits->folder, "ban", conn_id, &ignored);
		if (visit->ban_path && visit->has_ended)
			queue_save(visit);
	}

	char *path = visit && visit->ban_path ? hg_strdup(visit->ban_path) : NULL;

	pthread_mutex_unlock(&visits->lock);
	return path;
}
