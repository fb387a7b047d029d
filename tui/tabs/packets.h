/* The parts of the Packets tab. Zeroed, each is ready. */
#pragma once

#include "filters/rules/selector.h"
#include "tui/tab.h"

/* The entity that the list is narrowed to, and the question that asks for it. */
struct hg_followed {
	bool is_on, is_own, is_asking;
	int64_t id;
	struct hg_line_editor input;
};

void hg_followed_ask(struct hg_followed *followed, struct hg_ui_state *ui);
/* While it is asking. True if an entity has been chosen. */
bool hg_followed_key(struct hg_followed *followed, struct hg_ui_state *ui, struct hg_key_event key);
bool hg_followed_is_in(const struct hg_followed *followed, const struct hg_packet *packet);
/* Whether only a part of this packet is shown. */
bool hg_followed_cuts(const struct hg_followed *followed, const struct hg_packet *packet);
/* What to show of one of the packet's views: no secrets, and no other entities. It may point into *room. */
struct hg_view hg_followed_part(const struct hg_followed *followed, const struct hg_packet *packet,
				struct hg_view view, struct hg_buf *room);

/* The text of the latest edit, which is kept so that a mistake in it can be mended. */
struct hg_packet_draft {
	uint64_t number;
	struct hg_buf text;
};

/* Opens the packet in the user's editor, and sends what is saved. The notice tells the outcome. */
void hg_packet_resend(struct hg_packet_draft *draft, struct hg_ui_state *ui, uint64_t number);

/* The numbers of one player's packets that a selector picks, rising. The search goes outwards from where it
 * began, so the newest are found first. */
struct hg_matches {
	uint64_t *ring;
	size_t head, count;
	struct hg_model_range searched;
	struct hg_followed followed; /* narrows the search further */
};

void hg_matches_fini(struct hg_matches *matches);
void hg_matches_restart(struct hg_matches *matches, uint64_t from);
/* Drops the matches that have left the model, and does a bounded part of the search up to `end`. Returns
 * whether the search is complete. */
bool hg_matches_search(struct hg_matches *matches, const struct hg_ui_state *ui, struct hg_selector *selector,
		       uint64_t end);
uint64_t hg_matches_at(const struct hg_matches *matches, size_t row);
/* The row of this number or the next higher one, and else the last. */
size_t hg_matches_row(const struct hg_matches *matches, uint64_t number);

/* The names that can complete the word before a cursor. They are the schema's. */
struct hg_completion {
	const char *names[48];
	size_t count;
	size_t typed;  /* bytes before the cursor that they start with, in any letter case */
	size_t common; /* bytes that all of them share, those that `names` had no room for too */
};

void hg_completion_find(struct hg_completion *out, const struct hg_schema *schema,
			const struct hg_line_editor *input);
/* Inserts the prefix that all the names share. */
void hg_completion_apply(const struct hg_completion *completion, struct hg_line_editor *input);

struct hg_filter_bar {
	struct hg_selector *selector; /* or NULL */
	struct hg_line_editor input, applied;
	struct hg_error error;
	size_t error_at; /* in bytes of the input */
};

/* Compiles the applied text again, for a catalog that has changed. */
void hg_filter_bar_rebuild(struct hg_filter_bar *bar, const struct hg_ui_state *ui);
void hg_filter_bar_clear(struct hg_filter_bar *bar);
/* While ui->is_typing. True if the selector has changed. */
bool hg_filter_bar_key(struct hg_filter_bar *bar, struct hg_ui_state *ui, struct hg_key_event key);
/* Takes the rows that it needs off the top. */
void hg_filter_bar_draw(const struct hg_filter_bar *bar, const struct hg_ui_state *ui, struct hg_area *area);

/* One packet's fields and bytes. */
struct hg_packet_detail {
	struct hg_buf text;
	struct hg_detail_line *lines;
	size_t line_count, top;
	uint64_t number;
	struct hg_area area;
};

void hg_packet_detail_fini(struct hg_packet_detail *detail);
void hg_packet_detail_draw(struct hg_packet_detail *detail, struct hg_model *model, uint64_t number,
			   const struct hg_followed *followed, struct hg_area area, bool has_focus);
void hg_packet_detail_key(struct hg_packet_detail *detail, struct hg_key_event key);

/* Its type's name, or its id. */
void hg_put_packet_name(struct hg_buf *out, const struct hg_model_packet *kept);
