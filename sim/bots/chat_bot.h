/* One bot that a person steers: it joins, says the given lines one by one, and reports the chat that it gets.
 */
#pragma once

#include "sim/bots/bot.h"

enum { HG_CHAT_BOT_ANSWER_S = 5, HG_CHAT_BOT_JOIN_S = 60, HG_CHAT_BOT_LINE_BYTES = 4096 };

enum hg_chat_bot_event {
	HG_CHAT_BOT_JOINED, /* again after each move; the text is its name */
	HG_CHAT_BOT_SAID,
	HG_CHAT_BOT_HEARD,
	HG_CHAT_BOT_UNANSWERED, /* no chat came within HG_CHAT_BOT_ANSWER_S of this line */
};

/* Set the public fields, and zero the rest. It must not move. */
struct hg_chat_bot {
	const char **lines;
	size_t line_count; /* it leaves after the last one's answer; with none it stays */
	void (*tell)(enum hg_chat_bot_event news, struct hg_span text); /* the text is not escaped */

	/* private */
	struct hg_bot_pool *pool;
	struct hg_bot *bot;
	uv_timer_t timer;
	uint64_t deadline_ms, moves;
	size_t said;
	bool joined, awaits_answer, timed_out;
};

/* It stops the loop once it is done or disconnected. On failure there is nothing to stop or finish. */
bool hg_chat_bot_start(struct hg_chat_bot *chat, uv_loop_t *loop, struct hg_bot_options options,
		       struct hg_error *err);
/* Leaves, and lets go of the loop. False if it had been kept out or cut off. */
bool hg_chat_bot_stop(struct hg_chat_bot *chat, struct hg_error *err);
/* Once the loop has ended. */
void hg_chat_bot_fini(struct hg_chat_bot *chat);
