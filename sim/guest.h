/* One bot that a person steers: it joins, says the given lines one by one, and reports the chat that it gets.
 */
#pragma once

#include "sim/bot.h"

enum { HG_GUEST_ANSWER_S = 5, HG_GUEST_JOIN_S = 60, HG_GUEST_LINE_BYTES = 4096 };

enum hg_guest_news {
	HG_GUEST_JOINED, /* the text is its name */
	HG_GUEST_SAID,
	HG_GUEST_HEARD,
	HG_GUEST_UNANSWERED, /* no chat came within HG_GUEST_ANSWER_S of this line */
};

/* Set the public fields, and zero the rest. It must not move. */
struct hg_guest {
	const char **lines;
	size_t line_count; /* it leaves after the last one's answer; with none it stays */
	void (*tell)(enum hg_guest_news news, struct hg_span text); /* the text is not escaped */

	/* private */
	struct hg_crowd *crowd;
	struct hg_bot *bot;
	uv_timer_t timer;
	uint64_t deadline_ms;
	size_t said;
	bool joined, awaits_answer, timed_out;
};

/* It stops the loop once it is done or disconnected. On failure there is nothing to stop or finish. */
bool hg_guest_start(struct hg_guest *guest, uv_loop_t *loop, struct hg_bot_options options,
		    struct hg_error *err);
/* Leaves, and lets go of the loop. False if it had been kept out or cut off. */
bool hg_guest_stop(struct hg_guest *guest, struct hg_error *err);
/* Once the loop has ended. */
void hg_guest_fini(struct hg_guest *guest);
