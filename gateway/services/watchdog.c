/* Feeds systemd's watchdog for as long as every worker's loop turns. Each worker has at most one probe in its
 * queue, and the watchdog is fed only when all have answered. */
#include "gateway/service.h"

#include "base/alloc.h"
#include "gateway/notify.h"

enum { ROUNDS_PER_TIMEOUT = 4, ROUNDS_UNTIL_WARNING = 2 };

struct hg_watchdog {
	struct hg_gateway *gateway;
	struct hg_thread *thread; /* NULL once it is stopped */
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

static bool open_watchdog(struct hg_gateway *gateway, struct hg_error *err)
{
	uint64_t timeout_ms = hg_notify_watchdog_ms();

	if (!timeout_ms)
		return true;

	struct hg_watchdog *watchdog = gateway->watchdog = HG_NEW(struct hg_watchdog);

	watchdog->gateway = gateway;
	watchdog->round_ms = HG_MAX(timeout_ms / ROUNDS_PER_TIMEOUT, 1);
	watchdog->thread = hg_thread_new("hygate-watchdog", err);
	if (watchdog->thread)
		hg_thread_call(watchdog->thread, init_timer, watchdog);
	return watchdog->thread;
}

static void start_watchdog(struct hg_gateway *gateway)
{
	if (gateway->watchdog)
		hg_thread_call(gateway->watchdog->thread, start_timer, gateway->watchdog);
}

static void stop_watchdog(struct hg_gateway *gateway)
{
	struct hg_watchdog *watchdog = gateway->watchdog;

	if (!watchdog || !watchdog->thread)
		return;
	hg_thread_post(watchdog->thread, close_timer, watchdog);
	hg_thread_free(watchdog->thread);
	watchdog->thread = NULL;
}

/* The memory outlives the workers, whose queues may still hold a probe after the stop. */
static void close_watchdog(struct hg_gateway *gateway)
{
	stop_watchdog(gateway);
	free(gateway->watchdog);
}

const struct hg_service hg_watchdog_service = {
	.open = open_watchdog,
	.start = start_watchdog,
	.stop = stop_watchdog,
	.close = close_watchdog,
};
