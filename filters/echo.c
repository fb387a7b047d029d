#include "filters/echo.h"

#include "base/alloc.h"
#include "filters/inspector_internal.h"

/* An argument under MIN_WORD_BYTES would be found in harmless text, so it counts only after its command. */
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

static void keep(struct typed *typed, struct hg_span text, size_t public_bytes)
{
	if (public_bytes >= KEPT_BYTES)
		return;

	struct typed_text *kept = &typed->texts[typed->count++ % KEPT];

	kept->len = HG_MIN(text.len, KEPT_BYTES);
	kept->public_bytes = public_bytes;
	memcpy(kept->bytes, text.p, kept->len);
}

void hg_echo_expect(struct hg_conn *conn, struct hg_span line)
{
	struct hg_span secret = hg_chat_secret(&conn->inspector->options.commands, line), word;

	if (!secret.len)
		return;

	struct typed *typed = hg_conn_data(conn, &key);

	if (!typed) {
		typed = HG_NEW(struct typed);
		hg_conn_set_data(conn, &key, typed, release);
	}
	while (line.p < secret.p && strchr("/. ", line.p[0]))
		line = hg_span_skip(line, 1);

	size_t name_bytes = line.len - secret.len;

	for (size_t i = 0; i < WORDS_PER_LINE && hg_chat_next_word(&secret, &word); i++) {
		if (!i)
			keep(typed, hg_span(line.p, line.len - secret.len), name_bytes);
		if (word.len >= MIN_WORD_BYTES)
			keep(typed, word, 0);
	}
}

struct hg_span hg_echo_secret(const struct hg_conn *conn, struct hg_span text)
{
	const struct typed *typed = hg_conn_data(conn, &key);
	struct hg_span secret = hg_chat_quoted_secret(&conn->inspector->options.commands, text);

	for (size_t i = 0; typed && text.len && i < HG_MIN(typed->count, KEPT); i++) {
		const struct typed_text *kept = &typed->texts[i];
		const uint8_t *found = memmem(text.p, text.len, kept->bytes, kept->len);

		if (found && found + kept->public_bytes < secret.p)
			secret = hg_span_skip(text, (size_t)(found - text.p) + kept->public_bytes);
	}
	return secret;
}
