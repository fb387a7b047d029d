#include "gateway/services/commands/compose.h"

#include "base/alloc.h"
#include "base/arena.h"
#include "base/text.h"
#include "filters/chat.h"

static const struct hg_option *option_named(struct hg_span name)
{
	for (const struct hg_option *option = hg_options; option->name; option++)
		if (hg_span_is(name, option->name))
			return option;
	return NULL;
}

/* Takes a flag, and its value off *rest if that is a word of its own. False for a word that is no flag. */
static bool take_flag(struct hg_span word, struct hg_span *rest, json_t *flags)
{
	if (word.len < 3 || memcmp(word.p, "--", 2) != 0)
		return false;

	struct hg_span value = hg_span_skip(word, 2), name;

	hg_text_split(&value, '=', &name);

	const struct hg_option *option = option_named(name);

	if (!option)
		return false;
	if (option->kind == HG_OPTION_SWITCH && !value.len)
		json_object_set_new(flags, option->name, json_true());
	else if (value.len || hg_chat_next_word(rest, &value))
		json_object_set_new(flags, option->name, json_stringn((const char *)value.p, value.len));
	else
		json_object_set_new(flags, option->name, json_string(""));
	return true;
}

/* A slip such as `--fro 2h` must not become part of the reason, and make a ban permanent. */
static bool has_no_unknown_flag(const char *const *words, size_t count, struct hg_error *err)
{
	for (size_t i = 0; i < count; i++)
		if (!strncmp(words[i], "--", 2) && words[i][2])
			return hg_fail(err, "there is no flag %s in chat", words[i]);
	return true;
}

json_t *hg_chat_request_compose(const char *text, struct hg_error *err)
{
	struct hg_span rest = hg_span_of(text), word;

	if (hg_utf8_valid_bytes(rest) != rest.len) {
		hg_error_set(err, "that line is not UTF-8 text");
		return NULL;
	}

	struct hg_arena arena = { 0 };
	const char **words = NULL;
	size_t count = 0;
	json_t *flags = json_object(), *request = NULL;

	while (hg_chat_next_word(&rest, &word))
		if (!take_flag(word, &rest, flags))
			HG_APPEND(words, count, hg_arena_dup(&arena, word));
	if (has_no_unknown_flag(words, count, err))
		request = hg_request_compose(words, count, err);
	if (request)
		json_object_update(request, flags);
	json_decref(flags);
	free(words);
	hg_arena_fini(&arena);
	return request;
}
