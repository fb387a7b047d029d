#include "cli/replay/viewer.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

#include "base/runtime/thread.h"
#include "cli/common/reading.h"
#include "records/indexer.h"
#include "tui/dashboard.h"
#include "tui/playback.h"

enum { STEPS_BETWEEN_REPORTS = 256, NUDGE_NS = 10 * 1000 * 1000 };

/* This signal interrupts the reader thread while it waits for a pipe. */
#define NUDGE SIGUSR1

struct viewer {
	const struct hg_args *args;
	const struct hg_catalog *catalog;
	const struct hg_schema *assumed;
	struct hg_record_index *index;
	atomic_bool is_over;

	/* These belong to the reader thread until it is joined. */
	struct hg_indexer *indexer;
	size_t steps;
	struct hg_problems notes;
	bool was_stopped;
	int status;
};

static void setup(void *user, struct hg_inspector *inspector)
{
	struct viewer *viewer = user;

	viewer->indexer = hg_indexer_new(viewer->index, inspector);
}

static void on_found(void *user, struct hg_conn *conn, const struct hg_finding *finding)
{
	struct viewer *viewer = user;

	if (viewer->indexer)
		hg_indexer_found(viewer->indexer, conn, finding);
}

static void on_gap(void *user, const struct hg_conn *conn, const struct hg_record *gap)
{
	hg_indexer_gap(((struct viewer *)user)->indexer, conn, gap);
}

static bool go_on(void *user, double progress)
{
	struct viewer *viewer = user;

	hg_indexer_tend(viewer->indexer);
	if (progress < 0 || !(viewer->steps++ % STEPS_BETWEEN_REPORTS))
		viewer->was_stopped = !hg_record_index_publish(viewer->index, progress);
	return !viewer->was_stopped && !viewer->is_over;
}

/* The players who are still there at the end have not left. */
static void on_exhausted(void *user)
{
	struct viewer *viewer = user;

	viewer->was_stopped |= viewer->is_over;
	hg_indexer_free(viewer->indexer);
	viewer->indexer = NULL;
}

static void *read_capture(void *user)
{
	struct viewer *viewer = user;
	struct hg_reading_hooks hooks = { .setup = setup,
					  .found = on_found,
					  .gap = on_gap,
					  .go_on = go_on,
					  .exhausted = on_exhausted,
					  .notes = &viewer->notes,
					  .needs_store = true,
					  .user = viewer };
	struct hg_error note = { "" };

	viewer->status = hg_read_capture(viewer->args, viewer->catalog, viewer->assumed, &hooks);
	/* What was unfinished where we stopped is not the file's fault. */
	if (viewer->was_stopped)
		hg_problems_fini(&viewer->notes);
	if (viewer->notes.count > 1)
		hg_error_set(&note, "%zu notes, listed after you quit. The first: %s", viewer->notes.count,
			     viewer->notes.lines[0]);
	hg_record_index_finish(viewer->index, viewer->notes.count == 1 ? viewer->notes.lines[0] : note.text);
	return NULL;
}

static void on_nudge(int number)
{
	(void)number;
}

static bool start_reader(struct viewer *viewer, pthread_t *thread, struct hg_error *err)
{
	sigset_t blocked, before;

	sigaction(NUDGE, &(struct sigaction){ .sa_handler = on_nudge }, NULL);
	hg_thread_signals(&blocked);
	sigdelset(&blocked, NUDGE);
	pthread_sigmask(SIG_SETMASK, &blocked, &before);

	int code = pthread_create(thread, NULL, read_capture, viewer);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return !code || hg_fail(err, "cannot start a thread: %s", strerror(code));
}

static void stop_reader(struct viewer *viewer, pthread_t thread, struct hg_index_view *view)
{
	viewer->is_over = true;
	for (hg_record_index_view(viewer->index, view); !view->is_finished;
	     hg_record_index_view(viewer->index, view)) {
		pthread_kill(thread, NUDGE);
		nanosleep(&(struct timespec){ .tv_nsec = NUDGE_NS }, NULL);
	}
	pthread_join(thread, NULL);
}

static bool show(const struct viewer *viewer, struct hg_error *err)
{
	const struct hg_args *args = viewer->args;
	const char *path = args->word_count ? args->words[0] : hg_args_get(args, "interface");
	const char *slash = strrchr(path, '/');
	struct hg_source *source = hg_playback_new(viewer->index, slash ? slash + 1 : path);
	bool has_run = hg_dashboard_run(source, viewer->catalog, err);

	hg_playback_free(source);
	return has_run;
}

static int view(struct viewer *viewer)
{
	struct hg_index_view view;
	struct hg_error err;
	pthread_t thread;

	if (!start_reader(viewer, &thread, &err))
		return hg_failure(&err);

	bool has_packets = hg_record_index_await(viewer->index), has_run = has_packets && show(viewer, &err);

	stop_reader(viewer, thread, &view);
	if (view.warning.text[0])
		hg_problem(&viewer->notes, "%s", view.warning.text);
	if (!has_packets && !viewer->status)
		hg_problem(&viewer->notes, "the capture has no packet to play");
	hg_problems_log(&viewer->notes);
	if (!has_packets)
		return viewer->status ? viewer->status : HG_EXIT_FAILURE;
	return has_run ? HG_EXIT_OK : hg_failure(&err);
}

int hg_view_capture(const struct hg_args *args, const struct hg_catalog *catalog,
		    const struct hg_schema *assumed)
{
	struct viewer viewer = { .args = args, .catalog = catalog, .assumed = assumed };
	struct hg_error err;

	if (!hg_dashboard_init(&err))
		return hg_failure(&err);
	viewer.index = hg_record_index_new(HG_INDEX_BYTES, &err);
	if (!viewer.index)
		return hg_failure(&err);
	/* A connection's warnings would land on the screen. */
	hg_log_set_level(HG_ERROR);

	int status = view(&viewer);

	hg_record_index_free(viewer.index);
	return status;
}
