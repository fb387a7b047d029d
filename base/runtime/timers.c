#include "base/runtime/timers.h"

#include <stddef.h>

/* Timers are either steps of a few milliseconds or deadlines of many seconds, so the place of a new one is
 * near one end of the list. */
enum { SHORT_MS = 1000 };

void hg_timers_init(struct hg_timers *timers)
{
	TAILQ_INIT(&timers->running);
}

void hg_timers_run(struct hg_timers *timers)
{
	uint64_t now_ms = hg_timers_now_ms(timers);
	struct hg_timer mark = { .due_ms = now_ms }, *timer = TAILQ_FIRST(&timers->running);

	/* The mark stands behind the timers that are due. Any that is started meanwhile goes behind the mark.
	 */
	while (timer && timer->due_ms <= now_ms)
		timer = TAILQ_NEXT(timer, entry);
	if (timer)
		TAILQ_INSERT_BEFORE(timer, &mark, entry);
	else
		TAILQ_INSERT_TAIL(&timers->running, &mark, entry);
	while ((timer = TAILQ_FIRST(&timers->running)) != &mark) {
		hg_timer_stop(timer);
		timer->expired(timer->user);
	}
	TAILQ_REMOVE(&timers->running, &mark, entry);
	timer = TAILQ_FIRST(&timers->running);
	if (timer)
		timers->wake_after(timers->user, timer->due_ms - now_ms);
}

static struct hg_timer *last_due_by(const struct hg_timers *timers, uint64_t due_ms, bool is_soon)
{
	struct hg_timer *before = NULL;

	if (is_soon) {
		for (struct hg_timer *next = TAILQ_FIRST(&timers->running); next && next->due_ms <= due_ms;
		     next = TAILQ_NEXT(next, entry))
			before = next;
		return before;
	}
	before = TAILQ_LAST(&timers->running, hg_timer_list);
	while (before && before->due_ms > due_ms)
		before = TAILQ_PREV(before, hg_timer_list, entry);
	return before;
}

void hg_timer_start(struct hg_timer *timer, struct hg_timers *timers, uint64_t ms,
		    void (*expired)(void *user), void *user)
{
	hg_timer_stop(timer);
	*timer = (struct hg_timer){
		.timers = timers, .due_ms = hg_timers_now_ms(timers) + ms, .expired = expired, .user = user
	};

	struct hg_timer *before = last_due_by(timers, timer->due_ms, ms < SHORT_MS);

	if (before) {
		TAILQ_INSERT_AFTER(&timers->running, before, timer, entry);
	} else {
		TAILQ_INSERT_HEAD(&timers->running, timer, entry);
		timers->wake_after(timers->user, ms);
	}
}

void hg_timer_stop(struct hg_timer *timer)
{
	if (timer->timers)
		TAILQ_REMOVE(&timer->timers->running, timer, entry);
	timer->timers = NULL;
}
