/* JSON as one line of ASCII without control characters, so that a player's text is safe on a terminal. */
#pragma once

#include <jansson.h>

#include "base/buf.h"

/* Appends the value in compact form, without a newline. It recurses as deep as the value is nested. */
void hg_json_line(struct hg_buf *out, json_t *value);
/* The same for a string, which is valid UTF-8. */
void hg_json_line_string(struct hg_buf *out, struct hg_span text);
