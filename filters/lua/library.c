/* Lua's standard library, less what waits or reaches outside. The count hook sees no loop in C, and Lua turns
 * it off in places, so the functions that lead to either are wrapped. A wrapper's upvalue is the original. */
#include <lualib.h>

#include "filters/lua/sandbox.h"

static int call_original(lua_State *L)
{
	return lua_tocfunction(L, lua_upvalueindex(1))(L);
}

static void charge_range(lua_State *L, lua_Integer first, lua_Integer last)
{
	if (first <= last)
		hg_lua_charge(L, (int64_t)HG_MIN((uint64_t)last - (uint64_t)first, (uint64_t)INT32_MAX));
}

/* For a function whose time goes with what it is given or returns, which memory bounds. */
static int linear(lua_State *L)
{
	int count = call_original(L);

	hg_lua_charge(L, count);
	return count;
}

/* __len could give the wrapper one length, and the original another. */
static lua_Integer steady_length(lua_State *L)
{
	if (lua_istable(L, 1) && luaL_getmetafield(L, 1, "__len") != LUA_TNIL)
		luaL_argerror(L, 1, "a table with __len is not supported");
	luaL_argexpected(L, lua_istable(L, 1) || lua_isuserdata(L, 1), 1, "table");
	return luaL_len(L, 1);
}

static int string_rep(lua_State *L)
{
	charge_range(L, 0, luaL_checkinteger(L, 2) / 4);
	return call_original(L);
}

static int table_concat(lua_State *L)
{
	charge_range(L, luaL_optinteger(L, 3, 1), luaL_optinteger(L, 4, steady_length(L)));
	return call_original(L);
}

static int table_insert(lua_State *L)
{
	if (lua_gettop(L) > 2)
		charge_range(L, luaL_checkinteger(L, 2), steady_length(L));
	return call_original(L);
}

static int table_remove(lua_State *L)
{
	if (!lua_isnoneornil(L, 2))
		charge_range(L, luaL_checkinteger(L, 2), steady_length(L));
	return call_original(L);
}

static int table_move(lua_State *L)
{
	charge_range(L, luaL_checkinteger(L, 2), luaL_checkinteger(L, 3));
	return call_original(L);
}

static int compare(lua_State *L)
{
	hg_lua_charge(L, 4);
	if (lua_isnil(L, lua_upvalueindex(1))) {
		lua_pushboolean(L, lua_compare(L, 1, 2, LUA_OPLT));
	} else {
		lua_pushvalue(L, lua_upvalueindex(1));
		lua_insert(L, 1);
		lua_call(L, 2, 1);
	}
	return 1;
}

static int table_sort(lua_State *L)
{
	lua_settop(L, 2);
	if (!lua_isnil(L, 2))
		luaL_checktype(L, 2, LUA_TFUNCTION);
	lua_pushcclosure(L, compare, 1);
	return call_original(L);
}

/* A finalizer runs without the hook. Only a __gc that is there now makes one. */
static int set_metatable(lua_State *L)
{
	if (lua_istable(L, 2)) {
		lua_pushliteral(L, "__gc");
		luaL_argcheck(L, lua_rawget(L, 2) == LUA_TNIL, 2, "__gc is not supported");
		lua_pop(L, 1);
	}
	return call_original(L);
}

/* The handler of an error that the hook raised would run without the hook. */
static int handle_within_budget(lua_State *L)
{
	hg_lua_charge(L, 1);
	lua_pushvalue(L, lua_upvalueindex(1));
	lua_insert(L, 1);
	lua_call(L, 1, 1);
	return 1;
}

/* An error in a handler calls the handler again, so this one may not let any out. */
static int handle(lua_State *L)
{
	lua_pushvalue(L, lua_upvalueindex(1));
	lua_insert(L, 1);
	lua_pcall(L, 1, 1, 0);
	return 1;
}

static int call_with_handler(lua_State *L)
{
	luaL_checktype(L, 2, LUA_TFUNCTION);
	lua_pushvalue(L, 2);
	lua_pushcclosure(L, handle_within_budget, 1);
	lua_pushcclosure(L, handle, 1);
	lua_replace(L, 2);
	return call_original(L);
}

static int end_coroutine(lua_State *L, int status, lua_KContext context)
{
	(void)context;
	return status == LUA_OK || status == LUA_YIELD ? lua_gettop(L) : lua_error(L);
}

/* A coroutine that the hook's error kills keeps its hook off, and its __close methods would then run
 * unbounded. A protected call around its body closes them first, with the hook on. */
static int run_coroutine(lua_State *L)
{
	lua_pushvalue(L, lua_upvalueindex(1));
	lua_insert(L, 1);
	return end_coroutine(L, lua_pcallk(L, lua_gettop(L) - 1, LUA_MULTRET, 0, 0, end_coroutine), 0);
}

static int new_coroutine(lua_State *L)
{
	luaL_checktype(L, 1, LUA_TFUNCTION);
	/* It may end before its own count of instructions first calls the hook. */
	hg_lua_charge(L, 100);
	lua_settop(L, 1);
	lua_pushcclosure(L, run_coroutine, 1);
	return call_original(L);
}

/* The local time zone is read from the disk. */
static int os_date(lua_State *L)
{
	const char *format = luaL_optstring(L, 1, "%c");

	lua_settop(L, 2);
	lua_pushfstring(L, "!%s", format + (*format == '!'));
	lua_replace(L, 1);
	return linear(L);
}

static int os_time(lua_State *L)
{
	luaL_argcheck(L, lua_isnoneornil(L, 1), 1, "only the present time is supported");
	return call_original(L);
}

static const luaL_Reg libraries[] = {
	{ LUA_GNAME, luaopen_base }, { "string", luaopen_string }, { "table", luaopen_table },
	{ "math", luaopen_math },    { "utf8", luaopen_utf8 },     { "coroutine", luaopen_coroutine },
	{ "os", luaopen_os },
};

/* Without a wrapper, the function is taken away. */
static const struct change {
	const char *library, *names[8];
	lua_CFunction wrapper;
} changes[] = {
	{ LUA_GNAME, { "collectgarbage", "dofile", "load", "loadfile", "print", "warn" }, NULL },
	{ LUA_GNAME, { "tonumber" }, linear },
	{ LUA_GNAME, { "setmetatable" }, set_metatable },
	{ LUA_GNAME, { "xpcall" }, call_with_handler },
	{ "string", { "dump" }, NULL },
	{ "string", { "byte", "format", "lower", "pack", "packsize", "reverse", "unpack", "upper" }, linear },
	{ "string", { "rep" }, string_rep },
	{ "table", { "concat" }, table_concat },
	{ "table", { "insert" }, table_insert },
	{ "table", { "move" }, table_move },
	{ "table", { "remove" }, table_remove },
	{ "table", { "sort" }, table_sort },
	{ "table", { "unpack" }, linear },
	{ "utf8", { "codepoint", "len", "offset" }, linear },
	{ "coroutine", { "create", "wrap" }, new_coroutine },
	{ "os", { "clock", "execute", "exit", "getenv", "remove", "rename", "setlocale", "tmpname" }, NULL },
	{ "os", { "date" }, os_date },
	{ "os", { "time" }, os_time },
};

static void apply(lua_State *L, const struct change *change)
{
	lua_getglobal(L, change->library);
	for (size_t i = 0; i < HG_COUNT(change->names) && change->names[i]; i++) {
		if (change->wrapper) {
			lua_getfield(L, -1, change->names[i]);
			lua_pushcclosure(L, change->wrapper, 1);
		} else {
			lua_pushnil(L);
		}
		lua_setfield(L, -2, change->names[i]);
	}
	lua_pop(L, 1);
}

void hg_lua_open_library(lua_State *L)
{
	for (size_t i = 0; i < HG_COUNT(libraries); i++) {
		luaL_requiref(L, libraries[i].name, libraries[i].func, true);
		lua_pop(L, 1);
	}
	for (size_t i = 0; i < HG_COUNT(changes); i++)
		apply(L, &changes[i]);
	lua_getglobal(L, "string");
	hg_lua_open_patterns(L);
	lua_pop(L, 1);
}
