/* From the words that someone typed, in a shell or in chat, to a request. */
#include "base/alloc.h"
#include "base/text.h"
#include "gateway/services/control/protocol.h"

static bool starts_verb(const char *first, const struct hg_verb *verb)
{
	size_t len = strlen(first);

	return !strncasecmp(verb->name, first, len) && verb->name[len] == ' ';
}

/* *used is how many words name it. */
static const struct hg_verb *find_verb(const char *const *words, size_t count, size_t *used,
				       struct hg_error *err)
{
	struct hg_buf seconds = { 0 }, name = { 0 };
	const struct hg_verb *found = NULL;

	for (const struct hg_verb *verb = hg_verbs; count && verb->name; verb++)
		if (starts_verb(words[0], verb))
			hg_buf_printf(&seconds, "%s%s", seconds.len ? ", " : "", strchr(verb->name, ' ') + 1);
	*used = seconds.len ? 2 : 1;
	if (!count) {
		hg_error_set(err, "give a verb, such as status or players");
	} else if (count < *used) {
		hg_error_set(err, "%s needs one of %s", words[0], hg_buf_text(&seconds));
	} else {
		for (size_t i = 0; i < *used; i++)
			hg_buf_printf(&name, "%s%s", i ? " " : "", words[i]);
		found = hg_verb_find(hg_buf_text(&name), err);
	}
	hg_buf_fini(&seconds);
	hg_buf_fini(&name);
	return found;
}

static json_t *arguments_of(const struct hg_verb *verb, const char *const *words, size_t count)
{
	json_t *list = json_array();
	struct hg_buf text = { 0 };

	for (size_t at = 0; at < count;) {
		bool takes_rest = verb->ends_in_text && json_array_size(list) + 1 == verb->max_args;

		text.len = 0;
		hg_buf_printf(&text, "%s", words[at++]);
		while (takes_rest && at < count)
			hg_buf_printf(&text, " %s", words[at++]);

		struct hg_span word = hg_text_trim(hg_span_of(hg_buf_text(&text)));

		json_array_append_new(list, json_stringn((const char *)word.p, word.len));
	}
	hg_buf_fini(&text);
	return list;
}

static bool all_are_utf8(const char *const *words, size_t count, struct hg_error *err)
{
	for (size_t i = 0; i < count; i++)
		if (hg_utf8_valid_bytes(hg_span_of(words[i])) != strlen(words[i]))
			return hg_fail(err, "\"%s\" is not UTF-8 text", words[i]);
	return true;
}

json_t *hg_request_compose(const char *const *words, size_t count, struct hg_error *err)
{
	size_t used;
	const struct hg_verb *verb = find_verb(words, count, &used, err);

	if (!verb || !all_are_utf8(words, count, err))
		return NULL;
	return json_pack("{s:i, s:s, s:o}", "version", HG_CONTROL_VERSION, "verb", verb->name, "args",
			 arguments_of(verb, words + used, count - used));
}
