/* Finds who and what a capture names, so that the aliases know it before any text is rewritten. */
#pragma once

#include "filters/conn.h"
#include "records/aliases.h"

/* From inside a watcher. Learns the connection's player and address, usernames and their uuids, the
 * nameplates of entities that have a skin, and hosts. */
void hg_people_learn(struct hg_aliases *aliases, const struct hg_packet *packet);
