/* string.find, match, gmatch and gsub, as the Lua manual has them, over the matcher of pattern.h. */
#include "filters/lua/pattern.h"

#define NOWHERE SIZE_MAX

static void begin(struct hg_lua_match *m, lua_State *L, int text_at, int pattern_at)
{
	m->L = L;
	m->text = hg_lua_check_span(L, text_at);
	m->pattern = hg_lua_check_span(L, pattern_at);
}

static bool take_anchor(struct hg_lua_match *m)
{
	bool anchored = m->pattern.len && m->pattern.p[0] == '^';

	m->pattern = hg_span_skip(m->pattern, anchored);
	return anchored;
}

/* The third argument, counted from 0. It may be past the end. */
static size_t start_of(const struct hg_lua_match *m)
{
	lua_Integer init = luaL_optinteger(m->L, 3, 1), len = (lua_Integer)m->text.len;

	if (init >= 0)
		return init ? (size_t)HG_MIN(init - 1, len + 1) : 0;
	return init < -len ? 0 : (size_t)(len + init);
}

static void push_part(const struct hg_lua_match *m, size_t start, size_t end)
{
	hg_lua_push_span(m->L, hg_span(m->text.p + start, end - start));
}

/* Without captures, the whole match stands for the first. */
static void push_capture(const struct hg_lua_match *m, int i)
{
	if (!i && !m->capture_count)
		push_part(m, m->start, m->end);
	else if (i >= m->capture_count)
		hg_lua_raise(m->L, "the replacement uses %%%d, and the pattern has no such capture", i + 1);
	else if (m->captures[i].kind == HG_CAPTURE_OPEN)
		hg_lua_raise(m->L, "the pattern has a ( without its )");
	else if (m->captures[i].kind == HG_CAPTURE_POSITION)
		lua_pushinteger(m->L, (lua_Integer)m->captures[i].start + 1);
	else
		push_part(m, m->captures[i].start, m->captures[i].end);
}

static int push_captures(const struct hg_lua_match *m, int at_least)
{
	int count = HG_MAX(m->capture_count, at_least);

	luaL_checkstack(m->L, count, "too many captures");
	for (int i = 0; i < count; i++)
		push_capture(m, i);
	return count;
}

static bool is_plain(struct hg_span pattern)
{
	for (size_t i = 0; i < pattern.len; i++)
		if (pattern.p[i] && strchr("^$*+?.([%-", pattern.p[i]))
			return false;
	return true;
}

static bool find_plain(struct hg_lua_match *m, size_t from)
{
	if (from > m->text.len)
		return false;

	const uint8_t *found = memmem(m->text.p + from, m->text.len - from, m->pattern.p, m->pattern.len);

	m->start = found ? (size_t)(found - m->text.p) : m->text.len;
	m->end = m->start + m->pattern.len;
	m->capture_count = 0;
	hg_lua_charge(m->L, (int64_t)((m->end - from) / HG_LUA_BYTES_PER_STEP));
	return found;
}

static bool find_pattern(struct hg_lua_match *m)
{
	return hg_lua_match(m, start_of(m), take_anchor(m), NOWHERE);
}

static int nothing(lua_State *L)
{
	lua_pushnil(L);
	return 1;
}

static int string_find(lua_State *L)
{
	struct hg_lua_match m;

	begin(&m, L, 1, 2);
	if (lua_toboolean(L, 4) || is_plain(m.pattern) ? !find_plain(&m, start_of(&m)) : !find_pattern(&m))
		return nothing(L);
	lua_pushinteger(L, (lua_Integer)m.start + 1);
	lua_pushinteger(L, (lua_Integer)m.end);
	return 2 + push_captures(&m, 0);
}

static int string_match(lua_State *L)
{
	struct hg_lua_match m;

	begin(&m, L, 1, 2);
	return find_pattern(&m) ? push_captures(&m, 1) : nothing(L);
}

struct cursor {
	size_t from, last_end;
};

static int next_match(lua_State *L)
{
	struct cursor *cursor = lua_touserdata(L, lua_upvalueindex(3));
	struct hg_lua_match m;

	begin(&m, L, lua_upvalueindex(1), lua_upvalueindex(2));
	if (!hg_lua_match(&m, cursor->from, false, cursor->last_end))
		return 0;
	*cursor = (struct cursor){ m.end, m.end };
	return push_captures(&m, 1);
}

static int string_gmatch(lua_State *L)
{
	struct hg_lua_match m;

	begin(&m, L, 1, 2);

	struct cursor cursor = { start_of(&m), NOWHERE };

	lua_settop(L, 2);
	*(struct cursor *)lua_newuserdatauv(L, sizeof cursor, 0) = cursor;
	lua_pushcclosure(L, next_match, 3);
	return 1;
}

static void add_part(luaL_Buffer *out, const struct hg_lua_match *m, size_t start, size_t end)
{
	luaL_addlstring(out, (const char *)m->text.p + start, end - start);
}

static void add_template(luaL_Buffer *out, const struct hg_lua_match *m)
{
	struct hg_span template = hg_lua_check_span(m->L, 3);

	hg_lua_charge(m->L, (int64_t) template.len);
	for (size_t i = 0; i < template.len; i++) {
		/* A Lua string has a terminator, which follows a % at the end. */
		if (template.p[i] != '%' || template.p[++i] == '%') {
			luaL_addchar(out, (char)template.p[i]);
		} else if (template.p[i] == '0') {
			add_part(out, m, m->start, m->end);
		} else if (template.p[i] >= '1' && template.p[i] <= '9') {
			push_capture(m, template.p[i] - '1');
			luaL_addvalue(out);
		} else {
			hg_lua_raise(m->L, "a %% in a replacement needs a digit or another %% after it");
		}
	}
}

static void add_lookup(luaL_Buffer *out, const struct hg_lua_match *m)
{
	lua_State *L = m->L;

	if (lua_istable(L, 3)) {
		push_capture(m, 0);
		lua_gettable(L, 3);
	} else {
		lua_pushvalue(L, 3);
		lua_call(L, push_captures(m, 1), 1);
	}
	if (lua_isstring(L, -1)) {
		luaL_addvalue(out);
	} else if (lua_toboolean(L, -1)) {
		hg_lua_raise(L, "a replacement cannot be a %s", luaL_typename(L, -1));
	} else {
		lua_pop(L, 1);
		add_part(out, m, m->start, m->end);
	}
}

static int string_gsub(lua_State *L)
{
	struct hg_lua_match m;
	luaL_Buffer out;
	size_t done = 0;
	lua_Integer count = 0, most = luaL_optinteger(L, 4, LUA_MAXINTEGER);

	begin(&m, L, 1, 2);
	luaL_argexpected(L, lua_isstring(L, 3) || lua_istable(L, 3) || lua_isfunction(L, 3), 3,
			 "string, table or function");

	bool anchored = take_anchor(&m);

	if (anchored)
		most = HG_MIN(most, 1);
	luaL_buffinit(L, &out);
	for (; count < most && hg_lua_match(&m, done, anchored, count ? done : NOWHERE); count++) {
		add_part(&out, &m, done, m.start);
		(lua_isstring(L, 3) ? add_template : add_lookup)(&out, &m);
		done = m.end;
	}
	add_part(&out, &m, done, m.text.len);
	luaL_pushresult(&out);
	lua_pushinteger(L, count);
	return 2;
}

void hg_lua_open_patterns(lua_State *L)
{
	static const luaL_Reg functions[] = {
		{ "find", string_find },
		{ "match", string_match },
		{ "gmatch", string_gmatch },
		{ "gsub", string_gsub },
		{ NULL, NULL },
	};

	luaL_setfuncs(L, functions, 0);
}
