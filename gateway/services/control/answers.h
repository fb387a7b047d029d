/* The gateway's answers for people, at a terminal or in chat. All text in them is escaped. */
#pragma once

#include <jansson.h>

#include "base/buf.h"

/* Appends the rows as that verb's table. A verb that only acts has none. */
void hg_add_answer(struct hg_buf *out, const char *verb, json_t *rows);
