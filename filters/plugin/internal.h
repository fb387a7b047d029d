/* What the plugin host's own files share. hygate_plugin.h promises each of these bounds. */
#pragma once

#include <pthread.h>

#include "decoders/text/json.h"
#include "filters/plugin/host.h"
#include "filters/plugin/hygate_plugin.h"
#include "filters/plugin/path.h"
#include "filters/plugin/send.h"
#include "store/entities/entities.h"

enum {
	HG_MAX_PLUGINS = 64,
	HG_PLUGIN_NAME_BYTES = 64,
	HG_PLUGIN_JSON_BYTES = 1 << 20,
	/* Text that one callback is given, and also what its edits may encode. */
	HG_PLUGIN_CALL_BYTES = 64 << 20,
};

/* One file. Workers share it, and change only what `lock` guards. A reload replaces a script's path, code and
 * settings while workers run, so they read those only during its setup. */
struct hg_plugin {
	char *path, *name;

	void *library;
	const struct hygate_plugin *native;
	struct hg_lua_script *script;
	unsigned generation; /* of the script */
	/* The loader supplies these, so that the host need not know Lua. `shutdown` may be NULL. */
	bool (*setup)(const struct hg_plugin *plugin, struct hygate *hg, struct hg_error *err);
	void (*shutdown)(struct hygate *hg);

	struct hg_plugin_pair {
		char *key, *value;
	} * settings;
	size_t setting_count;

	pthread_mutex_t lock;
	struct hg_table shared;
	size_t shared_bytes;
	struct hg_plugin_log {
		uint64_t paid_until_ms, left_out;
	} logs[HYGATE_DEBUG + 1];
};

struct hg_plugin_list {
	struct hg_plugin *all[HG_MAX_PLUGINS];
	size_t count;
};

struct hg_plugins {
	struct hg_plugin_list loaded;
	struct hg_plugin_list removed; /* by the latest reload; hosts run them until they are refreshed */
};

struct hg_plugin_host {
	struct hg_plugins *plugins;
	struct hg_inspector *inspector;
	struct hg_plugin_outside outside;
	struct hygate *instances[HG_MAX_PLUGINS]; /* in the order of their plugins */
	size_t count;
	bool closing;

	struct hg_registration *own; /* keeps `players` */
	struct hg_table players;     /* struct hg_plugin_player, by id */
	TAILQ_HEAD(, hg_plugin_extension) extensions;
	uint8_t broadcast_round;    /* of the one that is being delivered, from 1; or 0 */
	struct hg_matcher *matcher; /* made on first use */
	bool knows_components;      /* those of every build are registered */

	struct hg_plugin_schedule {
		uint64_t wake_ms;       /* when a tick was asked for, or UINT64_MAX */
		uint64_t paid_until_ms; /* when the timers' joint budget is whole again */
		uint64_t virtual_ms;    /* of the instance whose timer ran last, as it was before that call */
	} schedule;

	/* For the callback that is running. A release function may run inside another callback. */
	unsigned depth;
	struct hg_arena texts;
	size_t edited_bytes;
	bool watches_injected;
	const struct hg_conn
		*leaves_world; /* a filter has its JoinWorld, which its stage does not show yet */
	struct hg_path_cache cache;
	const struct hg_plugin_visit *visit; /* of a system or handler */
	bool releasing; /* a component or resource, so a store is in the middle of a change */
};

struct hg_plugin_visit {
	struct hg_commands *commands;
	struct hg_ref ref; /* zeroed for an event of the whole store */
	hygate_entity entity;
	hygate_player player;
};

struct hygate {
	struct hg_plugin_host *host;
	struct hg_plugin *plugin;
	unsigned generation;
	int rank;
	void *data;
	struct hg_error error;
	bool closing;

	struct hg_table entries;                              /* struct hg_plugin_entry, by handle */
	TAILQ_HEAD(hg_plugin_timers, hg_plugin_entry) timers; /* the earliest first */
	size_t timer_count;
	uint64_t virtual_ms; /* the time that its timers have taken, for fair queueing */
	bool warned_of_timers;
	hygate_handle last_handle;
	struct hg_table player_data; /* by id */
};

struct hygate_packet {
	struct hygate *hg;
	const struct hg_packet *packet;
	struct hg_packet *editable; /* NULL for a watcher */
	bool shows_secrets;
	struct hg_view view; /* the packet's, as this callback may read it */
};

struct hg_plugin_player {
	struct hg_conn *conn;
	/* ServerMessages that wait for the client to be in a world. */
	struct hg_plugin_held {
		const struct hg_packet_type *type;
		uint8_t *payload;
	} held[HG_HELD_NOTICES];
	size_t held_count;
};

/* A reload replaces the catalog, so do not keep the result. */
static inline const struct hg_catalog *hg_plugin_catalog(const struct hg_plugin_host *host)
{
	return hg_inspector_options(host->inspector)->catalog;
}

static inline struct hg_span hg_plugin_key(const uint64_t *number)
{
	return hg_span(number, sizeof *number);
}

/* host.c. The first two go around every callback. */
void hg_plugin_enter(struct hygate *hg);
void hg_plugin_leave(struct hygate *hg);
/* A copy that lasts until the callback returns, or NULL and an error. size may be NULL. */
const char *hg_plugin_lend(struct hygate *hg, struct hg_span text, size_t *size);
/* Whether a plugin, a component or a resource may have this name. */
bool hg_plugin_is_name(const char *name);

/* register.c */
void hg_plugin_deregister_all(struct hygate *hg);
/* Moves the instance's filters, watchers and hooks to another place in the chain. */
void hg_plugin_set_rank(struct hygate *hg, int rank);
/* A handle whose deregistering retires the extension, or 0 and an error. */
hygate_handle hg_plugin_adopt(struct hygate *hg, struct hg_plugin_extension *extension);
/* NULL if the handle is anything else. */
struct hg_plugin_extension *hg_plugin_extension(struct hygate *hg, hygate_handle handle);

/* read.c. Brings `view` up to date. */
void hg_plugin_set_view(struct hygate_packet *packet);
/* A value of at most HG_PLUGIN_JSON_BYTES, lent. `member` may be NULL. */
const char *hg_plugin_lend_json(struct hygate *hg, struct hg_view view, const char *what, const char *member);

/* entities.c. These two give NULL and an error if there is none. */
struct hg_shadow *hg_plugin_shadow(struct hygate *hg, hygate_player player);
struct hg_shadow *hg_plugin_entity(struct hygate *hg, hygate_player player, hygate_entity entity,
				   struct hg_ref *ref);

/* extend.c. A retired extension is inert at once, and freed by the first sweep that finds the registry idle.
 */
void hg_plugin_retire(struct hg_plugin_extension *extension);
void hg_plugin_sweep(struct hg_plugin_host *host);

/* player.c */
void hg_plugin_track_players(struct hg_plugin_host *host);
void hg_plugin_forget_players(struct hg_plugin_host *host);
bool hg_plugin_goes_by(const struct hg_conn *conn, const char *name_or_uuid);
void hg_plugin_release_all(struct hygate *hg);
/* NULL and an error if there is none. */
struct hg_plugin_player *hg_plugin_player(struct hygate *hg, hygate_player id);

/* send.c */
void hg_plugin_send_held(struct hg_plugin_player *player);
/* Fills the empty *out. Fails for a packet that a plugin may not make. */
bool hg_plugin_encode(const struct hg_packet_type *type, const struct hg_value *value, struct hg_buf *out,
		      struct hg_error *err);
/* Says that no build has this name, and which is the nearest. Returns false. */
bool hg_plugin_no_such_packet(struct hygate *hg, struct hg_span name, bool or_category);

/* shared.c */
void hg_plugin_free_shared(struct hg_plugin *plugin);
