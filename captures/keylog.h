/* A key log file, which another program may still be writing. */
#pragma once

#include "base/error.h"
#include "base/problems.h"
#include "captures/records.h"

struct hg_keylog;

/* Gives all its lines to `secrets`, as the calls below do with those that are new. The path outlives it. */
struct hg_keylog *hg_keylog_open(const char *path, hg_secrets_fn *secrets, void *user, struct hg_error *err);
void hg_keylog_free(struct hg_keylog *keylog);

/* Reads on, unless it did within the last fifth of a second. */
void hg_keylog_poll(struct hg_keylog *keylog);
/* Reads on for the last time, and tells if some of it could not be read. */
void hg_keylog_finish(struct hg_keylog *keylog, struct hg_problems *notes);
