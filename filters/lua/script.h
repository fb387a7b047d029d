/* A Lua script as a plugin, implemented on top of hygate_plugin.h.
 * A script's name as a plugin is that of its file, without the folder and ".lua". */
#pragma once

#include "base/error.h"
#include "filters/plugin/hygate_plugin.h"

/* Compiled, and never changed: several workers set it up at the same time. */
struct hg_lua_script;

/* Reads and compiles, and runs nothing. NULL on failure, with the file and the line in err. */
struct hg_lua_script *hg_lua_script_load(const char *path, struct hg_error *err);
/* Takes NULL. Its instances may live on, so they keep no pointer into it. */
void hg_lua_script_free(struct hg_lua_script *script);

/* As `setup` of struct hygate_plugin: makes a state, keeps it with hygate_set_data(), and runs the script.
 * After a reload players may be there already, and the old instance lives until this has succeeded. */
bool hg_lua_script_setup(const struct hg_lua_script *script, struct hygate *hg, struct hg_error *err);
/* As `shutdown`: it is also called after a setup that failed, and players' data is released before it. */
void hg_lua_script_shutdown(struct hygate *hg);
