#include "tests/support/test.h"

#include <lualib.h>

#include "filters/lua/sandbox.h"

static struct hg_error err;

static int run_text(lua_State *L)
{
	hg_lua_compile(L, *(struct hg_span *)lua_touserdata(L, 1));
	lua_call(L, 0, 0);
	return 0;
}

static int open_library(lua_State *L)
{
	hg_lua_open_library(L);
	return 0;
}

static lua_State *new_state(void)
{
	lua_State *L = hg_lua_new("a/b.lua", NULL);

	assert_int_equal(hg_lua_run(L, open_library, NULL, 1, 0, &err), HG_LUA_DONE);
	return L;
}

static enum hg_lua_outcome run(lua_State *L, const char *text)
{
	struct hg_span source = hg_span_of(text);

	err.text[0] = 0;
	return hg_lua_run(L, run_text, &source, 1, 1, &err);
}

static void assert_runs(lua_State *L, const char *text)
{
	if (run(L, text) != HG_LUA_DONE)
		fail_msg("%s: %s", text, err.text);
}

TEST(no_loop_outlasts_the_budget)
{
	static const char *const scripts[] = {
		"spin()",
		"while true do pcall(spin) end",
		"return pcall(spin)",
		"xpcall(spin, spin)",
		"while true do xpcall(error, spin) end",
		"guarded()",
		"coroutine.wrap(guarded)()",
		"local c = coroutine.create(guarded) coroutine.resume(c) coroutine.close(c)",
		"while true do coroutine.resume(coroutine.create(spin)) end",
		"local function f() return f() end f()",
		"string.rep('', math.maxinteger)",
		"table.move({}, 1, math.maxinteger - 1, 2)",
		"table.concat(setmetatable({}, { __index = type }), '', 1, math.maxinteger)",
		"local t = {} for i = 61, 0, -1 do t[1 << i] = 1 end while true do table.insert(t, 1, 1) end",
		"local t, s = {}, ('x'):rep(1 << 20) for i = 1, 1e5 do t[i] = s end table.sort(t)",
		"('a'):rep(1000):find('(.-)a*(.-)a*(.-)x')",
		"('('):rep(1 << 20):gsub('%b()', '')",
		"local a, b = ('x'):rep(1 << 20), ('x'):rep(1 << 20) while a == b do end",
		"local s = ('x'):rep(1 << 20) while true do utf8.len(s) end",
		"local s = 'x' while true do s = s .. s end",
		"while true do pcall(string.rep, ('x'):rep(1000), 1e5) end",
	};
	lua_State *L = new_state();

	assert_runs(L,
		    "function spin() while true do end end "
		    "function guarded() local x <close> = setmetatable({}, { __close = spin }) spin() end");
	for (size_t i = 0; i < HG_COUNT(scripts); i++) {
		char text[256];

		snprintf(text, sizeof text, ";%s", scripts[i]);
		if (run(L, text) != HG_LUA_OVER_BUDGET)
			fail_msg("%s: %s", text, err.text);
		assert_contains(err.text, "a/b.lua:1: ");
		assert_runs(L, "for i = 1, 1e5 do end");
	}
	hg_lua_free(L);
}

TEST(memory_that_is_kept_has_a_bound)
{
	lua_State *L = new_state();
	int mib = 0;

	assert_runs(L, "kept, piece = {}, ('x'):rep(1 << 20)");
	while (mib < 64 && run(L, "kept[#kept + 1] = piece .. #kept") == HG_LUA_DONE)
		mib++;
	assert_in_range(mib, 28, 31);
	assert_contains(err.text, "32 MiB of memory");
	assert_runs(L, "kept = nil; local s = piece .. piece");
	hg_lua_free(L);
}

TEST(nothing_reaches_outside_and_the_rest_works)
{
	lua_State *L = new_state();

	assert_runs(L, "assert(not (io or package or require or debug or load or loadfile or dofile or "
		       "os.execute or os.exit or os.getenv or os.remove or string.dump or collectgarbage))"
		       "assert(not pcall(setmetatable, {}, { __gc = error }))"
		       "assert(not pcall(table.insert, setmetatable({}, { __len = os.time }), 1, 1))"
		       "assert(os.date('%F %H', 86400) == '1970-01-02 00')"
		       "local t = { 3, 1, 2 } table.sort(t) table.insert(t, 1, 0) table.remove(t, 2)"
		       "table.sort(t, function(a, b) return a > b end) assert(table.concat(t) == '320')"
		       "local f = coroutine.wrap(function(a) return xpcall(function() "
		       "error(coroutine.yield(a + 1), 0) end, function(e) return e .. '!' end) end)"
		       "assert(f(1) == 2 and select(2, f('no')) == 'no!')");
	assert_int_equal(run(L, LUA_SIGNATURE "T"), HG_LUA_FAILED);
	assert_contains(err.text, "binary chunk");
	hg_lua_free(L);
}

TEST(every_failure_names_its_line)
{
	static const char *const scripts[] = {
		"\n\nerror('x')", "\n\nerror('x', 0)",    "\n\nerror({})",         "\n\nx = nil + 1",
		"\n\nx = = 1",    "\n\n;('x'):find('[')", "\n\nwhile true do end",
	};
	lua_State *L = new_state();

	for (size_t i = 0; i < HG_COUNT(scripts); i++) {
		assert_int_not_equal(run(L, scripts[i]), HG_LUA_DONE);
		assert_contains(err.text, "a/b.lua:3: ");
	}
	hg_lua_free(L);
}

/* Both states draw the same random patterns and texts, and write down every result. */
TEST(patterns_match_as_in_plain_lua)
{
	static const char script[] =
		"local pieces = { 'a', 'b', '.', '%a', '%S', '%d', '[ab]', '[^a]', '[a-c1]', '[]%-]', '*', "
		"'+', '-', '?',"
		"  '(', ')', '()', '(a*)', '(.)', '%1', '%b()', '%f[%w]', '^', '$', '%', '[', ']', '%(', ' "
		"', '\\0' }"
		"local letters = { 'a', 'a', 'b', 'c', '1', ' ', '(', ')', ']', '-', '\\0', '\\xc3' }"
		"local function draw(from, most) local s = ''"
		"  for _ = 1, math.random(0, most) do s = s .. from[math.random(#from)] end return s end "
		"local function show(ok, ...) local t = table.pack(...)"
		"  for i = 1, t.n do t[i] = tostring(t[i]) end return ok and table.concat(t, '|') or 'error' "
		"end "
		"local function all(...) local t = {} for a, b in string.gmatch(...) do t[#t + 1] = show(1, "
		"a, b) end"
		"  return table.concat(t, ';') end "
		"math.randomseed(seed) local s, p, n = draw(letters, 8), draw(pieces, 5), math.random(-3, 4)"
		"result = ('%q'):rep(9, ' '):format(s, p, show(pcall(s.find, s, p, n)), show(pcall(s.find, "
		"s, p, n, true)),"
		"  show(pcall(s.match, s, p)), show(pcall(all, s, p, n)), show(pcall(s.gsub, s, p, "
		"'<%0%1%%>')),"
		"  show(pcall(s.gsub, s, p, { a = 1, b = false }, n)), show(pcall(s.gsub, s, p, "
		"function(...) return "
		"  show(1, ...) end)))";
	lua_State *ours = new_state(), *plain = luaL_newstate();

	luaL_openlibs(plain);
	for (int seed = 0; seed < 5000; seed++) {
		lua_pushinteger(ours, seed);
		lua_setglobal(ours, "seed");
		lua_pushinteger(plain, seed);
		lua_setglobal(plain, "seed");
		assert_runs(ours, script);
		assert_int_equal(luaL_dostring(plain, script), LUA_OK);
		lua_getglobal(ours, "result");
		lua_getglobal(plain, "result");
		assert_string_equal(lua_tostring(ours, -1), lua_tostring(plain, -1));
		lua_pop(ours, 1);
		lua_pop(plain, 1);
	}
	lua_close(plain);
	hg_lua_free(ours);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_loop_outlasts_the_budget),
		cmocka_unit_test(memory_that_is_kept_has_a_bound),
		cmocka_unit_test(nothing_reaches_outside_and_the_rest_works),
		cmocka_unit_test(every_failure_names_its_line),
		cmocka_unit_test(patterns_match_as_in_plain_lua),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
