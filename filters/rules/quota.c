#include "filters/rules/quota.h"

#include <pthread.h>

#include "base/alloc.h"
#include "base/table.h"

/* The times of the latest events, in a ring. */
struct window {
	struct window *next;
	uint64_t key;
	int64_t lapses_us; /* when the latest is a period old, and the window says nothing any more */
	size_t count, taken;
	int64_t times_us[];
};

struct quotas {
	struct window *windows;
};

/* Shared by all of a player's connections: the next may begin before the last has ended. */
struct player {
	uint8_t uuid[HG_UUID_BYTES];
	pthread_mutex_t lock; /* of the quotas */
	struct quotas quotas;
	size_t conn_count;
	TAILQ_ENTRY(player) entry; /* while there is no connection */
};

/* One for the process, since a player may come back to any worker. Its lock is taken when a connection first
 * meets a limit, and when that connection ends. */
static struct {
	pthread_mutex_t lock;
	size_t holders;
	struct hg_table players;     /* by uuid: the connected, and the absent */
	TAILQ_HEAD(, player) absent; /* in the order they left */
	size_t absent_bytes;
} ledger = { .lock = PTHREAD_MUTEX_INITIALIZER, .absent = TAILQ_HEAD_INITIALIZER(ledger.absent) };

/* A count that is no one player's. */
struct shared {
	uint64_t key;
	struct quotas quotas; /* one window */
	TAILQ_ENTRY(shared) entry;
};

static struct {
	pthread_mutex_t lock;
	struct hg_table by_key;
	TAILQ_HEAD(, shared) by_use; /* the latest last */
	size_t bytes;
} pool = { .lock = PTHREAD_MUTEX_INITIALIZER, .by_use = TAILQ_HEAD_INITIALIZER(pool.by_use) };

static const char quotas_key, player_key;

static void free_windows(struct quotas *quotas)
{
	for (struct window *window = quotas->windows, *next; window; window = next) {
		next = window->next;
		free(window);
	}
}

static void free_quotas(void *data)
{
	free_windows(data);
	free(data);
}

static size_t window_bytes(size_t count)
{
	return sizeof(struct window) + count * sizeof(int64_t);
}

/* Frees lapsed windows on the way, so those of rules that a reload has removed do not pile up. */
static struct window *window_for(struct quotas *quotas, uint64_t key, size_t count, int64_t now_us)
{
	struct window **place = &quotas->windows;

	while (*place && (*place)->key != key) {
		struct window *other = *place;

		if (other->lapses_us > now_us) {
			place = &other->next;
		} else {
			*place = other->next;
			free(other);
		}
	}
	if (!*place) {
		*place = hg_alloc(1, window_bytes(count));
		(*place)->count = count;
		(*place)->key = key;
	}
	return *place;
}

static bool take(struct quotas *quotas, uint64_t key, size_t count, int64_t period_us, int64_t now_us)
{
	struct window *window = window_for(quotas, key, count, now_us);
	int64_t *oldest_us = &window->times_us[window->taken % count];

	/* The distance either way, so that a clock which was set back locks nobody out. */
	if (window->taken >= count && llabs(now_us - *oldest_us) < period_us)
		return false;
	*oldest_us = now_us;
	window->taken++;
	window->lapses_us = now_us + period_us;
	return true;
}

bool hg_quota_take(struct hg_conn *conn, uint64_t key, size_t count, int64_t period_us)
{
	struct quotas *quotas = hg_conn_data(conn, &quotas_key);

	if (!quotas) {
		quotas = HG_NEW(struct quotas);
		hg_conn_set_data(conn, &quotas_key, quotas, free_quotas);
	}
	return take(quotas, key, count, period_us, conn->now_us);
}

static void forget_oldest_shared(void)
{
	struct shared *shared = TAILQ_FIRST(&pool.by_use);

	TAILQ_REMOVE(&pool.by_use, shared, entry);
	hg_table_remove(&pool.by_key, hg_span(&shared->key, sizeof shared->key));
	pool.bytes -= sizeof *shared + window_bytes(shared->quotas.windows->count);
	free_windows(&shared->quotas);
	free(shared);
}

bool hg_quota_take_shared(uint64_t key, size_t count, int64_t period_us, int64_t now_us)
{
	pthread_mutex_lock(&pool.lock);
	while (pool.bytes && (pool.bytes > HG_SHARED_QUOTA_BYTES ||
			      TAILQ_FIRST(&pool.by_use)->quotas.windows->lapses_us <= now_us))
		forget_oldest_shared();

	struct shared *shared = hg_table_get(&pool.by_key, hg_span(&key, sizeof key));

	if (shared) {
		TAILQ_REMOVE(&pool.by_use, shared, entry);
	} else {
		shared = HG_NEW(struct shared);
		shared->key = key;
		hg_table_put(&pool.by_key, hg_span(&shared->key, sizeof key), shared);
		pool.bytes += sizeof *shared + window_bytes(count);
	}
	TAILQ_INSERT_TAIL(&pool.by_use, shared, entry);

	bool taken = take(&shared->quotas, key, count, period_us, now_us);

	pthread_mutex_unlock(&pool.lock);
	return taken;
}

static void empty_pool(void)
{
	pthread_mutex_lock(&pool.lock);
	while (pool.bytes)
		forget_oldest_shared();
	hg_table_fini(&pool.by_key);
	pool.by_key = (struct hg_table){ 0 };
	pthread_mutex_unlock(&pool.lock);
}

static size_t player_bytes(const struct player *player)
{
	size_t bytes = sizeof *player;

	for (const struct window *window = player->quotas.windows; window; window = window->next)
		bytes += window_bytes(window->count);
	return bytes;
}

static void unlist_absent(struct player *player)
{
	TAILQ_REMOVE(&ledger.absent, player, entry);
	ledger.absent_bytes -= player_bytes(player);
}

static void forget(struct player *player)
{
	unlist_absent(player);
	hg_table_remove(&ledger.players, hg_span(player->uuid, HG_UUID_BYTES));
	pthread_mutex_destroy(&player->lock);
	free_windows(&player->quotas);
	free(player);
}

void hg_quotas_hold(void)
{
	pthread_mutex_lock(&ledger.lock);
	ledger.holders++;
	pthread_mutex_unlock(&ledger.lock);
}

void hg_quotas_release(void)
{
	pthread_mutex_lock(&ledger.lock);
	if (!--ledger.holders) {
		while (!TAILQ_EMPTY(&ledger.absent))
			forget(TAILQ_FIRST(&ledger.absent));
		hg_table_fini(&ledger.players);
		ledger.players = (struct hg_table){ 0 };
		empty_pool();
	}
	pthread_mutex_unlock(&ledger.lock);
}

static bool has_lapsed(const struct player *player, int64_t now_us)
{
	for (const struct window *window = player->quotas.windows; window; window = window->next)
		if (window->lapses_us > now_us)
			return false;
	return true;
}

static struct player *arrive(const uint8_t *uuid, int64_t now_us)
{
	hg_quotas_hold();
	pthread_mutex_lock(&ledger.lock);
	while (!TAILQ_EMPTY(&ledger.absent) && has_lapsed(TAILQ_FIRST(&ledger.absent), now_us))
		forget(TAILQ_FIRST(&ledger.absent));

	struct player *player = hg_table_get(&ledger.players, hg_span(uuid, HG_UUID_BYTES));

	if (!player) {
		player = HG_NEW(struct player);
		memcpy(player->uuid, uuid, HG_UUID_BYTES);
		pthread_mutex_init(&player->lock, NULL);
		hg_table_put(&ledger.players, hg_span(player->uuid, HG_UUID_BYTES), player);
	} else if (!player->conn_count) {
		unlist_absent(player);
	}
	player->conn_count++;
	pthread_mutex_unlock(&ledger.lock);
	return player;
}

static void leave(void *data)
{
	struct player *player = data;

	pthread_mutex_lock(&ledger.lock);
	if (!--player->conn_count) {
		TAILQ_INSERT_TAIL(&ledger.absent, player, entry);
		ledger.absent_bytes += player_bytes(player);
	}
	while (ledger.absent_bytes > HG_ABSENT_QUOTA_BYTES)
		forget(TAILQ_FIRST(&ledger.absent));
	pthread_mutex_unlock(&ledger.lock);
	hg_quotas_release();
}

/* During the login a uuid is only a claim, with which anyone could use up another's quota. A capture that
 * starts in mid-game has none. */
static bool is_identified(const struct hg_conn *conn)
{
	static const uint8_t nobody[HG_UUID_BYTES];

	return hg_conn_has_player(conn) && memcmp(conn->uuid, nobody, HG_UUID_BYTES) != 0;
}

bool hg_quota_take_for_player(struct hg_conn *conn, uint64_t key, size_t count, int64_t period_us)
{
	struct player *player = hg_conn_data(conn, &player_key);

	if (!player) {
		if (!is_identified(conn))
			return hg_quota_take(conn, key, count, period_us);
		player = arrive(conn->uuid, conn->now_us);
		hg_conn_set_data(conn, &player_key, player, leave);
	}
	pthread_mutex_lock(&player->lock);

	bool taken = take(&player->quotas, key, count, period_us, conn->now_us);

	pthread_mutex_unlock(&player->lock);
	return taken;
}
