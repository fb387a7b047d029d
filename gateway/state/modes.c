/* A mode that is on has a record under its name: {"text": TEXT} for maintenance, {"since": UNIX_SECONDS} for
 * a lockdown, and {"gap_us": TIME} for slow mode. */
#include "gateway/state/modes.h"

#include <stdatomic.h>
#include <time.h>

#include "base/alloc.h"

#define KIND "mode"

struct hg_modes {
	struct hg_records *records;
	struct hg_accounts *accounts;
	struct hg_staff *staff;
	atomic_bool is_in_maintenance;
	_Atomic int64_t lockdown_since_s, slow_gap_us; /* 0 while off */
};

static void on_change(void *user, const char *key, const json_t *value)
{
	struct hg_modes *modes = user;

	if (!strcmp(key, "maintenance"))
		modes->is_in_maintenance = value != NULL;
	else if (!strcmp(key, "lockdown"))
		modes->lockdown_since_s = json_integer_value(json_object_get(value, "since"));
	else if (!strcmp(key, "slow"))
		modes->slow_gap_us = json_integer_value(json_object_get(value, "gap_us"));
}

struct hg_modes *hg_modes_new(struct hg_records *records, struct hg_accounts *accounts,
			      struct hg_staff *staff)
{
	struct hg_modes *modes = HG_NEW(struct hg_modes);

	modes->records = records;
	modes->accounts = accounts;
	modes->staff = staff;
	hg_records_watch(records, KIND, on_change, modes);
	return modes;
}

void hg_modes_free(struct hg_modes *modes)
{
	free(modes);
}

void hg_modes_set_maintenance(struct hg_modes *modes, bool is_on, const char *text)
{
	hg_records_put(modes->records, KIND, "maintenance", is_on ? json_pack("{ss?}", "text", text) : NULL);
}

void hg_modes_set_lockdown(struct hg_modes *modes, bool is_on)
{
	if (!is_on || !modes->lockdown_since_s)
		hg_records_put(modes->records, KIND, "lockdown",
			       is_on ? json_pack("{sI}", "since", (json_int_t)time(NULL)) : NULL);
}

void hg_modes_set_slow(struct hg_modes *modes, int64_t gap_us)
{
	hg_records_put(modes->records, KIND, "slow",
		       gap_us ? json_pack("{sI}", "gap_us", (json_int_t)gap_us) : NULL);
}

json_t *hg_modes_json(struct hg_modes *modes)
{
	int64_t gap_us = modes->slow_gap_us;

	return json_pack("{sb sb so}", "maintenance", (int)modes->is_in_maintenance, "lockdown",
			 modes->lockdown_since_s != 0, "slow",
			 gap_us ? json_real((double)gap_us / 1e6) : json_null());
}

static bool spares(const struct hg_modes *modes, const uint8_t *uuid)
{
	return uuid && modes->staff && hg_staff_role_of(modes->staff, uuid);
}

static bool was_seen_by(const struct hg_modes *modes, const uint8_t *uuid, int64_t time_s)
{
	struct hg_known_account account;

	return hg_accounts_by_uuid(modes->accounts, uuid, &account) && account.first_seen_s <= time_s;
}

const char *hg_modes_refusal(struct hg_modes *modes, const uint8_t *uuid, struct hg_error *told)
{
	int64_t since_s = modes->lockdown_since_s;

	if (modes->is_in_maintenance && !spares(modes, uuid)) {
		json_t *record = hg_records_get(modes->records, KIND, "maintenance");
		const char *text = json_string_value(json_object_get(record, "text"));

		hg_error_set(told, "The server is closed for maintenance. %s",
			     text ? text : "Please try again later.");
		json_decref(record);
		return "maintenance";
	}
	if (!since_s || !uuid || spares(modes, uuid) || was_seen_by(modes, uuid, since_s))
		return NULL;
	hg_error_set(told, "The server takes no new players at the moment. Please try again later.");
	return "lockdown";
}

int64_t hg_modes_speech_gap_us(struct hg_modes *modes, const uint8_t uuid[HG_UUID_BYTES])
{
	int64_t gap_us = modes->slow_gap_us;

	return gap_us && !spares(modes, uuid) ? gap_us : 0;
}
