/* When each link wants its next turn. Nearly every packet moves that time, and a timer for each link would
 * touch several other links to keep libuv's heap in order. So the times stand in one array, which one timer
 * scans at most once a millisecond. */
#include "base/alloc.h"
#include "net/carrier.h"

static void on_timer(uv_timer_t *timer);

static void arm(struct hg_alarms *alarms, uint64_t due_ms)
{
	uint64_t now_ms = uv_now(alarms->timer.loop);

	alarms->armed_ms = due_ms;
	if (due_ms == HG_NEVER)
		uv_timer_stop(&alarms->timer);
	else
		uv_timer_start(&alarms->timer, on_timer, due_ms > now_ms ? due_ms - now_ms : 1, 0);
}

static void on_timer(uv_timer_t *timer)
{
	struct hg_alarms *alarms = &((struct hg_net *)timer->data)->alarms;
	uint64_t now_ms = uv_now(timer->loop), next_ms = HG_NEVER;

	for (struct hg_alarm *it = alarms->all; it < alarms->all + alarms->count; it++) {
		if (it->due_ms <= now_ms) {
			it->due_ms = HG_NEVER;
			hg_link_touch(it->link);
		}
		next_ms = HG_MIN(next_ms, it->due_ms);
	}
	arm(alarms, next_ms);
}

void hg_alarm_add(struct hg_link *link)
{
	struct hg_alarms *alarms = &link->net->alarms;

	link->alarm = alarms->count;
	HG_APPEND(alarms->all, alarms->count, (struct hg_alarm){ HG_NEVER, link });
}

void hg_alarm_remove(struct hg_link *link)
{
	struct hg_alarms *alarms = &link->net->alarms;
	struct hg_alarm last = alarms->all[--alarms->count];

	alarms->all[link->alarm] = last;
	last.link->alarm = link->alarm;
	if (!alarms->count)
		arm(alarms, HG_NEVER);
}

void hg_link_wake_at(struct hg_link *link, uint64_t when)
{
	struct hg_alarms *alarms = &link->net->alarms;

	if (link->gone)
		return;
	when = HG_MIN(when, link->deadline);
	if (when == HG_NEVER) {
		alarms->all[link->alarm].due_ms = HG_NEVER;
		return;
	}
	alarms->all[link->alarm].due_ms = link->timer_ms = when / HG_MS + 1;
	if (link->timer_ms < alarms->armed_ms)
		arm(alarms, link->timer_ms);
}
