/* Remembers what has been logged, so that a warning which any packet could raise appears once. */
#pragma once

#include "base/span.h"

struct hg_log_once;

struct hg_log_once *hg_log_once_new(void);
void hg_log_once_free(struct hg_log_once *once);

/* From any thread: whether this key is new. At 4,096 keys it forgets them all, so that strangers who fill
 * it can silence nothing. */
bool hg_log_once_first(struct hg_log_once *once, const char *key_format, ...) HG_PRINTF(2);
