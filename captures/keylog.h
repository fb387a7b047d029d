/* A key log file, which another program may still be writing. */
#pragma once

#include "base/error.h"
#include "base/problems.h"
#include "captures/file/pcap.h"

struct hg_keyfile;

/* Gives all its lines to `secrets`, as the calls below do with those that are new. The path outlives it. */
struct hg_keyfile *hg_keyfile_open(const char *path, hg_secrets_fn *secrets, void *user,
				   struct hg_error *err);
void hg_keyfile_free(struct hg_keyfile *keylog);

/* Reads on, unless it did within the last fifth of a second. */
void hg_keyfile_poll(struct hg_keyfile *keylog);
/* Reads on for the last time, and tells if some of it could not be read. */
void hg_keyfile_finish(struct hg_keyfile *keylog, struct hg_problems *notes);
/* For when something could not be decrypted: tells if the file has no secrets at all. */
void hg_keyfile_doubt(const struct hg_keyfile *keylog, struct hg_problems *notes);
