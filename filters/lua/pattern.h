/* Lua's patterns, matched within the budget. Lua's own matcher cannot be interrupted, and a plain pattern
 * such as "(.-)%s*(.-)%s*x" takes it hours on a long line. */
#pragma once

#include "filters/lua/sandbox.h"

enum { HG_LUA_CAPTURES = 32 };

struct hg_lua_match {
	lua_State *L;
	struct hg_span text, pattern;
	size_t start, end; /* of what matched */
	int capture_count;
	struct hg_lua_capture {
		enum { HG_CAPTURE_OPEN, HG_CAPTURE_TEXT, HG_CAPTURE_POSITION } kind;
		size_t start, end;
	} captures[HG_LUA_CAPTURES];

	/* private */
	int depth;
	size_t steps;
};

/* Finds the first match that starts at `from`, or later unless it is anchored, and does not end at
 * `not_ending`. Raises an error for a malformed pattern. A ^ is the caller's to take off. */
bool hg_lua_match(struct hg_lua_match *match, size_t from, bool anchored, size_t not_ending);
