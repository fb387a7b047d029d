#include "filters/lua/pattern.h"

#include <ctype.h>

enum { MAX_DEPTH = 200, STEPS_PER_CHARGE = 1024 };

/* Where the matcher is: in the text, and in the pattern. */
struct place {
	size_t at, p;
};

static void settle(struct hg_lua_match *m)
{
	hg_lua_charge(m->L, (int64_t)m->steps);
	m->steps = 0;
}

static void spend(struct hg_lua_match *m, size_t steps)
{
	m->steps += steps;
	if (m->steps >= STEPS_PER_CHARGE)
		settle(m);
}

/* -1 past the end. */
static int peek(const struct hg_lua_match *m, size_t p)
{
	return p < m->pattern.len ? m->pattern.p[p] : -1;
}

/* Whether c is one of what a % before this letter stands for. */
static bool in_class(int letter, int c)
{
	static int (*const tests['z' + 1])(int) = {
		['a'] = isalpha, ['c'] = iscntrl, ['d'] = isdigit, ['g'] = isgraph, ['l'] = islower,
		['p'] = ispunct, ['s'] = isspace, ['u'] = isupper, ['w'] = isalnum, ['x'] = isxdigit,
	};
	int small = letter | 0x20;

	if (small < 'a' || small > 'z' || !tests[small])
		return letter == c;
	return (c < 0x80 && tests[small](c)) == (letter == small);
}

/* Where the character, class or set that starts at p ends. */
static size_t item_end(struct hg_lua_match *m, size_t p)
{
	if (peek(m, p) == '%' && peek(m, p + 1) < 0)
		hg_lua_raise(m->L, "the pattern ends with a lone %%");
	if (peek(m, p) != '[')
		return p + 1 + (peek(m, p) == '%');

	size_t first = p + 1 + (peek(m, p + 1) == '^');

	for (p = first; p == first || peek(m, p) != ']'; p += 1 + (peek(m, p) == '%'))
		if (peek(m, p) < 0)
			hg_lua_raise(m->L, "the pattern has a [ without its ]");
	spend(m, (p - first) / 4);
	return p + 1;
}

static bool in_set(const uint8_t *p, const uint8_t *end, int c)
{
	while (p < end) {
		bool is_class = *p == '%', is_range = !is_class && end - p > 2 && p[1] == '-';

		if (is_class ? in_class(p[1], c) : is_range ? p[0] <= c && c <= p[2] : *p == c)
			return true;
		p += is_class ? 2 : is_range ? 3 : 1;
	}
	return false;
}

static bool item_has(struct hg_lua_match *m, size_t p, size_t end, int c)
{
	const uint8_t *item = m->pattern.p + p;

	spend(m, 1 + (end - p) / 8);
	if (*item == '%')
		return in_class(item[1], c);
	if (*item != '[')
		return *item == '.' || *item == c;

	bool negated = item[1] == '^';

	return in_set(item + 1 + negated, m->pattern.p + end - 1, c) != negated;
}

static bool item_fits(struct hg_lua_match *m, size_t p, size_t end, size_t at)
{
	return at < m->text.len && item_has(m, p, end, m->text.p[at]);
}

static bool match_rest(struct hg_lua_match *m, struct place here);

/* An item from here.p to `end`, with one of ? * + - after it, and then the rest. */
static bool match_repeat(struct hg_lua_match *m, struct place here, size_t end)
{
	int how = peek(m, end);
	size_t count = 0, least = how == '+', most = how == '?' ? 1 : SIZE_MAX;

	if (how == '-') {
		while (!match_rest(m, (struct place){ here.at, end + 1 }))
			if (!item_fits(m, here.p, end, here.at++))
				return false;
		return true;
	}
	while (count < most && item_fits(m, here.p, end, here.at + count))
		count++;
	for (count++; count-- > least;)
		if (match_rest(m, (struct place){ here.at + count, end + 1 }))
			return true;
	return false;
}

static bool open_capture(struct hg_lua_match *m, struct place here)
{
	bool position = peek(m, here.p + 1) == ')';

	if (m->capture_count == HG_LUA_CAPTURES)
		hg_lua_raise(m->L, "the pattern has more than %d captures", HG_LUA_CAPTURES);
	m->captures[m->capture_count++] =
		(struct hg_lua_capture){ position ? HG_CAPTURE_POSITION : HG_CAPTURE_OPEN, here.at, here.at };
	if (match_rest(m, (struct place){ here.at, here.p + 1 + position }))
		return true;
	m->capture_count--;
	return false;
}

static bool close_capture(struct hg_lua_match *m, struct place here)
{
	int i = m->capture_count - 1;

	while (i >= 0 && m->captures[i].kind != HG_CAPTURE_OPEN)
		i--;
	if (i < 0)
		hg_lua_raise(m->L, "the pattern has a ) without its (");
	m->captures[i].kind = HG_CAPTURE_TEXT;
	m->captures[i].end = here.at;
	if (match_rest(m, (struct place){ here.at, here.p + 1 }))
		return true;
	m->captures[i].kind = HG_CAPTURE_OPEN;
	return false;
}

/* %bxy */
static bool pass_balanced(struct hg_lua_match *m, struct place *here)
{
	int opener = peek(m, here->p + 2), closer = peek(m, here->p + 3);
	size_t open = 1;

	if (closer < 0)
		hg_lua_raise(m->L, "%%b in a pattern needs two characters after it");
	if (here->at == m->text.len || m->text.p[here->at] != opener)
		return false;
	for (here->at++; open && here->at < m->text.len; here->at++) {
		spend(m, 1);
		if (m->text.p[here->at] == closer)
			open--;
		else if (m->text.p[here->at] == opener)
			open++;
	}
	here->p += 4;
	return !open;
}

/* %f[set] */
static bool pass_frontier(struct hg_lua_match *m, struct place *here)
{
	size_t set = here->p + 2;

	if (peek(m, set) != '[')
		hg_lua_raise(m->L, "%%f in a pattern needs a [set] after it");
	here->p = item_end(m, set);
	return !item_has(m, set, here->p, here->at ? m->text.p[here->at - 1] : 0) &&
	       item_has(m, set, here->p, here->at < m->text.len ? m->text.p[here->at] : 0);
}

/* %1 to %9 */
static bool pass_copy(struct hg_lua_match *m, struct place *here)
{
	int i = peek(m, here->p + 1) - '1';

	if (i < 0 || i >= m->capture_count || m->captures[i].kind == HG_CAPTURE_OPEN)
		hg_lua_raise(m->L, "the pattern uses %%%d before it has such a capture", i + 1);

	size_t len = m->captures[i].end - m->captures[i].start, at = here->at;

	spend(m, len / HG_LUA_BYTES_PER_STEP);
	*here = (struct place){ at + len, here->p + 2 };
	return m->captures[i].kind == HG_CAPTURE_TEXT && len <= m->text.len - at &&
	       !memcmp(m->text.p + at, m->text.p + m->captures[i].start, len);
}

/* Goes on while there is one way only, and hands a choice to the function that can take it back. */
static bool match_items(struct hg_lua_match *m, struct place here)
{
	for (bool fits = true; fits;) {
		int c = peek(m, here.p), next = peek(m, here.p + 1);

		spend(m, 1);
		if (c < 0 || (c == '$' && next < 0)) {
			m->end = here.at;
			return c < 0 || here.at == m->text.len;
		}
		if (c == '(' || c == ')')
			return c == '(' ? open_capture(m, here) : close_capture(m, here);
		if (c == '%' && next == 'b') {
			fits = pass_balanced(m, &here);
		} else if (c == '%' && next == 'f') {
			fits = pass_frontier(m, &here);
		} else if (c == '%' && next >= '0' && next <= '9') {
			fits = pass_copy(m, &here);
		} else {
			size_t end = item_end(m, here.p);
			int after = peek(m, end);

			if (after == '?' || after == '*' || after == '+' || after == '-')
				return match_repeat(m, here, end);
			fits = item_fits(m, here.p, end, here.at);
			here = (struct place){ here.at + 1, end };
		}
	}
	return false;
}

static bool match_rest(struct hg_lua_match *m, struct place here)
{
	if (++m->depth > MAX_DEPTH)
		hg_lua_raise(m->L, "the pattern has more than %d repeats and captures", MAX_DEPTH);

	bool found = match_items(m, here);

	m->depth--;
	return found;
}

bool hg_lua_match(struct hg_lua_match *match, size_t from, bool anchored, size_t not_ending)
{
	size_t last = anchored ? HG_MIN(from, match->text.len) : match->text.len;
	bool found = false;

	match->steps = 0;
	for (size_t at = from; !found && at <= last; at++) {
		match->start = at;
		match->capture_count = match->depth = 0;
		found = match_rest(match, (struct place){ at, 0 }) && match->end != not_ending;
	}
	settle(match);
	return found;
}
