#include "filters/echo.h"

#include <jansson.h>

#include "base/alloc.h"
#include "filters/form.h"
#include "filters/inspector_internal.h"

/* Each kept text costs one pass over a packet. An argument under MIN_WORD_BYTES would be found in harmless
 * text, so it counts only after its command. */
enum { KEPT = 16, KEPT_BYTES = 64, MIN_WORD_BYTES = 4, WORDS_PER_LINE = 4 };

struct typed {
	struct typed_text {
		uint8_t bytes[KEPT_BYTES];
		size_t len, public_bytes;
	} texts[KEPT];
	size_t count; /* of all that were ever kept; the oldest is overwritten */
};

static const char key;

static void release(void *typed)
{
	explicit_bzero(typed, sizeof(struct typed));
	free(typed);
}

/* A form is sent again for each key that is pressed, so a text is not kept if its start already is. */
static void keep(struct hg_conn *conn, struct hg_span text, size_t public_bytes)
{
	struct typed *typed = hg_conn_data(conn, &key);

	if (public_bytes >= KEPT_BYTES)
		return;
	if (!typed) {
		typed = HG_NEW(struct typed);
		hg_conn_set_data(conn, &key, typed, release);
	}
	for (size_t i = 0; i < HG_MIN(typed->count, KEPT); i++) {
		const struct typed_text *old = &typed->texts[i];

		/* One that is about to be overwritten is kept afresh. */
		if ((typed->count - 1 - i) % KEPT < KEPT / 2 && old->public_bytes <= public_bytes &&
		    old->len <= text.len && !memcmp(old->bytes, text.p, old->len))
			return;
	}

	struct typed_text *kept = &typed->texts[typed->count++ % KEPT];

	kept->len = HG_MIN(text.len, KEPT_BYTES);
	kept->public_bytes = public_bytes;
	memcpy(kept->bytes, text.p, kept->len);
}

/* A page has its texts as JSON, so the word is also kept as JSON spells it. */
static void keep_word(void *conn, struct hg_span word)
{
	if (word.len < MIN_WORD_BYTES)
		return;
	keep(conn, word, 0);
	word = hg_utf8_cut(word, KEPT_BYTES);

	json_t *json = json_stringn((const char *)word.p, word.len);
	char *quoted = json_dumps(json, JSON_ENCODE_ANY);

	if (quoted && word.len >= MIN_WORD_BYTES)
		keep(conn, hg_span(quoted + 1, strlen(quoted) - 2), 0);
	free(quoted);
	json_decref(json);
}

void hg_echo_expect(struct hg_conn *conn, struct hg_span line)
{
	struct hg_span secret = hg_chat_secret(&conn->inspector->options.commands, line), word;

	if (!secret.len)
		return;
	while (line.p < secret.p && strchr("/. ", line.p[0]))
		line = hg_span_skip(line, 1);

	size_t name_bytes = line.len - secret.len;

	for (size_t i = 0; i < WORDS_PER_LINE && hg_chat_next_word(&secret, &word); i++) {
		if (!i && word.len < MIN_WORD_BYTES)
			keep(conn, hg_span(line.p, line.len - secret.len), name_bytes);
		keep_word(conn, word);
	}
}

void hg_echo_expect_form(struct hg_conn *conn, struct hg_span form)
{
	hg_form_find_secrets(form, keep_word, conn);
}

bool hg_echo_is_expected(const struct hg_conn *conn)
{
	return hg_conn_data(conn, &key);
}

struct hg_span hg_echo_secret(const struct hg_conn *conn, struct hg_span text)
{
	const struct typed *typed = hg_conn_data(conn, &key);
	struct hg_span secret = hg_span_skip(text, text.len);

	for (size_t i = 0; typed && text.len && i < HG_MIN(typed->count, KEPT); i++) {
		const struct typed_text *kept = &typed->texts[i];
		const uint8_t *found = memmem(text.p, text.len, kept->bytes, kept->len);

		if (found && found + kept->public_bytes < secret.p)
			secret = hg_span_skip(text, (size_t)(found - text.p) + kept->public_bytes);
	}
	return secret;
}
