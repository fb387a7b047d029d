/* What rules remember: when each last let a packet through, or replied. */
#pragma once

#include "filters/conn.h"

/* Of players who have left. Those who left first are forgotten past it, or once their counts have lapsed. */
enum { HG_ABSENT_QUOTA_BYTES = 16 << 20 };
/* Of the counts that players share. Those that were used longest ago are forgotten past it. */
enum { HG_SHARED_QUOTA_BYTES = 16 << 20 };

/* Counts an event of this connection under this key, unless `count` of them lie within the last period. */
bool hg_quota_take(struct hg_conn *conn, uint64_t key, size_t count, int64_t period_us);
/* The same over all of its player's connections, past and present, on any thread. */
bool hg_quota_take_for_player(struct hg_conn *conn, uint64_t key, size_t count, int64_t period_us);
/* The same over all connections, on any thread. The caller has a hold. */
bool hg_quota_take_shared(uint64_t key, size_t count, int64_t period_us, int64_t now_us);

/* Shared counts, and players who have left, are remembered until each hold has been released. */
void hg_quotas_hold(void);
void hg_quotas_release(void);
