/* Players' handles, sending and moderating. */
#include <math.h>

#include "filters/lua/binding.h"
#include "filters/lua/shape.h"

#define PLAYER "player"

enum { SEND_STEPS = 200, MODERATE_STEPS = 2000, MAX_LINE_BYTES = 4096 };

/* A userdata whose value is player.data. There is one for each player, so that it can be a table's key: it is
 * the player's data in the host, and until the host releases it, the registry has it under its address. */
struct player {
	hygate_player id;
	bool left;
	struct hg_lua_overruns overruns;
};

static void release(struct hygate *hg, void *data)
{
	lua_State *L = ((struct hg_lua_instance *)hygate_data(hg))->L;

	((struct player *)data)->left = true;
	lua_pushnil(L);
	lua_rawsetp(L, LUA_REGISTRYINDEX, data);
}

struct hg_lua_overruns *hg_lua_player_overruns(struct hygate *hg, hygate_player id)
{
	struct player *player = hygate_player_data(hg, id);

	return player ? &player->overruns : NULL;
}

void hg_lua_push_player(lua_State *L, hygate_player id)
{
	struct hygate *hg = hg_lua_hygate(L);
	struct player *player = hygate_player_data(hg, id);

	if (player) {
		lua_rawgetp(L, LUA_REGISTRYINDEX, player);
		return;
	}
	player = lua_newuserdatauv(L, sizeof *player, 1);
	*player = (struct player){ .id = id };
	luaL_setmetatable(L, PLAYER);
	lua_newtable(L);
	lua_setiuservalue(L, -2, 1);
	lua_pushvalue(L, -1);
	lua_rawsetp(L, LUA_REGISTRYINDEX, player);
	if (!hygate_player_set_data(hg, id, player, release))
		release(hg, player);
}

hygate_player hg_lua_check_player(lua_State *L)
{
	const struct player *player = luaL_checkudata(L, 1, PLAYER);

	if (player->left)
		hg_lua_raise(L, "this player has left; test player.connected first");
	return player->id;
}

/* Not an error, or a player who can fill a queue could make a filter fail before it drops. */
static int outcome(lua_State *L, bool ok, const char *failure)
{
	struct hg_lua_instance *instance = hg_lua_instance(L);

	lua_pushboolean(L, ok);
	if (ok)
		return 1;
	lua_pushstring(L, hygate_error(instance->hg));
	hygate_log(instance->hg, HYGATE_WARNING, "%s:%d: %s: %s", instance->path, hg_lua_line(L), failure,
		   lua_tostring(L, -1));
	return 2;
}

static int sent(lua_State *L, bool ok)
{
	return outcome(L, ok, "not sent");
}

/* Text for a player to read, which may be another's: it ends at a NUL or a stray byte. */
static const char *check_line(lua_State *L, int at)
{
	struct hg_span text = hg_lua_check_span(L, at);

	hg_lua_charge(L, SEND_STEPS);
	text.len = hg_utf8_valid_bytes(hg_span(text.p, HG_MIN(text.len, MAX_LINE_BYTES)));
	hg_lua_push_span(L, text);
	return lua_tostring(L, -1);
}

/* The JSON for the packet's name at `at` and the table after it. */
static const char *check_fields(lua_State *L, int at, hygate_player player)
{
	const char *name = hg_lua_check_text(L, at);

	hg_lua_charge(L, SEND_STEPS);
	if (lua_isnoneornil(L, at + 1))
		return NULL;
	return hg_lua_push_json(L, at + 1, hg_lua_type_at(hg_lua_hygate(L), player, name, "", NULL));
}

static int send_packet(lua_State *L, enum hygate_direction direction)
{
	hygate_player player = hg_lua_check_player(L);
	const char *json = check_fields(L, 2, player);

	return sent(L, hygate_send(hg_lua_hygate(L), player, direction, lua_tostring(L, 2), json));
}

static int send_to_player(lua_State *L)
{
	return send_packet(L, HYGATE_OUTBOUND);
}

static int send_to_server(lua_State *L)
{
	return send_packet(L, HYGATE_INBOUND);
}

static int tell(lua_State *L)
{
	hygate_player player = hg_lua_check_player(L);

	return sent(L, hygate_tell(hg_lua_hygate(L), player, check_line(L, 2)));
}

static int disconnect(lua_State *L)
{
	hygate_player player = hg_lua_check_player(L);

	return sent(L, hygate_disconnect(hg_lua_hygate(L), player, check_line(L, 2)));
}

static int broadcast(lua_State *L)
{
	const char *json = check_fields(L, 1, 0);

	return sent(L, hygate_broadcast(hg_lua_hygate(L), lua_tostring(L, 1), json));
}

static int tell_everyone(lua_State *L)
{
	return sent(L, hygate_tell_everyone(hg_lua_hygate(L), check_line(L, 1)));
}

static int tell_named(lua_State *L)
{
	const char *name = hg_lua_check_text(L, 1);

	return sent(L, hygate_tell_named(hg_lua_hygate(L), name, check_line(L, 2)));
}

static int notify(lua_State *L)
{
	hg_lua_charge(L, MODERATE_STEPS);
	return sent(L, hygate_notify(hg_lua_hygate(L), check_line(L, 1)));
}

static int has(lua_State *L)
{
	const char *list = hg_lua_check_text(L, 1);
	struct hg_span text = lua_isnil(L, 2) ? hg_span_of("") : hg_lua_check_span(L, 2);
	bool found = false;

	hg_lua_charge(L, 20 + 4 * (int64_t)text.len);
	hg_lua_require(L, hygate_has(hg_lua_hygate(L), list, (const char *)text.p, text.len, &found));
	lua_pushboolean(L, found);
	return 1;
}

static int strike(lua_State *L)
{
	hygate_player player = hg_lua_check_player(L);
	lua_Integer count = luaL_optinteger(L, 2, 1);

	hg_lua_charge(L, MODERATE_STEPS);
	return outcome(L, hygate_strike(hg_lua_hygate(L), player, HG_MIN(HG_MAX(count, 0), INT32_MAX)),
		       "not done");
}

static int sanction(lua_State *L, bool (*add)(struct hygate *, hygate_player, uint64_t, const char *))
{
	hygate_player player = hg_lua_check_player(L);
	double seconds = luaL_checknumber(L, 2);
	const char *reason = lua_isnoneornil(L, 3) ? NULL : check_line(L, 3);

	luaL_argcheck(L, seconds > 0, 2, "expected seconds above 0, or math.huge");
	hg_lua_charge(L, MODERATE_STEPS);

	uint64_t whole = isinf(seconds) ? HYGATE_FOR_GOOD : (uint64_t)ceil(HG_MIN(seconds, INT32_MAX));

	return outcome(L, add(hg_lua_hygate(L), player, whole, reason), "not done");
}

static int mute(lua_State *L)
{
	return sanction(L, hygate_mute);
}

static int ban(lua_State *L)
{
	return sanction(L, hygate_ban);
}

static int move(lua_State *L)
{
	hygate_player player = hg_lua_check_player(L);
	const char *backend = hg_lua_check_text(L, 2);

	hg_lua_charge(L, MODERATE_STEPS);
	return outcome(L, hygate_move(hg_lua_hygate(L), player, backend), "not moved");
}

static const luaL_Reg methods[] = {
	{ "move", move },
	{ "strike", strike },
	{ "mute", mute },
	{ "ban", ban },
	{ "tell", tell },
	{ "send", send_to_player },
	{ "send_to_server", send_to_server },
	{ "disconnect", disconnect },
};

enum property { ID, CONNECTED, NAME, UUID, IP, BACKEND, BUILD, IN_WORLD, DATA };

static const char *const properties[] = { "id",      "connected", "name",     "uuid", "ip",
					  "backend", "build",     "in_world", "data" };

static void push_property(lua_State *L, enum property property)
{
	struct hygate *hg = hg_lua_hygate(L);
	const struct player *player = luaL_checkudata(L, 1, PLAYER);
	hygate_player id = property == ID || property == CONNECTED ? player->id : hg_lua_check_player(L);

	if (property == ID)
		lua_pushinteger(L, (lua_Integer)id);
	else if (property == CONNECTED)
		lua_pushboolean(L, !player->left);
	else if (property == BUILD)
		lua_pushinteger(L, hygate_player_build(hg, id));
	else if (property == IN_WORLD)
		lua_pushboolean(L, hygate_player_in_world(hg, id));
	else if (property == DATA)
		lua_getiuservalue(L, 1, 1);
	else if (property == BACKEND)
		lua_pushstring(L, hygate_player_backend(hg, id));
	else if (property == NAME)
		lua_pushstring(L, hygate_player_name(hg, id));
	else
		lua_pushstring(L, property == UUID ? hygate_player_uuid(hg, id) : hygate_player_ip(hg, id));
}

static int get(lua_State *L)
{
	struct hg_span key = hg_lua_check_span(L, 2);

	for (size_t i = 0; i < HG_COUNT(properties); i++)
		if (hg_span_is(key, properties[i]))
			return push_property(L, (enum property)i), 1;
	for (size_t i = 0; i < HG_COUNT(methods); i++)
		if (hg_span_is(key, methods[i].name))
			return lua_pushcfunction(L, methods[i].func), 1;

	struct hg_nearest nearest = { .wrong = key };

	if (hg_lua_push_stored(L, &nearest))
		return 1;
	for (size_t i = 0; i < HG_COUNT(properties); i++)
		hg_nearest_offer(&nearest, properties[i]);
	for (size_t i = 0; i < HG_COUNT(methods); i++)
		hg_nearest_offer(&nearest, methods[i].name);
	hg_lua_raise(L, "a player has no \"%.80s\"%s", (const char *)key.p, hg_nearest_hint(&nearest));
}

static int set(lua_State *L)
{
	hg_lua_raise(L, "a player cannot be changed; keep your own values in the table player.data");
}

static int describe(lua_State *L)
{
	const struct player *player = luaL_checkudata(L, 1, PLAYER);

	lua_pushstring(L, player->left ? "a player who has left"
				       : hygate_player_name(hg_lua_hygate(L), player->id));
	return 1;
}

static int find(lua_State *L)
{
	hygate_player player = hygate_player_find(hg_lua_hygate(L), hg_lua_check_text(L, 1));

	hg_lua_charge(L, 100);
	if (player)
		hg_lua_push_player(L, player);
	else
		lua_pushnil(L);
	return 1;
}

static int list(lua_State *L)
{
	lua_Integer count = 0;

	lua_newtable(L);
	for (hygate_player player = 0; (player = hygate_player_next(hg_lua_hygate(L), player));) {
		hg_lua_charge(L, 10);
		hg_lua_push_player(L, player);
		lua_rawseti(L, -2, ++count);
	}
	return 1;
}

void hg_lua_open_players(lua_State *L)
{
	static const luaL_Reg metamethods[] = {
		{ "__index", get },
		{ "__newindex", set },
		{ "__tostring", describe },
		{ NULL, NULL },
	};
	static const luaL_Reg functions[] = {
		{ "player", find },
		{ "players", list },
		{ "broadcast", broadcast },
		{ "tell_everyone", tell_everyone },
		{ "tell", tell_named },
		{ "notify", notify },
		{ "has", has },
		{ NULL, NULL },
	};

	hg_lua_define(L, PLAYER, metamethods);
	lua_pop(L, 1);
	luaL_setfuncs(L, functions, 0);
}
