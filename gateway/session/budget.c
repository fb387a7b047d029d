#include "gateway/session/budget.h"

#include "base/alloc.h"
#include "net/net.h"

enum {
	PERIOD_MS = 50,
	/* A review that comes this late shows that the worker was not reading its sockets either. */
	STALL_MS = 3 * PERIOD_MS,
	/* ngtcp2's pools grow with honest traffic and never shrink, so this much is a player's own size. */
	PLAYER_LIBRARY_BYTES = 512 << 10,
	/* So much waits for any player who is slow, and needs no reservation. */
	PLAYER_QUEUE_BYTES = 640 << 10,
	/* More than a login takes. */
	STRANGER_BYTES = 256 << 10,
};

struct hg_budget *hg_budget_new(size_t share_count)
{
	struct hg_budget *budget = hg_alloc(1, sizeof *budget + share_count * sizeof budget->shares[0]);

	budget->share_count = share_count;
	return budget;
}

/* Reservations */

static size_t room_needed(const struct hg_budget_account *account)
{
	size_t queued = hg_relay_queued(&account->relays[HG_OUTBOUND]);

	return hg_conn_large_bytes(account->conn) + queued - HG_MIN(queued, PLAYER_QUEUE_BYTES);
}

static void shrink_reservation(struct hg_budget_account *account, size_t bytes)
{
	if (bytes >= account->reserved_bytes)
		return;
	account->share->budget->reserved_bytes -= account->reserved_bytes - bytes;
	account->reserved_bytes = bytes;
}

/* Frames that can go unread get half of the bound, so that they never keep out those which cannot. One of the
 * latter that is larger than the bound still passes, alone. */
static bool reserve(struct hg_budget_account *account, bool is_read)
{
	struct hg_budget *budget = account->share->budget;
	size_t bytes = room_needed(account), limit = budget->max_bytes / (is_read ? 1 : 2);

	shrink_reservation(account, bytes);

	size_t own = account->reserved_bytes,
	       others = atomic_fetch_add(&budget->reserved_bytes, bytes - own) - own;

	account->reserved_bytes = bytes;
	if (bytes == own || others + bytes <= limit || (is_read && !others))
		return true;
	shrink_reservation(account, own);
	return false;
}

bool hg_budget_admit(struct hg_budget_account *account, int64_t stream, bool is_read)
{
	if (reserve(account, is_read))
		return true;
	if (is_read) {
		account->awaits_room = true;
		hg_relay_await_room(&account->relays[HG_OUTBOUND], stream);
	}
	return is_read;
}

static void review_reservation(struct hg_budget_account *account)
{
	if (account->reserved_bytes)
		shrink_reservation(account, room_needed(account));
	if (account->awaits_room && (!hg_conn_large_bytes(account->conn) || reserve(account, true))) {
		account->awaits_room = false;
		hg_relay_has_room(&account->relays[HG_OUTBOUND]);
	}
}

void hg_budget_open(struct hg_budget_account *account, struct hg_budget_share *share, struct hg_conn *conn,
		    struct hg_relay *relays)
{
	*account = (struct hg_budget_account){ .share = share, .conn = conn, .relays = relays };
	LIST_INSERT_HEAD(&share->accounts, account, entry);
}

void hg_budget_close(struct hg_budget_account *account)
{
	shrink_reservation(account, 0);
	LIST_REMOVE(account, entry);
}

/* The review */

static size_t held_in(const struct hg_budget_account *account, enum hg_dir dir)
{
	return hg_conn_unfinished_bytes(account->conn, dir) + hg_relay_queued(&account->relays[dir]);
}

/* What the player has made us hold. */
static size_t held_by(const struct hg_budget_account *account)
{
	size_t library = hg_link_library_bytes(account->relays[HG_INBOUND].from);

	return library - HG_MIN(library, account->is_player ? PLAYER_LIBRARY_BYTES : 0) +
	       held_in(account, HG_INBOUND);
}

/* The highest is disconnected first. */
static uint64_t rank_of(const struct hg_budget_account *account, size_t bytes)
{
	return (uint64_t)(!account->is_player && bytes > STRANGER_BYTES) << 63 | bytes;
}

/* Publishes the share's sums, and returns its account of the highest rank, if any holds something. */
static struct hg_budget_account *take_stock(struct hg_budget_share *share)
{
	struct hg_budget_account *worst = NULL, *account;
	uint64_t worst_rank = 0;
	size_t inbound = 0, outbound = 0;

	LIST_FOREACH(account, &share->accounts, entry) {
		size_t bytes = held_by(account);

		inbound += bytes;
		outbound += held_in(account, HG_OUTBOUND);
		review_reservation(account);
		if (rank_of(account, bytes) > worst_rank) {
			worst_rank = rank_of(account, bytes);
			worst = account;
		}
	}
	share->inbound_bytes = inbound;
	share->outbound_bytes = outbound;
	share->worst_rank = worst_rank;
	return worst;
}

struct totals {
	size_t held_bytes, inbound_bytes, leaving_bytes;
	uint64_t worst_rank;
};

static struct totals add_up(const struct hg_budget *budget)
{
	struct totals all = { 0 };

	for (size_t i = 0; i < budget->share_count; i++) {
		const struct hg_budget_share *share = &budget->shares[i];
		uint64_t rank = share->worst_rank;

		all.held_bytes += share->inbound_bytes + share->outbound_bytes;
		all.inbound_bytes += share->inbound_bytes;
		all.leaving_bytes += share->leaving_bytes;
		all.worst_rank = HG_MAX(all.worst_rank, rank);
	}
	return all;
}

uint64_t hg_budget_stalled_ms(struct hg_budget_share *share, uint64_t now_ms)
{
	if (now_ms - share->reviewed_ms > STALL_MS)
		share->stalled_ms = now_ms;
	return share->stalled_ms;
}

static void review(void *user)
{
	struct hg_budget_share *share = user;
	size_t max_bytes = share->budget->max_bytes;
	uint64_t now_ms = hg_timers_now_ms(share->timers);
	struct hg_budget_account *worst = take_stock(share);
	struct totals all = add_up(share->budget);

	hg_budget_stalled_ms(share, now_ms);
	share->reviewed_ms = now_ms;
	share->is_tight = all.held_bytes > max_bytes / 2;
	/* Half of the highest rank is enough, or the workers would wait for each other after every kick. */
	while (worst && all.held_bytes > max_bytes && all.inbound_bytes > max_bytes / 2 &&
	       share->worst_rank > all.worst_rank / 2) {
		hg_conn_kick(worst->conn, "The server is overloaded. Please try again in a moment.",
			     "it holds %zu KiB, and all connections together over %zu MiB "
			     "(gateway.max_buffer_megabytes)",
			     held_by(worst) >> 10, max_bytes >> 20);
		worst = take_stock(share);
		all = add_up(share->budget);
	}
	share->leaving_bytes = hg_net_leaving_bytes(share->net);
	if (all.held_bytes + add_up(share->budget).leaving_bytes > max_bytes)
		hg_net_hurry(share->net);
	hg_timer_start(&share->timer, share->timers, PERIOD_MS, review, share);
}

struct hg_budget_share *hg_budget_start(struct hg_budget *budget, size_t index, struct hg_net *net,
					struct hg_timers *timers)
{
	struct hg_budget_share *share = &budget->shares[index];

	share->budget = budget;
	share->net = net;
	share->timers = timers;
	share->reviewed_ms = hg_timers_now_ms(timers);
	hg_timer_start(&share->timer, timers, PERIOD_MS, review, share);
	return share;
}

void hg_budget_stop(struct hg_budget_share *share)
{
	hg_timer_stop(&share->timer);
}
