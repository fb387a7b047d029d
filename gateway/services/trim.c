/* Gives the heap's free pages back to the system. By itself glibc returns only the heap's end, so resident
 * memory would stay at its highest peak, and creep up with each new one. */
#include "gateway/service.h"

#include <malloc.h>

#include "base/alloc.h"

enum { TRIM_EVERY_MS = 10000 };

struct hg_trimmer {
	struct hg_thread *thread;
	uv_timer_t timer;
};

static void on_timer(uv_timer_t *timer)
{
	(void)timer;
#ifdef __GLIBC__
	malloc_trim(0);
#endif
}

static void start_timer(void *arg)
{
	struct hg_trimmer *trimmer = arg;

	uv_timer_init(hg_thread_loop(trimmer->thread), &trimmer->timer);
	uv_timer_start(&trimmer->timer, on_timer, TRIM_EVERY_MS, TRIM_EVERY_MS);
}

static void close_timer(void *arg)
{
	uv_close((uv_handle_t *)&((struct hg_trimmer *)arg)->timer, NULL);
}

static void *open_trimmer(struct hg_gateway *gateway, struct hg_error *err)
{
	struct hg_thread *thread = hg_thread_new("hygate-trim", err);

	(void)gateway;
	if (!thread)
		return NULL;

	struct hg_trimmer *trimmer = HG_NEW(struct hg_trimmer);

	trimmer->thread = thread;
	hg_thread_call(thread, start_timer, trimmer);
	return trimmer;
}

static void close_trimmer(void *state)
{
	struct hg_trimmer *trimmer = state;

	hg_thread_post(trimmer->thread, close_timer, trimmer);
	hg_thread_free(trimmer->thread);
	free(trimmer);
}

const struct hg_service hg_trim_service = { .open = open_trimmer, .close = close_trimmer };
