/* The text of a FormattedMessage. It lives here because packet summaries need it; game/message.h has the
 * rest of what is done with messages. */
#pragma once

#include "base/buf.h"
#include "decoders/view.h"

/* Appends what a player would read, not escaped, and cut between characters at max_bytes. A translation
 * shows as its key and its parameters, because only the client has its text. A view of a plain string or an
 * enum, which some builds have in place of a message, gives that string or name. Returns false if it was cut.
 */
bool hg_message_text(struct hg_view message, size_t max_bytes, struct hg_buf *out);
