/* The players who have been here, as records: each account's names, and when it was first and last seen. Any
 * thread may call these, and none waits for a disk. */
#pragma once

#include "base/text.h"
#include "gateway/state/database/records.h"

enum {
	/* Past this many, new accounts are not remembered. */
	HG_MAX_ACCOUNTS = 2000000,
	/* An account's oldest name is forgotten when it takes one more. */
	HG_ACCOUNT_NAMES = 16,
	HG_ACCOUNT_NAME_BYTES = 64,
};

struct hg_accounts;

struct hg_known_account {
	uint8_t uuid[HG_UUID_BYTES];
	char names[HG_ACCOUNT_NAMES][HG_ACCOUNT_NAME_BYTES]; /* the latest first */
	size_t name_count;
	int64_t first_seen_s, last_seen_s; /* Unix time */
};

/* It is freed after the records can change no more. */
struct hg_accounts *hg_accounts_new(struct hg_records *records);
void hg_accounts_free(struct hg_accounts *accounts);

/* The account played under this name at this time, which may be long past. The name is valid UTF-8. */
void hg_accounts_note(struct hg_accounts *accounts, const uint8_t uuid[HG_UUID_BYTES], const char *name,
		      int64_t time_us);
void hg_accounts_forget(struct hg_accounts *accounts, const uint8_t uuid[HG_UUID_BYTES]);

/* Both are false if there is no such account. A name, in any case, means the account that last had it. */
bool hg_accounts_by_uuid(struct hg_accounts *accounts, const uint8_t uuid[HG_UUID_BYTES],
			 struct hg_known_account *out);
bool hg_accounts_by_name(struct hg_accounts *accounts, const char *name, struct hg_known_account *out);
