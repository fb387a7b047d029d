#include "gateway/state/sanctions.h"

#include <pthread.h>
#include <stdio.h>
#include <time.h>

#include "base/alloc.h"
#include "gateway/state/sanctions/index.h"
#include "store/phrases.h"

enum { LONG_LAPSED_S = 7 * 86400 };

static const char *const kind_names[] = { [HG_BAN] = "ban", [HG_MUTE] = "mute" };

/* The locks are taken in this order: `changing`, that of the records, `lock`. */
struct hg_sanctions {
	struct hg_records *records;
	hg_sanction_fn *on_added;
	void *added_user;
	pthread_mutex_t changing; /* makes a check and the change that follows it one step */
	pthread_rwlock_t lock;    /* for what follows */
	struct hg_sanction_index indexes[HG_SANCTION_KINDS];
	void (*on_ban)(void *user);
	void *user;
};

static void take_up(struct hg_sanctions *sanctions, enum hg_sanction_kind kind, const char *key,
		    const json_t *record)
{
	pthread_rwlock_wrlock(&sanctions->lock);
	hg_sanction_index_set(&sanctions->indexes[kind], key, record);
	if (kind == HG_BAN && record && sanctions->on_ban)
		sanctions->on_ban(sanctions->user);
	pthread_rwlock_unlock(&sanctions->lock);
}

static void take_up_ban(void *sanctions, const char *key, const json_t *record)
{
	take_up(sanctions, HG_BAN, key, record);
}

static void take_up_mute(void *sanctions, const char *key, const json_t *record)
{
	take_up(sanctions, HG_MUTE, key, record);
}

struct hg_sanctions *hg_sanctions_new(struct hg_records *records)
{
	struct hg_sanctions *sanctions = HG_NEW(struct hg_sanctions);

	sanctions->records = records;
	pthread_mutex_init(&sanctions->changing, NULL);
	pthread_rwlock_init(&sanctions->lock, NULL);
	hg_records_watch(records, kind_names[HG_BAN], take_up_ban, sanctions);
	hg_records_watch(records, kind_names[HG_MUTE], take_up_mute, sanctions);
	return sanctions;
}

void hg_sanctions_free(struct hg_sanctions *sanctions)
{
	for (size_t kind = 0; kind < HG_SANCTION_KINDS; kind++)
		hg_sanction_index_fini(&sanctions->indexes[kind]);
	pthread_mutex_destroy(&sanctions->changing);
	pthread_rwlock_destroy(&sanctions->lock);
	free(sanctions);
}

void hg_sanctions_on_ban(struct hg_sanctions *sanctions, void (*notify)(void *user), void *user)
{
	pthread_rwlock_wrlock(&sanctions->lock);
	sanctions->on_ban = notify;
	sanctions->user = user;
	pthread_rwlock_unlock(&sanctions->lock);
}

void hg_sanctions_on_added(struct hg_sanctions *sanctions, hg_sanction_fn *added, void *user)
{
	sanctions->on_added = added;
	sanctions->added_user = user;
}

static int64_t time_left_us(const struct hg_sanction_entry *entry)
{
	return HG_MIN(entry->expires_s - time(NULL), INT32_MAX) * 1000000;
}

/* Adding */

struct addition {
	struct hg_sanction_target typed, target; /* they differ where a name stands for an account */
	bool replaces_typed;
	json_t *record;
};

static bool may_replace(const struct hg_sanction_entry *old, enum hg_sanction_kind kind,
			const struct hg_sanction *sanction, struct hg_error *err)
{
	if (!old || sanction->may_shorten || !hg_sanction_outlasts(old->expires_s, sanction->expires_s))
		return true;
	return hg_fail(err, "%s has a %s already, which lasts %s%s; to shorten it, add --replace",
		       sanction->target, kind_names[kind], old->expires_s ? "another " : "until it is lifted",
		       old->expires_s ? hg_say_span(time_left_us(old)).text : "");
}

static bool has_room(const struct hg_sanction_index *index, const struct hg_sanction_target *target,
		     size_t count, struct hg_error *err)
{
	if (target->form == HG_SANCTION_ON_PATTERN && index->pattern_count + count > HG_MAX_SANCTION_PATTERNS)
		return hg_fail(err, "there is room for %d patterns at most", HG_MAX_SANCTION_PATTERNS);
	return index->by_key.count + count <= HG_MAX_SANCTIONS ||
	       hg_fail(err, "there is room for %d bans and as many mutes at most", HG_MAX_SANCTIONS);
}

/* An account that is given by its uuid stays listed under the name that it had. */
static json_t *new_record(enum hg_sanction_kind kind, const struct hg_sanction *sanction,
			  const struct addition *addition, const struct hg_sanction_entry *old)
{
	const char *uuid = addition->target.form == HG_SANCTION_ON_ACCOUNT
				   ? hg_sanction_target_value(&addition->target)
				   : NULL;
	const char *shown = sanction->target;
	bool covers_name = uuid && sanction->covers_name;

	if (addition->typed.form == HG_SANCTION_ON_ACCOUNT) {
		shown = old && old->name ? old->name : uuid;
		covers_name = old && old->covers_name;
	}
	return json_pack("{s:s, s:s, s:s?, s:s?, s:s?, s:I, s:o, s:b}", "kind", kind_names[kind], "target",
			 shown, "uuid", uuid, "reason", sanction->reason, "by", sanction->by, "time",
			 (json_int_t)time(NULL), "expires",
			 sanction->expires_s ? json_integer(sanction->expires_s) : json_null(), "covers_name",
			 covers_name);
}

static bool prepare(struct hg_sanctions *sanctions, enum hg_sanction_kind kind,
		    const struct hg_sanction *sanction, size_t count, struct addition *addition,
		    struct hg_error *err)
{
	const struct hg_sanction_index *index = &sanctions->indexes[kind];

	if (!hg_sanction_target_parse(sanction->target, &addition->typed, err) ||
	    !hg_sanction_target_parse(sanction->uuid ? sanction->uuid : sanction->target, &addition->target,
				      err))
		return false;
	if (sanction->reason && strlen(sanction->reason) > HG_SANCTION_TEXT_BYTES)
		return hg_fail(err, "a reason has %d bytes at most", HG_SANCTION_TEXT_BYTES);
	pthread_rwlock_rdlock(&sanctions->lock);

	const struct hg_sanction_entry *old = hg_sanction_index_get(index, &addition->target),
				       *as_typed = hg_sanction_index_get(index, &addition->typed);
	bool ok = may_replace(old, kind, sanction, err) && may_replace(as_typed, kind, sanction, err) &&
		  (old || has_room(index, &addition->target, count, err));

	addition->replaces_typed = as_typed && as_typed != old;
	addition->record = ok ? new_record(kind, sanction, addition, old) : NULL;
	pthread_rwlock_unlock(&sanctions->lock);
	return ok && (addition->record || hg_fail(err, "that is not UTF-8 text"));
}

bool hg_sanctions_can_add(struct hg_sanctions *sanctions, enum hg_sanction_kind kind,
			  const struct hg_sanction *sanction, size_t count, struct hg_error *err)
{
	struct addition addition = { 0 };
	bool ok = prepare(sanctions, kind, sanction, count, &addition, err);

	json_decref(addition.record);
	return ok;
}

bool hg_sanctions_add(struct hg_sanctions *sanctions, enum hg_sanction_kind kind,
		      const struct hg_sanction *sanction, struct hg_error *err)
{
	struct addition addition = { 0 };

	pthread_mutex_lock(&sanctions->changing);

	bool ok = prepare(sanctions, kind, sanction, 1, &addition, err);

	if (ok)
		hg_records_put(sanctions->records, kind_names[kind], addition.target.key, addition.record);
	if (ok && addition.replaces_typed)
		hg_records_put(sanctions->records, kind_names[kind], addition.typed.key, NULL);
	pthread_mutex_unlock(&sanctions->changing);
	if (ok && sanctions->on_added)
		sanctions->on_added(sanctions->added_user, kind, sanction);
	return ok;
}

/* Lifting */

enum { MAX_LIFTED = 4 };

static size_t find_to_lift(struct hg_sanctions *sanctions, enum hg_sanction_kind kind, const char *text,
			   const char *uuid, struct hg_sanction_target found[MAX_LIFTED])
{
	const struct hg_sanction_index *index = &sanctions->indexes[kind];
	/* An imported name may be any text. */
	struct hg_sanction_target name = hg_sanction_target_of_name(text), target;
	const struct hg_sanction_entry *entries[MAX_LIFTED] = { 0 };
	struct hg_error ignored;
	size_t count = 0;

	pthread_rwlock_rdlock(&sanctions->lock);
	entries[0] = hg_sanction_index_get(index, &name);
	if (hg_sanction_target_parse(text, &target, &ignored))
		entries[1] = hg_sanction_index_get(index, &target);
	if (uuid && hg_sanction_target_parse(uuid, &target, &ignored))
		entries[2] = hg_sanction_index_get(index, &target);
	entries[3] = hg_sanction_index_named(index, text, entries[0] || entries[1] || entries[2]);
	for (size_t i = 0; i < MAX_LIFTED; i++)
		if (entries[i])
			found[count++] = entries[i]->target;
	pthread_rwlock_unlock(&sanctions->lock);
	return count;
}

bool hg_sanctions_can_lift(struct hg_sanctions *sanctions, enum hg_sanction_kind kind, const char *target,
			   const char *uuid)
{
	struct hg_sanction_target found[MAX_LIFTED];

	return find_to_lift(sanctions, kind, target, uuid, found);
}

bool hg_sanctions_lift(struct hg_sanctions *sanctions, enum hg_sanction_kind kind, const char *target,
		       const char *uuid)
{
	struct hg_sanction_target found[MAX_LIFTED];

	pthread_mutex_lock(&sanctions->changing);

	size_t count = find_to_lift(sanctions, kind, target, uuid, found);

	for (size_t i = 0; i < count; i++)
		hg_records_put(sanctions->records, kind_names[kind], found[i].key, NULL);
	pthread_mutex_unlock(&sanctions->changing);
	return count;
}

/* The wall clock may have jumped ahead, so the steady clock has to agree that the entry is over. It starts
 * anew with each process, so where room is short it is enough that the entry has long been lapsed. */
static bool is_over(struct hg_sanction_entry *entry, int64_t steady_us, bool is_crowded)
{
	if (hg_sanction_is_in_force(entry)) {
		entry->lapsed_us = 0;
		return false;
	}
	if (!entry->lapsed_us)
		entry->lapsed_us = steady_us;
	return (steady_us - entry->indexed_us) / 1000000 > HG_MAX(entry->expires_s, 0) - entry->time_s ||
	       (is_crowded && (steady_us - entry->lapsed_us) / 1000000 > LONG_LAPSED_S);
}

static bool is_half_full(const struct hg_sanction_index *index, const struct hg_sanction_target *target)
{
	return index->by_key.count > HG_MAX_SANCTIONS / 2 ||
	       (target->form == HG_SANCTION_ON_PATTERN &&
		index->pattern_count > HG_MAX_SANCTION_PATTERNS / 2);
}

static void delete_if_lapsed(struct hg_sanctions *sanctions, enum hg_sanction_kind kind,
			     const struct hg_sanction_target *target)
{
	const struct hg_sanction_index *index = &sanctions->indexes[kind];

	pthread_mutex_lock(&sanctions->changing);
	pthread_rwlock_rdlock(&sanctions->lock);

	bool has_lapsed = hg_table_get(&index->by_key, hg_span_of(target->key)) &&
			  !hg_sanction_index_get(index, target);

	pthread_rwlock_unlock(&sanctions->lock);
	if (has_lapsed)
		hg_records_put(sanctions->records, kind_names[kind], target->key, NULL);
	pthread_mutex_unlock(&sanctions->changing);
}

void hg_sanctions_forget(struct hg_sanctions *sanctions, const char *uuid)
{
	struct hg_sanction_target target;
	struct hg_error err;

	if (!hg_sanction_target_parse(uuid, &target, &err))
		return;
	delete_if_lapsed(sanctions, HG_BAN, &target);
	delete_if_lapsed(sanctions, HG_MUTE, &target);
}

static void prune(struct hg_sanctions *sanctions, enum hg_sanction_kind kind, int64_t steady_us)
{
	struct hg_sanction_index *index = &sanctions->indexes[kind];
	struct hg_sanction_entry *entry;
	struct hg_sanction_target *over = NULL;
	size_t count = 0;

	/* Only the one thread that prunes touches lapsed_us, so look-ups can go on. */
	pthread_rwlock_rdlock(&sanctions->lock);
	for (size_t i = 0; (entry = hg_table_next(&index->by_key, &i));)
		if (is_over(entry, steady_us, is_half_full(index, &entry->target)))
			HG_APPEND(over, count, entry->target);
	pthread_rwlock_unlock(&sanctions->lock);
	for (size_t i = 0; i < count; i++)
		delete_if_lapsed(sanctions, kind, &over[i]);
	free(over);
}

void hg_sanctions_prune(struct hg_sanctions *sanctions, int64_t steady_us)
{
	prune(sanctions, HG_BAN, steady_us);
	prune(sanctions, HG_MUTE, steady_us);
}

/* Asking */

bool hg_sanctions_account_named(struct hg_sanctions *sanctions, const char *name,
				char uuid[HG_UUID_TEXT_BYTES])
{
	const struct hg_sanction_entry *entry = NULL;

	pthread_rwlock_rdlock(&sanctions->lock);
	for (size_t kind = 0; kind < HG_SANCTION_KINDS && !entry; kind++)
		entry = hg_sanction_index_named(&sanctions->indexes[kind], name, false);
	if (entry)
		snprintf(uuid, HG_UUID_TEXT_BYTES, "%.36s", hg_sanction_target_value(&entry->target));
	pthread_rwlock_unlock(&sanctions->lock);
	return entry;
}

struct listed {
	int64_t time_s;
	char *json;
};

static int compare_listed(const void *a, const void *b)
{
	const struct listed *one = a, *other = b;

	if (one->time_s != other->time_s)
		return one->time_s < other->time_s ? -1 : 1;
	return strcmp(one->json, other->json);
}

/* The records are parsed after the lock is released, which keeps a change from waiting for that. */
json_t *hg_sanctions_list(struct hg_sanctions *sanctions)
{
	const struct hg_sanction_entry *entry;
	struct listed *all = NULL;
	json_t *rows = json_array();
	size_t count = 0;

	pthread_rwlock_rdlock(&sanctions->lock);
	for (size_t kind = 0; kind < HG_SANCTION_KINDS; kind++)
		for (size_t i = 0; (entry = hg_table_next(&sanctions->indexes[kind].by_key, &i));)
			if (hg_sanction_is_in_force(entry))
				HG_APPEND(all, count,
					  (struct listed){ entry->time_s, hg_strdup(entry->json) });
	pthread_rwlock_unlock(&sanctions->lock);
	if (all)
		qsort(all, count, sizeof *all, compare_listed);
	for (size_t i = 0; i < count; i++) {
		json_array_append_new(rows, json_loads(all[i].json, 0, NULL));
		free(all[i].json);
	}
	free(all);
	return rows;
}

bool hg_sanctions_match(struct hg_sanctions *sanctions, enum hg_sanction_kind kind, const char *ip,
			const char *name, const uint8_t uuid[HG_UUID_BYTES], struct hg_error *told)
{
	pthread_rwlock_rdlock(&sanctions->lock);

	const struct hg_sanction_entry *entry =
		hg_sanction_index_match(&sanctions->indexes[kind], ip, name, uuid);

	if (entry) {
		struct hg_span reason =
			hg_utf8_cut(hg_span_of(entry->reason ? entry->reason : ""), HG_SANCTION_TEXT_BYTES);

		hg_error_set(told, "You are %s%s%s%s%.*s",
			     kind == HG_BAN ? "banned from this server" : "muted",
			     entry->expires_s ? " for another " : "",
			     entry->expires_s ? hg_say_span(time_left_us(entry)).text : "",
			     entry->reason ? ": " : ".", (int)reason.len, (const char *)reason.p);
	}
	pthread_rwlock_unlock(&sanctions->lock);
	return entry;
}
