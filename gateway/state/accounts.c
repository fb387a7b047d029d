/* A record's key is the uuid, and its value is {"first_seen": TIME, "names": [[NAME, TIME], ...]}, with the
 * latest name first and times in microseconds. */
#include "gateway/state/accounts.h"

#include <ctype.h>
#include <pthread.h>
#include <sys/queue.h>

#include "base/alloc.h"
#include "base/table.h"

#define KIND "account"

/* One account's use of one name. */
struct use {
	SLIST_ENTRY(use) of_name, of_account;
	struct name *name;
	struct account *account;
	int64_t last_us;
};

struct name {
	SLIST_HEAD(, use) uses;
	char folded[];
};

struct account {
	uint8_t uuid[HG_UUID_BYTES];
	SLIST_HEAD(, use) uses;
};

struct hg_accounts {
	struct hg_records *records;
	pthread_mutex_t noting; /* held from reading a record until it is put back */
	pthread_mutex_t lock;   /* of the two tables */
	struct hg_table by_name, by_uuid;
};

static struct hg_span fold(const char *name, char out[HG_ACCOUNT_NAME_BYTES])
{
	size_t len = 0;

	for (; name[len] && len + 1 < HG_ACCOUNT_NAME_BYTES; len++)
		out[len] = (char)tolower((unsigned char)name[len]);
	out[len] = 0;
	return hg_span(out, len);
}

static void free_account(struct hg_accounts *accounts, struct account *account)
{
	for (struct use *use; (use = SLIST_FIRST(&account->uses)); free(use)) {
		SLIST_REMOVE_HEAD(&account->uses, of_account);
		SLIST_REMOVE(&use->name->uses, use, use, of_name);
		if (SLIST_EMPTY(&use->name->uses))
			free(hg_table_remove(&accounts->by_name, hg_span_of(use->name->folded)));
	}
	free(account);
}

static void add_use(struct hg_accounts *accounts, struct account *account, const char *text, int64_t last_us)
{
	char room[HG_ACCOUNT_NAME_BYTES];
	struct hg_span folded = fold(text, room);
	struct name *name = hg_table_get(&accounts->by_name, folded);
	struct use *use = HG_NEW(struct use);

	if (!name) {
		name = hg_alloc(1, sizeof *name + folded.len + 1);
		memcpy(name->folded, folded.p, folded.len);
		hg_table_put(&accounts->by_name, hg_span_of(name->folded), name);
	}
	*use = (struct use){ .name = name, .account = account, .last_us = last_us };
	SLIST_INSERT_HEAD(&name->uses, use, of_name);
	SLIST_INSERT_HEAD(&account->uses, use, of_account);
}

static const char *name_at(const json_t *names, size_t index)
{
	const char *name = json_string_value(json_array_get(json_array_get(names, index), 0));

	return name ? name : "";
}

static int64_t time_at(const json_t *names, size_t index)
{
	return json_integer_value(json_array_get(json_array_get(names, index), 1));
}

static void on_change(void *user, const char *key, const json_t *value)
{
	struct hg_accounts *accounts = user;
	const json_t *names = json_object_get(value, "names");
	uint8_t uuid[HG_UUID_BYTES];

	if (!hg_uuid_parse(hg_span_of(key), uuid))
		return;
	pthread_mutex_lock(&accounts->lock);

	struct account *account = hg_table_remove(&accounts->by_uuid, hg_span(uuid, sizeof uuid));

	if (account)
		free_account(accounts, account);
	if (value) {
		account = HG_NEW(struct account);
		memcpy(account->uuid, uuid, sizeof uuid);
		hg_table_put(&accounts->by_uuid, hg_span(account->uuid, sizeof uuid), account);
		for (size_t i = 0; i < HG_MIN(json_array_size(names), HG_ACCOUNT_NAMES); i++)
			add_use(accounts, account, name_at(names, i), time_at(names, i));
	}
	pthread_mutex_unlock(&accounts->lock);
}

struct hg_accounts *hg_accounts_new(struct hg_records *records)
{
	struct hg_accounts *accounts = HG_NEW(struct hg_accounts);

	accounts->records = records;
	pthread_mutex_init(&accounts->noting, NULL);
	pthread_mutex_init(&accounts->lock, NULL);
	hg_records_watch(records, KIND, on_change, accounts);
	return accounts;
}

void hg_accounts_free(struct hg_accounts *accounts)
{
	struct account *account;

	for (size_t i = 0; (account = hg_table_next(&accounts->by_uuid, &i));)
		free_account(accounts, account);
	hg_table_fini(&accounts->by_uuid);
	hg_table_fini(&accounts->by_name);
	pthread_mutex_destroy(&accounts->noting);
	pthread_mutex_destroy(&accounts->lock);
	free(accounts);
}

static bool is_full(struct hg_accounts *accounts)
{
	pthread_mutex_lock(&accounts->lock);

	bool is = accounts->by_uuid.count >= HG_MAX_ACCOUNTS;

	pthread_mutex_unlock(&accounts->lock);
	return is;
}

static void insert_name(json_t *names, const char *name, int64_t time_us)
{
	size_t at = 0;

	for (size_t i = 0; i < json_array_size(names); i++) {
		if (strcasecmp(name_at(names, i), name) != 0)
			continue;
		if (time_at(names, i) >= time_us)
			return;
		json_array_remove(names, i);
		break;
	}
	while (at < json_array_size(names) && time_at(names, at) > time_us)
		at++;
	json_array_insert_new(names, at, json_pack("[sI]", name, (json_int_t)time_us));
	json_array_remove(names, HG_ACCOUNT_NAMES);
}

void hg_accounts_note(struct hg_accounts *accounts, const uint8_t uuid[HG_UUID_BYTES], const char *name,
		      int64_t time_us)
{
	char key[HG_UUID_TEXT_BYTES];

	hg_uuid_format(uuid, key);
	pthread_mutex_lock(&accounts->noting);

	json_t *old = hg_records_get(accounts->records, KIND, key), *known = json_object_get(old, "names");

	if (old || !is_full(accounts)) {
		json_t *names = json_is_array(known) ? json_incref(known) : json_array();
		int64_t first_us = old ? json_integer_value(json_object_get(old, "first_seen")) : time_us;

		insert_name(names, name, time_us);
		hg_records_put(accounts->records, KIND, key,
			       json_pack("{sI so}", "first_seen", (json_int_t)HG_MIN(first_us, time_us),
					 "names", names));
	}
	pthread_mutex_unlock(&accounts->noting);
	json_decref(old);
}

void hg_accounts_forget(struct hg_accounts *accounts, const uint8_t uuid[HG_UUID_BYTES])
{
	char key[HG_UUID_TEXT_BYTES];

	hg_uuid_format(uuid, key);
	pthread_mutex_lock(&accounts->noting);
	hg_records_put(accounts->records, KIND, key, NULL);
	pthread_mutex_unlock(&accounts->noting);
}

bool hg_accounts_by_uuid(struct hg_accounts *accounts, const uint8_t uuid[HG_UUID_BYTES],
			 struct hg_known_account *out)
{
	char key[HG_UUID_TEXT_BYTES];

	hg_uuid_format(uuid, key);

	json_t *value = hg_records_get(accounts->records, KIND, key),
	       *names = json_object_get(value, "names");

	if (!value)
		return false;
	memmove(out->uuid, uuid, HG_UUID_BYTES);
	out->first_seen_s = json_integer_value(json_object_get(value, "first_seen")) / 1000000;
	out->last_seen_s = time_at(names, 0) / 1000000;
	out->name_count = HG_MIN(json_array_size(names), HG_ACCOUNT_NAMES);
	for (size_t i = 0; i < HG_ACCOUNT_NAMES; i++)
		hg_text_copy(out->names[i], sizeof out->names[i], hg_span_of(name_at(names, i)));
	json_decref(value);
	return true;
}

bool hg_accounts_by_name(struct hg_accounts *accounts, const char *name, struct hg_known_account *out)
{
	char room[HG_ACCOUNT_NAME_BYTES];
	const struct use *latest = NULL;

	pthread_mutex_lock(&accounts->lock);

	const struct name *found = hg_table_get(&accounts->by_name, fold(name, room));

	for (const struct use *use = found ? SLIST_FIRST(&found->uses) : NULL; use;
	     use = SLIST_NEXT(use, of_name))
		if (!latest || use->last_us > latest->last_us)
			latest = use;
	if (latest)
		memcpy(out->uuid, latest->account->uuid, HG_UUID_BYTES);
	pthread_mutex_unlock(&accounts->lock);
	return latest && hg_accounts_by_uuid(accounts, out->uuid, out);
}
