/* One bound, gateway.max_buffer_megabytes, on what all connections of all workers hold together. Each worker
 * adds up its own share many times a second. Past half of the bound, senders are held back sooner.
 *
 * What the server sends can always be held back, so nobody is disconnected for it: a large frame reserves its
 * room before it is put together. What players make us hold (unfinished frames, queues, data that came out of
 * order) cannot, so past the bound those who hold most of that are disconnected, strangers before players. */
#pragma once

#include <stdatomic.h>

#include "filters/conn.h"
#include "gateway/session/relay.h"

/* One connection's part. */
struct hg_budget_account {
	bool is_player; /* its owner sets this once the login is through */

	/* private */
	LIST_ENTRY(hg_budget_account) entry;
	struct hg_budget_share *share;
	struct hg_conn *conn;
	struct hg_relay *relays;
	size_t reserved_bytes;
	bool awaits_room;
};

/* One worker's part. Other workers read what is atomic. */
struct hg_budget_share {
	bool is_tight;

	/* private */
	struct hg_budget *budget;
	struct hg_net *net;
	struct hg_timers *timers;
	struct hg_timer timer;
	LIST_HEAD(, hg_budget_account) accounts;
	uint64_t reviewed_ms, stalled_ms;
	atomic_size_t inbound_bytes, outbound_bytes, leaving_bytes;
	atomic_uint_fast64_t worst_rank;
};

struct hg_budget {
	atomic_size_t max_bytes; /* its owner sets this, at any time */

	/* private */
	atomic_size_t reserved_bytes;
	size_t share_count;
	struct hg_budget_share shares[];
};

/* The caller frees it. */
struct hg_budget *hg_budget_new(size_t share_count);

/* The rest is for the share's own thread. */
struct hg_budget_share *hg_budget_start(struct hg_budget *budget, size_t index, struct hg_net *net,
					struct hg_timers *timers);
void hg_budget_stop(struct hg_budget_share *share);
/* When the worker last came back from a pause in which it served nobody, or 0. */
uint64_t hg_budget_stalled_ms(struct hg_budget_share *share, uint64_t now_ms);

/* `relays` are the connection's two, by direction. */
void hg_budget_open(struct hg_budget_account *account, struct hg_budget_share *share, struct hg_conn *conn,
		    struct hg_relay *relays);
void hg_budget_close(struct hg_budget_account *account);
/* For the `admit` of the connection's sink. A frame that is read is always admitted, but if there is no room
 * its stream is held back until there is. */
bool hg_budget_admit(struct hg_budget_account *account, int64_t stream, bool is_read);
