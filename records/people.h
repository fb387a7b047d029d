/* Finds who and what a capture names, so that the aliases know it before any text is rewritten. */
#pragma once

#include "filters/conn.h"
#include "records/aliases.h"

/* From inside a watcher. Learns the connection's player and address, usernames and their uuids, the
 * nameplates of entities that have a skin, entities' models, and hosts. */
void hg_people_learn(struct hg_aliases *aliases, const struct hg_packet *packet);
/* Learns the players who had left before a snapshot, and whom only its history names. hg_people_learn() does
 * this at the packet that follows one, so it is for a connection that ends without such a packet. */
void hg_people_learn_departed(struct hg_aliases *aliases, const struct hg_conn *conn);
