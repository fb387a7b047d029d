/* Handles of a packet and its structs, arrays and maps. One holds a path and no pointer, so it stays right
 * through edits, and can tell when its callback is over. */
#include "filters/lua/binding.h"
#include "filters/lua/shape.h"

#define PART "packet"

enum { MAX_PATH_BYTES = 4096, ACCESS_STEPS = 10, EDIT_STEPS = 100 };

struct part {
	uint64_t serial;
	enum hygate_kind kind;
	char path[];
};

struct path {
	char text[MAX_PATH_BYTES];
};

static const struct hygate_packet *packet_of(lua_State *L)
{
	return hg_lua_instance(L)->packet;
}

static void push_part(lua_State *L, const char *path, enum hygate_kind kind)
{
	size_t size = strlen(path) + 1;
	struct part *part = lua_newuserdatauv(L, sizeof *part + size, 0);

	part->serial = hg_lua_instance(L)->serial;
	part->kind = kind;
	memcpy(part->path, path, size);
	luaL_setmetatable(L, PART);
}

void hg_lua_push_packet(lua_State *L)
{
	push_part(L, "", HYGATE_STRUCT);
}

static const struct part *check_part(lua_State *L, int at)
{
	const struct part *part = luaL_checkudata(L, at, PART);

	if (part->serial != hg_lua_instance(L)->serial)
		hg_lua_raise(L, "this packet is from a callback that has returned; keep its values instead");
	hg_lua_charge(L, ACCESS_STEPS);
	return part;
}

const char *hg_lua_part_json(lua_State *L, int at)
{
	if (!luaL_testudata(L, at, PART))
		return NULL;

	const char *json = hygate_get_json(packet_of(L), check_part(L, at)->path);

	hg_lua_require(L, json);
	hg_lua_charge(L, (int64_t)strlen(json) / 4);
	return json;
}

/* Pushes nothing, and returns false, if the path leads to no field. */
static bool push_value(lua_State *L, const char *path)
{
	const struct hygate_packet *packet = packet_of(L);
	enum hygate_kind kind = hygate_get_kind(packet, path);
	bool flag;
	int64_t integer;
	double number;
	size_t size;

	if (kind == HYGATE_INVALID)
		return false;
	if (kind == HYGATE_ABSENT) {
		lua_pushnil(L);
	} else if (kind == HYGATE_STRUCT || kind == HYGATE_ARRAY || kind == HYGATE_MAP) {
		push_part(L, path, kind);
	} else if (kind == HYGATE_BOOL && hygate_get_bool(packet, path, &flag)) {
		lua_pushboolean(L, flag);
	} else if (kind == HYGATE_INT && hygate_get_int(packet, path, &integer)) {
		lua_pushinteger(L, integer);
	} else if (kind == HYGATE_FLOAT && hygate_get_float(packet, path, &number)) {
		lua_pushnumber(L, number);
	} else {
		const char *text = hygate_get_text(packet, path, &size);

		hg_lua_require(L, text);
		lua_pushlstring(L, text, size);
	}
	return true;
}

static void extend(lua_State *L, struct path *path, const struct part *part, const char *before,
		   const char *name, const char *after)
{
	if (strlen(part->path) + strlen(before) + strlen(name) + strlen(after) >= sizeof path->text)
		hg_lua_raise(L, "the path to this value is over %d bytes", MAX_PATH_BYTES);
	stpcpy(stpcpy(stpcpy(stpcpy(path->text, part->path), before), name), after);
}

static void extend_by_position(lua_State *L, struct path *path, const struct part *part, lua_Integer index)
{
	char digits[24];

	snprintf(digits, sizeof digits, "%lld", index);
	extend(L, path, part, part->kind == HYGATE_MAP ? "[#" : "[", digits, "]");
}

static bool extend_by_key(lua_State *L, struct path *path, const struct part *part, const char *key)
{
	if (*key && strlen(key) <= 256 && !strpbrk(key, "]\"\\#")) {
		extend(L, path, part, "[", key, "]");
		return true;
	}
	for (size_t i = 0, count = hygate_get_count(packet_of(L), part->path); i < count; i++) {
		const char *other = hygate_get_key(packet_of(L), part->path, i);

		hg_lua_charge(L, ACCESS_STEPS);
		if (other && !strcmp(key, other))
			return extend_by_position(L, path, part, (lua_Integer)i), true;
	}
	return false;
}

/* The path of the key that is the second argument. False if there can be no such element. */
static bool extend_by_argument(lua_State *L, struct path *path, const struct part *part)
{
	if (part->kind == HYGATE_MAP)
		return extend_by_key(L, path, part, hg_lua_check_text(L, 2));
	if (part->kind == HYGATE_ARRAY) {
		if (lua_type(L, 2) != LUA_TNUMBER)
			hg_lua_raise(L, "%s is an array; it takes a number, from 1", part->path);

		lua_Integer index = luaL_checkinteger(L, 2);

		return index >= 1 && index <= INT32_MAX &&
		       (extend_by_position(L, path, part, index - 1), true);
	}

	const char *name = hg_lua_check_text(L, 2);

	if (!*name || strpbrk(name, ".[]"))
		hg_lua_raise(L, "\"%.80s\" is not the name of a field", name);
	extend(L, path, part, *part->path ? "." : "", name, "");
	return true;
}

static const struct hg_type *type_at(lua_State *L, const char *path, struct hg_nearest *nearest)
{
	return hg_lua_type_at(hg_lua_hygate(L), hygate_packet_player(packet_of(L)),
			      hygate_packet_name(packet_of(L)), path, nearest);
}

/* For a path that leads to no field here: returns only if it does in another build, or another member. */
static void require_elsewhere(lua_State *L, const struct part *part, const char *path)
{
	const char *type = hygate_get_type(packet_of(L), part->path);
	struct hg_nearest nearest = { .wrong = hg_lua_check_span(L, 2) };

	hg_lua_charge(L, EDIT_STEPS);
	if (part->kind == HYGATE_STRUCT && type && !type_at(L, path, NULL) && !type_at(L, path, &nearest))
		hg_lua_raise(L, "%s has no field \"%.80s\"%s", type, lua_tostring(L, 2),
			     hg_nearest_hint(&nearest));
}

static void push_about_packet(lua_State *L, const char *name)
{
	static const char *const verdicts[] = {
		[HYGATE_PASS] = "pass",
		[HYGATE_DROP] = "drop",
		[HYGATE_EDIT] = "edit",
		[HYGATE_KICK] = "kick",
	};
	const struct hygate_packet *packet = packet_of(L);

	if (!strcmp(name, "_name"))
		lua_pushstring(L, hygate_packet_name(packet));
	else if (!strcmp(name, "_category"))
		lua_pushstring(L, hygate_packet_category(packet));
	else if (!strcmp(name, "_id"))
		lua_pushinteger(L, hygate_packet_id(packet));
	else if (!strcmp(name, "_direction"))
		lua_pushstring(L, hygate_packet_direction(packet) == HYGATE_INBOUND ? "inbound" : "outbound");
	else if (!strcmp(name, "_size"))
		lua_pushinteger(L, (lua_Integer)hygate_packet_size(packet));
	else if (!strcmp(name, "_verdict"))
		lua_pushstring(L, verdicts[hygate_packet_verdict(packet)]);
	else if (!strcmp(name, "_rule"))
		lua_pushstring(L, *hygate_packet_rule(packet) ? hygate_packet_rule(packet) : NULL);
	else if (!strcmp(name, "_injected"))
		lua_pushboolean(L, hygate_packet_is_injected(packet));
	else if (!strcmp(name, "_protected"))
		lua_pushboolean(L, hygate_packet_is_protected(packet));
	else
		hg_lua_raise(L,
			     "a packet has no \"%.80s\"; it has _name, _category, _id, _direction, _size, "
			     "_verdict, _rule, "
			     "_injected, _protected and _type",
			     name);
}

static int get(lua_State *L)
{
	const struct part *part = check_part(L, 1);
	const char *name = part->kind == HYGATE_STRUCT ? luaL_checkstring(L, 2) : "";
	struct path path;

	if (!strcmp(name, "_type")) {
		lua_pushstring(L, hygate_get_type(packet_of(L), part->path));
	} else if (*name == '_' && !*part->path) {
		push_about_packet(L, name);
	} else if (!extend_by_argument(L, &path, part)) {
		lua_pushnil(L);
	} else if (!push_value(L, path.text)) {
		require_elsewhere(L, part, path.text);
		lua_pushnil(L);
	}
	return 1;
}

static bool store(lua_State *L, struct hygate_packet *packet, const char *path, int at)
{
	int whole;
	lua_Integer integer = lua_tointegerx(L, at, &whole);

	switch (lua_type(L, at)) {
	case LUA_TNIL:
		return hygate_set_absent(packet, path);
	case LUA_TBOOLEAN:
		return hygate_set_bool(packet, path, lua_toboolean(L, at));
	case LUA_TNUMBER:
		return whole ? hygate_set_int(packet, path, integer)
			     : hygate_set_float(packet, path, lua_tonumber(L, at));
	case LUA_TSTRING:
		return hygate_set_text(packet, path, lua_tostring(L, at), lua_rawlen(L, at));
	default:
		return hygate_set_json(packet, path, hg_lua_push_json(L, at, type_at(L, path, NULL)));
	}
}

static int set(lua_State *L)
{
	struct hg_lua_instance *instance = hg_lua_instance(L);
	const struct part *part = check_part(L, 1);
	struct path path;

	if (!instance->editable)
		hg_lua_raise(L, "a watcher cannot change a packet; use hygate.filter");
	if (!extend_by_argument(L, &path, part))
		hg_lua_raise(L, "%s cannot have an element \"%.80s\"", part->path, lua_tostring(L, 2));
	if (part->kind == HYGATE_STRUCT && hygate_get_kind(instance->packet, path.text) == HYGATE_INVALID) {
		require_elsewhere(L, part, path.text);
		return 0;
	}
	hg_lua_charge(L,
		      EDIT_STEPS + (int64_t)(hygate_packet_size(instance->packet) / HG_LUA_BYTES_PER_STEP));
	if (!instance->undo)
		instance->undo = hg_lua_undo_new(instance->editable);
	hg_lua_require(L, store(L, instance->editable, path.text, 3));
	return 0;
}

static int length(lua_State *L)
{
	const struct part *part = check_part(L, 1);

	lua_pushinteger(L, (lua_Integer)hygate_get_count(packet_of(L), part->path));
	return 1;
}

/* Pushes the key of the pair at this position, and gives the path of its value. */
static void push_key(lua_State *L, const struct part *part, lua_Integer index, struct path *path)
{
	const char *key =
		part->kind == HYGATE_ARRAY ? "" : hygate_get_key(packet_of(L), part->path, (size_t)index);
	const struct hg_type *map = part->kind == HYGATE_MAP ? type_at(L, part->path, NULL) : NULL;

	hg_lua_require(L, key);
	if (part->kind == HYGATE_STRUCT)
		extend(L, path, part, *part->path ? "." : "", key, "");
	else
		extend_by_position(L, path, part, index);
	if (part->kind == HYGATE_ARRAY)
		lua_pushinteger(L, index + 1);
	else if (!map || !map->key || map->key->kind != HG_INT || !lua_stringtonumber(L, key))
		lua_pushstring(L, key);
}

/* Its upvalue is the position. As in a table, a key without a value is not there. */
static int next_pair(lua_State *L)
{
	const struct part *part = check_part(L, 1);
	lua_Integer count = (lua_Integer)hygate_get_count(packet_of(L), part->path);
	struct path path;

	for (lua_Integer index = lua_tointeger(L, lua_upvalueindex(1)); index < count; index++) {
		lua_settop(L, 1);
		hg_lua_charge(L, ACCESS_STEPS);
		push_key(L, part, index, &path);
		hg_lua_require(L, push_value(L, path.text));
		if (!lua_isnil(L, -1)) {
			lua_pushinteger(L, index + 1);
			lua_replace(L, lua_upvalueindex(1));
			return 2;
		}
	}
	return 0;
}

static int pairs(lua_State *L)
{
	check_part(L, 1);
	lua_pushinteger(L, 0);
	lua_pushcclosure(L, next_pair, 1);
	lua_pushvalue(L, 1);
	return 2;
}

static int describe(lua_State *L)
{
	lua_pushstring(L, hg_lua_part_json(L, 1));
	return 1;
}

void hg_lua_open_packets(lua_State *L)
{
	static const luaL_Reg metamethods[] = {
		{ "__index", get },   { "__newindex", set },      { "__len", length },
		{ "__pairs", pairs }, { "__tostring", describe }, { NULL, NULL },
	};

	hg_lua_define(L, PART, metamethods);
	lua_pop(L, 1);
}
