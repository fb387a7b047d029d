/* How the game's own server closes on a player whom it turns away. */
#pragma once

#include "filters/inspector.h"
#include "gateway/transport/link.h"

/* The close that follows the disconnect packet, and can overtake it, so it carries the reason too. Its
 * bytes are put into *phrase. alpn is the player's. */
struct hg_close hg_farewell(const struct hg_conn *conn, const struct hg_catalog *catalog, const char *alpn,
			    const char *reason, struct hg_buf *phrase);
