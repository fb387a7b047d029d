/* hygate.shared. An integer is kept in decimal, for hygate_shared_add(); other values start with a tag. */
#include <stdlib.h>

#include "filters/lua/binding.h"

enum { TAG_TEXT = 's', TAG_FLOAT = 'n', TAG_TRUE = 't', TAG_FALSE = 'f', ACCESS_STEPS = 20 };

static const char *check_key(lua_State *L, int at)
{
	hg_lua_charge(L, ACCESS_STEPS);
	return hg_lua_check_text(L, at);
}

static int get(lua_State *L)
{
	size_t size;
	const char *value = hygate_shared_get(hg_lua_hygate(L), check_key(L, 2), &size);
	lua_Number number;

	if (!value) {
		lua_pushnil(L);
	} else if (*value == TAG_TEXT) {
		lua_pushlstring(L, value + 1, size - 1);
	} else if (*value == TAG_FLOAT) {
		memcpy(&number, value + 1, sizeof number);
		lua_pushnumber(L, number);
	} else if (*value == TAG_TRUE || *value == TAG_FALSE) {
		lua_pushboolean(L, *value == TAG_TRUE);
	} else {
		lua_pushinteger(L, strtoll(value, NULL, 10));
	}
	return 1;
}

static void push_stored_form(lua_State *L, int at)
{
	lua_Number number = lua_tonumber(L, at);

	if (lua_isinteger(L, at)) {
		lua_pushfstring(L, "%I", lua_tointeger(L, at));
	} else if (lua_isboolean(L, at)) {
		lua_pushfstring(L, "%c", lua_toboolean(L, at) ? TAG_TRUE : TAG_FALSE);
	} else if (lua_isstring(L, at)) {
		bool is_text = lua_type(L, at) == LUA_TSTRING;

		lua_pushfstring(L, "%c", is_text ? TAG_TEXT : TAG_FLOAT);
		hg_lua_push_span(L, is_text ? hg_lua_check_span(L, at) : hg_span(&number, sizeof number));
		lua_concat(L, 2);
	} else {
		hg_lua_raise(L, "hygate.shared holds strings, numbers and booleans, not a %s",
			     luaL_typename(L, at));
	}
}

static int set(lua_State *L)
{
	const char *key = check_key(L, 2);

	if (lua_isnil(L, 3)) {
		hygate_shared_delete(hg_lua_hygate(L), key);
		return 0;
	}
	push_stored_form(L, 3);
	hg_lua_require(L, hygate_shared_set(hg_lua_hygate(L), key, lua_tostring(L, -1), lua_rawlen(L, -1)));
	return 0;
}

static int add(lua_State *L)
{
	int64_t sum = 0;

	hg_lua_require(L,
		       hygate_shared_add(hg_lua_hygate(L), check_key(L, 1), luaL_optinteger(L, 2, 1), &sum));
	lua_pushinteger(L, sum);
	return 1;
}

void hg_lua_open_shared(lua_State *L)
{
	static const luaL_Reg metamethods[] = { { "__index", get }, { "__newindex", set }, { NULL, NULL } };

	lua_newuserdatauv(L, 0, 0);
	hg_lua_define(L, "shared table", metamethods);
	lua_setmetatable(L, -2);
	lua_setfield(L, -2, "shared");
	lua_pushcfunction(L, add);
	lua_setfield(L, -2, "shared_add");
}
