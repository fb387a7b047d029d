/* Timers for code that does no I/O. Their owner supplies the clock, sleeps until it is asked to wake, and
 * then calls hg_timers_run(). They belong to one thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

/* Zeroed, it is stopped. It must not move while it runs. */
struct hg_timer {
	/* private */
	struct hg_timers *timers; /* NULL while it is stopped */
	TAILQ_ENTRY(hg_timer) entry;
	uint64_t due_ms;
	void (*expired)(void *user);
	void *user;
};

struct hg_timers {
	uint64_t (*now_ms)(void *user);
	/* Asks for hg_timers_run() after this long. It replaces the request before. */
	void (*wake_after)(void *user, uint64_t ms);
	void *user;

	/* private */
	TAILQ_HEAD(hg_timer_list, hg_timer) running; /* the soonest first */
};

/* After the three fields above are set. */
void hg_timers_init(struct hg_timers *timers);
/* Calls each timer that is due, once. A timer that one of them starts waits for the next run. */
void hg_timers_run(struct hg_timers *timers);

static inline uint64_t hg_timers_now_ms(const struct hg_timers *timers)
{
	return timers->now_ms(timers->user);
}

/* Replaces what the timer was set to before. It never expires before this returns. */
void hg_timer_start(struct hg_timer *timer, struct hg_timers *timers, uint64_t ms,
		    void (*expired)(void *user), void *user);
void hg_timer_stop(struct hg_timer *timer);

static inline bool hg_timer_is_running(const struct hg_timer *timer)
{
	return timer->timers;
}
