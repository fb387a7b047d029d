#include "gateway/backends/health.h"

#include <pthread.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/log.h"

enum {
	PROBE_EVERY_MS = 1000,
	URGENT_PROBE_EVERY_MS = 100,
	/* Players are sent to one backend at 20 a second, after so many at once. */
	SEND_EVERY_MS = 50,
	SEND_BURST = 20,
};

struct entry {
	char name[HG_BACKEND_NAME_BYTES + 1];
	struct hg_backend_status status;
	bool is_draining, is_probed;
	uint64_t probed_ms, sent_until_ms;
	const struct hg_schema *schema;
	struct hg_url url;         /* at which it was last entered */
	struct hg_buf certificate; /* that it last showed, or empty */
};

struct hg_health {
	pthread_mutex_t lock;
	struct entry entries[HG_HEALTH_NAMES]; /* the last stands for every name that finds no room */
	size_t count;
};

struct hg_health *hg_health_new(void)
{
	struct hg_health *health = HG_NEW(struct hg_health);

	pthread_mutex_init(&health->lock, NULL);
	return health;
}

void hg_health_free(struct hg_health *health)
{
	for (size_t i = 0; i < HG_COUNT(health->entries); i++)
		hg_buf_fini(&health->entries[i].certificate);
	pthread_mutex_destroy(&health->lock);
	free(health);
}

const char *hg_backend_state_name(enum hg_backend_state state)
{
	return (const char *[]){ "up", "down", "draining" }[state];
}

static struct entry *lock_entry(struct hg_health *health, const char *name)
{
	size_t id = 0;

	pthread_mutex_lock(&health->lock);
	while (id < health->count && strcmp(health->entries[id].name, name) != 0)
		id++;

	struct entry *entry = &health->entries[id];

	entry->status.id = id;
	if (id == HG_HEALTH_NAMES - 1) {
		entry->status.is_down = true;
	} else if (id == health->count) {
		snprintf(entry->name, sizeof entry->name, "%s", name);
		health->count++;
	}
	return entry;
}

struct hg_backend_status hg_health_of(struct hg_health *health, const char *name)
{
	const struct entry *entry = lock_entry(health, name);
	struct hg_backend_status status = entry->status;

	status.state = status.is_down ? HG_BACKEND_DOWN : HG_BACKEND_UP;
	if (entry->is_draining)
		status.state = HG_BACKEND_DRAINING;
	pthread_mutex_unlock(&health->lock);
	return status;
}

struct hg_backend_report *hg_health_list(struct hg_health *health, const struct hg_backend_set *set,
					 size_t *count)
{
	struct hg_backend_report *all = hg_alloc(set->count + HG_HEALTH_NAMES, sizeof *all), *next = all;

	for (const struct hg_backend *backend = set->all; backend < set->all + set->count;
	     backend++, next++) {
		snprintf(next->name, sizeof next->name, "%s", backend->name);
		next->url = backend->url;
		next->status = hg_health_of(health, backend->name);
	}
	pthread_mutex_lock(&health->lock);
	for (const struct entry *entry = health->entries; entry < health->entries + health->count; entry++) {
		const struct hg_backend *named = hg_backend_named(set, hg_span_of(entry->name));

		if (!entry->status.players || (named && !strcmp(named->name, entry->name)))
			continue;
		memcpy(next->name, entry->name, sizeof next->name);
		next->url = entry->url;
		next->status = entry->status;
		next++->status.state = HG_BACKEND_DRAINING;
	}
	pthread_mutex_unlock(&health->lock);
	*count = next - all;
	return all;
}

/* True if it replaces another. */
static bool note_certificate(struct entry *entry, struct hg_span certificate)
{
	bool had_one = entry->certificate.len;

	if (!certificate.len || hg_span_equal(certificate, hg_buf_span(&entry->certificate)))
		return false;
	entry->certificate.len = 0;
	hg_buf_add(&entry->certificate, certificate);
	return had_one;
}

void hg_health_confirm(struct hg_health *health, const char *name, const struct hg_schema *schema,
		       struct hg_span certificate, uint64_t now_ms)
{
	struct entry *entry = lock_entry(health, name);
	bool has_restarted = note_certificate(entry, certificate);

	if (entry->status.is_down || (entry->is_draining && has_restarted)) {
		hg_log(HG_INFO, "backend %s is up", name);
		entry->is_draining = false;
	}
	entry->status.is_down = false;
	entry->status.confirmed_ms = now_ms;
	if (schema)
		entry->schema = schema;
	pthread_mutex_unlock(&health->lock);
}

void hg_health_fail(struct hg_health *health, const char *name, const char *why, uint64_t now_ms)
{
	struct entry *entry = lock_entry(health, name);

	if (!entry->status.is_down)
		hg_log(HG_WARNING, "backend %s is down: %s", name, why);
	entry->status.is_down = true;
	entry->status.failed_ms = now_ms;
	pthread_mutex_unlock(&health->lock);
}

void hg_health_drain(struct hg_health *health, const char *name)
{
	struct entry *entry = lock_entry(health, name);

	entry->is_draining = true;
	/* An empty server may have restarted unseen, so the next probe learns its certificate anew. */
	if (!entry->status.players)
		entry->certificate.len = 0;
	pthread_mutex_unlock(&health->lock);
}

size_t hg_health_resume(struct hg_health *health, const char *name)
{
	size_t count = 0;

	pthread_mutex_lock(&health->lock);
	for (struct entry *entry = health->entries; entry < health->entries + health->count; entry++) {
		if (name && strcmp(entry->name, name) != 0)
			continue;
		count += entry->is_draining;
		entry->is_draining = false;
	}
	pthread_mutex_unlock(&health->lock);
	return count;
}

bool hg_health_enter(struct hg_health *health, const struct hg_backend *backend, size_t elsewhere)
{
	struct entry *entry = lock_entry(health, backend->name);
	struct hg_backend_status *status = &entry->status;
	bool has_room = !backend->max_players || status->seats + elsewhere < (size_t)backend->max_players;

	status->seats += has_room;
	entry->url = backend->url;
	pthread_mutex_unlock(&health->lock);
	return has_room;
}

void hg_health_admit(struct hg_health *health, const char *name)
{
	lock_entry(health, name)->status.players++;
	pthread_mutex_unlock(&health->lock);
}

void hg_health_leave(struct hg_health *health, const char *name, bool was_admitted)
{
	struct hg_backend_status *status = &lock_entry(health, name)->status;

	status->seats--;
	status->players -= was_admitted;
	pthread_mutex_unlock(&health->lock);
}

bool hg_health_may_send(struct hg_health *health, const char *name, uint64_t now_ms)
{
	struct entry *entry = lock_entry(health, name);
	bool may = entry->sent_until_ms < now_ms + (uint64_t)SEND_BURST * SEND_EVERY_MS;

	if (may)
		entry->sent_until_ms = HG_MAX(entry->sent_until_ms, now_ms) + SEND_EVERY_MS;
	pthread_mutex_unlock(&health->lock);
	return may;
}

bool hg_health_begin_probe(struct hg_health *health, const char *name, bool is_urgent, uint64_t now_ms,
			   const struct hg_schema **schema)
{
	struct entry *entry = lock_entry(health, name);
	bool begins = !entry->is_probed &&
		      now_ms >= entry->probed_ms + (is_urgent ? URGENT_PROBE_EVERY_MS : PROBE_EVERY_MS);

	if (begins) {
		entry->is_probed = true;
		entry->probed_ms = now_ms;
	}
	if (entry->schema)
		*schema = entry->schema;
	pthread_mutex_unlock(&health->lock);
	return begins;
}

void hg_health_end_probe(struct hg_health *health, const char *name, const struct hg_schema *next)
{
	struct entry *entry = lock_entry(health, name);

	entry->is_probed = false;
	if (next)
		entry->schema = next;
	pthread_mutex_unlock(&health->lock);
}
