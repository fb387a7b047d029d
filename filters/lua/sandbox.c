#include "filters/lua/sandbox.h"

#include <ctype.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/clock.h"

/* Lua cuts a long chunk name short, so the chunk has this one, and the path takes its place in a report. */
#define CHUNK "script"

enum { HOOK_STEPS = 100 };

struct sandbox {
	const char *path;
	void *user;
	size_t used_bytes;
	unsigned depth;

	/* The budget of the call under way. */
	int factor;
	int64_t steps_left;
	bool out_of_time;
	int64_t tick_us;
	int64_t cpu_deadline_ms; /* 0 until the clock was first read */
	int line;                /* where it failed, or 0 */
};

static struct sandbox *sandbox_of(lua_State *L)
{
	void *box;

	lua_getallocf(L, &box);
	return box;
}

static void *allocate(void *user, void *block, size_t old_size, size_t size)
{
	struct sandbox *box = user;

	if (!block)
		old_size = 0;
	if (!size) {
		box->used_bytes -= old_size;
		free(block);
		return NULL;
	}
	if (size > old_size) {
		if (size - old_size > HG_LUA_MEMORY_BYTES - box->used_bytes) {
			/* Lua answers a refusal with a full collection. */
			box->steps_left -= HG_LUA_CALL_STEPS / 4;
			return NULL;
		}
		box->steps_left -= (int64_t)((size - old_size) / HG_LUA_BYTES_PER_STEP);
	}
	box->used_bytes += size - old_size;
	return hg_resize(block, size, 1);
}

/* A thread's processor time takes a system call to read, so it is read only when the coarse clock has moved:
 * most calls end before that. Time on the wall would blame a script for a busy machine. */
static bool is_out_of_time(struct sandbox *box)
{
	int64_t before_us = box->tick_us;

	box->tick_us = hg_clock_us(CLOCK_MONOTONIC_COARSE);
	if (before_us < 0 || before_us == box->tick_us)
		return false;

	int64_t cpu_ms = hg_clock_us(CLOCK_THREAD_CPUTIME_ID) / 1000;

	if (!box->cpu_deadline_ms)
		box->cpu_deadline_ms = cpu_ms + HG_LUA_CALL_CPU_MS * box->factor;
	return cpu_ms > box->cpu_deadline_ms;
}

static void on_count(lua_State *L, lua_Debug *event)
{
	int steps = lua_gethookcount(L);

	(void)event;
	hg_lua_charge(L, steps);
	if (steps != HOOK_STEPS)
		lua_sethook(L, on_count, LUA_MASKCOUNT, HOOK_STEPS);
}

void hg_lua_charge(lua_State *L, int64_t steps)
{
	struct sandbox *box = sandbox_of(L);

	if (box->steps_left >= steps) {
		box->out_of_time = is_out_of_time(box);
		box->steps_left -= steps;
		if (!box->out_of_time)
			return;
	}
	box->steps_left = -1;
	if (!box->line)
		box->line = hg_lua_line(L);
	/* Whatever catches this error meets it again at its next instruction. */
	lua_sethook(L, on_count, LUA_MASKCOUNT, 1);
	lua_pushliteral(L, "over budget");
	lua_error(L);
}

int hg_lua_line(lua_State *L)
{
	lua_Debug frame;

	for (int level = 0; lua_getstack(L, level, &frame); level++)
		if (lua_getinfo(L, "l", &frame) && frame.currentline > 0)
			return frame.currentline;
	return 0;
}

void hg_lua_raise(lua_State *L, const char *format, ...)
{
	struct hg_error message;
	va_list args;

	va_start(args, format);
	vsnprintf(message.text, sizeof message.text, format, args);
	va_end(args);
	luaL_error(L, "%s", message.text);
	abort();
}

lua_State *hg_lua_new(const char *path, void *user)
{
	struct sandbox *box = HG_NEW(struct sandbox);

	box->path = path;
	box->user = user;
	return lua_newstate(allocate, box);
}

void hg_lua_free(lua_State *L)
{
	struct sandbox *box = sandbox_of(L);

	lua_close(L);
	free(box);
}

void *hg_lua_user(lua_State *L)
{
	return sandbox_of(L)->user;
}

void hg_lua_compile(lua_State *L, struct hg_span source)
{
	if (luaL_loadbufferx(L, (const char *)source.p, source.len, "=" CHUNK, "t") != LUA_OK)
		lua_error(L);
}

static int note_line(lua_State *L)
{
	struct sandbox *box = sandbox_of(L);

	if (!box->line)
		box->line = hg_lua_line(L);
	return 1;
}

static bool names_a_line(const char *message)
{
	return !strncmp(message, CHUNK ":", sizeof CHUNK) && isdigit((unsigned char)message[sizeof CHUNK]);
}

/* Nothing here may allocate in the state: there is no protected call around it. */
static void describe(lua_State *L, int status, int line, struct hg_error *err)
{
	const struct sandbox *box = sandbox_of(L);
	const char *message = status != LUA_OK && lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : NULL;

	if (status == LUA_ERRMEM) {
		hg_error_set(err, "the script is over its budget of %d MiB of memory",
			     HG_LUA_MEMORY_BYTES >> 20);
	} else if (box->out_of_time) {
		hg_error_set(err, "stopped at its budget of %d ms", HG_LUA_CALL_CPU_MS * box->factor);
	} else if (box->steps_left < 0) {
		hg_error_set(err, "stopped at its budget of %d instructions; does a loop not end?",
			     HG_LUA_CALL_STEPS * box->factor);
	} else if (!message) {
		hg_error_set(err, "error() was called with a %s", luaL_typename(L, -1));
	} else if (names_a_line(message)) {
		hg_error_set(err, "%s:%s", box->path, message + sizeof CHUNK);
		return;
	} else {
		hg_error_set(err, "%s", message);
	}
	if (box->line || line)
		hg_error_prefix(err, "%s:%d", box->path, box->line ? box->line : line);
	else
		hg_error_prefix(err, "%s", box->path);
}

enum hg_lua_outcome hg_lua_run(lua_State *L, lua_CFunction body, void *arg, int factor, int line,
			       struct hg_error *err)
{
	struct sandbox *box = sandbox_of(L);
	int top = lua_gettop(L);

	if (!box->depth) {
		box->factor = factor;
		box->steps_left = (int64_t)HG_LUA_CALL_STEPS * factor;
		box->out_of_time = false;
		box->tick_us = -1;
		box->cpu_deadline_ms = 0;
		box->line = 0;
		lua_sethook(L, on_count, LUA_MASKCOUNT, HOOK_STEPS);
	}
	lua_pushcfunction(L, note_line);
	lua_pushcfunction(L, body);
	lua_pushlightuserdata(L, arg);
	box->depth++;

	int status = lua_pcall(L, 1, 0, top + 1);
	/* A line without an error is a budget's, whose error a pcall in a tail call swallowed. */
	bool failed = status != LUA_OK || box->line;
	bool over = box->steps_left < 0 || status == LUA_ERRMEM;

	box->depth--;
	if (failed)
		describe(L, status, line, err);
	if (!over)
		box->line = 0;
	lua_settop(L, top);
	return !failed ? HG_LUA_DONE : over ? HG_LUA_OVER_BUDGET : HG_LUA_FAILED;
}
