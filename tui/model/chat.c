/* Chat packets as plain text. */
#include <stdlib.h>

#include "game/message.h"
#include "tui/model/internal.h"

enum { LINE_BYTES = 4096 };

/* The caller frees it. */
static char *text_of(const struct hg_packet *packet, struct hg_view view)
{
	struct hg_buf raw = { 0 }, text = { 0 };
	bool is_whole =
		hg_message_text(hg_view_get(hg_packet_shown(packet, view), "message"), LINE_BYTES, &raw);

	/* A NUL would end the text early, and hide what follows it. */
	for (size_t i = 0; i < raw.len; i++)
		hg_buf_add(&text, raw.p[i] ? hg_span(raw.p + i, 1) : hg_span_of("\\x00"));
	if (!is_whole)
		hg_buf_add(&text, hg_span_of("..."));
	hg_buf_fini(&raw);
	hg_buf_extend(&text, 1);
	return (char *)text.p;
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
