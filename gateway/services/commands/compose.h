/* Turns a line of chat into a control request. */
#pragma once

#include "gateway/services/control/protocol.h"

/* `text` is what follows `/hg`. Returns NULL, with the reason, if it is no request. */
json_t *hg_chat_request_compose(const char *text, struct hg_error *err);
