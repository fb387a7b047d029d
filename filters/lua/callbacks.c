/* Filters, watchers, hooks, handlers and timers: registering and calling them, and what follows a failure. */
#include <inttypes.h>
#include <math.h>

#include "filters/lua/binding.h"
#include "filters/lua/shape.h"

#define CALLBACK "callback"

/* So many at once, and then one in each period. */
struct allowance {
	uint64_t burst, period_ms;
};

static const struct allowance reports = { 3, 10000 }, callback_overruns = { 3, 10000 },
			      script_overruns = { 10, 2000 }, player_overruns = { 3, 10000 };

/* By default a failing filter drops a player's packet, so that making it fail is no way round it. It passes
 * the server's, which the client may need. */
enum on_error { ON_ERROR_BY_SENDER, ON_ERROR_PASS, ON_ERROR_DROP };

/* A userdata whose value is the function. While it is registered, the registry has it under its address. */
struct hg_lua_callback {
	hygate_handle handle;
	int line;
	enum on_error on_error;
	bool once;
	bool has_finished, has_overrun; /* in any call so far */
	uint64_t overruns_paid_ms, reports_paid_ms, unreported;
};

struct call {
	struct hg_lua_callback *callback;
	hygate_player player;        /* or 0 */
	const hygate_entity *entity; /* or NULL */
	const char *flag;            /* or NULL */
	bool started;
	bool drops;
};

static bool is_used_up(const struct allowance *allowance, uint64_t paid_ms, uint64_t now_ms)
{
	return paid_ms > now_ms + (allowance->burst - 1) * allowance->period_ms;
}

static void use(const struct allowance *allowance, uint64_t *paid_ms, uint64_t now_ms)
{
	*paid_ms = HG_MAX(*paid_ms, now_ms) + allowance->period_ms;
}

static bool filters_players_packet(const struct hg_lua_instance *instance)
{
	return instance->editable && hygate_packet_direction(instance->packet) == HYGATE_INBOUND;
}

/* An overrun on a packet counts against that packet's player, so that nobody can pause a callback for others.
 * The server repeats one player's line to all, so a filter of its packets that has ever finished is charged
 * to nobody. NULL then. */
static uint64_t *player_paid_ms(const struct hg_lua_instance *instance,
				const struct hg_lua_callback *callback)
{
	struct hg_lua_overruns *overruns =
		hg_lua_player_overruns(instance->hg, hygate_packet_player(instance->packet));

	if (overruns && filters_players_packet(instance))
		return &overruns->own_paid_ms;
	return !overruns || (instance->editable && callback->has_finished) ? NULL : &overruns->other_paid_ms;
}

/* Why it is not to be called now, or NULL. The script has an allowance too, or new hooks and timers would
 * each bring their own. */
static const char *pause_of(const struct hg_lua_instance *instance, const struct hg_lua_callback *callback)
{
	if (instance->packet) {
		const uint64_t *paid_ms = callback->has_overrun ? player_paid_ms(instance, callback) : NULL;

		return paid_ms && is_used_up(&player_overruns, *paid_ms, hygate_now_ms(instance->hg))
			       ? "; this callback is paused for this player for up to 10 s"
			       : NULL;
	}
	if (!instance->overruns_paid_ms)
		return NULL;

	uint64_t now_ms = hygate_now_ms(instance->hg);

	if (is_used_up(&script_overruns, instance->overruns_paid_ms, now_ms))
		return "; the script's hooks and timers are paused for up to 2 s";
	if (is_used_up(&callback_overruns, callback->overruns_paid_ms, now_ms))
		return "; this callback is paused for up to 10 s";
	return NULL;
}

static void note_overrun(struct hg_lua_instance *instance, struct hg_lua_callback *callback)
{
	uint64_t now_ms = hygate_now_ms(instance->hg);
	uint64_t *paid_ms = instance->packet ? player_paid_ms(instance, callback) : NULL;

	callback->has_overrun = true;
	if (paid_ms)
		use(&player_overruns, paid_ms, now_ms);
	if (!instance->packet) {
		use(&callback_overruns, &callback->overruns_paid_ms, now_ms);
		use(&script_overruns, &instance->overruns_paid_ms, now_ms);
	}
}

static void note_failure(struct hg_lua_instance *instance, struct hg_lua_callback *callback, const char *what)
{
	uint64_t now_ms = hygate_now_ms(instance->hg);

	if (is_used_up(&reports, callback->reports_paid_ms, now_ms)) {
		callback->unreported++;
		return;
	}
	use(&reports, &callback->reports_paid_ms, now_ms);

	const char *pause = pause_of(instance, callback);
	char more[80] = "";

	if (callback->unreported)
		snprintf(more, sizeof more, " (and %" PRIu64 " failures since the last report)",
			 callback->unreported);
	callback->unreported = 0;
	hygate_log(instance->hg, HYGATE_ERROR, "%s%s%s", what, pause ? pause : "", more);
}

static bool means_drop(lua_State *L, int at)
{
	const char *word = lua_type(L, at) == LUA_TSTRING ? lua_tostring(L, at) : "";

	if (!lua_isnil(L, at) && strcmp(word, "pass") != 0 && strcmp(word, "drop") != 0)
		hg_lua_raise(L, "a filter returns \"drop\", \"pass\" or nothing, not %.40s",
			     luaL_tolstring(L, at, NULL));
	return !strcmp(word, "drop");
}

static int call_function(lua_State *L)
{
	struct call *call = lua_touserdata(L, 1);
	const struct hg_lua_instance *instance = hg_lua_instance(L);

	lua_rawgetp(L, LUA_REGISTRYINDEX, call->callback);
	lua_getiuservalue(L, -1, 1);

	int function_at = lua_gettop(L);

	if (instance->packet)
		hg_lua_push_packet(L);
	if (call->player)
		hg_lua_push_player(L, call->player);
	if (call->entity)
		hg_lua_push_entity(L, call->player, *call->entity);
	if (call->flag) {
		lua_pushstring(L, call->flag);
		lua_pushboolean(L, call->started);
	}
	lua_call(L, lua_gettop(L) - function_at, 1);
	call->drops = instance->editable && means_drop(L, -1);
	return 0;
}

static void let_go(lua_State *L, const struct hg_lua_callback *callback)
{
	lua_pushnil(L);
	lua_rawsetp(L, LUA_REGISTRYINDEX, callback);
}

/* Returns whether a filter's packet is to be dropped. */
static bool invoke(struct hg_lua_instance *instance, struct call call)
{
	struct hg_lua_callback *callback = call.callback;
	struct hg_error err;
	bool drops_unjudged = callback->on_error == ON_ERROR_DROP || filters_players_packet(instance);

	call.drops = drops_unjudged;
	/* It may cancel itself, and must outlive the call. */
	lua_rawgetp(instance->L, LUA_REGISTRYINDEX, callback);
	if (!pause_of(instance, callback)) {
		enum hg_lua_outcome outcome =
			hg_lua_run(instance->L, call_function, &call, 1, callback->line, &err);

		callback->has_finished |= outcome == HG_LUA_DONE;
		if (outcome == HG_LUA_OVER_BUDGET)
			note_overrun(instance, callback);
		if (outcome != HG_LUA_DONE) {
			call.drops = drops_unjudged &&
				     (outcome == HG_LUA_OVER_BUDGET || callback->on_error != ON_ERROR_PASS);
			if (instance->undo)
				hg_lua_undo_apply(instance->undo, instance->editable);
			note_failure(instance, callback, err.text);
		}
	}
	if (callback->once)
		let_go(instance->L, callback);
	lua_pop(instance->L, 1);
	hg_lua_undo_free(instance->undo);
	instance->undo = NULL;
	instance->packet = instance->editable = NULL;
	instance->serial++;
	return call.drops;
}

static enum hygate_verdict on_filter(struct hygate *hg, struct hygate_packet *packet, void *user)
{
	struct hg_lua_instance *instance = hygate_data(hg);

	instance->packet = instance->editable = packet;
	return invoke(instance, (struct call){ .callback = user, .player = hygate_packet_player(packet) })
		       ? HYGATE_DROP
		       : HYGATE_PASS;
}

static void on_watch(struct hygate *hg, const struct hygate_packet *packet, void *user)
{
	struct hg_lua_instance *instance = hygate_data(hg);

	instance->packet = packet;
	invoke(instance, (struct call){ .callback = user, .player = hygate_packet_player(packet) });
}

static void on_hook(struct hygate *hg, hygate_player player, void *user)
{
	invoke(hygate_data(hg), (struct call){ .callback = user, .player = player });
}

static void on_entity(struct hygate *hg, hygate_player player, hygate_entity entity, void *user)
{
	invoke(hygate_data(hg), (struct call){ .callback = user, .player = player, .entity = &entity });
}

static void on_movement(struct hygate *hg, hygate_player player, hygate_entity entity, const char *flag,
			bool started, void *user)
{
	invoke(hygate_data(hg), (struct call){ .callback = user,
					       .player = player,
					       .entity = &entity,
					       .flag = flag,
					       .started = started });
}

static void on_timer(struct hygate *hg, void *user)
{
	invoke(hygate_data(hg), (struct call){ .callback = user });
}

void hg_lua_call_shutdown(struct hg_lua_instance *instance)
{
	if (instance->shutdown)
		invoke(instance, (struct call){ .callback = instance->shutdown });
}

/* Pushes it. */
static struct hg_lua_callback *new_callback(lua_State *L, int function_at)
{
	lua_Debug function;

	luaL_checktype(L, function_at, LUA_TFUNCTION);
	hg_lua_charge(L, 100);
	lua_pushvalue(L, function_at);
	lua_getinfo(L, ">S", &function);

	struct hg_lua_callback *callback = lua_newuserdatauv(L, sizeof *callback, 1);

	*callback = (struct hg_lua_callback){ .line = HG_MAX(function.linedefined, 0) };
	luaL_setmetatable(L, CALLBACK);
	lua_pushvalue(L, function_at);
	lua_setiuservalue(L, -2, 1);
	lua_pushvalue(L, -1);
	lua_rawsetp(L, LUA_REGISTRYINDEX, callback);
	return callback;
}

static int registered(lua_State *L, struct hg_lua_callback *callback, hygate_handle handle)
{
	callback->handle = handle;
	if (!handle)
		let_go(L, callback);
	hg_lua_require(L, handle);
	return 1;
}

static int cancel(lua_State *L)
{
	const struct hg_lua_callback *callback = luaL_checkudata(L, 1, CALLBACK);

	lua_pushboolean(L, hygate_deregister(hg_lua_hygate(L), callback->handle));
	let_go(L, callback);
	return 1;
}

struct options {
	const char *packets;
	unsigned flags;
	enum on_error on_error;
};

/* Which of two words the option on top is. */
static bool is_second(lua_State *L, const char *name, const char *first, const char *second)
{
	const char *word = lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "";

	if (strcmp(word, first) != 0 && strcmp(word, second) != 0)
		hg_lua_raise(L, "%s is \"%s\" or \"%s\"", name, first, second);
	return !strcmp(word, second);
}

static struct options read_options(lua_State *L, bool for_filter)
{
	const char *packets = hg_lua_check_text(L, 1);
	struct options options = { strcmp(packets, "*") != 0 ? packets : NULL,
				   HYGATE_INBOUND | HYGATE_OUTBOUND | HYGATE_PLAYERS_ONLY,
				   ON_ERROR_BY_SENDER };

	if (lua_isnoneornil(L, 3))
		return options;
	luaL_checktype(L, 3, LUA_TTABLE);
	for (lua_pushnil(L); lua_next(L, 3); lua_pop(L, 1)) {
		const char *name = lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : "";

		if (!strcmp(name, "direction"))
			options.flags &= is_second(L, name, "inbound", "outbound") ? ~HYGATE_INBOUND
										   : ~HYGATE_OUTBOUND;
		else if (!strcmp(name, "login"))
			options.flags &= lua_toboolean(L, -1) ? ~(unsigned)HYGATE_PLAYERS_ONLY : ~0u;
		else if (!strcmp(name, "secrets"))
			options.flags |= lua_toboolean(L, -1) ? HYGATE_SECRETS : 0;
		else if (!strcmp(name, "on_error") && for_filter)
			options.on_error = is_second(L, name, "pass", "drop") ? ON_ERROR_DROP : ON_ERROR_PASS;
		else
			hg_lua_raise(L, "no option named \"%.40s\"; there are direction%s", name,
				     for_filter ? ", login, secrets and on_error" : ", login and secrets");
	}
	return options;
}

static int add_filter(lua_State *L)
{
	struct options options = read_options(L, true);
	struct hg_lua_callback *callback = new_callback(L, 2);

	callback->on_error = options.on_error;
	return registered(L, callback,
			  hygate_register_filter(hg_lua_hygate(L), options.flags, options.packets, on_filter,
						 callback));
}

static int add_watcher(lua_State *L)
{
	struct options options = read_options(L, false);
	struct hg_lua_callback *callback = new_callback(L, 2);

	return registered(L, callback,
			  hygate_register_watcher(hg_lua_hygate(L), options.flags, options.packets, on_watch,
						  callback));
}

static int add_join_hook(lua_State *L)
{
	struct hg_lua_callback *callback = new_callback(L, 1);

	return registered(L, callback, hygate_on_join(hg_lua_hygate(L), on_hook, callback));
}

static int add_leave_hook(lua_State *L)
{
	struct hg_lua_callback *callback = new_callback(L, 1);

	return registered(L, callback, hygate_on_leave(hg_lua_hygate(L), on_hook, callback));
}

static int add_world_hook(lua_State *L)
{
	struct hg_lua_callback *callback = new_callback(L, 1);

	return registered(L, callback, hygate_on_world_change(hg_lua_hygate(L), on_hook, callback));
}

static int add_movement_handler(lua_State *L)
{
	struct hg_lua_callback *callback = new_callback(L, 1);

	return registered(L, callback, hygate_on_movement(hg_lua_hygate(L), on_movement, callback));
}

static int add_system(lua_State *L, enum hygate_moment when)
{
	struct hg_lua_callback *callback = new_callback(L, 1);

	return registered(L, callback,
			  hygate_register_system(hg_lua_hygate(L), when, NULL, on_entity, callback));
}

static int add_added_handler(lua_State *L)
{
	return add_system(L, HYGATE_ADDED);
}

static int add_removed_handler(lua_State *L)
{
	return add_system(L, HYGATE_REMOVED);
}

static int set_shutdown_hook(lua_State *L)
{
	struct hg_lua_instance *instance = hg_lua_instance(L);

	if (instance->shutdown)
		hg_lua_raise(L, "the script has an on_shutdown function already");
	instance->shutdown = new_callback(L, 1);
	return 0;
}

static int add_timer(lua_State *L, bool once)
{
	double seconds = luaL_checknumber(L, 1);

	luaL_argcheck(L, seconds >= 0 && seconds <= 365 * 86400, 1, "expected seconds, up to a year");

	struct hg_lua_callback *callback = new_callback(L, 2);
	uint64_t ms = HG_MAX((uint64_t)llround(seconds * 1000), 1);

	callback->once = once;
	return registered(L, callback,
			  (once ? hygate_after : hygate_every)(hg_lua_hygate(L), ms, on_timer, callback));
}

static int after(lua_State *L)
{
	return add_timer(L, true);
}

static int every(lua_State *L)
{
	return add_timer(L, false);
}

void hg_lua_open_callbacks(lua_State *L)
{
	static const luaL_Reg none[] = { { NULL, NULL } },
			      methods[] = { { "cancel", cancel }, { NULL, NULL } };
	static const luaL_Reg functions[] = {
		{ "filter", add_filter },
		{ "watch", add_watcher },
		{ "on_join", add_join_hook },
		{ "on_leave", add_leave_hook },
		{ "on_world_change", add_world_hook },
		{ "on_movement", add_movement_handler },
		{ "on_entity_added", add_added_handler },
		{ "on_entity_removed", add_removed_handler },
		{ "on_shutdown", set_shutdown_hook },
		{ "after", after },
		{ "every", every },
		{ NULL, NULL },
	};

	hg_lua_define(L, CALLBACK, none);
	luaL_newlib(L, methods);
	lua_setfield(L, -2, "__index");
	lua_pop(L, 1);
	luaL_setfuncs(L, functions, 0);
}
