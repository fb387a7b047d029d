#include "gateway/services/history/floods.h"

#include "base/alloc.h"

struct hg_flood {
	LIST_ENTRY(hg_flood) entry;
	uint64_t refilled_ms; /* when its token bucket will be full again */
	json_t *folded;       /* or NULL */
	char key[];
};

static json_int_t count_of(const json_t *entry)
{
	return HG_MAX(json_integer_value(json_object_get(entry, "count")), 1);
}

static void fold(struct hg_flood *flood, json_t *entry)
{
	static const char *const identity[] = { "player", "uuid", "ip", "backend" };

	if (!flood->folded) {
		flood->folded = entry;
		return;
	}
	json_object_set_new(flood->folded, "count", json_integer(count_of(flood->folded) + count_of(entry)));
	for (size_t i = 0; i < HG_COUNT(identity); i++)
		if (!json_equal(json_object_get(flood->folded, identity[i]),
				json_object_get(entry, identity[i])))
			json_object_del(flood->folded, identity[i]);
	json_decref(entry);
}

/* Emits the folded entries, and drops the keys whose buckets are full by this time. */
static void flush(struct hg_floods *floods, uint64_t now_ms)
{
	for (struct hg_flood *flood = LIST_FIRST(&floods->all), *next; flood; flood = next) {
		next = LIST_NEXT(flood, entry);
		if (flood->folded)
			floods->emit(floods->user, flood->folded);
		flood->folded = NULL;
		if (flood->refilled_ms > now_ms)
			continue;
		hg_table_remove(&floods->by_key, hg_span_of(flood->key));
		LIST_REMOVE(flood, entry);
		free(flood);
	}
}

static void on_timer(void *user)
{
	struct hg_floods *floods = user;

	flush(floods, hg_timers_now_ms(floods->timers));
	if (floods->by_key.count)
		hg_timer_start(&floods->timer, floods->timers, HG_FLOOD_FLUSH_MS, on_timer, floods);
}

/* NULL if there is no room for another key. */
static struct hg_flood *find_or_add(struct hg_floods *floods, const char *key)
{
	struct hg_flood *flood = hg_table_get(&floods->by_key, hg_span_of(key));

	if (flood || floods->by_key.count >= HG_FLOOD_KEYS)
		return flood;
	flood = hg_alloc(1, sizeof *flood + strlen(key) + 1);
	memcpy(flood->key, key, strlen(key) + 1);
	hg_table_put(&floods->by_key, hg_span_of(flood->key), flood);
	LIST_INSERT_HEAD(&floods->all, flood, entry);
	if (!hg_timer_is_running(&floods->timer))
		hg_timer_start(&floods->timer, floods->timers, HG_FLOOD_FLUSH_MS, on_timer, floods);
	return flood;
}

static bool take_token(const struct hg_floods *floods, struct hg_flood *flood)
{
	uint64_t now_ms = hg_timers_now_ms(floods->timers);
	uint64_t refilled_ms = HG_MAX(flood->refilled_ms, now_ms) + HG_FLOOD_REFILL_MS;

	if (refilled_ms - now_ms > (uint64_t)floods->burst * HG_FLOOD_REFILL_MS)
		return false;
	flood->refilled_ms = refilled_ms;
	return true;
}

void hg_floods_add(struct hg_floods *floods, const char *key, json_t *entry)
{
	struct hg_flood *flood = find_or_add(floods, key);

	if (!flood || take_token(floods, flood))
		floods->emit(floods->user, entry);
	else
		fold(flood, entry);
}

void hg_floods_fini(struct hg_floods *floods)
{
	flush(floods, UINT64_MAX);
	hg_timer_stop(&floods->timer);
	hg_table_fini(&floods->by_key);
}
