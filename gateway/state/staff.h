/* The staff, as records: a role for each account that has one. Any thread may call these, and none waits for
 * a disk. A role is only as good as the login, so callers ignore it when logins are not verified. */
#pragma once

#include "base/text.h"
#include "gateway/state/database/records.h"

enum { HG_MAX_STAFF = 1000 };

/* In order of rank. */
enum hg_staff_role { HG_STAFF_NONE, HG_STAFF_HELPER, HG_STAFF_MODERATOR, HG_STAFF_ADMIN };

/* "helper", "moderator" or "admin", and "player" for HG_STAFF_NONE. */
const char *hg_staff_role_name(enum hg_staff_role role);
/* HG_STAFF_NONE unless the name, in any case, is a staff role's. */
enum hg_staff_role hg_staff_role_parse(const char *name);

struct hg_staff;

struct hg_staff_member {
	uint8_t uuid[HG_UUID_BYTES];
	enum hg_staff_role role;
};

/* It is freed after the records can change no more. */
struct hg_staff *hg_staff_new(struct hg_records *records);
void hg_staff_free(struct hg_staff *staff);

enum hg_staff_role hg_staff_role_of(struct hg_staff *staff, const uint8_t uuid[HG_UUID_BYTES]);
size_t hg_staff_count(struct hg_staff *staff);
/* A copy for the caller to free, with the highest roles first. */
struct hg_staff_member *hg_staff_list(struct hg_staff *staff, size_t *count);
/* HG_STAFF_NONE takes the role away. False if a new member would be one more than HG_MAX_STAFF. */
bool hg_staff_set(struct hg_staff *staff, const uint8_t uuid[HG_UUID_BYTES], enum hg_staff_role role);
