#include "base/runtime/settled_clock.h"

#include <pthread.h>

#include "base/clock.h"

#define JUMP_US (INT64_C(60) * 1000000)
#define SETTLING_US (INT64_C(7) * 86400 * 1000000)

/* A step back is doubted too, or its correction would look like a jump. Meanwhile the earlier time counts. */
int64_t hg_settled_clock_read(struct hg_settled_clock *clock, int64_t unix_us, int64_t steady_us)
{
	int64_t expected_us = steady_us + clock->offset_us;
	bool has_jumped = unix_us > expected_us + JUMP_US || unix_us < expected_us - JUMP_US;

	if (clock->is_set && has_jumped && steady_us - clock->agreed_us < SETTLING_US)
		return unix_us < expected_us ? unix_us : expected_us;
	*clock = (struct hg_settled_clock){ true, unix_us - steady_us, steady_us };
	return unix_us;
}

int64_t hg_settled_us(void)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct hg_settled_clock clock;

	pthread_mutex_lock(&lock);

	/* Unlike hg_steady_us(), this clock goes on while the machine is suspended. */
	int64_t now_us = hg_settled_clock_read(&clock, hg_unix_us(), hg_clock_us(CLOCK_BOOTTIME));

	pthread_mutex_unlock(&lock);
	return now_us;
}
