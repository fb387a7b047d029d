#include "filters/words/bidi.h"

#include <utf8proc.h>

#include "filters/words/detect/detect.h"
#include "filters/words/glyph.h"

/* The algorithm ignores controls that nest deeper. */
enum { MAX_LEVEL = 125 };

/* A character with its marks. An odd level runs from right to left. */
struct unit {
	size_t start, end;
	uint8_t level;
	enum { NEUTRAL, LEFT_TO_RIGHT, RIGHT_TO_LEFT } script;
};

struct embeddings {
	struct embedding {
		uint8_t level;
		bool overrides, isolates;
	} open[MAX_LEVEL + 1];
	size_t depth, ignored;
};

static bool may_turn_letters(struct hg_span text)
{
	/* In UTF-8, these are RLE, LRO, RLO, RLI and FSI. */
	static const uint8_t controls[][3] = { { 0xe2, 0x80, 0xab },
					       { 0xe2, 0x80, 0xad },
					       { 0xe2, 0x80, 0xae },
					       { 0xe2, 0x81, 0xa7 },
					       { 0xe2, 0x81, 0xa8 } };

	if (!text.len || !memchr(text.p, 0xe2, text.len))
		return false;
	for (size_t i = 0; i < HG_COUNT(controls); i++)
		if (hg_span_contains(text, hg_span(controls[i], sizeof controls[i])))
			return true;
	return false;
}

static void push(struct embeddings *stack, bool is_odd, bool overrides, bool isolates)
{
	unsigned level = stack->open[stack->depth].level + 1;

	level += level % 2 != is_odd;
	if (level > MAX_LEVEL || stack->ignored)
		stack->ignored++;
	else
		stack->open[++stack->depth] = (struct embedding){ level, overrides, isolates };
}

static void pop_isolate(struct embeddings *stack)
{
	size_t depth = stack->depth;

	while (depth && !stack->open[depth].isolates)
		depth--;
	if (depth) {
		stack->depth = depth - 1;
		stack->ignored = 0;
	}
}

/* False if the class is not that of a control. */
static bool obey(struct embeddings *stack, int class)
{
	switch (class) {
	case UTF8PROC_BIDI_CLASS_LRE:
	case UTF8PROC_BIDI_CLASS_RLE:
		push(stack, class == UTF8PROC_BIDI_CLASS_RLE, false, false);
		return true;
	case UTF8PROC_BIDI_CLASS_LRO:
	case UTF8PROC_BIDI_CLASS_RLO:
		push(stack, class == UTF8PROC_BIDI_CLASS_RLO, true, false);
		return true;
	case UTF8PROC_BIDI_CLASS_LRI:
	case UTF8PROC_BIDI_CLASS_RLI:
	case UTF8PROC_BIDI_CLASS_FSI:
		push(stack, class != UTF8PROC_BIDI_CLASS_LRI, false, true);
		return true;
	case UTF8PROC_BIDI_CLASS_PDF:
		if (stack->ignored)
			stack->ignored--;
		else if (stack->depth && !stack->open[stack->depth].isolates)
			stack->depth--;
		return true;
	case UTF8PROC_BIDI_CLASS_PDI:
		pop_isolate(stack);
		return true;
	case UTF8PROC_BIDI_CLASS_B:
		stack->depth = stack->ignored = 0;
		return false;
	default:
		return false;
	}
}

/* Returns the highest level. */
static unsigned read_units(struct hg_span text, struct hg_buf *units)
{
	struct embeddings stack = { 0 };
	unsigned highest = 0;
	bool is_odd = false, takes_marks = false;

	for (size_t at = 0; at < text.len;) {
		struct unit unit = { .start = at };
		uint32_t code;

		unit.end = at += hg_code_point_at(text, at, &code);

		int class = utf8proc_get_property((int32_t)code)->bidi_class;

		if (class == UTF8PROC_BIDI_CLASS_NSM && takes_marks) {
			((struct unit *)(units->p + units->len))[-1].end = at;
			continue;
		}
		takes_marks = !obey(&stack, class);
		if (!takes_marks) {
			is_odd = stack.open[stack.depth].level % 2;
			continue;
		}
		if (class == UTF8PROC_BIDI_CLASS_R || class == UTF8PROC_BIDI_CLASS_AL)
			unit.script = RIGHT_TO_LEFT;
		else if (class == UTF8PROC_BIDI_CLASS_L || class == UTF8PROC_BIDI_CLASS_EN)
			unit.script = LEFT_TO_RIGHT;

		const struct embedding *inner = &stack.open[stack.depth];

		if (inner->overrides)
			is_odd = inner->level % 2;
		else if (unit.script)
			is_odd = unit.script == RIGHT_TO_LEFT;
		unit.level = inner->level + (inner->level % 2 != is_odd);
		highest = HG_MAX(highest, unit.level);
		hg_buf_add(units, hg_span(&unit, sizeof unit));
	}
	return highest;
}

static void reverse(struct unit *units, size_t start, size_t end)
{
	for (; start + 1 < end; start++, end--) {
		struct unit first = units[start];

		units[start] = units[end - 1];
		units[end - 1] = first;
	}
}

static void reverse_level(struct unit *units, size_t count, unsigned level)
{
	for (size_t start = 0, end; start < count; start = end + 1) {
		for (end = start; end < count && units[end].level >= level;)
			end++;
		reverse(units, start, end);
	}
}

/* Hebrew and Arabic are read from the right, wherever the controls have put their letters. */
static void reverse_right_to_left_scripts(struct unit *units, size_t count)
{
	for (size_t at = 0; at < count; at++) {
		size_t start = at, end = at;

		if (units[at].script != RIGHT_TO_LEFT)
			continue;
		for (; at < count && units[at].script != LEFT_TO_RIGHT; at++)
			if (units[at].script)
				end = at + 1;
		reverse(units, start, end);
	}
}

bool hg_reordered_init(struct hg_reordered *reordered, struct hg_span text)
{
	if (!may_turn_letters(text))
		return false;
	*reordered = (struct hg_reordered){ 0 };

	unsigned level = read_units(text, &reordered->units);
	struct unit *units = (struct unit *)reordered->units.p;
	size_t count = reordered->units.len / sizeof *units;

	for (; level; level--)
		reverse_level(units, count, level);
	reverse_right_to_left_scripts(units, count);
	for (size_t i = 0; i < count; i++)
		hg_buf_add(&reordered->text, hg_span(text.p + units[i].start, units[i].end - units[i].start));
	return true;
}

void hg_reordered_fini(struct hg_reordered *reordered)
{
	hg_buf_fini(&reordered->text);
	hg_buf_fini(&reordered->units);
}

void hg_reordered_locate(const struct hg_reordered *reordered, const struct hg_buf *found,
			 struct hg_buf *stored)
{
	const struct hg_text_range *ranges = (const struct hg_text_range *)found->p;
	const struct unit *unit = (const struct unit *)reordered->units.p;

	for (size_t i = 0, at = 0; i < found->len / sizeof *ranges; i++) {
		for (; at < ranges[i].end; unit++) {
			struct hg_text_range range = { unit->start, unit->end };

			at += range.end - range.start;
			if (at > ranges[i].start)
				hg_buf_add(stored, hg_span(&range, sizeof range));
		}
	}
}
