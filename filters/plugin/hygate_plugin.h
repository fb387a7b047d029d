/* hygate's interface for plugins, in C99 or C++. A plugin is a shared object that defines `hygate_plugin`:
 *
 *     cc -shared -fPIC -o greeter.so greeter.c
 *
 * Threads. Each worker thread has its own players and its own instance of the plugin, a `struct hygate`.
 * Every callback of an instance runs on that thread, one at a time, and the functions here may be called
 * only from those callbacks. A callback that waits holds up all of the worker's players. The last section,
 * "Other threads", has the exceptions.
 *
 * Failures. A call that fails returns false, 0 or NULL, changes nothing, and leaves the reason in
 * hygate_error().
 *
 * Text is UTF-8 with a terminator. Arguments are copied. Text that is returned is valid until the callback
 * returns, and one callback may be given 64 MiB of it.
 *
 * Later releases only add to this file, so a plugin keeps working with them as it was built. */
#ifndef HYGATE_PLUGIN_H
#define HYGATE_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Rises with each release that adds something. hygate loads plugins of its own version and older ones. */
#define HYGATE_PLUGIN_VERSION 3

#define HYGATE_API __attribute__((visibility("default")))
#define HYGATE_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))

struct hygate;
/* Valid only during the callback that was given it. */
struct hygate_packet;

/* A connection, by the number that the log shows for it. It is never 0 and never used again, so it is safe
 * to keep: once the player has left, or on another worker, calls that take it fail. */
typedef uint64_t hygate_player;
/* Something that an instance registered, such as a filter. Never 0, and never used again. */
typedef uint64_t hygate_handle;

/* ---- The plugin ---- */

struct hygate_plugin {
	uint32_t version; /* HYGATE_PLUGIN_VERSION */
	const char *name; /* 1 to 64 letters, digits, - and _. Its settings are under [plugin.NAME] */
	/* Each worker calls it before it takes players, plugin by plugin in the order of loading. False stops
	 * hygate from starting, with hygate_error() as the reason. The object's constructors have run once
	 * before, on a thread that is no worker. */
	bool (*setup)(struct hygate *hg);
	/* May be NULL. The last callback, also after a setup that failed. By then all that the instance
	 * registered has been removed, and its players' data released. Plugins shut down in reverse order. */
	void (*shutdown)(struct hygate *hg);
};

HYGATE_API extern const struct hygate_plugin hygate_plugin;

/* ---- The instance ---- */

HYGATE_API const char *hygate_name(const struct hygate *hg);
HYGATE_API void hygate_set_data(struct hygate *hg, void *data);
HYGATE_API void *hygate_data(const struct hygate *hg);
/* From 0 to hygate_worker_count() - 1. */
HYGATE_API size_t hygate_worker(const struct hygate *hg);
HYGATE_API size_t hygate_worker_count(const struct hygate *hg);
/* A clock that never goes back, the same on every worker. */
HYGATE_API uint64_t hygate_now_ms(const struct hygate *hg);

/* Why the latest call that failed did so. The next failure overwrites it. */
HYGATE_API const char *hygate_error(const struct hygate *hg);
/* Sets that text and returns false: `return hygate_fail(hg, "...")` in setup. */
HYGATE_API bool hygate_fail(struct hygate *hg, const char *format, ...) HYGATE_PRINTF(2);

/* The value of a key under [plugin.NAME], or `otherwise`. Valid until shutdown returns. */
HYGATE_API const char *hygate_setting(const struct hygate *hg, const char *key, const char *otherwise);
/* The keys that are set, from 0; NULL after the last. */
HYGATE_API const char *hygate_setting_key(const struct hygate *hg, size_t index);

enum hygate_level { HYGATE_ERROR = 0, HYGATE_WARNING = 1, HYGATE_INFO = 2, HYGATE_DEBUG = 3 };

/* A line that starts with the plugin's name, escaped, and cut at 2 KiB. At each level a plugin may write 100
 * lines at once and 10 a second after that, over all workers; the rest are counted. */
HYGATE_API void hygate_log(struct hygate *hg, enum hygate_level level, const char *format, ...)
	HYGATE_PRINTF(3);

/* ---- Filters, watchers, hooks and timers ----
 * Any callback may register and deregister these, itself included. A new one starts with the next packet,
 * and a removed one is never called again. An instance may have 16,384 timers, and 256 of the others. */

/* Inbound is from the player to the server. */
enum hygate_direction { HYGATE_INBOUND = 1, HYGATE_OUTBOUND = 2 };
/* Only once the connection has a player. Without it, also during the login. */
enum { HYGATE_PLAYERS_ONLY = 4 };
/* Fields show the passwords that players type, as a login command needs them. Since version 3. */
enum { HYGATE_SECRETS = 8 };

enum hygate_verdict { HYGATE_PASS = 0, HYGATE_DROP = 1, HYGATE_EDIT = 2, HYGATE_KICK = 3 };

/* Returns HYGATE_DROP or HYGATE_PASS; a packet that passes takes its edits along. Filters run after the
 * rules, plugin by plugin and in the order of registering, until one drops or disconnects. They get only
 * packets that a peer sent and that decode. If a filter wants a player's packet that does not decode, the
 * player is disconnected; if the packet is opaque, it is dropped unless it is protected. */
typedef enum hygate_verdict hygate_filter_fn(struct hygate *hg, struct hygate_packet *packet, void *user);
/* Runs after all filters, also for packets that were dropped or injected, or that do not decode. */
typedef void hygate_watcher_fn(struct hygate *hg, const struct hygate_packet *packet, void *user);
typedef void hygate_hook_fn(struct hygate *hg, hygate_player player, void *user);
typedef void hygate_timer_fn(struct hygate *hg, void *user);

/* `flags` has one direction or both, and perhaps HYGATE_PLAYERS_ONLY and HYGATE_SECRETS. `packets` is names
 * of packets or categories with commas between them, in at most 4 KiB, or NULL for all. Fails for a name that
 * no known build has, or that never travels that way. A packet type that nobody names costs no call.
 * Players of an unknown build never join, and reach only watchers of all packets without
 * HYGATE_PLAYERS_ONLY. */
HYGATE_API hygate_handle hygate_register_filter(struct hygate *hg, unsigned flags, const char *packets,
						hygate_filter_fn *filter, void *user);
HYGATE_API hygate_handle hygate_register_watcher(struct hygate *hg, unsigned flags, const char *packets,
						 hygate_watcher_fn *watcher, void *user);
/* The server has accepted a player's login. */
HYGATE_API hygate_handle hygate_on_join(struct hygate *hg, hygate_hook_fn *hook, void *user);
/* The player's name and data can still be read, but nothing can be sent to them. */
HYGATE_API hygate_handle hygate_on_leave(struct hygate *hg, hygate_hook_fn *hook, void *user);
/* Once, or again and again. At least 1 ms, at most a year. Calls that a busy worker missed are skipped.
 * All plugins' timers together get a quarter of a worker's time, in equal shares; beyond that they run late.
 */
HYGATE_API hygate_handle hygate_after(struct hygate *hg, uint64_t ms, hygate_timer_fn *timer, void *user);
HYGATE_API hygate_handle hygate_every(struct hygate *hg, uint64_t ms, hygate_timer_fn *timer, void *user);
/* Removes any of the above. False if it is gone already. */
HYGATE_API bool hygate_deregister(struct hygate *hg, hygate_handle handle);

/* ---- Packets ---- */

/* "" for an id or a build that is not known. */
HYGATE_API const char *hygate_packet_name(const struct hygate_packet *packet);
HYGATE_API const char *hygate_packet_category(const struct hygate_packet *packet);
HYGATE_API int32_t hygate_packet_id(const struct hygate_packet *packet);
HYGATE_API enum hygate_direction hygate_packet_direction(const struct hygate_packet *packet);
/* Of its payload as it came, uncompressed. */
HYGATE_API size_t hygate_packet_size(const struct hygate_packet *packet);
/* So far, for a filter; final, for a watcher. */
HYGATE_API enum hygate_verdict hygate_packet_verdict(const struct hygate_packet *packet);
/* The label of the rule, or the name of the plugin, that gave that verdict; or "". */
HYGATE_API const char *hygate_packet_rule(const struct hygate_packet *packet);
HYGATE_API hygate_player hygate_packet_player(const struct hygate_packet *packet);
/* Made by hygate or a plugin, not by a peer. */
HYGATE_API bool hygate_packet_is_injected(const struct hygate_packet *packet);
/* The connection depends on it: it cannot be edited, and passes even if a filter drops it. */
HYGATE_API bool hygate_packet_is_protected(const struct hygate_packet *packet);

/* ---- Fields ----
 * A path names a value in a packet, in at most 4 KiB:
 *
 *     ""                       the packet itself
 *     message.rawText          a field of a struct, or of the member that a union holds
 *     message.children[0]      an element of an array, from 0
 *     message.params[name]     a map's value by its key; ["name"] for a key that has a ] or starts with #
 *     message.params[#0]       a map's value by its position
 *
 * Reads see the edits so far. Tokens and passwords read as "***". Without HYGATE_SECRETS so does what a
 * player types as one, as in "/login ***". Setting such a text to what it reads as keeps the password, and
 * setting it, or what holds it, to anything else with "***" in it fails. A form's password fields, an
 * argument that is being completed, and the server's copies of a password are masked in the same way.
 *
 * So that players cannot hide text by making it look like a password, a filter reads two things unmasked: a
 * line that the server will say to everyone, such as "/login" after a space, and the server's packets other
 * than messages and the interface. */

enum hygate_kind {
	HYGATE_INVALID = 0, /* a failure: the path is faulty, or this build has no such field */
	HYGATE_ABSENT = 1,  /* null, inside something null, past an array's end, or a key that a map lacks */
	HYGATE_BOOL = 2,
	HYGATE_INT = 3,
	HYGATE_FLOAT = 4,
	HYGATE_TEXT = 5,
	HYGATE_BYTES = 6,
	HYGATE_UUID = 7,
	HYGATE_ENUM = 8,
	HYGATE_STRUCT = 9, /* also the member that a union holds */
	HYGATE_ARRAY = 10,
	HYGATE_MAP = 11
};

HYGATE_API enum hygate_kind hygate_get_kind(const struct hygate_packet *packet, const char *path);

/* Each of these fails for a value that is absent or of another kind. */
HYGATE_API bool hygate_get_bool(const struct hygate_packet *packet, const char *path, bool *out);
/* An integer, or an enum's number. */
HYGATE_API bool hygate_get_int(const struct hygate_packet *packet, const char *path, int64_t *out);
/* A float or an integer. */
HYGATE_API bool hygate_get_float(const struct hygate_packet *packet, const char *path, double *out);
/* Text, bytes, an enum's name, or a uuid with its dashes. A peer can put a NUL inside text, so a filter that
 * must see all of it uses *size. size may be NULL. */
HYGATE_API const char *hygate_get_text(const struct hygate_packet *packet, const char *path, size_t *size);
/* The name of the value's type. For a union, that of its member. */
HYGATE_API const char *hygate_get_type(const struct hygate_packet *packet, const char *path);
/* A struct's fields, an array's elements or a map's pairs. 0 for anything else. */
HYGATE_API size_t hygate_get_count(const struct hygate_packet *packet, const char *path);
/* The name of a struct's field, or a map's key as text, by its position. */
HYGATE_API const char *hygate_get_key(const struct hygate_packet *packet, const char *path, size_t index);
/* Any value of at most 1 MiB, in the form of `hygate decode`; "null" if it is absent. It is fit for a log:
 * the arguments of a secret command such as /login are left out. */
HYGATE_API const char *hygate_get_json(const struct hygate_packet *packet, const char *path);

/* For filters. What the path leads through becomes present, a key that a map lacks is added, and the index
 * just past an array's end appends. Each fails for a protected packet, a value that does not fit the field,
 * and an edit that a peer would hang up on, such as an empty chat line. Each encodes the packet again; one
 * callback may encode 64 MiB. */
HYGATE_API bool hygate_set_bool(struct hygate_packet *packet, const char *path, bool to);
/* An integer, a float, or an enum by its number. */
HYGATE_API bool hygate_set_int(struct hygate_packet *packet, const char *path, int64_t to);
HYGATE_API bool hygate_set_float(struct hygate_packet *packet, const char *path, double to);
/* Whatever hygate_get_text() reads. */
HYGATE_API bool hygate_set_text(struct hygate_packet *packet, const char *path, const char *to, size_t size);
HYGATE_API bool hygate_set_absent(struct hygate_packet *packet, const char *path);
/* At most 1 MiB. An object changes only the fields that it names; an array replaces all elements. */
HYGATE_API bool hygate_set_json(struct hygate_packet *packet, const char *path, const char *json);

/* ---- Sending ----
 * These take effect in order once the callback has returned and its packet is through. Watchers see what is
 * sent; filters do not. Watchers may answer what was sent for 4 rounds. */

/* `json` has the fields that differ from their defaults, in at most 1 MiB, or is NULL. Fails before the
 * player has joined, for a protected packet or an empty chat line, and past 16 MiB in answer to one packet.
 * Up to 16 ServerMessages of 64 KiB wait for a client that is not in a world yet. Any other packet is sent
 * at once, so ask hygate_player_in_world() first. */
HYGATE_API bool hygate_send(struct hygate *hg, hygate_player player, enum hygate_direction direction,
			    const char *packet, const char *json);
/* To every player on every worker, a moment later. Players whose build cannot hold the packet are left out,
 * and so are those who are not in a world, except for a ServerMessage. Fails if no build can hold it, if
 * 1,024 broadcasts or 16 MiB are under way, and in a watcher of an injected packet, where it would loop. A
 * handler of the store may answer a broadcast with another, up to the fourth in a row. */
HYGATE_API bool hygate_broadcast(struct hygate *hg, const char *packet, const char *json);
/* A chat line, cut at 4 KiB. Up to 16 wait for a client that is not in a world yet. */
HYGATE_API bool hygate_tell(struct hygate *hg, hygate_player player, const char *text);
/* The same as a broadcast. */
HYGATE_API bool hygate_tell_everyone(struct hygate *hg, const char *text);
/* The same to one player on any worker, by name or uuid in any letter case. It is no failure if nobody is. */
HYGATE_API bool hygate_tell_named(struct hygate *hg, const char *name_or_uuid, const char *text);
/* The player reads `reason`. It also works during the login. */
HYGATE_API bool hygate_disconnect(struct hygate *hg, hygate_player player, const char *reason);
/* Sends a player who has joined to that backend once they are in a world; one who is on it stays. They leave,
 * and join again as a new hygate_player. False if the backend is unknown, down, full or closed to them. */
HYGATE_API bool hygate_move(struct hygate *hg, hygate_player player, const char *backend);

/* ---- Players of this worker ---- */

/* The name and the uuid are "" until the client has given them, and are only its claim until it has joined.
 */
HYGATE_API const char *hygate_player_name(struct hygate *hg, hygate_player player);
HYGATE_API const char *hygate_player_uuid(struct hygate *hg, hygate_player player);
HYGATE_API const char *hygate_player_ip(struct hygate *hg, hygate_player player);
/* The name of the player's backend, or "" until one is chosen. */
HYGATE_API const char *hygate_player_backend(struct hygate *hg, hygate_player player);
HYGATE_API int32_t hygate_player_build(struct hygate *hg, hygate_player player);
/* False while the client loads, at first and at each change of world. */
HYGATE_API bool hygate_player_in_world(struct hygate *hg, hygate_player player);

/* These two know the players who have joined and are still connected. */
/* By name or uuid, in any letter case. */
HYGATE_API hygate_player hygate_player_find(struct hygate *hg, const char *name_or_uuid);
/* The first for 0, and 0 after the last. */
HYGATE_API hygate_player hygate_player_next(struct hygate *hg, hygate_player after);

typedef void hygate_release_fn(struct hygate *hg, void *data);

/* One pointer for each player and instance. `release`, which may be NULL, is called when other data or NULL
 * replaces it, after the leave hooks, and before shutdown. It is not called if this fails. */
HYGATE_API bool hygate_player_set_data(struct hygate *hg, hygate_player player, void *data,
				       hygate_release_fn *release);
HYGATE_API void *hygate_player_data(struct hygate *hg, hygate_player player);

/* ---- The shared table ----
 * Each plugin has one, which all of its instances see, and which lasts until hygate exits. Each call is
 * atomic. It holds 65,536 keys and 16 MiB; a key has at most 256 bytes, and a value 64 KiB. */

/* NULL if there is none. size may be NULL. */
HYGATE_API const char *hygate_shared_get(struct hygate *hg, const char *key, size_t *size);
HYGATE_API bool hygate_shared_set(struct hygate *hg, const char *key, const char *value, size_t size);
/* False if there was none. */
HYGATE_API bool hygate_shared_delete(struct hygate *hg, const char *key);
/* Adds to a value that is a decimal integer; a missing one counts as 0. sum may be NULL. */
HYGATE_API bool hygate_shared_add(struct hygate *hg, const char *key, int64_t amount, int64_t *sum);

/* ---- Stored values ----
 * Each plugin has its own, in the database: they outlast a restart, and gateways that share the database see
 * them a moment later. No call waits for a disk. The bounds are those of the shared table. */

/* The value as JSON, or NULL if there is none. */
HYGATE_API const char *hygate_stored_get(struct hygate *hg, const char *key);
/* `json` is any JSON value, or NULL to delete the key. */
HYGATE_API bool hygate_stored_set(struct hygate *hg, const char *key, const char *json);

/* ---- Moderation ----
 * The first three are for a player who has joined, and act as a rule's `then` does. */

#define HYGATE_FOR_GOOD UINT64_MAX

/* 1 to 1,000 strikes, which may reach an `after` step of the rules. */
HYGATE_API bool hygate_strike(struct hygate *hg, hygate_player player, unsigned count);
/* From a second to ten years, or HYGATE_FOR_GOOD. A longer one that is in force stays. reason may be NULL. */
HYGATE_API bool hygate_mute(struct hygate *hg, hygate_player player, uint64_t seconds, const char *reason);
HYGATE_API bool hygate_ban(struct hygate *hg, hygate_player player, uint64_t seconds, const char *reason);
/* An alert for the staff, cut at 512 bytes. */
HYGATE_API bool hygate_notify(struct hygate *hg, const char *text);
/* Whether the text has an entry of the list that the rules define under this name, as `has` finds it. */
HYGATE_API bool hygate_has(struct hygate *hg, const char *list, const char *text, size_t size, bool *out);

/* ---- Reading the store ----
 * A player's store is what their client has been told. A filter finds it without its own packet, and a
 * watcher with it. These calls fail for what the client has not been told, and all of them fail before the
 * store has had a packet. */

/* The network id that this player knows an entity by. Each world has its own. */
typedef int32_t hygate_entity;

HYGATE_API bool hygate_own_entity(struct hygate *hg, hygate_player player, hygate_entity *out);
/* Returns how many there are, their own included, and writes the lowest `capacity` ids in rising order. */
HYGATE_API size_t hygate_entities(struct hygate *hg, hygate_player player, hygate_entity *out,
				  size_t capacity);

enum hygate_text {
	HYGATE_NAME = 0,  /* on its nameplate */
	HYGATE_MODEL = 1, /* the asset's id */
	HYGATE_STATE = 2  /* its movement in words, such as "sprint-jumping" */
};

enum hygate_number {
	HYGATE_X = 0,
	HYGATE_Y = 1,
	HYGATE_Z = 2,
	HYGATE_SPEED = 3, /* blocks a second */
	HYGATE_SCALE = 4,
	HYGATE_HEALTH = 5,
	HYGATE_MAX_HEALTH = 6
};

/* size may be NULL; see hygate_get_text(). */
HYGATE_API const char *hygate_entity_text(struct hygate *hg, hygate_player player, hygate_entity entity,
					  enum hygate_text what, size_t *size);
HYGATE_API bool hygate_entity_number(struct hygate *hg, hygate_player player, hygate_entity entity,
				     enum hygate_number what, double *out);
/* A movement flag, such as "flying", in any letter case. */
HYGATE_API bool hygate_entity_flag(struct hygate *hg, hygate_player player, hygate_entity entity,
				   const char *flag, bool *out);
/* The flags of this player's build, from 0; NULL after the last. */
HYGATE_API const char *hygate_flag_name(struct hygate *hg, hygate_player player, size_t index);
/* A component has the game's name, such as "Nameplate", or a plugin's, "PLUGIN:NAME". NULL asks only whether
 * the entity is there. */
HYGATE_API bool hygate_entity_has(struct hygate *hg, hygate_player player, hygate_entity entity,
				  const char *component);
/* One of the game's components that is kept as it came, in at most 1 MiB. Transform, movement, stats and
 * effects are merged instead, and have no JSON. */
HYGATE_API const char *hygate_entity_json(struct hygate *hg, hygate_player player, hygate_entity entity,
					  const char *component);
HYGATE_API const char *hygate_block(struct hygate *hg, hygate_player player, int32_t x, int32_t y, int32_t z);
/* The latest round trip from a Ping passing hygate to its first Pong. */
HYGATE_API bool hygate_ping_ms(struct hygate *hg, hygate_player player, double *out);

/* ---- Extending the store ----
 * What is registered here holds for every store of the worker, and counts among the instance's 256. It cannot
 * be registered from a system, a handler, or the release function of a component or resource. Any callback
 * may hygate_deregister() it; from those three, its values are released later, but before shutdown.
 * Systems and handlers are not called once a connection has ended, but its components are still released.
 * Any plugin can ask for a component by name; only the one with the handle can read or change its values. */

/* A component is `size` bytes on an entity, at most 1 KiB, and a resource is at most 64 KiB in each store.
 * `name` has 1 to 64 letters, digits, - and _. `release`, which may be NULL, gets the address of a value that
 * goes or is replaced, and can neither read nor change a store. */
HYGATE_API hygate_handle hygate_register_component(struct hygate *hg, const char *name, size_t size,
						   hygate_release_fn *release);
HYGATE_API hygate_handle hygate_register_resource(struct hygate *hg, const char *name, size_t size,
						  hygate_release_fn *release);

/* The value may be changed in place. It is aligned for any type, and may move once the callback returns, or
 * sets, removes, registers or deregisters anything. */
HYGATE_API void *hygate_component_get(struct hygate *hg, hygate_player player, hygate_entity entity,
				      hygate_handle component);
/* Adds or replaces it with a copy of `value`, or with zeros for NULL. In a system or handler of the same
 * player, these two wait in a command buffer of 16 MiB until that system's tick, or that event, is over. */
HYGATE_API bool hygate_component_set(struct hygate *hg, hygate_player player, hygate_entity entity,
				     hygate_handle component, const void *value);
/* True also if the entity lacks it. */
HYGATE_API bool hygate_component_remove(struct hygate *hg, hygate_player player, hygate_entity entity,
					hygate_handle component);
/* Zeroed at first. It stays in place, over changes of world too, until the player or the resource goes. */
HYGATE_API void *hygate_resource(struct hygate *hg, hygate_player player, hygate_handle resource);

enum hygate_moment {
	HYGATE_TICK = 0,   /* once a second, while the player has traffic */
	HYGATE_ADDED = 1,  /* the entity has come, with its first components */
	HYGATE_REMOVED = 2 /* it is about to go, also with its world, and can still be read */
};

typedef void hygate_system_fn(struct hygate *hg, hygate_player player, hygate_entity entity, void *user);
typedef void hygate_movement_fn(struct hygate *hg, hygate_player player, hygate_entity entity,
				const char *flag, bool started, void *user);

/* Calls `system` for each entity that has all of `components`: names with commas between them, in at most
 * 4 KiB, or NULL for every entity. Fails for a name that no known build or plugin has. Once one of them is
 * deregistered, the system is not called again. */
HYGATE_API hygate_handle hygate_register_system(struct hygate *hg, enum hygate_moment when,
						const char *components, hygate_system_fn *system, void *user);
/* A movement flag of any entity that the player sees has started or stopped. */
HYGATE_API hygate_handle hygate_on_movement(struct hygate *hg, hygate_movement_fn *handler, void *user);
/* The player enters a world, the first one too. The entities of the old one are gone. */
HYGATE_API hygate_handle hygate_on_world_change(struct hygate *hg, hygate_hook_fn *hook, void *user);

/* ---- Other threads ----
 * A command buffer holds up to 16 MiB of changes to one player's store, which the worker carries out later
 * and in order. The calls that take a buffer are the only ones for other threads. They leave no
 * hygate_error(), and one thread at a time may use a buffer. */

struct hygate_commands;
/* An entity of one store. Unlike a network id it never comes to mean another entity there, so it is safe to
 * keep. Never 0. */
typedef uint64_t hygate_ref;

HYGATE_API hygate_ref hygate_entity_ref(struct hygate *hg, hygate_player player, hygate_entity entity);

/* Submit or free each buffer before `shutdown` returns. It may outlive its player. */
HYGATE_API struct hygate_commands *hygate_commands_new(struct hygate *hg, hygate_player player);
/* As hygate_component_set() and hygate_component_remove(). False if the buffer is full or `size` is over
 * 1 KiB. A change is skipped if its entity or its component is gone by then. Since it may be skipped, a value
 * must own nothing: setting a component that has a release function, or another size, is logged as an error
 * instead. */
HYGATE_API bool hygate_commands_set(struct hygate_commands *commands, hygate_ref entity,
				    hygate_handle component, const void *value, size_t size);
HYGATE_API bool hygate_commands_remove(struct hygate_commands *commands, hygate_ref entity,
				       hygate_handle component);
/* Frees the buffer, whose changes are made just before the store's next HYGATE_TICK. False, with the changes
 * lost, if the player has left or 1,024 buffers wait for that store. */
HYGATE_API bool hygate_commands_submit(struct hygate_commands *commands);
/* Frees the buffer and makes no change. Takes NULL. */
HYGATE_API void hygate_commands_free(struct hygate_commands *commands);

/* One entity, as a parallel system sees it. Valid for that call. */
struct hygate_row {
	hygate_player player;
	hygate_entity entity;
	hygate_ref ref;
	void *value;                      /* of the system's component; it may be changed in place */
	const double *position;           /* x, y and z, or NULL if it has none */
	struct hygate_commands *commands; /* this thread's; hygate submits and frees it */
};

typedef void hygate_parallel_fn(const struct hygate_row *row, void *user);

/* At each HYGATE_TICK, calls `system` for each entity that has the plugin's own `component` and all of
 * `components`, which may be NULL. The entities are shared among 1 to 64 threads, in runs of 16, and the
 * worker waits for them. Their commands are then carried out in the order that one thread would have given.
 * Of this file's functions, `system` may call only hygate_commands_set() and hygate_commands_remove(). */
HYGATE_API hygate_handle hygate_register_parallel_system(struct hygate *hg, hygate_handle component,
							 const char *components, size_t threads,
							 hygate_parallel_fn *system, void *user);

#ifdef __cplusplus
}
#endif

#endif
