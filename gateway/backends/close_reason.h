/* How the game's own server closes on a player whom it turns away. */
#pragma once

#include "decoders/codec.h"
#include "filters/inspector.h"
#include "net/link.h"

/* The close that follows the disconnect packet, and can overtake it, so it carries the reason too. Its
 * bytes are put into *phrase. alpn is the player's. */
struct hg_close hg_close_reason_make(const struct hg_conn *conn, const struct hg_catalog *catalog,
				     const char *alpn, const char *reason, struct hg_buf *phrase);

/* Appends the reason of a disconnect packet, for the log. */
void hg_close_reason_read(struct hg_view disconnect, struct hg_buf *out);
/* Whether a peer has closed because its version of the game is another. */
bool hg_close_reason_is_mismatch(const struct hg_close *close);
/* Appends a close's kind, its code by name, and its reason, for the log. */
void hg_close_reason_describe(const struct hg_conn *conn, const struct hg_catalog *catalog, const char *alpn,
			      const struct hg_close *close, struct hg_buf *out);

/* What is the matter, if the reason of a disconnect packet is a stock server's own for booting or stopping.
 * Otherwise NULL, also for a stop with a text of its own. */
const char *hg_close_reason_outage(struct hg_view reason);
/* The same for a close, which can overtake that packet. */
const char *hg_close_outage(struct hg_codec *codec, const struct hg_schema *schema,
			    const struct hg_close *close);
