/* Filters, watchers, hooks and timers. A callback may free its own entry, so none is read after its call. */
#include "base/alloc.h"
#include "filters/plugin/internal.h"

enum { MAX_ADAPTERS = 256, MAX_TIMERS = 16384, MAX_NAMES_BYTES = 4096 };

/* A worker's timers together get one part in TIMER_SHARE of its time: each millisecond that they take is a
 * debt of TIMER_SHARE, and they wait while they owe more than MAX_DEBT_MS. One call is charged no more than
 * MAX_CHARGE_MS, so that a process that was suspended in it does not lose its timers for long. */
enum { TIMER_SHARE = 4, MAX_DEBT_MS = 100, MAX_CHARGE_MS = 250, LATE_MS = 1000 };

static const uint64_t max_timer_ms = UINT64_C(366) * 24 * 3600 * 1000;

struct hg_plugin_entry {
	struct hygate *hg;
	hygate_handle handle;
	union {
		hygate_filter_fn *filter;
		hygate_watcher_fn *watcher;
		hygate_hook_fn *hook;
		hygate_timer_fn *timer;
	};
	void *user;

	struct hg_registration *registration; /* a timer has neither of these two */
	struct hg_plugin_extension *extension;
	char *packets;
	bool shows_secrets;

	TAILQ_ENTRY(hg_plugin_entry) queue;
	uint64_t due_ms, every_ms;
};

/* A copy of the draft with a handle, or NULL. */
static struct hg_plugin_entry *entry_new(struct hygate *hg, struct hg_plugin_entry draft)
{
	if (hg->closing || (!draft.filter && !draft.extension)) {
		hygate_fail(hg, "%s", hg->closing ? "the plugin is shutting down" : "the callback is NULL");
		return NULL;
	}

	struct hg_plugin_entry *entry = HG_NEW(struct hg_plugin_entry);

	*entry = draft;
	entry->hg = hg;
	entry->handle = ++hg->last_handle;
	hg_table_put(&hg->entries, hg_plugin_key(&entry->handle), entry);
	return entry;
}

static void entry_free(struct hg_plugin_entry *entry)
{
	struct hg_plugin_host *host = entry->hg->host;

	if (entry->registration) {
		hg_chain_deregister(hg_inspector_chain(host->inspector), entry->registration);
	} else if (entry->extension) {
		hg_plugin_retire(entry->extension);
	} else {
		TAILQ_REMOVE(&entry->hg->timers, entry, queue);
		entry->hg->timer_count--;
	}
	free(entry->packets);
	free(entry);
}

bool hygate_deregister(struct hygate *hg, hygate_handle handle)
{
	struct hg_plugin_entry *entry = hg_table_remove(&hg->entries, hg_plugin_key(&handle));

	if (!entry)
		return hygate_fail(hg, "nothing is registered under this handle");
	entry_free(entry);
	hg_plugin_sweep(hg->host);
	return true;
}

void hg_plugin_deregister_all(struct hygate *hg)
{
	struct hg_plugin_entry *entry;

	for (size_t cursor = 0; (entry = hg_table_next(&hg->entries, &cursor));)
		entry_free(entry);
	hg_table_fini(&hg->entries);
	hg->entries = (struct hg_table){ 0 };
	hg_plugin_sweep(hg->host);
}

void hg_plugin_set_rank(struct hygate *hg, int rank)
{
	const struct hg_plugin_entry *entry;

	hg->rank = rank;
	for (size_t cursor = 0; (entry = hg_table_next(&hg->entries, &cursor));)
		if (entry->registration)
			hg_chain_set_rank(hg_inspector_chain(hg->host->inspector), entry->registration, rank);
}

static bool has_room(struct hygate *hg)
{
	return hg->entries.count - hg->timer_count < MAX_ADAPTERS ||
	       hygate_fail(hg,
			   "a plugin may have %d filters, watchers and hooks, with what it adds to the store",
			   MAX_ADAPTERS);
}

hygate_handle hg_plugin_adopt(struct hygate *hg, struct hg_plugin_extension *extension)
{
	const struct hg_plugin_entry *entry =
		has_room(hg) ? entry_new(hg, (struct hg_plugin_entry){ .extension = extension }) : NULL;

	return entry ? entry->handle : 0;
}

struct hg_plugin_extension *hg_plugin_extension(struct hygate *hg, hygate_handle handle)
{
	const struct hg_plugin_entry *entry = hg_table_get(&hg->entries, hg_plugin_key(&handle));

	return entry ? entry->extension : NULL;
}

static enum hg_verdict call_filter(void *user, struct hg_packet *packet)
{
	const struct hg_plugin_entry *entry = user;
	struct hygate *hg = entry->hg;
	struct hygate_packet shown = { hg, packet, packet, .shows_secrets = entry->shows_secrets };

	hg_plugin_set_view(&shown);
	hg_plugin_enter(hg);
	hg->host->leaves_world = hg_packet_role(packet) == HG_ROLE_JOIN_WORLD ? packet->conn : NULL;

	bool drop = entry->filter(hg, &shown, entry->user) == HYGATE_DROP && !hg_packet_is_protected(packet);

	hg->host->leaves_world = NULL;
	hg_plugin_leave(hg);
	if (drop || packet->conn->over)
		packet->rule = hygate_name(hg);
	return drop ? HG_DROP : HG_PASS;
}

static void call_watcher(void *user, const struct hg_packet *packet)
{
	const struct hg_plugin_entry *entry = user;
	struct hygate *hg = entry->hg;
	struct hygate_packet shown = { hg, packet, .shows_secrets = entry->shows_secrets };

	hg_plugin_set_view(&shown);
	hg_plugin_enter(hg);
	hg->host->watches_injected = packet->injected;
	entry->watcher(hg, &shown, entry->user);
	hg->host->watches_injected = false;
	hg_plugin_leave(hg);
}

static void call_hook(void *user, struct hg_conn *conn)
{
	const struct hg_plugin_entry *entry = user;
	struct hygate *hg = entry->hg;

	hg_plugin_enter(hg);
	entry->hook(hg, conn->id, entry->user);
	hg_plugin_leave(hg);
}

static bool is_called(const struct hg_packet_type *type, struct hg_span name)
{
	return hg_span_is(name, type->name) || hg_span_is(name, type->category);
}

static bool wants(void *user, const struct hg_schema *schema, const struct hg_packet_type *type,
		  enum hg_dir dir)
{
	const struct hg_plugin_entry *entry = user;

	(void)schema;
	for (struct hg_span rest = hg_span_of(entry->packets), name; hg_text_split(&rest, ',', &name);)
		if (type->travels[dir] && is_called(type, hg_text_trim(name)))
			return true;
	return false;
}

static bool check_name(struct hygate *hg, struct hg_span name, const struct hg_adapter *adapter)
{
	const struct hg_catalog *catalog = hg_plugin_catalog(hg->host);
	bool known = false;

	for (size_t i = 0; i < catalog->count; i++) {
		for (size_t j = 0; j < catalog->schemas[i]->packet_count; j++) {
			const struct hg_packet_type *type = &catalog->schemas[i]->packets[j];

			if (!is_called(type, name))
				continue;
			if ((adapter->inbound && type->travels[HG_INBOUND]) ||
			    (adapter->outbound && type->travels[HG_OUTBOUND]))
				return true;
			known = true;
		}
	}
	if (!known)
		return hg_plugin_no_such_packet(hg, name, true);
	return hygate_fail(hg, "%.*s is never %s", HG_SPAN_ARG(name),
			   adapter->inbound ? "inbound (from the player)" : "outbound (to the player)");
}

static bool check_names(struct hygate *hg, const char *packets, const struct hg_adapter *adapter)
{
	if (!*packets || strlen(packets) > MAX_NAMES_BYTES)
		return hygate_fail(hg, "a list of packets has 1 to %d bytes", MAX_NAMES_BYTES);
	for (struct hg_span rest = hg_span_of(packets), name; hg_text_split(&rest, ',', &name);)
		if (!check_name(hg, hg_text_trim(name), adapter))
			return false;
	return true;
}

static hygate_handle add_adapter(struct hygate *hg, struct hg_adapter adapter, const char *packets,
				 struct hg_plugin_entry draft)
{
	struct hg_plugin_entry *entry = has_room(hg) ? entry_new(hg, draft) : NULL;

	if (!entry)
		return 0;
	entry->packets = packets ? hg_strdup(packets) : NULL;
	adapter.wants = packets ? wants : NULL;
	adapter.rank = hg->rank;
	adapter.user = entry;
	entry->registration = hg_chain_register(hg_inspector_chain(hg->host->inspector), &adapter);
	return entry->handle;
}

static hygate_handle add_for_packets(struct hygate *hg, struct hg_adapter adapter, unsigned flags,
				     const char *packets, struct hg_plugin_entry draft)
{
	adapter.inbound = flags & HYGATE_INBOUND;
	adapter.outbound = flags & HYGATE_OUTBOUND;
	adapter.players_only = flags & HYGATE_PLAYERS_ONLY;
	draft.shows_secrets = flags & HYGATE_SECRETS;
	if (flags & ~(unsigned)(HYGATE_INBOUND | HYGATE_OUTBOUND | HYGATE_PLAYERS_ONLY | HYGATE_SECRETS))
		return hygate_fail(hg, "%#x has flags that this hygate does not know", flags);
	if (!adapter.inbound && !adapter.outbound)
		return hygate_fail(hg, "a direction is missing: inbound, outbound or both");
	if (packets && !check_names(hg, packets, &adapter))
		return 0;
	return add_adapter(hg, adapter, packets, draft);
}

hygate_handle hygate_register_filter(struct hygate *hg, unsigned flags, const char *packets,
				     hygate_filter_fn *filter, void *user)
{
	return add_for_packets(hg, (struct hg_adapter){ .filter = call_filter }, flags, packets,
			       (struct hg_plugin_entry){ .filter = filter, .user = user });
}

hygate_handle hygate_register_watcher(struct hygate *hg, unsigned flags, const char *packets,
				      hygate_watcher_fn *watcher, void *user)
{
	return add_for_packets(hg, (struct hg_adapter){ .watch = call_watcher }, flags, packets,
			       (struct hg_plugin_entry){ .watcher = watcher, .user = user });
}

hygate_handle hygate_on_join(struct hygate *hg, hygate_hook_fn *hook, void *user)
{
	return add_adapter(hg, (struct hg_adapter){ .opened = call_hook, .players_only = true }, NULL,
			   (struct hg_plugin_entry){ .hook = hook, .user = user });
}

hygate_handle hygate_on_leave(struct hygate *hg, hygate_hook_fn *hook, void *user)
{
	return add_adapter(hg, (struct hg_adapter){ .closed = call_hook, .players_only = true }, NULL,
			   (struct hg_plugin_entry){ .hook = hook, .user = user });
}

/* Searches the queue from the back, where a new timer usually belongs. */
static void enqueue(struct hg_plugin_entry *entry)
{
	struct hg_plugin_timers *timers = &entry->hg->timers;
	struct hg_plugin_entry *before = TAILQ_LAST(timers, hg_plugin_timers);

	while (before && before->due_ms > entry->due_ms)
		before = TAILQ_PREV(before, hg_plugin_timers, queue);
	if (before)
		TAILQ_INSERT_AFTER(timers, before, entry, queue);
	else
		TAILQ_INSERT_HEAD(timers, entry, queue);
}

/* Asks for a tick once the timer is due and the budget allows it, unless one comes sooner. */
static void wake_for(const struct hg_plugin_entry *entry, uint64_t now_ms)
{
	struct hg_plugin_host *host = entry->hg->host;
	uint64_t allowed_ms = HG_MAX(host->schedule.paid_until_ms, now_ms + MAX_DEBT_MS) - MAX_DEBT_MS;
	uint64_t wake_ms = HG_MAX(entry->due_ms, allowed_ms);

	if (wake_ms >= host->schedule.wake_ms)
		return;
	host->schedule.wake_ms = wake_ms;
	host->outside.wake_after(host->outside.user, wake_ms - now_ms);
}

static hygate_handle add_timer(struct hygate *hg, uint64_t ms, bool repeats, hygate_timer_fn *timer,
			       void *user)
{
	uint64_t now_ms = hygate_now_ms(hg);

	if (!ms || ms > max_timer_ms)
		return hygate_fail(hg, "a timer waits at least 1 ms, and at most a year");
	if (hg->timer_count == MAX_TIMERS)
		return hygate_fail(hg, "a plugin may have %d timers", MAX_TIMERS);

	struct hg_plugin_entry *entry =
		entry_new(hg, (struct hg_plugin_entry){ .timer = timer, .user = user });

	if (!entry)
		return 0;
	entry->due_ms = now_ms + ms;
	entry->every_ms = repeats ? ms : 0;
	hg->timer_count++;
	enqueue(entry);
	wake_for(entry, now_ms);
	return entry->handle;
}

hygate_handle hygate_after(struct hygate *hg, uint64_t ms, hygate_timer_fn *timer, void *user)
{
	return add_timer(hg, ms, false, timer, user);
}

hygate_handle hygate_every(struct hygate *hg, uint64_t ms, hygate_timer_fn *timer, void *user)
{
	return add_timer(hg, ms, true, timer, user);
}

static void call_timer(void *user)
{
	const struct hg_plugin_entry *copy = user;

	hg_plugin_enter(copy->hg);
	copy->timer(copy->hg, copy->user);
	hg_plugin_leave(copy->hg);
}

/* The earliest due timer of the instance that has had the least time, or NULL. An instance cannot save up
 * time while it is idle. */
static struct hg_plugin_entry *next_timer(struct hg_plugin_host *host, uint64_t due_by_ms)
{
	struct hg_plugin_entry *next = NULL;

	for (size_t i = 0; i < host->count; i++) {
		struct hygate *hg = host->instances[i];
		struct hg_plugin_entry *first = TAILQ_FIRST(&hg->timers);

		if (!first || first->due_ms > due_by_ms)
			continue;
		hg->virtual_ms = HG_MAX(hg->virtual_ms, host->schedule.virtual_ms);
		if (!next || hg->virtual_ms < next->hg->virtual_ms ||
		    (hg->virtual_ms == next->hg->virtual_ms && first->due_ms < next->due_ms))
			next = first;
	}
	return next;
}

/* Returns the time after the call. */
static uint64_t run_timer(struct hg_plugin_entry *entry, uint64_t now_ms)
{
	struct hg_plugin_entry copy = *entry;
	struct hygate *hg = entry->hg;
	struct hg_plugin_schedule *schedule = &hg->host->schedule;

	if (entry->every_ms) {
		TAILQ_REMOVE(&hg->timers, entry, queue);
		entry->due_ms = now_ms + entry->every_ms - (now_ms - entry->due_ms) % entry->every_ms;
		enqueue(entry);
	} else {
		hygate_deregister(hg, entry->handle);
	}
	hg_inspector_run(hg->host->inspector, call_timer, &copy);

	uint64_t after_ms = hygate_now_ms(hg), charge_ms = HG_MIN(after_ms - now_ms, MAX_CHARGE_MS);

	schedule->paid_until_ms = HG_MAX(schedule->paid_until_ms, now_ms) + charge_ms * TIMER_SHARE;
	schedule->virtual_ms = hg->virtual_ms;
	hg->virtual_ms += charge_ms;
	return after_ms;
}

static void warn_if_late(const struct hg_plugin_entry *held, uint64_t now_ms)
{
	if (now_ms - held->due_ms < LATE_MS || held->hg->warned_of_timers)
		return;
	held->hg->warned_of_timers = true;
	hygate_log(held->hg, HYGATE_WARNING,
		   "its timers run late, because all timers together may take only 1/%d of a worker's time; "
		   "let them do less, or run less often",
		   TIMER_SHARE);
}

/* Every timer that is set meanwhile is due after began_ms, so the loop ends. */
void hg_plugin_host_tick(struct hg_plugin_host *host)
{
	uint64_t began_ms = host->outside.now_ms(host->outside.user), now_ms = began_ms;
	struct hg_plugin_entry *entry;

	while ((entry = next_timer(host, began_ms)) && host->schedule.paid_until_ms <= now_ms + MAX_DEBT_MS)
		now_ms = run_timer(entry, now_ms);
	if (entry)
		warn_if_late(entry, now_ms);
	host->schedule.wake_ms = UINT64_MAX;
	for (size_t i = 0; i < host->count; i++)
		if (!TAILQ_EMPTY(&host->instances[i]->timers))
			wake_for(TAILQ_FIRST(&host->instances[i]->timers), now_ms);
}
