/* Empty files in the state folder whose room on the disk is reserved. A renewal spends the old tokens, so the
 * new ones must be stored even when the disk is full. These wait for the disk. */
#pragma once

#include "base/span.h"

/* Makes the spares, and gives the file, if there is one, room to become a spare. It does what it can. */
void hg_spare_reserve(const char *folder, const char *path);
/* Replaces a file of JSON atomically, with mode 0600, using only reserved room. The caller keeps other
 * writers out. */
bool hg_spare_write(const char *folder, const char *path, struct hg_span json);
