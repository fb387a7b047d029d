/* Bans and mutes, kept in the state folder. Any thread may look one up, and never waits for the disk. One
 * thread, which is not a worker, changes them. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/text.h"

enum { HG_MAX_SANCTIONS = 20000, HG_SANCTION_TEXT_BYTES = 512 };

enum hg_sanction_kind { HG_BAN, HG_MUTE };

struct hg_sanction {
	const char *target; /* a name, a uuid, an address or a range; case does not matter */
	const char *uuid;   /* of a named player who was online, so that a new name is no way out; or NULL */
	const char *reason; /* or NULL */
	const char *by;
	int64_t expires_s; /* Unix time, or 0 for never */
};

struct hg_sanctions;

/* Without a folder they last for this run. A file that is damaged, or of a later format, is an error, and is
 * left alone. */
struct hg_sanctions *hg_sanctions_open(const char *state_dir, struct hg_error *err);
/* Takes NULL. */
void hg_sanctions_free(struct hg_sanctions *sanctions);

/* Both return once the change is in force and, if the disk allows, saved; after a failure nothing has
 * changed. Adding replaces one of the same target. Lifting takes a target or the uuid that is kept with one,
 * and fails if there is none. */
bool hg_sanctions_add(struct hg_sanctions *sanctions, enum hg_sanction_kind kind,
		      const struct hg_sanction *sanction, struct hg_error *err);
bool hg_sanctions_lift(struct hg_sanctions *sanctions, enum hg_sanction_kind kind, const char *target,
		       struct hg_error *err);
/* Why the changes in force could not be saved, or NULL if they were. */
const char *hg_sanctions_unsaved(const struct hg_sanctions *sanctions);
/* Tries again to save them, if they are unsaved. */
void hg_sanctions_save(struct hg_sanctions *sanctions);
/* A new array of those in force: `kind` (ban, mute), `target`, `uuid`, `reason`, `by`, `time`, `expires`;
 * null where unset. */
json_t *hg_sanctions_list(struct hg_sanctions *sanctions);

/* Whether one applies to this address, or to this player unless the name is empty. *told gets a sentence for
 * the player. */
bool hg_sanctions_match(struct hg_sanctions *sanctions, enum hg_sanction_kind kind, const char *ip,
			const char *name, const uint8_t uuid[HG_UUID_BYTES], struct hg_error *told);
