/* A file that is kept in generations: PATH, then PATH.1, PATH.2 and so on as they get older. */
#pragma once

#include "base/error.h"

/* PATH itself for age 0. The caller frees it. */
char *hg_rotation_name(const char *path, size_t age);
/* Whether a writer holds an exclusive flock() on the file, as the old process does after an upgrade. */
bool hg_rotation_is_in_use(const char *path);
/* Makes each an age older, and keeps at most `kept` of them besides those in use. They move only as far as
 * the first free name, so a shift that is tried again loses no more. It logs what it deletes, and waits for
 * the disk. */
bool hg_rotation_shift(const char *path, size_t kept, struct hg_error *err);
/* After an upgrade two processes write to one path, so each holds this lock from a shift until it has made
 * the new file. It waits for the other process. Where no lock can be made, as on a full disk, it returns -1
 * and the caller goes on without one. Unlocking takes -1, and keeps errno. */
int hg_rotation_lock(const char *path);
void hg_rotation_unlock(const char *path, int lock);
/* For files that make way for newer ones by another scheme. */
void hg_rotation_log_deleted(const char *path);
