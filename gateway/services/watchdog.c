/* Feeds systemd's watchdog for as long as every worker's loop turns. Each worker has at most one probe in its
 * queue, and the watchdog is fed only when all have answered. */
#include "gateway/service.h"

#include "base/alloc.h"
#include "gateway/notify.h"

enum { ROUNDS_PER_TIMEOUT = 4, ROUNDS_UNTIL_WARNING = 2 };

struct hg_watchdog {
	struct hg_gateway *gateway;
	struct hg_thread *thread;
	uv_timer_t timer;
	uint64_t round_ms, missed_rounds;
	atomic_size_t unanswered;
};

static void answer(void *arg)
{
	((struct hg_watchdog *)arg)->unanswered--;
}

static void probe(struct hg_watchdog *watchdog)
{
	watchdog->missed_rounds = 0;
	watchdog->unanswered = watchdog->gateway->worker_count;
	for (size_t i = 0; i < watchdog->gateway->worker_count; i++)
		hg_thread_post(watchdog->gateway->workers[i].thread, answer, watchdog);
}

static void on_round(uv_timer_t *timer)
{
	struct hg_watchdog *watchdog = timer->data;

	if (!watchdog->unanswered) {
		hg_notify_alive();
		probe(watchdog);
	} else if (++watchdog->missed_rounds == ROUNDS_UNTIL_WARNING) {
		hg_log(HG_ERROR, "a worker is stuck, perhaps in a plugin; systemd's watchdog is not fed "
				 "until it turns again");
	}
}

static void init_timer(void *arg)
{
	struct hg_watchdog *watchdog = arg;

	uv_timer_init(hg_thread_loop(watchdog->thread), &watchdog->timer);
	watchdog->timer.data = watchdog;
}

static void start_timer(void *arg)
{
	struct hg_watchdog *watchdog = arg;

	probe(watchdog);
	uv_timer_start(&watchdog->timer, on_round, watchdog->round_ms, watchdog->round_ms);
}

static void close_timer(void *arg)
{
	uv_close((uv_handle_t *)&((struct hg_watchdog *)arg)->timer, NULL);
}

static bool is_wanted(const struct hg_config *config)
{
	(void)config;
	return hg_notify_watchdog_ms();
}

static void *open_watchdog(struct hg_gateway *gateway, struct hg_error *err)
{
	struct hg_thread *thread = hg_thread_new("hygate-watchdog", err);

	if (!thread)
		return NULL;

	struct hg_watchdog *watchdog = HG_NEW(struct hg_watchdog);

	watchdog->gateway = gateway;
	watchdog->thread = thread;
	watchdog->round_ms = HG_MAX(hg_notify_watchdog_ms() / ROUNDS_PER_TIMEOUT, 1);
	hg_thread_call(thread, init_timer, watchdog);
	return watchdog;
}

static void start_watchdog(void *watchdog)
{
	hg_thread_call(((struct hg_watchdog *)watchdog)->thread, start_timer, watchdog);
}

/* The memory stays until it is closed, since the workers' queues may still hold a probe. */
static void stop_watchdog(void *state)
{
	struct hg_watchdog *watchdog = state;

	hg_thread_post(watchdog->thread, close_timer, watchdog);
	hg_thread_free(watchdog->thread);
}

const struct hg_service hg_watchdog_service = {
	.is_wanted = is_wanted,
	.open = open_watchdog,
	.start = start_watchdog,
	.stop = stop_watchdog,
	.close = free,
};
