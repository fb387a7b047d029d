/* Text for a player: a FormattedMessage, or the plain string that older builds have in its place.
 * hg_message_text() reads one. */
#pragma once

#include "decoders/codec.h"
#include "decoders/text/message.h"

/* Sets a value that is either a string or a FormattedMessage. False if the text does not fit it. */
bool hg_message_set(struct hg_value *message, struct hg_span text);

/* The reason phrase of a close is a serialised FormattedMessage from HG_GAME_FORMATTED_CLOSE_VERSION on.
 * This appends one for the text, or nothing if the schema cannot write it. */
void hg_message_encode(const struct hg_schema *schema, struct hg_span text, struct hg_buf *out);
/* A view into such a phrase. It is absent if the bytes are no FormattedMessage. */
struct hg_view hg_message_decode(struct hg_codec *codec, const struct hg_schema *schema,
				 struct hg_span bytes);
