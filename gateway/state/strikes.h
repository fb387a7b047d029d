/* Players' strikes, as records. Each process writes records of its own, so those of several add up. Any
 * thread may call these, and none waits for a disk. An offender is named by hg_offender_key(). */
#pragma once

#include "gateway/state/database/records.h"

struct hg_strikes;

/* It is freed after the records can change no more. */
struct hg_strikes *hg_strikes_new(struct hg_records *records);
void hg_strikes_free(struct hg_strikes *strikes);

/* False if there is no room. An offender's oldest strikes give way once they add nothing to any step. */
bool hg_strikes_add(struct hg_strikes *strikes, const char *offender, unsigned count, int64_t now_us);
/* Those that came after this time. */
unsigned hg_strikes_count(struct hg_strikes *strikes, const char *offender, int64_t since_us);
void hg_strikes_forget(struct hg_strikes *strikes, const char *offender);
/* Deletes those that no step can count any more. Not for a worker. */
void hg_strikes_prune(struct hg_strikes *strikes, int64_t now_us);
