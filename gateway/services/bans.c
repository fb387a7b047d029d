/* Kicks the players whom a new ban covers, wherever it was made, and looks after the stored bans and mutes.
 */
#include "base/alloc.h"
#include "base/clock.h"
#include "gateway/service.h"
#include "gateway/state/sanctions/import.h"

enum { UPKEEP_MS = 3600000 };

struct bans {
	struct hg_gateway *gateway;
	bool has_unsaved_import;
};

struct part {
	struct hg_worker *worker;
	atomic_bool is_posted; /* so that one job at most waits on a worker */
};

static void enforce(void *arg)
{
	struct part *part = arg;
	int64_t now_us = hg_unix_us();

	atomic_store(&part->is_posted, false);
	for (struct hg_session *session = NULL;
	     (session = hg_sessions_next(&part->worker->sessions, session));) {
		struct hg_conn *conn = hg_session_conn(session);

		if (conn->over)
			continue;
		conn->now_us = now_us;
		hg_session_enforce_bans(session);
	}
}

static void on_ban(void *user)
{
	const struct hg_gateway *gateway = user;

	for (size_t i = 0; i < gateway->worker_count; i++) {
		struct part *part = hg_service_part(&gateway->workers[i], &hg_ban_service);

		if (!atomic_exchange(&part->is_posted, true))
			hg_thread_post(part->worker->thread, enforce, part);
	}
}

/* The database runs a task only once all earlier changes are saved. */
static bool upkeep(void *user, struct hg_sql *sql, bool *has_more)
{
	struct bans *bans = user;

	(void)sql;
	*has_more = false;
	if (bans->has_unsaved_import)
		hg_bans_file_retire(bans->gateway->startup->state_dir);
	bans->has_unsaved_import = false;
	hg_sanctions_prune(bans->gateway->sanctions, hg_steady_us());
	return true;
}

static void *open_bans(struct hg_gateway *gateway, struct hg_error *err)
{
	if (!hg_bans_file_import(gateway->startup->state_dir, gateway->records, err))
		return NULL;

	struct bans *bans = HG_NEW(struct bans);
	struct hg_error ignored;

	bans->gateway = gateway;
	bans->has_unsaved_import = !hg_database_save(gateway->database, &ignored);
	if (!bans->has_unsaved_import)
		hg_bans_file_retire(gateway->startup->state_dir);
	hg_database_schedule(gateway->database, upkeep, bans, UPKEEP_MS);
	return bans;
}

static void *attach(void *state, struct hg_worker *worker)
{
	struct part *part = HG_NEW(struct part);

	(void)state;
	part->worker = worker;
	return part;
}

/* The workers have been taking players already, so they check those once. */
static void start(void *state)
{
	struct hg_gateway *gateway = ((struct bans *)state)->gateway;

	hg_sanctions_on_ban(gateway->sanctions, on_ban, gateway);
	on_ban(gateway);
}

static void stop(void *state)
{
	hg_sanctions_on_ban(((struct bans *)state)->gateway->sanctions, NULL, NULL);
}

const struct hg_service hg_ban_service = {
	.open = open_bans, .attach = attach, .start = start, .stop = stop, .detach = free, .close = free
};
