/* Remembers what has been logged, so that a warning which any packet could raise appears once. */
#pragma once

#include "base/span.h"

struct hg_once;

struct hg_once *hg_once_new(void);
void hg_once_free(struct hg_once *once);

/* From any thread: whether this key is new. At 4,096 keys it forgets them all, so that strangers who fill
 * it can silence nothing. */
bool hg_once_first(struct hg_once *once, const char *key_format, ...) HG_PRINTF(2);
