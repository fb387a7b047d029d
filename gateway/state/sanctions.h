/* Bans and mutes: an index over the records of those two kinds. Any thread may look one up, add one or lift
 * one, and none waits for a disk. hg_database_save() tells whether a change is saved. */
#pragma once

#include "gateway/state/database/records.h"
#include "gateway/state/sanctions/target.h"

/* The counts are for each kind. Every look-up tries every pattern, so there are few of those. */
enum { HG_MAX_SANCTIONS = 1000000, HG_MAX_SANCTION_PATTERNS = 500, HG_SANCTION_TEXT_BYTES = 512 };

enum hg_sanction_kind { HG_BAN, HG_MUTE, HG_SANCTION_KINDS };

struct hg_sanction {
	const char *target; /* as hg_sanction_target_parse() takes it */
	const char *uuid;   /* of the account that a name stands for, or NULL for whoever has the name */
	const char *reason; /* or NULL */
	const char *by;
	int64_t expires_s; /* Unix time, or 0 for never */
	bool covers_name;  /* the name is covered beside the account, for when a uuid proves nothing */
	bool may_shorten;  /* it replaces one that would have lasted longer */
};

struct hg_sanctions;

/* It watches the records, which must not change once it is freed. */
struct hg_sanctions *hg_sanctions_new(struct hg_records *records);
void hg_sanctions_free(struct hg_sanctions *sanctions);
/* `notify` is called for each new or changed ban, wherever it was made. It runs on any thread, must be quick,
 * and must not call back here. Once this has returned, an earlier one is called no more. Takes NULL. */
void hg_sanctions_on_ban(struct hg_sanctions *sanctions, void (*notify)(void *user), void *user);
/* `added` is called after each hg_sanctions_add() that succeeds, on that thread. Call this only while no
 * other thread adds any. Takes NULL. */
typedef void hg_sanction_fn(void *user, enum hg_sanction_kind kind, const struct hg_sanction *sanction);
void hg_sanctions_on_added(struct hg_sanctions *sanctions, hg_sanction_fn *added, void *user);

/* It takes the place of the one on the same account, name, pattern or range. After a failure nothing has
 * changed. */
bool hg_sanctions_add(struct hg_sanctions *sanctions, enum hg_sanction_kind kind,
		      const struct hg_sanction *sanction, struct hg_error *err);
/* Whether adding would succeed now, as one of so many. */
bool hg_sanctions_can_add(struct hg_sanctions *sanctions, enum hg_sanction_kind kind,
			  const struct hg_sanction *sanction, size_t count, struct hg_error *err);
/* Lifts those on the target and on the account, which may be NULL. If there is none, a name also means the
 * account that is listed under it. False if nothing was lifted. */
bool hg_sanctions_lift(struct hg_sanctions *sanctions, enum hg_sanction_kind kind, const char *target,
		       const char *uuid);
bool hg_sanctions_can_lift(struct hg_sanctions *sanctions, enum hg_sanction_kind kind, const char *target,
			   const char *uuid);
/* Deletes those that are over for certain, whatever steps the clock has made. Once half the room is taken, it
 * also deletes those that have been lapsed for a week. Not for a worker. */
void hg_sanctions_prune(struct hg_sanctions *sanctions, int64_t steady_us);

/* Deletes the account's ban and mute, if they are no longer in force. */
void hg_sanctions_forget(struct hg_sanctions *sanctions, const char *uuid);

/* The account that a ban or a mute in force lists under this name. */
bool hg_sanctions_account_named(struct hg_sanctions *sanctions, const char *name,
				char uuid[HG_UUID_TEXT_BYTES]);
/* A new array of those in force, oldest first: `kind` (ban, mute), `target`, `uuid`, `reason`, `by`, `time`,
 * `expires`, null where unset, and `covers_name`. Not for a worker. */
json_t *hg_sanctions_list(struct hg_sanctions *sanctions);

/* Whether one applies to this address, or to this player unless the name is empty. *told gets a sentence for
 * the player. */
bool hg_sanctions_match(struct hg_sanctions *sanctions, enum hg_sanction_kind kind, const char *ip,
			const char *name, const uint8_t uuid[HG_UUID_BYTES], struct hg_error *told);
