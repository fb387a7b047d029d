#include "filters/rules/search.h"

#include "filters/inspector.h"

struct search {
	const struct hg_words *words;
	struct hg_tester *tester;
	struct hg_packet *packet;
	struct hg_buf text;
	bool found;
};

static bool find_text(void *user, struct hg_view view, struct hg_trail *trail)
{
	struct search *search = user;
	char room[HG_UUID_TEXT_BYTES];
	struct hg_scalar value = hg_scalar_of(view, room);
	struct hg_matcher *matcher =
		value.kind == HG_SCALAR_TEXT ? hg_tester_matcher(search->tester, value.text) : NULL;

	(void)trail;
	return matcher && hg_words_find(search->words, matcher, value.text);
}

static bool censor_text(void *user, struct hg_view view, struct hg_trail *trail)
{
	struct search *search = user;
	struct hg_span text = hg_view_bytes(view), part = text;

	if (!text.len || view.type->kind != HG_TEXT)
		return false;
	if (search->packet->type->role == HG_ROLE_CHAT_MESSAGE)
		part = hg_chat_speech(&hg_inspector_options(search->packet->conn->inspector)->commands, text);
	struct hg_matcher *matcher = hg_tester_matcher(search->tester, part);

	if (!matcher)
		return true;
	search->text.len = 0;
	hg_buf_add(&search->text, hg_span(text.p, text.len - part.len));
	if (hg_words_censor(search->words, matcher, part, &search->text))
		search->found |=
			hg_value_set_bytes(hg_trail_edit(trail, search->packet), hg_buf_span(&search->text));
	return false;
}

bool hg_search_finds(const struct hg_words *words, struct hg_tester *tester, const struct hg_field_path *path,
		     const struct hg_packet *packet)
{
	struct search search = { .words = words, .tester = tester };

	return hg_path_walk(path, packet->view, HG_REACH_TEXTS, find_text, &search);
}

bool hg_search_censor(const struct hg_words *words, struct hg_tester *tester,
		      const struct hg_field_path *path, struct hg_packet *packet)
{
	struct search search = { .words = words, .tester = tester, .packet = packet };

	hg_path_walk(path, packet->view, HG_REACH_TEXTS, censor_text, &search);
	hg_buf_fini(&search.text);
	return search.found;
}
