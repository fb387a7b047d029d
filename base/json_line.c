/* jansson decodes a string one character at a time, which is nearly all the cost of a packet whose bytes are
 * given in hex. So what needs no escape is copied here, usual numbers go through base/decimal.h, and jansson
 * writes the rest. */
#include "base/json_line.h"

#include "base/decimal.h"

enum { DEL = 0x7f, STRIDE = 64 };

/* jansson escapes every control character but DEL, which can only be inside a string. */
static int add_text(const char *text, size_t len, void *out)
{
	for (const char *del; (del = memchr(text, DEL, len)); len -= del + 1 - text, text = del + 1)
		hg_buf_printf(out, "%.*s\\u007f", (int)(del - text), text);
	hg_buf_add(out, hg_span(text, len));
	return 0;
}

static void add_by_jansson(struct hg_buf *out, const json_t *value)
{
	json_dump_callback(value, add_text, out, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_ENCODE_ANY);
}

/* The loop has no branch, so that the compiler can check a whole stride at once. */
static inline bool needs_escape(const uint8_t *p, size_t len)
{
	uint8_t found = 0;

	for (size_t i = 0; i < len; i++)
		found |= (p[i] < ' ') | (p[i] >= DEL) | (p[i] == '"') | (p[i] == '\\');
	return found;
}

static bool is_plain(struct hg_span text)
{
	for (; text.len > STRIDE; text = hg_span_skip(text, STRIDE))
		if (needs_escape(text.p, STRIDE))
			return false;
	return !needs_escape(text.p, text.len);
}

static void add_char(struct hg_buf *out, char c)
{
	*hg_buf_reserve(out, 1) = (uint8_t)c;
	out->len++;
}

void hg_json_line_string(struct hg_buf *out, struct hg_span text)
{
	if (is_plain(text)) {
		uint8_t *room = hg_buf_reserve(out, text.len + 2);

		room[0] = room[text.len + 1] = '"';
		memcpy(room + 1, text.p, text.len);
		out->len += text.len + 2;
		return;
	}

	json_t *string = json_stringn_nocheck((const char *)text.p, text.len);

	add_by_jansson(out, string);
	json_decref(string);
}

static void add_object(struct hg_buf *out, json_t *object)
{
	size_t key_len, count = 0;
	const char *key;
	json_t *member;

	add_char(out, '{');
	json_object_keylen_foreach(object, key, key_len, member) {
		if (count++)
			add_char(out, ',');
		hg_json_line_string(out, hg_span(key, key_len));
		add_char(out, ':');
		hg_json_line(out, member);
	}
	add_char(out, '}');
}

static void add_array(struct hg_buf *out, json_t *array)
{
	add_char(out, '[');
	for (size_t i = 0; i < json_array_size(array); i++) {
		if (i)
			add_char(out, ',');
		hg_json_line(out, json_array_get(array, i));
	}
	add_char(out, ']');
}

void hg_json_line(struct hg_buf *out, json_t *value)
{
	if (json_is_object(value))
		add_object(out, value);
	else if (json_is_array(value))
		add_array(out, value);
	else if (json_is_string(value))
		hg_json_line_string(out, hg_span(json_string_value(value), json_string_length(value)));
	else if (json_is_null(value))
		hg_buf_add(out, hg_span_of("null"));
	else if (json_is_boolean(value))
		hg_buf_add(out, hg_span_of(json_is_true(value) ? "true" : "false"));
	else if (json_is_integer(value))
		hg_decimal_add_int(out, json_integer_value(value));
	else if (!json_is_real(value) || !hg_decimal_add_exact(out, json_real_value(value)))
		add_by_jansson(out, value);
}
