#include "gateway/roster.h"

#include <inttypes.h>
#include <pthread.h>

#include "base/alloc.h"
#include "base/table.h"

enum { ADDRESS_CONNECTIONS = 256 }; /* room for a school, or a carrier's NAT */

struct hg_origin {
	union hg_address address;
	int64_t connections, logins;
};

struct hg_roster {
	const struct hg_config *config;
	pthread_mutex_t lock;
	struct hg_table seats, origins;
	int64_t logins;
};

struct hg_roster *hg_roster_new(const struct hg_config *config)
{
	struct hg_roster *roster = HG_NEW(struct hg_roster);

	roster->config = config;
	pthread_mutex_init(&roster->lock, NULL);
	return roster;
}

void hg_roster_free(struct hg_roster *roster)
{
	hg_table_fini(&roster->seats);
	hg_table_fini(&roster->origins);
	pthread_mutex_destroy(&roster->lock);
	free(roster);
}

static int64_t connections_allowed(const struct hg_config *config, const union hg_address *address)
{
	if (config->max_connections_per_address < 0)
		return hg_address_is_loopback(address) ? INT64_MAX : ADDRESS_CONNECTIONS;
	return config->max_connections_per_address ? config->max_connections_per_address : INT64_MAX;
}

static bool enter(struct hg_roster *roster, struct hg_seat *seat, const union hg_address *address,
		  struct hg_error *err)
{
	const struct hg_config *config = roster->config;
	struct hg_origin *origin = hg_table_get(&roster->origins, hg_address_site(address));
	bool logs_in = config->auth_mode != HG_AUTH_NONE;

	if (origin && origin->connections >= connections_allowed(config, address))
		return hg_fail(
			err, "its address has %" PRId64 " connections (gateway.max_connections_per_address)",
			origin->connections);
	if (origin && origin->logins >= config->max_logins_per_address)
		return hg_fail(err,
			       "%" PRId64
			       " logins from its address are under way (auth.max_logins_per_address)",
			       origin->logins);
	if (roster->logins >= config->max_logins)
		return hg_fail(err, "%" PRId64 " logins are under way (auth.max_logins)", roster->logins);
	if (!origin) {
		origin = HG_NEW(struct hg_origin);
		origin->address = *address;
		hg_table_put(&roster->origins, hg_address_site(&origin->address), origin);
	}
	origin->connections++;
	origin->logins += logs_in;
	roster->logins += logs_in;
	seat->origin = origin;
	seat->logs_in = logs_in;
	return true;
}

bool hg_roster_enter(struct hg_roster *roster, struct hg_seat *seat, const union hg_address *address,
		     struct hg_error *err)
{
	pthread_mutex_lock(&roster->lock);
	bool ok = enter(roster, seat, address, err);

	pthread_mutex_unlock(&roster->lock);
	return ok;
}

static void end_login(struct hg_roster *roster, struct hg_seat *seat)
{
	if (!seat->logs_in)
		return;
	roster->logins--;
	seat->origin->logins--;
	seat->logs_in = false;
}

static bool has_room(const struct hg_roster *roster, const uint8_t *uuid)
{
	return !roster->config->max_players || roster->seats.count < (size_t)roster->config->max_players ||
	       (uuid && hg_table_get(&roster->seats, hg_span(uuid, HG_UUID_BYTES)));
}

bool hg_roster_has_room(struct hg_roster *roster, const uint8_t *uuid)
{
	pthread_mutex_lock(&roster->lock);
	bool room = has_room(roster, uuid);

	pthread_mutex_unlock(&roster->lock);
	return room;
}

bool hg_roster_seat(struct hg_roster *roster, struct hg_seat *seat, const uint8_t *uuid,
		    struct hg_seat *replaced)
{
	pthread_mutex_lock(&roster->lock);
	bool room = has_room(roster, uuid);
	struct hg_seat *old = NULL;

	if (room) {
		seat->key_bytes = uuid ? HG_UUID_BYTES : sizeof seat->conn_id;
		memcpy(seat->key, uuid ? (const void *)uuid : &seat->conn_id, seat->key_bytes);
		old = hg_table_put(&roster->seats, hg_span(seat->key, seat->key_bytes), seat);
		end_login(roster, seat);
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
	if (seat->origin && !--seat->origin->connections)
		free(hg_table_remove(&roster->origins, hg_address_site(&seat->origin->address)));
	seat->origin = NULL;
	if (seat->key_bytes)
		hg_table_remove(&roster->seats, hg_span(seat->key, seat->key_bytes));
	seat->key_bytes = 0;
	pthread_mutex_unlock(&roster->lock);
}

size_t hg_roster_players(struct hg_roster *roster)
{
	pthread_mutex_lock(&roster->lock);

	size_t count = roster->seats.count;

	pthread_mutex_unlock(&roster->lock);
	return count;
}
