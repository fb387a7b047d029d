/* Lua values as the JSON that hygate_plugin.h takes. It is checked there; the type only settles what Lua
 * leaves open: whether a table is a struct, an array or a map, and whether a string is text or bytes. */
#include <math.h>

#include "base/text.h"
#include "filters/lua/binding.h"

enum { MAX_DEPTH = 64, MAX_BYTES = 1 << 20, VALUE_STEPS = 10 };

/* The text is in a userdata, which an error leaves to the collector. luaL_Buffer would need the top of the
 * stack, and so does lua_next(). */
struct writer {
	lua_State *L;
	int box_at, depth;
	char *text;
	size_t len, room;
};

static void put_bytes(struct writer *w, const char *bytes, size_t len)
{
	if (len > MAX_BYTES - w->len)
		hg_lua_raise(w->L, "the value is over %d MiB as JSON", MAX_BYTES >> 20);
	if (w->len + len > w->room) {
		w->room = 2 * (w->len + len);
		w->text = memcpy(lua_newuserdatauv(w->L, w->room, 0), w->text, w->len);
		lua_replace(w->L, w->box_at);
	}
	memcpy(w->text + w->len, bytes, len);
	w->len += len;
}

static void put(struct writer *w, const char *text)
{
	put_bytes(w, text, strlen(text));
}

static void put_string(struct writer *w, struct hg_span text, bool as_hex)
{
	hg_lua_charge(w->L, (int64_t)HG_MIN(text.len, MAX_BYTES) / 4);
	put(w, "\"");
	for (size_t i = 0; i < text.len; i++) {
		uint8_t c = text.p[i];
		char escape[] = {
			'\\', 'u', '0', '0', "0123456789abcdef"[c >> 4], "0123456789abcdef"[c & 15]
		};

		if (as_hex)
			put_bytes(w, escape + 4, 2);
		else if (c < ' ' || c == '"' || c == '\\')
			put_bytes(w, escape, sizeof escape);
		else
			put_bytes(w, (const char *)&c, 1);
	}
	put(w, "\"");
}

static void put_number(struct writer *w, int at, const struct hg_type *type)
{
	int whole;
	long long integer = lua_tointegerx(w->L, at, &whole);
	double number = lua_tonumber(w->L, at);
	char text[40];

	if (lua_isinteger(w->L, at) || (whole && !(type && type->kind == HG_FLOAT)))
		snprintf(text, sizeof text, "%lld", integer);
	else if (isfinite(number))
		snprintf(text, sizeof text, "%.17e", number);
	else
		snprintf(text, sizeof text, "\"%s\"",
			 isnan(number) ? "NaN"
			 : number > 0  ? "Infinity"
				       : "-Infinity");
	put(w, text);
}

static void put_value(struct writer *w, int at, const struct hg_type *type);

static void put_array(struct writer *w, int at, const struct hg_type *type)
{
	lua_Unsigned count = lua_rawlen(w->L, at), keys = 0;

	for (lua_pushnil(w->L); lua_next(w->L, at); lua_pop(w->L, 1), keys++) {
		hg_lua_charge(w->L, 1);
		if (!lua_isinteger(w->L, -2) || (lua_Unsigned)lua_tointeger(w->L, -2) - 1 >= count)
			hg_lua_raise(w->L, "expected a list, with the keys 1, 2, 3 and so on");
	}
	put(w, "[");
	for (lua_Unsigned i = 1; i <= count; i++) {
		put(w, i > 1 ? "," : "");
		lua_rawgeti(w->L, at, (lua_Integer)i);
		put_value(w, lua_gettop(w->L), type ? type->element : NULL);
		lua_pop(w->L, 1);
	}
	put(w, "]");
}

static void put_map(struct writer *w, int at, const struct hg_type *type)
{
	const char *opener = "[";

	put(w, "[");
	for (lua_pushnil(w->L); lua_next(w->L, at); lua_pop(w->L, 1), opener = ",[") {
		put(w, opener);
		put_value(w, lua_gettop(w->L) - 1, type->key);
		put(w, ",");
		put_value(w, lua_gettop(w->L), type->element);
		put(w, "]");
	}
	put(w, "]");
}

static const struct hg_type *named_member(lua_State *L, int at, const struct hg_type *type)
{
	lua_pushliteral(L, "_type");

	const struct hg_choice *member =
		lua_rawget(L, at) == LUA_TSTRING ? hg_type_choice(type, lua_tostring(L, -1)) : NULL;

	lua_pop(L, 1);
	return member ? member->type : NULL;
}

static void put_struct(struct writer *w, int at, const struct hg_type *type)
{
	const char *separator = "";

	if (type && type->kind == HG_UNION)
		type = named_member(w->L, at, type);
	put(w, "{");
	for (lua_pushnil(w->L); lua_next(w->L, at); lua_pop(w->L, 1), separator = ",") {
		if (lua_type(w->L, -2) != LUA_TSTRING)
			hg_lua_raise(w->L, "expected a table whose keys are the names of fields");

		struct hg_span name = hg_lua_check_span(w->L, -2);
		const struct hg_field *field = hg_type_field_span(type, name);

		put(w, separator);
		put_string(w, hg_span_is(name, "_type") ? hg_span_of("$type") : name, false);
		put(w, ":");
		put_value(w, lua_gettop(w->L), field ? field->type : NULL);
	}
	put(w, "}");
}

static void put_table(struct writer *w, int at, const struct hg_type *type)
{
	if (++w->depth > MAX_DEPTH)
		hg_lua_raise(w->L, "tables are nested more than %d deep; does one hold itself?", MAX_DEPTH);
	luaL_checkstack(w->L, 8, NULL);
	if (type && type->kind == HG_MAP)
		put_map(w, at, type);
	else if (type ? type->kind == HG_ARRAY : lua_rawlen(w->L, at) > 0)
		put_array(w, at, type);
	else
		put_struct(w, at, type);
	w->depth--;
}

static void put_value(struct writer *w, int at, const struct hg_type *type)
{
	const char *json;

	hg_lua_charge(w->L, VALUE_STEPS);
	if (lua_isnil(w->L, at))
		put(w, "null");
	else if (lua_isboolean(w->L, at))
		put(w, lua_toboolean(w->L, at) ? "true" : "false");
	else if (lua_type(w->L, at) == LUA_TNUMBER)
		put_number(w, at, type);
	else if (lua_isstring(w->L, at))
		put_string(w, hg_lua_check_span(w->L, at), type && type->kind == HG_BYTES);
	else if (lua_istable(w->L, at))
		put_table(w, at, type);
	else if ((json = hg_lua_part_json(w->L, at)))
		put(w, json);
	else
		hg_lua_raise(w->L, "a packet cannot hold a %s", luaL_typename(w->L, at));
}

const char *hg_lua_push_json(lua_State *L, int at, const struct hg_type *type)
{
	char first[256];

	lua_pushnil(L);

	struct writer w = { .L = L, .box_at = lua_gettop(L), .text = first, .room = sizeof first };

	put_value(&w, at, type);
	lua_pushlstring(L, w.text, w.len);
	lua_replace(L, w.box_at);
	return lua_tostring(L, -1);
}
