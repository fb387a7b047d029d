/* A look into the messages that one worker's plugins send to the others. */
#pragma once

#include "base/span.h"

/* For a chat line to one player, their name or uuid, with the line in *line. Otherwise NULL. */
const char *hg_plugin_message_addressee(struct hg_span message, struct hg_span *line);
