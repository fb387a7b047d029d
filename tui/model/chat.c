/* Chat packets as plain text. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "tui/model/internal.h"

enum { LINE_BYTES = 4096, LINE_PARTS = 1024 };

struct line {
	struct hg_buf text;
	size_t parts;
	bool is_cut;
};

/* A NUL would end the text early, and hide what follows it. */
static void add(struct line *line, struct hg_span text)
{
	for (size_t i = 0; i < text.len && !line->is_cut; i++) {
		line->is_cut = line->text.len >= LINE_BYTES + ((text.p[i] & 0xc0) == 0x80 ? 3 : 0);
		if (!line->is_cut)
			hg_buf_add(&line->text, text.p[i] ? hg_span(text.p + i, 1) : hg_span_of("\\x00"));
	}
}

static bool has_next(struct line *line, struct hg_iter *it)
{
	if (line->is_cut || !hg_iter_next(it))
		return false;
	line->is_cut = ++line->parts > LINE_PARTS;
	return !line->is_cut;
}

static void add_param(struct line *line, struct hg_view param)
{
	struct hg_view value = hg_view_get(param, "value");
	char number[32] = "";

	if (!hg_view_present(value))
		return;
	if (value.type->kind == HG_BOOL)
		snprintf(number, sizeof number, "%s", hg_view_bool(value) ? "true" : "false");
	else if (value.type->kind == HG_INT)
		snprintf(number, sizeof number, "%" PRId64, hg_view_int(value));
	else if (value.type->kind == HG_FLOAT)
		snprintf(number, sizeof number, "%g", hg_view_float(value));
	add(line, number[0] ? hg_span_of(number) : hg_view_bytes(value));
}

/* The stock server shows a player's line as a message with just these two parameters. */
static bool add_speech(struct line *line, struct hg_view params)
{
	struct hg_view who = { 0 }, what = { 0 };

	if (hg_view_count(params) != 2)
		return false;
	for (struct hg_iter it = hg_view_iter(params); hg_iter_next(&it);) {
		if (hg_span_is(hg_view_bytes(it.key), "username"))
			who = it.value;
		if (hg_span_is(hg_view_bytes(it.key), "message"))
			what = it.value;
	}
	if (!hg_view_present(who) || !hg_view_present(what))
		return false;
	add_param(line, who);
	add(line, hg_span_of(": "));
	add_param(line, what);
	return true;
}

static void add_key(struct line *line, struct hg_view key)
{
	add(line, hg_span_of(" "));
	add(line, hg_view_bytes(key));
	add(line, hg_span_of("="));
}

/* Only the client has the translations, so a message's id stands for its text. The codec bounds the depth. */
static void add_message(struct line *line, struct hg_view message)
{
	struct hg_view params = hg_view_get(message, "params");
	struct hg_span raw = hg_view_bytes(hg_view_get(message, "rawText"));

	if (raw.len || !add_speech(line, params)) {
		add(line, raw.len ? raw : hg_view_bytes(hg_view_get(message, "messageId")));
		for (struct hg_iter it = hg_view_iter(params); has_next(line, &it);) {
			add_key(line, it.key);
			add_param(line, it.value);
		}
	}
	for (struct hg_iter it = hg_view_iter(hg_view_get(message, "messageParams")); has_next(line, &it);) {
		add_key(line, it.key);
		add_message(line, it.value);
	}
	for (struct hg_iter it = hg_view_iter(hg_view_get(message, "children")); has_next(line, &it);)
		add_message(line, it.value);
}

/* The caller frees it. */
static char *text_of(const struct hg_packet *packet, struct hg_view view)
{
	struct hg_view message = hg_view_get(hg_packet_shown(packet, view), "message");
	struct line line = { 0 };

	if (hg_packet_role(packet) == HG_ROLE_CHAT_MESSAGE)
		add(&line, hg_view_bytes(message));
	else
		add_message(&line, message);
	if (line.is_cut)
		hg_buf_add(&line.text, hg_span_of("..."));
	hg_buf_extend(&line.text, 1);
	return (char *)line.text.p;
}

void hg_model_add_chat_packet(struct hg_model *model, const struct hg_packet *packet)
{
	char *rule = model->priv->rule.text;
	enum hg_role role = hg_packet_role(packet);

	if (role != HG_ROLE_CHAT_MESSAGE && role != HG_ROLE_SERVER_MESSAGE)
		return;

	struct hg_model_chat line = {
		.player = packet->conn->id,
		.time_us = packet->conn->now_us,
		.dir = packet->dir,
		.verdict = packet->verdict,
		.name = packet->conn->name,
		.text = text_of(packet, packet->original),
		.became = packet->verdict == HG_EDIT ? text_of(packet, packet->view) : NULL,
		.rule = rule[0] ? rule : NULL,
	};

	hg_model_keep_chat(model, &line);
	free(line.text);
	free(line.became);
}
