#include "gateway/session/roster.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include "base/alloc.h"
#include "base/table.h"
#include "gateway/backends/ticket.h"

enum { ADDRESS_CONNECTIONS = 256 }; /* room for a school, or a carrier's NAT */
enum { EXPECTED_RETURNS = 1024 };   /* beyond these the oldest is forgotten */

struct hg_roster_bucket {
	union hg_address address;
	int64_t connections, logins;
};

struct hg_roster {
	atomic_uint_fast64_t last_id;
	atomic_bool is_draining;
	pthread_mutex_t lock;
	struct hg_table seats, buckets;
	int64_t logins;
	TAILQ_HEAD(, hg_seat) silent; /* the oldest first */
	struct expected_return {
		uint8_t uuid[HG_UUID_BYTES];
		time_t seat_until_s;
	} returns[EXPECTED_RETURNS]; /* a ring of the seats that are kept for players in mid-move */
	size_t referrals;
};

struct hg_roster *hg_roster_new(void)
{
	struct hg_roster *roster = HG_NEW(struct hg_roster);

	TAILQ_INIT(&roster->silent);
	pthread_mutex_init(&roster->lock, NULL);
	return roster;
}

void hg_roster_free(struct hg_roster *roster)
{
	hg_table_fini(&roster->seats);
	hg_table_fini(&roster->buckets);
	pthread_mutex_destroy(&roster->lock);
	free(roster);
}

uint64_t hg_roster_next_id(struct hg_roster *roster)
{
	return ++roster->last_id;
}

void hg_roster_skip_ids(struct hg_roster *roster, uint64_t last_id)
{
	roster->last_id = last_id;
}

void hg_roster_set_draining(struct hg_roster *roster, bool is_draining)
{
	roster->is_draining = is_draining;
}

bool hg_roster_is_draining(const struct hg_roster *roster)
{
	return roster->is_draining;
}

static int64_t connections_allowed(const struct hg_config *config, const union hg_address *address)
{
	if (config->max_connections_per_address < 0)
		return hg_address_is_loopback(address) ? INT64_MAX : ADDRESS_CONNECTIONS;
	return config->max_connections_per_address ? config->max_connections_per_address : INT64_MAX;
}

static bool bucket_has_room(const struct hg_roster *roster, const struct hg_config *config,
			    const union hg_address *address, bool logs_in, struct hg_error *err)
{
	const struct hg_roster_bucket *bucket =
		hg_table_get(&roster->buckets, hg_address_bucket_key(address));

	if (bucket && bucket->connections >= connections_allowed(config, address))
		return hg_fail(
			err, "its address has %" PRId64 " connections (gateway.max_connections_per_address)",
			bucket->connections);
	if (bucket && logs_in && bucket->logins >= config->max_logins_per_address)
		return hg_fail(err,
			       "%" PRId64
			       " logins from its address are under way (auth.max_logins_per_address)",
			       bucket->logins);
	return true;
}

static void join_bucket(struct hg_roster *roster, struct hg_seat *seat, const union hg_address *address)
{
	struct hg_roster_bucket *bucket = hg_table_get(&roster->buckets, hg_address_bucket_key(address));

	if (!bucket) {
		bucket = HG_NEW(struct hg_roster_bucket);
		bucket->address = *address;
		hg_table_put(&roster->buckets, hg_address_bucket_key(&bucket->address), bucket);
	}
	bucket->connections++;
	bucket->logins += seat->logs_in;
	seat->bucket = bucket;
}

static void leave_bucket(struct hg_roster *roster, struct hg_seat *seat)
{
	struct hg_roster_bucket *bucket = seat->bucket;

	if (!bucket)
		return;
	bucket->logins -= seat->logs_in;
	if (!--bucket->connections)
		free(hg_table_remove(&roster->buckets, hg_address_bucket_key(&bucket->address)));
	seat->bucket = NULL;
}

static void end_silence(struct hg_roster *roster, struct hg_seat *seat)
{
	if (seat->is_silent)
		TAILQ_REMOVE(&roster->silent, seat, in_silent);
	seat->is_silent = false;
}

static void end_login(struct hg_roster *roster, struct hg_seat *seat)
{
	end_silence(roster, seat);
	if (!seat->logs_in)
		return;
	roster->logins--;
	seat->bucket->logins--;
	seat->logs_in = false;
}

static bool enter(struct hg_roster *roster, const struct hg_config *config, struct hg_seat *seat,
		  const union hg_address *address, struct hg_seat *evicted, struct hg_error *err)
{
	bool logs_in = config->auth_mode != HG_AUTH_NONE;
	struct hg_seat *oldest = TAILQ_FIRST(&roster->silent);

	/* Players who are moved together return together, and only their Connect can show that. */
	seat->needs_ticket = !bucket_has_room(roster, config, address, logs_in, err);
	if (seat->needs_ticket &&
	    (!config->public_address || !bucket_has_room(roster, config, address, false, err)))
		return false;
	if (roster->logins >= config->max_logins) {
		if (!oldest)
			return hg_fail(err, "%" PRId64 " logins are under way (auth.max_logins)",
				       roster->logins);
		end_login(roster, oldest);
		*evicted = *oldest;
	}
	seat->logs_in = seat->is_silent = logs_in;
	if (logs_in)
		TAILQ_INSERT_TAIL(&roster->silent, seat, in_silent);
	roster->logins += logs_in;
	join_bucket(roster, seat, address);
	return true;
}

bool hg_roster_enter(struct hg_roster *roster, const struct hg_config *config, struct hg_seat *seat,
		     const union hg_address *address, struct hg_seat *evicted, struct hg_error *err)
{
	*evicted = (struct hg_seat){ 0 };
	pthread_mutex_lock(&roster->lock);
	bool ok = enter(roster, config, seat, address, evicted, err);

	pthread_mutex_unlock(&roster->lock);
	return ok;
}

void hg_roster_hear(struct hg_roster *roster, struct hg_seat *seat)
{
	pthread_mutex_lock(&roster->lock);
	end_silence(roster, seat);
	pthread_mutex_unlock(&roster->lock);
}

bool hg_roster_move(struct hg_roster *roster, const struct hg_config *config, struct hg_seat *seat,
		    const union hg_address *address, struct hg_error *err)
{
	pthread_mutex_lock(&roster->lock);
	leave_bucket(roster, seat);

	bool ok = bucket_has_room(roster, config, address, seat->logs_in, err);

	join_bucket(roster, seat, address);
	pthread_mutex_unlock(&roster->lock);
	return ok;
}

static bool is_seat_of(const struct expected_return *expected, const uint8_t *uuid)
{
	return uuid && !memcmp(expected->uuid, uuid, HG_UUID_BYTES);
}

static bool has_room(const struct hg_roster *roster, const struct hg_config *config, const uint8_t *uuid,
		     size_t elsewhere)
{
	size_t taken = roster->seats.count + elsewhere;
	time_t now_s = time(NULL);

	if (!config->max_players || (uuid && hg_table_get(&roster->seats, hg_span(uuid, HG_UUID_BYTES))))
		return true;
	for (size_t i = 0; i < EXPECTED_RETURNS; i++) {
		if (roster->returns[i].seat_until_s < now_s)
			continue;
		if (is_seat_of(&roster->returns[i], uuid))
			return true;
		taken++;
	}
	return taken < (size_t)config->max_players;
}

bool hg_roster_has_room(struct hg_roster *roster, const struct hg_config *config, const uint8_t *uuid,
			size_t elsewhere)
{
	pthread_mutex_lock(&roster->lock);
	bool room = has_room(roster, config, uuid, elsewhere);

	pthread_mutex_unlock(&roster->lock);
	return room;
}

bool hg_roster_seat(struct hg_roster *roster, const struct hg_config *config, struct hg_seat *seat,
		    const uint8_t *uuid, size_t elsewhere, struct hg_seat *replaced)
{
	pthread_mutex_lock(&roster->lock);
	bool room = has_room(roster, config, uuid, elsewhere);
	struct hg_seat *old = NULL;

	if (room) {
		seat->key_bytes = uuid ? HG_UUID_BYTES : sizeof seat->conn_id;
		memcpy(seat->key, uuid ? (const void *)uuid : &seat->conn_id, seat->key_bytes);
		old = hg_table_put(&roster->seats, hg_span(seat->key, seat->key_bytes), seat);
		end_login(roster, seat);
		for (size_t i = 0; i < EXPECTED_RETURNS; i++)
			if (is_seat_of(&roster->returns[i], uuid))
				roster->returns[i].seat_until_s = 0;
	}
	if (old)
		old->key_bytes = 0;
	*replaced = old ? *old : (struct hg_seat){ 0 };
	pthread_mutex_unlock(&roster->lock);
	return room;
}

void hg_roster_leave(struct hg_roster *roster, struct hg_seat *seat)
{
	pthread_mutex_lock(&roster->lock);
	end_login(roster, seat);
	leave_bucket(roster, seat);
	if (seat->key_bytes)
		hg_table_remove(&roster->seats, hg_span(seat->key, seat->key_bytes));
	seat->key_bytes = 0;
	pthread_mutex_unlock(&roster->lock);
}

void hg_roster_refer(struct hg_roster *roster, struct hg_seat *seat)
{
	pthread_mutex_lock(&roster->lock);
	if (seat->key_bytes == HG_UUID_BYTES) {
		struct expected_return *expected = &roster->returns[roster->referrals++ % EXPECTED_RETURNS];

		memcpy(expected->uuid, seat->key, HG_UUID_BYTES);
		expected->seat_until_s = time(NULL) + HG_TICKET_SECONDS;
	}
	pthread_mutex_unlock(&roster->lock);
	hg_roster_leave(roster, seat);
}

bool hg_roster_has_account(struct hg_roster *roster, const uint8_t uuid[HG_UUID_BYTES])
{
	pthread_mutex_lock(&roster->lock);
	bool has = hg_table_get(&roster->seats, hg_span(uuid, HG_UUID_BYTES));

	pthread_mutex_unlock(&roster->lock);
	return has;
}

size_t hg_roster_players(struct hg_roster *roster)
{
	pthread_mutex_lock(&roster->lock);

	size_t count = roster->seats.count;

	pthread_mutex_unlock(&roster->lock);
	return count;
}
