/* The other processes that share this one's database: older and newer ones of the same gateway, and other
 * gateways. Each says in records that it is alive and who is on it. A process that is alone writes none of
 * that. Any thread may call these, and none waits for the database. */
#pragma once

#include "base/text.h"
#include "gateway/config/config.h"
#include "gateway/state/database/records.h"

enum {
	HG_PEER_BEAT_MS = 5000,
	/* A process whose record has not changed for this long is dead, and its players do not count. */
	HG_PEER_DEAD_MS = 25000,
	HG_MAX_PEERS = 256,
	HG_PEER_ID_BYTES = 17,
	HG_GATEWAY_NAME_BYTES = 128,
};

struct hg_peers;

struct hg_peer {
	char id[HG_PEER_ID_BYTES];
	char gateway[HG_GATEWAY_NAME_BYTES];
	char lineage[HG_PEER_ID_BYTES]; /* the id of the process from which upgrades have led to it */
	pid_t pid;
	bool is_retired; /* an upgrade has replaced it */
	bool is_local;   /* it is on this machine */
};

/* It is freed after the records can change no more. */
struct hg_peers *hg_peers_new(struct hg_records *records, const char *gateway_name);
void hg_peers_free(struct hg_peers *peers);
const struct hg_peer *hg_peers_self(const struct hg_peers *peers);
/* Before there are workers, in a process that an upgrade has started. */
void hg_peers_join_lineage(struct hg_peers *peers, const char *lineage);
/* On the thread that ticks, once an upgrade has replaced this process. */
void hg_peers_retire(struct hg_peers *peers);

/* From now on this process makes itself known, as it does by itself once it sees another. */
void hg_peers_announce(struct hg_peers *peers);
bool hg_peers_is_announced(const struct hg_peers *peers);
/* For one thread, several times a second: writes the heartbeat, and clears away the records of the dead. */
void hg_peers_tick(struct hg_peers *peers);
/* Deletes this process's records, for good. */
void hg_peers_withdraw(struct hg_peers *peers);

/* Replaces one part of this process's list of players. It takes `seats`, an array that hg_peer_seat_add() has
 * filled. */
void hg_peers_publish(struct hg_peers *peers, size_t part, json_t *seats);
/* `uuid` is NULL for a player who is not verified. */
void hg_peer_seat_add(json_t *seats, uint64_t conn_id, const char *name, const uint8_t *uuid,
		      const char *backend, int64_t since_us);

/* The living others, for the caller to free. */
struct hg_peer *hg_peers_list(struct hg_peers *peers, size_t *count);
/* Those of them that are siblings: older and newer processes of this gateway. */
struct hg_peer *hg_peers_list_siblings(struct hg_peers *peers, size_t *count);
/* Before there are workers. An account that has moved to this process is on its former one's list for a
 * moment longer, and must not count twice. The function is called with the peers locked. */
typedef bool hg_is_here_fn(void *user, const uint8_t uuid[HG_UUID_BYTES]);
void hg_peers_leave_out(struct hg_peers *peers, hg_is_here_fn *is_here, void *user);
/* Their players: on that backend, or for NULL on any. The account `except`, unless NULL, is left out. */
size_t hg_peers_count(struct hg_peers *peers, const char *backend, const uint8_t *except);
/* The siblings' players: on that backend, or for NULL on any. */
size_t hg_peers_count_on_siblings(struct hg_peers *peers, const char *backend);
/* When the account last came to one of them, in Unix time, or 0 if it is on none. */
int64_t hg_peers_seated_us(struct hg_peers *peers, const uint8_t uuid[HG_UUID_BYTES]);
/* Which of them has the player with this name or uuid, or with this #conn on the same gateway. */
bool hg_peers_locate(struct hg_peers *peers, const char *word, struct hg_peer *out);
/* It rises whenever their lists of players change. */
uint64_t hg_peers_version(const struct hg_peers *peers);
