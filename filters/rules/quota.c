#include "filters/rules/quota.h"

#include "base/alloc.h"

/* The times of the latest events, in a ring. */
struct window {
	struct window *next;
	uint64_t key;
	int64_t lapses_us; /* when the latest is a period old, and the window says nothing any more */
	size_t taken;
	int64_t times_us[];
};

struct quotas {
	struct window *windows;
};

static const char quotas_key;

static void free_quotas(void *data)
{
	struct quotas *quotas = data;

	for (struct window *window = quotas->windows, *next; window; window = next) {
		next = window->next;
		free(window);
	}
	free(quotas);
}

/* Frees lapsed windows on the way, so those of rules that a reload has removed do not pile up. */
static struct window *window_for(struct quotas *quotas, uint64_t key, size_t count, int64_t now_us)
{
	struct window **place = &quotas->windows;

	while (*place && (*place)->key != key) {
		struct window *other = *place;

		if (other->lapses_us > now_us) {
			place = &other->next;
		} else {
			*place = other->next;
			free(other);
		}
	}
	if (!*place) {
		*place = hg_alloc(1, sizeof **place + count * sizeof(int64_t));
		(*place)->key = key;
	}
	return *place;
}

bool hg_quota_take(struct hg_conn *conn, uint64_t key, size_t count, int64_t period_us)
{
	struct quotas *quotas = hg_conn_data(conn, &quotas_key);

	if (!quotas) {
		quotas = HG_NEW(struct quotas);
		hg_conn_set_data(conn, &quotas_key, quotas, free_quotas);
	}

	struct window *window = window_for(quotas, key, count, conn->now_us);
	int64_t *oldest_us = &window->times_us[window->taken % count];

	/* The distance either way, so that a clock which was set back locks nobody out. */
	if (window->taken >= count && llabs(conn->now_us - *oldest_us) < period_us)
		return false;
	*oldest_us = conn->now_us;
	window->taken++;
	window->lapses_us = conn->now_us + period_us;
	return true;
}
