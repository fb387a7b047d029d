#include "filters/form.h"

#include <jansson.h>
#include <stdlib.h>

#include "decoders/secret.h"

/* An escape can spell any key. */
static bool may_name_a_secret(struct hg_span json)
{
	return hg_text_names_a_secret(json) || hg_span_contains(json, hg_span_of("\\u"));
}

struct finder {
	void (*found)(void *user, struct hg_span secret); /* or NULL */
	void *user;
};

/* The parser bounds the depth, at JSON_PARSER_MAX_DEPTH. */
static bool hide(json_t *json, struct finder finder)
{
	const char *key, *text = json_string_value(json);
	bool hid = false;
	json_t *value;
	size_t i;

	/* A string may hold a form of its own. */
	if (text && (text[0] == '{' || text[0] == '[') && may_name_a_secret(hg_span_of(text)))
		return !json_string_set(json, "***");
	json_array_foreach(json, i, value)
		hid |= hide(value, finder);
	json_object_foreach(json, key, value) {
		if (!hg_text_names_a_secret(hg_span_of(key))) {
			hid |= hide(value, finder);
			continue;
		}
		if (finder.found && json_is_string(value))
			finder.found(finder.user, hg_span_of(json_string_value(value)));
		hid |= !json_object_set_new(json, key, json_string("***"));
	}
	return hid;
}

bool hg_form_hide_secrets(struct hg_span form, struct hg_buf *out)
{
	if (!may_name_a_secret(form))
		return false;

	json_t *json = json_loadb((const char *)form.p, form.len, JSON_REJECT_DUPLICATES, NULL);
	bool hid = !json || hide(json, (struct finder){ 0 });
	char *text = json && hid ? json_dumps(json, JSON_COMPACT) : NULL;

	if (hid)
		hg_buf_add(out, hg_span_of(text ? text : "***"));
	free(text);
	json_decref(json);
	return hid;
}

void hg_form_find_secrets(struct hg_span form, void (*found)(void *user, struct hg_span secret), void *user)
{
	json_t *json = may_name_a_secret(form) ? json_loadb((const char *)form.p, form.len, 0, NULL) : NULL;

	if (json)
		hide(json, (struct finder){ found, user });
	json_decref(json);
}
