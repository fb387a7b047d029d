/* What the parts of the `hygate` table share. Those that take a lua_State are for inside hg_lua_run(). */
#pragma once

#include "base/text.h"
#include "decoders/schema/catalog.h"
#include "filters/lua/sandbox.h"
#include "filters/plugin/hygate_plugin.h"

/* One script on one worker. */
struct hg_lua_instance {
	struct hygate *hg;
	lua_State *L;
	char *path;
	uint64_t overruns_paid_ms; /* when those of all its hooks and timers are forgiven */
	struct hg_lua_callback *shutdown;

	/* The packet of the callback that is running. Handles made under another serial number are stale. */
	const struct hygate_packet *packet;
	struct hygate_packet *editable; /* the same, for a filter */
	uint64_t serial;
	struct hg_lua_undo *undo; /* from its first edit on */
};

static inline struct hg_lua_instance *hg_lua_instance(lua_State *L)
{
	return hg_lua_user(L);
}

static inline struct hygate *hg_lua_hygate(lua_State *L)
{
	return hg_lua_instance(L)->hg;
}

/* Raises hygate_error() unless ok. */
static inline void hg_lua_require(lua_State *L, bool ok)
{
	if (!ok)
		hg_lua_raise(L, "%s", hygate_error(hg_lua_hygate(L)));
}

/* A metatable that scripts can neither get nor change. It is left on the stack. */
static inline void hg_lua_define(lua_State *L, const char *name, const luaL_Reg *metamethods)
{
	luaL_newmetatable(L, name);
	luaL_setfuncs(L, metamethods, 0);
	lua_pushboolean(L, false);
	lua_setfield(L, -2, "__metatable");
}

/* An argument that is text without a NUL. */
static inline const char *hg_lua_check_text(lua_State *L, int at)
{
	struct hg_span text = hg_lua_check_span(L, at);

	luaL_argcheck(L, !memchr(text.p, 0, text.len), at, "it has a NUL byte");
	return (const char *)text.p;
}

/* Each adds its functions to the table on top. */
void hg_lua_open_callbacks(lua_State *L);
void hg_lua_open_players(lua_State *L);
void hg_lua_open_shared(lua_State *L);
void hg_lua_open_stored(lua_State *L);
/* Defines the type of a packet's handles. */
void hg_lua_open_packets(lua_State *L);
/* Defines the type of an entity's handles. */
void hg_lua_open_entities(lua_State *L);

/* Runs what was given to hygate.on_shutdown(), if anything. */
void hg_lua_call_shutdown(struct hg_lua_instance *instance);

/* When the overruns that a player's packets have caused are forgiven. */
struct hg_lua_overruns {
	uint64_t own_paid_ms;   /* in filters of what the player sent */
	uint64_t other_paid_ms; /* in watchers, and in filters of the server's packets */
};

/* NULL until the script has been given this player. */
struct hg_lua_overruns *hg_lua_player_overruns(struct hygate *hg, hygate_player id);
void hg_lua_push_player(lua_State *L, hygate_player id);
/* The first argument, a player who has not left. */
hygate_player hg_lua_check_player(lua_State *L);
void hg_lua_push_entity(lua_State *L, hygate_player player, hygate_entity id);
/* For a player's __index: pushes what the store has under the key nearest->wrong. False, with the store's
 * keys offered, if it is none of them. */
bool hg_lua_push_stored(lua_State *L, struct hg_nearest *nearest);
/* The instance's present packet. */
void hg_lua_push_packet(lua_State *L);
/* The JSON of a packet or a part of one. NULL if the value is something else. */
const char *hg_lua_part_json(lua_State *L, int at);
/* Pushes the value's JSON and returns it. type, which may be NULL, tells what its tables and strings stand
 * for. */
const char *hg_lua_push_json(lua_State *L, int at, const struct hg_type *type);
