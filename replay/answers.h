/* What a server sent one client, in a capture or live, kept so that the two can be compared.
 *
 * The login is not counted, nor is the join if the capture begins in mid-game. */
#pragma once

#include "base/buf.h"
#include "decoders/view.h"

enum { HG_ANSWERS_MAX_LINES = 2048, HG_ANSWERS_LINE_BYTES = 256 };

/* A packet type's name, or a chat line. */
struct hg_difference {
	const char *what;
	uint64_t recorded, live;
};

struct hg_answers {
	const struct hg_schema *schema;
	uint64_t *counts; /* by packet index, then one for all that do not decode */
	bool keeps_chat;
	bool chat_is_cut;       /* there were too many different lines */
	struct hg_error ending; /* how the server ended the connection, or empty. Not escaped */

	/* private */
	struct hg_answer_line **lines; /* in order of first arrival */
	size_t line_count;
	struct hg_table by_text;
};

void hg_answers_init(struct hg_answers *answers, const struct hg_schema *schema, bool keeps_chat);
void hg_answers_fini(struct hg_answers *answers);
/* type is NULL for a packet that does not decode. Login packets are left out: they depend on the mode. */
void hg_answers_add(struct hg_answers *answers, const struct hg_packet_type *type, struct hg_view view);
/* reason is a FormattedMessage, or text. */
void hg_answers_end(struct hg_answers *answers, struct hg_view reason);

/* Both return an array for the caller to free, which borrows from the arguments. */
/* Every type that either has, most different first. */
struct hg_difference *hg_answers_compare_types(const struct hg_answers *recorded,
					       const struct hg_answers *live, size_t *count);
/* The lines that one has more often than the other: those of the capture first, in order. */
struct hg_difference *hg_answers_compare_chat(const struct hg_answers *recorded,
					      const struct hg_answers *live, size_t *count);
