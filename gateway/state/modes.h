/* Maintenance, lockdown and slow mode, as records. Any thread may call these, and none waits for a disk. */
#pragma once

#include "base/error.h"
#include "gateway/state/accounts.h"
#include "gateway/state/staff.h"

enum { HG_MAINTENANCE_TEXT_BYTES = 400 };

struct hg_modes;

/* It is freed after the records can change no more. `staff` is NULL if logins are not verified, and then
 * nobody is spared. */
struct hg_modes *hg_modes_new(struct hg_records *records, struct hg_accounts *accounts,
			      struct hg_staff *staff);
void hg_modes_free(struct hg_modes *modes);

/* The text, which may be NULL, is shown to those who are turned away. */
void hg_modes_set_maintenance(struct hg_modes *modes, bool is_on, const char *text);
/* A lockdown that is on already keeps its beginning. */
void hg_modes_set_lockdown(struct hg_modes *modes, bool is_on);
/* 0 is off. */
void hg_modes_set_slow(struct hg_modes *modes, int64_t gap_us);

/* A new object: `maintenance` and `lockdown`, which are true or false, and `slow`, in seconds or null. */
json_t *hg_modes_json(struct hg_modes *modes);
/* The name of the mode that turns this account away, or NULL. *told gets a sentence for the player. The uuid
 * is NULL while a login has yet to name its account. */
const char *hg_modes_refusal(struct hg_modes *modes, const uint8_t *uuid, struct hg_error *told);
/* How long this account must wait between two lines of speech, or 0. */
int64_t hg_modes_speech_gap_us(struct hg_modes *modes, const uint8_t uuid[HG_UUID_BYTES]);
