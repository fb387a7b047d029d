/* Who is on the gateway, across all workers: the players' seats, the connections of each address, and the
 * logins in progress. Any thread may call these. */
#pragma once

#include <sys/queue.h>

#include "base/text.h"
#include "gateway/config/config.h"

struct hg_roster;

/* A connection's place. Its owner fills in the first two fields, and leaves the rest alone. */
struct hg_seat {
	struct hg_sessions *home;
	uint64_t conn_id;
	/* It is past auth.max_logins_per_address, so its owner must refuse it unless its Connect has a
	 * ticket. */
	bool needs_ticket;

	/* private */
	uint8_t key[HG_UUID_BYTES];
	size_t key_bytes;
	struct hg_roster_bucket *bucket;
	bool logs_in;   /* its login is counted */
	bool is_silent; /* it logs in, and has not sent Connect */
	TAILQ_ENTRY(hg_seat) in_silent;
};

struct hg_roster *hg_roster_new(void);
void hg_roster_free(struct hg_roster *roster);

/* A number for a new connection, from 1. */
uint64_t hg_roster_next_id(struct hg_roster *roster);
/* Leaves the numbers up to this one to other processes. */
void hg_roster_skip_ids(struct hg_roster *roster, uint64_t last_id);
/* While it is draining, nobody new is to be admitted. */
void hg_roster_set_draining(struct hg_roster *roster, bool is_draining);
bool hg_roster_is_draining(const struct hg_roster *roster);

/* Counts a connection until it leaves, and a login that we verify until it is seated. An IPv6 address counts
 * as its /64. False, naming the key, if there are too many. At auth.max_logins the oldest silent connection
 * makes room, and *evicted says which; otherwise evicted->home is NULL. */
bool hg_roster_enter(struct hg_roster *roster, const struct hg_config *config, struct hg_seat *seat,
		     const union hg_address *address, struct hg_seat *evicted, struct hg_error *err);
/* The connection has sent Connect, so it is no longer silent. */
void hg_roster_hear(struct hg_roster *roster, struct hg_seat *seat);
/* Counts the connection toward its new address. False, naming the key, if that has too many. */
bool hg_roster_move(struct hg_roster *roster, const struct hg_config *config, struct hg_seat *seat,
		    const union hg_address *address, struct hg_error *err);
/* Whether hg_roster_seat() would succeed now. `elsewhere` players of other processes count too. */
bool hg_roster_has_room(struct hg_roster *roster, const struct hg_config *config, const uint8_t *uuid,
			size_t elsewhere);
/* False if the gateway is full. uuid is NULL for a player who is not verified. If the account already has
 * a seat, this takes it, and *replaced says whose it was; otherwise replaced->home is NULL. */
bool hg_roster_seat(struct hg_roster *roster, const struct hg_config *config, struct hg_seat *seat,
		    const uint8_t *uuid, size_t elsewhere, struct hg_seat *replaced);
bool hg_roster_has_account(struct hg_roster *roster, const uint8_t uuid[HG_UUID_BYTES]);
size_t hg_roster_players(struct hg_roster *roster);
/* At any step. */
void hg_roster_leave(struct hg_roster *roster, struct hg_seat *seat);
/* The same for a player who is referred back to the gateway. If verified, they keep their seat while the
 * ticket lasts. */
void hg_roster_refer(struct hg_roster *roster, struct hg_seat *seat);
