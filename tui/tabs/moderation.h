/* The keys that act on players, which the Players and Chat tabs share, and the question that they ask first.
 */
#pragma once

#include "tui/tab.h"

#define HG_MODERATION_KEYS "mKXWT"

/* Zeroed, it is closed. It is about those who were chosen when it opened, whoever is selected later. */
struct hg_question {
	bool is_open;
	enum hg_player_action action;
	struct hg_question_target {
		uint64_t id;
		uint8_t uuid[HG_UUID_BYTES];
	} targets[HG_MODEL_PLAYERS];
	size_t target_count;
	char prompt[160];
	struct hg_line_editor answer;
};

static inline bool hg_key_is_any(struct hg_key_event key, const char *characters)
{
	return key.code > 0 && key.code < 0x80 && strchr(characters, key.code);
}

const char *hg_player_label(const struct hg_model_player *player);
/* Whether an action can reach the player, who may be NULL. If not, the notice says why. */
bool hg_can_act_on(struct hg_ui_state *ui, const struct hg_model_player *player);

/* Opens the question of one of HG_MODERATION_KEYS about at least one player. */
void hg_question_open(struct hg_question *question, struct hg_ui_state *ui, int code,
		      const struct hg_model_player *const *players, size_t count);
/* An open question takes the area's last rows. */
void hg_question_draw(const struct hg_question *question, struct hg_area *area);
void hg_question_key(struct hg_question *question, struct hg_ui_state *ui, struct hg_key_event key);
