#include <utf8proc.h>

#include "tui/tab.h"

/* Takes a character off the text, in lower case. A stray byte matches no character. */
static int32_t take_folded(struct hg_span *text)
{
	int32_t c;
	ssize_t len = utf8proc_iterate(text->p, (ssize_t)text->len, &c);

	*text = hg_span_skip(*text, HG_MAX(len, 1));
	return len > 0 ? utf8proc_tolower(utf8proc_toupper(c)) : -1;
}

static bool starts_with(struct hg_span text, struct hg_span start)
{
	while (start.len)
		if (!text.len || take_folded(&text) != take_folded(&start))
			return false;
	return true;
}

bool hg_ui_search_matches(const struct hg_ui_state *ui, struct hg_span text)
{
	struct hg_span wanted = hg_span_of(ui->searches[ui->tab].text);

	for (; !starts_with(text, wanted); text = hg_span_skip(text, 1))
		if (!text.len)
			return false;
	return true;
}

struct hg_shadow *hg_ui_shadow(const struct hg_ui_state *ui)
{
	const struct hg_model_player *player = hg_model_player(ui->model, ui->player);

	return player ? hg_conn_shadow(player->conn) : NULL;
}

void hg_ui_select(struct hg_ui_state *ui, uint64_t id)
{
	if (ui->player != id)
		ui->entity = HG_NO_ENTITY;
	ui->player = id;
}
