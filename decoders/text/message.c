#include "decoders/text/message.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

/* Empty nodes add no text, so their number needs a bound of its own. The codec bounds the depth. */
enum { MAX_NODES = 1024 };

struct line {
	struct hg_buf *out;
	size_t end, nodes;
	bool is_cut;
};

static void add(struct line *line, struct hg_span text)
{
	if (line->is_cut)
		return;

	struct hg_span kept = hg_utf8_cut(text, line->end - line->out->len);

	hg_buf_add(line->out, kept);
	line->is_cut = kept.len < text.len;
}

static bool has_next(struct line *line, struct hg_iter *it)
{
	if (line->is_cut || !hg_iter_next(it))
		return false;
	line->is_cut = ++line->nodes > MAX_NODES;
	return !line->is_cut;
}

static void add_param(struct line *line, struct hg_view param)
{
	struct hg_view value = hg_view_get(param, "value");
	char number[32] = "";

	if (hg_view_is(value, HG_BOOL))
		snprintf(number, sizeof number, "%s", hg_view_bool(value) ? "true" : "false");
	else if (hg_view_is(value, HG_INT))
		snprintf(number, sizeof number, "%" PRId64, hg_view_int(value));
	else if (hg_view_is(value, HG_FLOAT))
		snprintf(number, sizeof number, "%g", hg_view_float(value));
	add(line, number[0] ? hg_span_of(number) : hg_view_bytes(value));
}

/* The stock server shows a player's line as a message with just these two parameters. */
static bool add_speech(struct line *line, struct hg_view params)
{
	struct hg_view speaker = { 0 }, said = { 0 };

	if (hg_view_count(params) != 2)
		return false;
	for (struct hg_iter it = hg_view_iter(params); hg_iter_next(&it);) {
		if (hg_span_is(hg_view_bytes(it.key), "username"))
			speaker = it.value;
		if (hg_span_is(hg_view_bytes(it.key), "message"))
			said = it.value;
	}
	if (!hg_view_present(speaker) || !hg_view_present(said))
		return false;
	add_param(line, speaker);
	add(line, hg_span_of(": "));
	add_param(line, said);
	return true;
}

static void add_key(struct line *line, struct hg_view key)
{
	add(line, hg_span_of(" "));
	add(line, hg_view_bytes(key));
	add(line, hg_span_of("="));
}

static void add_node(struct line *line, struct hg_view node)
{
	struct hg_view params = hg_view_get(node, "params");
	struct hg_span raw = hg_view_bytes(hg_view_get(node, "rawText"));

	if (raw.len || !add_speech(line, params)) {
		add(line, raw.len ? raw : hg_view_bytes(hg_view_get(node, "messageId")));
		for (struct hg_iter it = hg_view_iter(params); has_next(line, &it);) {
			add_key(line, it.key);
			add_param(line, it.value);
		}
	}
	for (struct hg_iter it = hg_view_iter(hg_view_get(node, "messageParams")); has_next(line, &it);) {
		add_key(line, it.key);
		add_node(line, it.value);
	}
	for (struct hg_iter it = hg_view_iter(hg_view_get(node, "children")); has_next(line, &it);)
		add_node(line, it.value);
}

bool hg_message_text(struct hg_view message, size_t max_bytes, struct hg_buf *out)
{
	struct line line = { .out = out, .end = out->len + max_bytes };

	if (hg_view_is(message, HG_STRUCT))
		add_node(&line, message);
	else if (hg_view_is(message, HG_ENUM))
		add(&line, hg_span_of(hg_view_enum(message)));
	else
		add(&line, hg_view_bytes(message));
	return !line.is_cut;
}
