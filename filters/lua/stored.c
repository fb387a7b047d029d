/* hygate.stored. Its values are kept as JSON. */
#include <jansson.h>
#include <stdlib.h>

#include "filters/lua/binding.h"

enum { ACCESS_STEPS = 200 };

/* The text goes through a userdata, because a Lua error while the JSON is held would leak it. */
static int get(lua_State *L)
{
	const char *json = hygate_stored_get(hg_lua_hygate(L), hg_lua_check_text(L, 2));

	hg_lua_charge(L, ACCESS_STEPS);
	if (!json)
		return 0;

	char *text = lua_newuserdatauv(L, strlen(json), 0);
	json_t *value = json_loads(json, JSON_DECODE_ANY, NULL);
	bool is_text = json_is_string(value);
	size_t len = json_string_length(value);

	if (is_text)
		memcpy(text, json_string_value(value), len);
	else if (json_is_integer(value))
		lua_pushinteger(L, json_integer_value(value));
	else if (json_is_real(value))
		lua_pushnumber(L, json_real_value(value));
	else if (json_is_boolean(value))
		lua_pushboolean(L, json_is_true(value));
	else
		lua_pushnil(L);
	json_decref(value);
	if (is_text)
		lua_pushlstring(L, text, len);
	return 1;
}

/* NULL for what JSON cannot hold. */
static json_t *to_json(lua_State *L, int at)
{
	switch (lua_type(L, at)) {
	case LUA_TBOOLEAN:
		return json_boolean(lua_toboolean(L, at));
	case LUA_TNUMBER:
		return lua_isinteger(L, at) ? json_integer(lua_tointeger(L, at))
					    : json_real(lua_tonumber(L, at));
	case LUA_TSTRING:
		hg_lua_charge(L, (int64_t)(lua_rawlen(L, at) / HG_LUA_BYTES_PER_STEP));
		return json_string(hg_lua_check_text(L, at));
	default:
		return NULL;
	}
}

static int set(lua_State *L)
{
	const char *key = hg_lua_check_text(L, 2);

	hg_lua_charge(L, ACCESS_STEPS);

	json_t *value = to_json(L, 3);

	if (!value && !lua_isnil(L, 3))
		hg_lua_raise(L, "hygate.stored holds UTF-8 strings, finite numbers and booleans, not this %s",
			     luaL_typename(L, 3));

	char *json = value ? json_dumps(value, JSON_ENCODE_ANY) : NULL;
	bool ok = hygate_stored_set(hg_lua_hygate(L), key, json);

	free(json);
	json_decref(value);
	hg_lua_require(L, ok);
	return 0;
}

void hg_lua_open_stored(lua_State *L)
{
	static const luaL_Reg metamethods[] = { { "__index", get }, { "__newindex", set }, { NULL, NULL } };

	lua_newuserdatauv(L, 0, 0);
	hg_lua_define(L, "stored table", metamethods);
	lua_setmetatable(L, -2);
	lua_setfield(L, -2, "stored");
}
