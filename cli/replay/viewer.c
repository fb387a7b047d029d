#include "cli/replay/viewer.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

#include "base/thread.h"
#include "cli/common/reading.h"
#include "cli/indexer.h"
#include "tui/dashboard.h"
#include "tui/playback.h"

enum { STEPS_BETWEEN_REPORTS = 256, NUDGE_NS = 10 * 1000 * 1000 };

/* It ends the reader's wait for a pipe. */
#define NUDGE SIGUSR1

struct viewing {
	const struct hg_args *args;
	const struct hg_catalog *catalog;
	const struct hg_schema *assumed;
	struct hg_spool *spool;
	atomic_bool is_over;

	/* The reader's, until it is joined. */
	struct hg_indexer *indexer;
	size_t steps;
	struct hg_problems notes;
	bool was_stopped;
	int status;
};

static void setup(void *user, struct hg_inspector *inspector)
{
	struct viewing *viewing = user;

	viewing->indexer = hg_indexer_new(viewing->spool, inspector);
}

static void on_found(void *user, struct hg_conn *conn, const struct hg_finding *finding)
{
	struct viewing *viewing = user;

	if (viewing->indexer)
		hg_indexer_found(viewing->indexer, conn, finding);
}

static void on_gap(void *user, const struct hg_conn *conn, const struct hg_record *gap)
{
	hg_indexer_gap(((struct viewing *)user)->indexer, conn, gap);
}

static bool go_on(void *user, double progress)
{
	struct viewing *viewing = user;

	hg_indexer_tend(viewing->indexer);
	if (progress < 0 || !(viewing->steps++ % STEPS_BETWEEN_REPORTS))
		viewing->was_stopped = !hg_spool_publish(viewing->spool, progress);
	return !viewing->was_stopped && !viewing->is_over;
}

/* The players who are still there at the end have not left. */
static void on_exhausted(void *user)
{
	struct viewing *viewing = user;

	viewing->was_stopped |= viewing->is_over;
	hg_indexer_free(viewing->indexer);
	viewing->indexer = NULL;
}

static void *read_capture(void *user)
{
	struct viewing *viewing = user;
	struct hg_reading_hooks hooks = { .setup = setup,
					  .found = on_found,
					  .gap = on_gap,
					  .go_on = go_on,
					  .exhausted = on_exhausted,
					  .notes = &viewing->notes,
					  .needs_store = true,
					  .user = viewing };
	struct hg_error note = { "" };

	viewing->status = hg_read_capture(viewing->args, viewing->catalog, viewing->assumed, &hooks);
	/* What was unfinished where we stopped is not the file's fault. */
	if (viewing->was_stopped)
		hg_problems_fini(&viewing->notes);
	if (viewing->notes.count > 1)
		hg_error_set(&note, "%zu notes, listed after you quit. The first: %s", viewing->notes.count,
			     viewing->notes.lines[0]);
	hg_spool_finish(viewing->spool, viewing->notes.count == 1 ? viewing->notes.lines[0] : note.text);
	return NULL;
}

static void on_nudge(int number)
{
	(void)number;
}

static bool start_reader(struct viewing *viewing, pthread_t *thread, struct hg_error *err)
{
	sigset_t blocked, before;

	sigaction(NUDGE, &(struct sigaction){ .sa_handler = on_nudge }, NULL);
	hg_thread_signals(&blocked);
	sigdelset(&blocked, NUDGE);
	pthread_sigmask(SIG_SETMASK, &blocked, &before);

	int code = pthread_create(thread, NULL, read_capture, viewing);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return !code || hg_fail(err, "cannot start a thread: %s", strerror(code));
}

static void stop_reader(struct viewing *viewing, pthread_t thread, struct hg_spool_index *index)
{
	viewing->is_over = true;
	for (hg_spool_look(viewing->spool, index); !index->is_finished;
	     hg_spool_look(viewing->spool, index)) {
		pthread_kill(thread, NUDGE);
		nanosleep(&(struct timespec){ .tv_nsec = NUDGE_NS }, NULL);
	}
	pthread_join(thread, NULL);
}

static bool show(const struct viewing *viewing, struct hg_error *err)
{
	const struct hg_args *args = viewing->args;
	const char *path = args->word_count ? args->words[0] : hg_args_get(args, "interface");
	const char *slash = strrchr(path, '/');
	struct hg_source *deck = hg_deck_new(viewing->spool, slash ? slash + 1 : path);
	bool has_run = hg_dashboard_run(deck, viewing->catalog, err);

	hg_deck_free(deck);
	return has_run;
}

static int view(struct viewing *viewing)
{
	struct hg_spool_index index;
	struct hg_error err;
	pthread_t thread;

	if (!start_reader(viewing, &thread, &err))
		return hg_failure(&err);

	bool has_packets = hg_spool_await(viewing->spool), has_run = has_packets && show(viewing, &err);

	stop_reader(viewing, thread, &index);
	if (index.trouble.text[0])
		hg_problem(&viewing->notes, "%s", index.trouble.text);
	if (!has_packets && !viewing->status)
		hg_problem(&viewing->notes, "the capture has no packet to play");
	hg_problems_log(&viewing->notes);
	if (!has_packets)
		return viewing->status ? viewing->status : HG_EXIT_FAILURE;
	return has_run ? HG_EXIT_OK : hg_failure(&err);
}

int hg_view_capture(const struct hg_args *args, const struct hg_catalog *catalog,
		    const struct hg_schema *assumed)
{
	struct viewing viewing = { .args = args, .catalog = catalog, .assumed = assumed };
	struct hg_error err;

	if (!hg_dashboard_init(&err))
		return hg_failure(&err);
	viewing.spool = hg_spool_new(HG_SPOOL_BYTES, &err);
	if (!viewing.spool)
		return hg_failure(&err);
	/* A connection's warnings would land on the screen. */
	hg_log_set_level(HG_ERROR);

	int status = view(&viewing);

	hg_spool_free(viewing.spool);
	return status;
}
