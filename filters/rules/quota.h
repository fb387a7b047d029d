/* What rules remember of one player: when each last let a packet through, or replied. */
#pragma once

#include "filters/conn.h"

/* Counts an event under this key, unless `count` of them lie within the last period. */
bool hg_quota_take(struct hg_conn *conn, uint64_t key, size_t count, int64_t period_us);
