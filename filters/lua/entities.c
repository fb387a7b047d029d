/* Entities' handles, and what a player's handle reads from the store. What is not known is nil. */
#include <math.h>

#include "filters/lua/binding.h"

#define ENTITY "entity"

enum { READ_STEPS = 20, BLOCK_STEPS = 100 };

/* It holds no pointer, so a script may keep it. */
struct entity {
	hygate_player player;
	hygate_entity id;
};

void hg_lua_push_entity(lua_State *L, hygate_player player, hygate_entity id)
{
	*(struct entity *)lua_newuserdatauv(L, sizeof(struct entity), 0) = (struct entity){ player, id };
	luaL_setmetatable(L, ENTITY);
}

static void push_text(lua_State *L, struct entity entity, int what)
{
	size_t size;
	const char *text = hygate_entity_text(hg_lua_hygate(L), entity.player, entity.id, what, &size);

	if (text)
		lua_pushlstring(L, text, size);
	else
		lua_pushnil(L);
}

static void push_number(lua_State *L, struct entity entity, int what)
{
	double number;

	if (hygate_entity_number(hg_lua_hygate(L), entity.player, entity.id, what, &number))
		lua_pushnumber(L, number);
	else
		lua_pushnil(L);
}

static void push_position(lua_State *L, struct entity entity, int first)
{
	static const char *const axes[] = { "x", "y", "z" };

	lua_createtable(L, 0, HG_COUNT(axes));
	for (int i = 0; i < (int)HG_COUNT(axes); i++) {
		push_number(L, entity, first + i);
		if (lua_isnil(L, -1))
			return;
		lua_setfield(L, -2, axes[i]);
	}
}

static void push_movement(lua_State *L, struct entity entity, int unused)
{
	struct hygate *hg = hg_lua_hygate(L);
	const char *flag;
	bool set;

	(void)unused;
	lua_pushnil(L);
	for (size_t i = 0; (flag = hygate_flag_name(hg, entity.player, i)) &&
			   hygate_entity_flag(hg, entity.player, entity.id, flag, &set);
	     i++) {
		hg_lua_charge(L, READ_STEPS);
		if (!i)
			lua_newtable(L);
		lua_pushboolean(L, set);
		lua_setfield(L, -2, flag);
	}
}

/* What a player has too, as that of their own entity. Each leaves its value on top. */
static const struct property {
	const char *name;
	void (*push)(lua_State *L, struct entity entity, int what);
	int what;
} properties[] = {
	{ "model", push_text, HYGATE_MODEL },     { "state", push_text, HYGATE_STATE },
	{ "scale", push_number, HYGATE_SCALE },   { "speed", push_number, HYGATE_SPEED },
	{ "health", push_number, HYGATE_HEALTH }, { "max_health", push_number, HYGATE_MAX_HEALTH },
	{ "position", push_position, HYGATE_X },  { "movement", push_movement, 0 },
};

static const struct property *find_property(struct hg_span key)
{
	for (size_t i = 0; i < HG_COUNT(properties); i++)
		if (hg_span_is(key, properties[i].name))
			return &properties[i];
	return NULL;
}

/* One that is not a method is called to read it. */
struct member {
	const char *name;
	lua_CFunction function;
	bool is_method;
};

/* False, with these and the properties offered, if none is named nearest->wrong. */
static bool push_member(lua_State *L, const struct member *members, struct hg_nearest *nearest)
{
	for (const struct member *member = members; member->name; member++) {
		if (!hg_span_is(nearest->wrong, member->name))
			continue;
		if (member->is_method)
			lua_pushcfunction(L, member->function);
		else
			member->function(L);
		return true;
	}
	for (; members->name; members++)
		hg_nearest_offer(nearest, members->name);
	for (size_t i = 0; i < HG_COUNT(properties); i++)
		hg_nearest_offer(nearest, properties[i].name);
	return false;
}

static struct entity check_entity(lua_State *L)
{
	hg_lua_charge(L, READ_STEPS);
	return *(const struct entity *)luaL_checkudata(L, 1, ENTITY);
}

static int entity_id(lua_State *L)
{
	lua_pushinteger(L, check_entity(L).id);
	return 1;
}

static int entity_name(lua_State *L)
{
	push_text(L, check_entity(L), HYGATE_NAME);
	return 1;
}

static int entity_present(lua_State *L)
{
	struct entity entity = check_entity(L);

	lua_pushboolean(L, hygate_entity_has(hg_lua_hygate(L), entity.player, entity.id, NULL));
	return 1;
}

static int entity_own(lua_State *L)
{
	struct entity entity = check_entity(L);
	hygate_entity own;

	lua_pushboolean(L, hygate_own_entity(hg_lua_hygate(L), entity.player, &own) && own == entity.id);
	return 1;
}

static int entity_has(lua_State *L)
{
	struct entity entity = check_entity(L);

	lua_pushboolean(
		L, hygate_entity_has(hg_lua_hygate(L), entity.player, entity.id, hg_lua_check_text(L, 2)));
	return 1;
}

static int entity_json(lua_State *L)
{
	struct entity entity = check_entity(L);
	const char *json =
		hygate_entity_json(hg_lua_hygate(L), entity.player, entity.id, hg_lua_check_text(L, 2));

	hg_lua_charge(L, json ? (int64_t)strlen(json) / 4 : 0);
	lua_pushstring(L, json);
	return 1;
}

static int entity_get(lua_State *L)
{
	static const struct member members[] = {
		{ "id", entity_id, false },
		{ "name", entity_name, false },
		{ "present", entity_present, false },
		{ "own", entity_own, false },
		{ "has", entity_has, true },
		{ "json", entity_json, true },
		{ 0 },
	};
	struct hg_nearest nearest = { .wrong = hg_lua_check_span(L, 2) };
	const struct property *property = find_property(nearest.wrong);

	if (property)
		property->push(L, check_entity(L), property->what);
	else if (!push_member(L, members, &nearest))
		hg_lua_raise(L, "an entity has no \"%.80s\"%s", lua_tostring(L, 2),
			     hg_nearest_hint(&nearest));
	return 1;
}

static int entity_set(lua_State *L)
{
	hg_lua_raise(L, "an entity cannot be changed; keep your own values in player.data, under entity.id");
}

static int entity_equals(lua_State *L)
{
	const struct entity *a = luaL_testudata(L, 1, ENTITY), *b = luaL_testudata(L, 2, ENTITY);

	lua_pushboolean(L, a && b && a->player == b->player && a->id == b->id);
	return 1;
}

static int entity_describe(lua_State *L)
{
	lua_pushfstring(L, "entity %d", (int)check_entity(L).id);
	return 1;
}

void hg_lua_open_entities(lua_State *L)
{
	static const luaL_Reg metamethods[] = {
		{ "__index", entity_get },
		{ "__newindex", entity_set },
		{ "__eq", entity_equals },
		{ "__tostring", entity_describe },
		{ NULL, NULL },
	};

	hg_lua_define(L, ENTITY, metamethods);
	lua_pop(L, 1);
}

static int player_entity(lua_State *L)
{
	struct hygate *hg = hg_lua_hygate(L);
	hygate_player player = hg_lua_check_player(L);
	lua_Integer wanted = luaL_optinteger(L, 2, 0);
	hygate_entity id = (hygate_entity)wanted;
	bool named = lua_isnoneornil(L, 2) ? hygate_own_entity(hg, player, &id) : id == wanted;

	hg_lua_charge(L, READ_STEPS);
	if (named && hygate_entity_has(hg, player, id, NULL))
		hg_lua_push_entity(L, player, id);
	else
		lua_pushnil(L);
	return 1;
}

static int player_entities(lua_State *L)
{
	hygate_player player = hg_lua_check_player(L);
	size_t count = hygate_entities(hg_lua_hygate(L), player, NULL, 0);

	hg_lua_charge(L, READ_STEPS + 5 * (int64_t)count);

	hygate_entity *ids = lua_newuserdatauv(L, count * sizeof *ids, 0);

	hygate_entities(hg_lua_hygate(L), player, ids, count);
	lua_createtable(L, (int)count, 0);
	for (size_t i = 0; i < count; i++) {
		hg_lua_push_entity(L, player, ids[i]);
		lua_rawseti(L, -2, (lua_Integer)i + 1);
	}
	return 1;
}

static int player_entity_count(lua_State *L)
{
	hg_lua_charge(L, READ_STEPS);
	lua_pushinteger(L, (lua_Integer)hygate_entities(hg_lua_hygate(L), hg_lua_check_player(L), NULL, 0));
	return 1;
}

/* A position may be a peer's, so one that no block has is no error. */
static int player_block(lua_State *L)
{
	hygate_player player = hg_lua_check_player(L);
	int32_t place[3];
	bool fits = true;

	hg_lua_charge(L, BLOCK_STEPS);
	for (int i = 0; i < 3; i++) {
		double at = floor(luaL_checknumber(L, 2 + i));

		fits = fits && at >= INT32_MIN && at <= INT32_MAX;
		place[i] = fits ? (int32_t)at : 0;
	}
	lua_pushstring(L, fits ? hygate_block(hg_lua_hygate(L), player, place[0], place[1], place[2]) : NULL);
	return 1;
}

static int player_ping(lua_State *L)
{
	double ms;

	if (hygate_ping_ms(hg_lua_hygate(L), hg_lua_check_player(L), &ms))
		lua_pushnumber(L, ms);
	else
		lua_pushnil(L);
	return 1;
}

bool hg_lua_push_stored(lua_State *L, struct hg_nearest *nearest)
{
	static const struct member members[] = {
		{ "ping", player_ping, false },    { "entity_count", player_entity_count, false },
		{ "entity", player_entity, true }, { "entities", player_entities, true },
		{ "block", player_block, true },   { 0 },
	};
	const struct property *property = find_property(nearest->wrong);

	if (!property)
		return push_member(L, members, nearest);

	struct entity own = { .player = hg_lua_check_player(L) };

	hg_lua_charge(L, READ_STEPS);
	if (hygate_own_entity(hg_lua_hygate(L), own.player, &own.id))
		property->push(L, own, property->what);
	else
		lua_pushnil(L);
	return true;
}
