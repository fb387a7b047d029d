#include "filters/lua/script.h"

#include "base/alloc.h"
#include "base/file.h"
#include "filters/lua/binding.h"

enum { MAX_SOURCE_BYTES = 4 << 20, MAX_LOG_BYTES = 2048 };

struct hg_lua_script {
	char *path;
	struct hg_buf source;
};

static int compile(lua_State *L)
{
	hg_lua_compile(L, *(const struct hg_span *)lua_touserdata(L, 1));
	return 0;
}

static bool run_on_source(lua_State *L, lua_CFunction body, const struct hg_lua_script *script,
			  struct hg_error *err)
{
	struct hg_span source = hg_buf_span(&script->source);

	return hg_lua_run(L, body, &source, HG_LUA_SETUP_FACTOR, 0, err) == HG_LUA_DONE;
}

struct hg_lua_script *hg_lua_script_load(const char *path, struct hg_error *err)
{
	struct hg_lua_script *script = HG_NEW(struct hg_lua_script);
	lua_State *L = hg_lua_new(path, NULL);
	bool ok = hg_file_read_text(path, MAX_SOURCE_BYTES, &script->source, err) &&
		  run_on_source(L, compile, script, err);

	hg_lua_free(L);
	if (!ok) {
		hg_lua_script_free(script);
		return NULL;
	}
	script->path = hg_strdup(path);
	return script;
}

void hg_lua_script_free(struct hg_lua_script *script)
{
	if (!script)
		return;
	hg_buf_fini(&script->source);
	free(script->path);
	free(script);
}

/* Its upvalue is the level. */
static int write_log(lua_State *L)
{
	int count = lua_gettop(L);
	luaL_Buffer line;

	hg_lua_charge(L, 100);
	luaL_buffinit(L, &line);
	for (int i = 1; i <= count && luaL_bufflen(&line) < MAX_LOG_BYTES; i++) {
		luaL_addstring(&line, i > 1 ? " " : "");
		luaL_tolstring(L, i, NULL);
		luaL_addvalue(&line);
	}
	luaL_pushresult(&line);
	hygate_log(hg_lua_hygate(L), (enum hygate_level)lua_tointeger(L, lua_upvalueindex(1)), "%.*s",
		   MAX_LOG_BYTES, lua_tostring(L, -1));
	return 0;
}

static void open_log(lua_State *L)
{
	static const char *const names[] = {
		[HYGATE_ERROR] = "error",
		[HYGATE_WARNING] = "warn",
		[HYGATE_INFO] = "log",
		[HYGATE_DEBUG] = "debug",
	};

	for (size_t level = 0; level < HG_COUNT(names); level++) {
		lua_pushinteger(L, (lua_Integer)level);
		lua_pushcclosure(L, write_log, 1);
		lua_setfield(L, -2, names[level]);
	}
	lua_getfield(L, -1, "log");
	lua_setglobal(L, "print");
}

static int now(lua_State *L)
{
	lua_pushnumber(L, (double)hygate_now_ms(hg_lua_hygate(L)) / 1000);
	return 1;
}

static void open_instance(lua_State *L)
{
	struct hygate *hg = hg_lua_hygate(L);
	const char *key;

	lua_pushstring(L, hygate_name(hg));
	lua_setfield(L, -2, "name");
	lua_pushinteger(L, (lua_Integer)hygate_worker(hg) + 1);
	lua_setfield(L, -2, "worker");
	lua_pushinteger(L, (lua_Integer)hygate_worker_count(hg));
	lua_setfield(L, -2, "workers");
	lua_pushcfunction(L, now);
	lua_setfield(L, -2, "now");
	lua_newtable(L);
	for (size_t i = 0; (key = hygate_setting_key(hg, i)); i++) {
		lua_pushstring(L, hygate_setting(hg, key, NULL));
		lua_setfield(L, -2, key);
	}
	lua_setfield(L, -2, "settings");
}

static int start(lua_State *L)
{
	hg_lua_open_library(L);
	hg_lua_open_packets(L);
	hg_lua_open_entities(L);
	lua_newtable(L);
	open_instance(L);
	open_log(L);
	hg_lua_open_callbacks(L);
	hg_lua_open_players(L);
	hg_lua_open_shared(L);
	hg_lua_open_stored(L);
	lua_setglobal(L, "hygate");
	compile(L);
	lua_call(L, 0, 0);
	return 0;
}

bool hg_lua_script_setup(const struct hg_lua_script *script, struct hygate *hg, struct hg_error *err)
{
	struct hg_lua_instance *instance = HG_NEW(struct hg_lua_instance);

	instance->hg = hg;
	instance->path = hg_strdup(script->path);
	instance->L = hg_lua_new(instance->path, instance);
	hygate_set_data(hg, instance);
	if (run_on_source(instance->L, start, script, err))
		return true;
	instance->shutdown = NULL;
	return false;
}

void hg_lua_script_shutdown(struct hygate *hg)
{
	struct hg_lua_instance *instance = hygate_data(hg);

	hg_lua_call_shutdown(instance);
	hg_lua_free(instance->L);
	free(instance->path);
	free(instance);
}
