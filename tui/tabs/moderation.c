#include "tui/tabs/moderation.h"

#include <stdio.h>

static const struct {
	const char *verb, *wanted;
} wordings[] = {
	[HG_ACT_KICK] = { "Kick", "Reason: " },
	[HG_ACT_MUTE] = { "Mute", "Duration (10m, or none) and reason: " },
	[HG_ACT_UNMUTE] = { "Unmute", "" },
	[HG_ACT_BAN] = { "Ban", "Duration (7d, or none) and reason: " },
	[HG_ACT_WARN] = { "Warn", "Reason: " },
	[HG_ACT_TELL] = { "Tell", "Text: " },
};

const char *hg_player_label(const struct hg_model_player *player)
{
	return player->conn->name[0] ? player->conn->name : "(no name yet)";
}

bool hg_can_act_on(struct hg_ui_state *ui, const struct hg_model_player *player)
{
	if (!ui->source->act)
		snprintf(ui->notice, sizeof ui->notice,
			 "That needs a running gateway; this view only shows.");
	else if (!player)
		snprintf(ui->notice, sizeof ui->notice, "No player is selected.");
	else if (player->is_gone)
		snprintf(ui->notice, sizeof ui->notice, "%s has left.", hg_player_label(player));
	else
		return true;
	return false;
}

static enum hg_player_action action_of(int code, bool are_muted)
{
	switch (code) {
	case 'K':
		return HG_ACT_KICK;
	case 'X':
		return HG_ACT_BAN;
	case 'W':
		return HG_ACT_WARN;
	case 'T':
		return HG_ACT_TELL;
	default:
		return are_muted ? HG_ACT_UNMUTE : HG_ACT_MUTE;
	}
}

void hg_question_open(struct hg_question *question, struct hg_ui_state *ui, int code,
		      const struct hg_model_player *const *players, size_t count)
{
	bool are_muted = true;
	char others[64] = "";

	for (size_t i = 0; i < count; i++) {
		question->targets[i].id = players[i]->id;
		memcpy(question->targets[i].uuid, players[i]->conn->uuid, HG_UUID_BYTES);
		are_muted &= players[i]->is_muted;
	}
	question->is_open = ui->is_typing = true;
	question->target_count = count;
	question->action = action_of(code, are_muted);
	question->answer = (struct hg_line_editor){ 0 };
	if (count > 1)
		snprintf(others, sizeof others, " and %zu more marked", count - 1);
	snprintf(question->prompt, sizeof question->prompt, "%s %.32s%s? %s", wordings[question->action].verb,
		 hg_player_label(players[0]), others, wordings[question->action].wanted);
}

void hg_question_draw(const struct hg_question *question, struct hg_area *area)
{
	if (question->is_open)
		hg_line_editor_draw(&question->answer, hg_area_bottom(area, 1), question->prompt, true);
}

void hg_question_key(struct hg_question *question, struct hg_ui_state *ui, struct hg_key_event key)
{
	size_t reached = 0;

	if (key.code != HG_KEY_ENTER && key.code != HG_KEY_ESCAPE) {
		if (question->action != HG_ACT_UNMUTE)
			hg_line_editor_key(&question->answer, key);
		return;
	}
	question->is_open = ui->is_typing = false;
	if (key.code == HG_KEY_ESCAPE)
		return;
	for (size_t i = 0; i < question->target_count; i++) {
		struct hg_model_player *player = hg_model_player(ui->model, question->targets[i].id);

		/* A gateway that has restarted gives the same ids to other people. */
		if (!player || player->is_gone ||
		    memcmp(player->conn->uuid, question->targets[i].uuid, HG_UUID_BYTES) != 0)
			continue;
		ui->source->act(ui->source, question->action, player->id, question->answer.text);
		reached++;
	}
	if (!reached)
		snprintf(ui->notice, sizeof ui->notice, "%s left. Nothing was done.",
			 question->target_count > 1 ? "Those players have" : "That player has");
}
