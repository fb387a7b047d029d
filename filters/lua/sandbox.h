/* A Lua state that cannot wait, reach outside, or take more than its budgets. It belongs to one thread.
 *
 * Time is checked every 100 instructions and after library calls, so an operation on a string of many
 * megabytes can overshoot it. A garbage collection is not interrupted either, and chains of weak keys make
 * one slow. */
#pragma once

#include <lauxlib.h>
#include <lua.h>

#include "base/error.h"

enum {
	HG_LUA_MEMORY_BYTES = 32 << 20, /* of one state */
	HG_LUA_CALL_STEPS = 1000000,    /* instructions, and the library's work counted as such */
	HG_LUA_CALL_CPU_MS = 100,   /* for the few instructions that are slow, such as `<` on long strings */
	HG_LUA_SETUP_FACTOR = 20,   /* a script's top level gets this many calls' worth */
	HG_LUA_BYTES_PER_STEP = 32, /* allocated, copied or searched */
};

enum hg_lua_outcome { HG_LUA_DONE, HG_LUA_FAILED, HG_LUA_OVER_BUDGET };

/* Has no globals until hg_lua_open_library(). Messages name `path`, which is borrowed. */
lua_State *hg_lua_new(const char *path, void *user);
void hg_lua_free(lua_State *L);
void *hg_lua_user(lua_State *L);

/* Calls body with one argument, `arg` as a light userdata, and `factor` times a call's budget. This is the
 * only way in: all other use of the state happens inside a body. A call inside another shares that one's
 * budget. A failure is put as "FILE:LINE: what", with `line` where Lua knows of none. */
enum hg_lua_outcome hg_lua_run(lua_State *L, lua_CFunction body, void *arg, int factor, int line,
			       struct hg_error *err);

/* These are for inside a body, and may raise an error. */

/* Pushes the function that is this text. */
void hg_lua_compile(lua_State *L, struct hg_span source);
/* Takes steps off the budget. Once it is spent, this and every further instruction raise an error. */
void hg_lua_charge(lua_State *L, int64_t steps);
/* The line of the script that is running, or 0. */
int hg_lua_line(lua_State *L);
/* The part of the standard library that is safe, with its loops charged for. */
void hg_lua_open_library(lua_State *L);
/* Sets find, match, gmatch and gsub in the table on top, as versions that are charged for each step. */
void hg_lua_open_patterns(lua_State *L);

/* luaL_error() with all of printf's formats. */
_Noreturn void hg_lua_raise(lua_State *L, const char *format, ...) HG_PRINTF(2);

static inline struct hg_span hg_lua_check_span(lua_State *L, int at)
{
	size_t len;
	const char *text = luaL_checklstring(L, at, &len);

	return hg_span(text, len);
}

static inline void hg_lua_push_span(lua_State *L, struct hg_span text)
{
	lua_pushlstring(L, (const char *)text.p, text.len);
}
