/* A record's key is the uuid, and its value is {"role": NAME}. */
#include "gateway/state/staff.h"

#include <pthread.h>
#include <stdatomic.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/table.h"

#define KIND "staff"

struct hg_staff {
	struct hg_records *records;
	pthread_mutex_t lock; /* of the table */
	struct hg_table by_uuid;
	atomic_size_t count; /* lets a gateway without staff skip the lock */
};

static const char *const role_names[] = { "player", "helper", "moderator", "admin" };

const char *hg_staff_role_name(enum hg_staff_role role)
{
	return role_names[role];
}

enum hg_staff_role hg_staff_role_parse(const char *name)
{
	for (enum hg_staff_role role = HG_STAFF_HELPER; name && role <= HG_STAFF_ADMIN; role++)
		if (!strcasecmp(name, role_names[role]))
			return role;
	return HG_STAFF_NONE;
}

static void on_change(void *user, const char *key, const json_t *value)
{
	struct hg_staff *staff = user;
	struct hg_staff_member changed = { 0 };

	changed.role = hg_staff_role_parse(json_string_value(json_object_get(value, "role")));
	if (!hg_uuid_parse(hg_span_of(key), changed.uuid))
		return;
	pthread_mutex_lock(&staff->lock);
	free(hg_table_remove(&staff->by_uuid, hg_span(changed.uuid, HG_UUID_BYTES)));
	if (changed.role) {
		struct hg_staff_member *member = HG_NEW(struct hg_staff_member);

		*member = changed;
		hg_table_put(&staff->by_uuid, hg_span(member->uuid, HG_UUID_BYTES), member);
	}
	staff->count = staff->by_uuid.count;
	pthread_mutex_unlock(&staff->lock);
}

struct hg_staff *hg_staff_new(struct hg_records *records)
{
	struct hg_staff *staff = HG_NEW(struct hg_staff);

	staff->records = records;
	pthread_mutex_init(&staff->lock, NULL);
	hg_records_watch(records, KIND, on_change, staff);
	return staff;
}

void hg_staff_free(struct hg_staff *staff)
{
	struct hg_staff_member *member;

	for (size_t i = 0; (member = hg_table_next(&staff->by_uuid, &i));)
		free(member);
	hg_table_fini(&staff->by_uuid);
	pthread_mutex_destroy(&staff->lock);
	free(staff);
}

enum hg_staff_role hg_staff_role_of(struct hg_staff *staff, const uint8_t uuid[HG_UUID_BYTES])
{
	if (!staff->count)
		return HG_STAFF_NONE;
	pthread_mutex_lock(&staff->lock);

	const struct hg_staff_member *member = hg_table_get(&staff->by_uuid, hg_span(uuid, HG_UUID_BYTES));
	enum hg_staff_role role = member ? member->role : HG_STAFF_NONE;

	pthread_mutex_unlock(&staff->lock);
	return role;
}

size_t hg_staff_count(struct hg_staff *staff)
{
	return staff->count;
}

static int compare_members(const void *a, const void *b)
{
	const struct hg_staff_member *x = a, *y = b;

	return x->role != y->role ? (int)y->role - (int)x->role : memcmp(x->uuid, y->uuid, HG_UUID_BYTES);
}

struct hg_staff_member *hg_staff_list(struct hg_staff *staff, size_t *count)
{
	pthread_mutex_lock(&staff->lock);

	struct hg_staff_member *list = hg_alloc(staff->by_uuid.count + 1, sizeof *list), *member;

	*count = 0;
	for (size_t i = 0; (member = hg_table_next(&staff->by_uuid, &i));)
		list[(*count)++] = *member;
	pthread_mutex_unlock(&staff->lock);
	qsort(list, *count, sizeof *list, compare_members);
	return list;
}

bool hg_staff_set(struct hg_staff *staff, const uint8_t uuid[HG_UUID_BYTES], enum hg_staff_role role)
{
	char key[HG_UUID_TEXT_BYTES];

	if (role && staff->count >= HG_MAX_STAFF && !hg_staff_role_of(staff, uuid))
		return false;
	hg_uuid_format(uuid, key);
	hg_records_put(staff->records, KIND, key,
		       role ? json_pack("{ss}", "role", hg_staff_role_name(role)) : NULL);
	return true;
}
