#include "gateway/services/control/redact.h"

#include <ctype.h>
#include <netinet/in.h>

#include "base/buf.h"
#include "base/netmask.h"

/* The length of the longest address that starts at this place in the text, or 0. */
static size_t address_bytes(const char *text, size_t at)
{
	const unsigned char *start = (const unsigned char *)text + at;
	unsigned char before = at ? start[-1] : ' ';
	struct hg_netmask ignored;
	size_t len = 0;

	while (len < INET6_ADDRSTRLEN && (isxdigit(start[len]) || start[len] == '.' || start[len] == ':'))
		len++;
	for (; len > 2 && !isdigit(before); len--) {
		/* Letters are digits of an IPv6 address, so that one must stand apart from any word. */
		bool is_in_word = memchr(start, ':', len) && (isalnum(before) || isalnum(start[len]));

		if (!is_in_word && hg_netmask_parse(hg_span(start, len), &ignored))
			return len;
	}
	return 0;
}

static void redact_string(json_t *string)
{
	const char *text = json_string_value(string);
	struct hg_buf out = { 0 };

	if (!strpbrk(text, ".:"))
		return;
	for (size_t at = 0; text[at];) {
		size_t len = address_bytes(text, at);

		hg_buf_add(&out, len ? hg_span_of("(address)") : hg_span(text + at, 1));
		at += len ? len : 1;
	}
	json_string_set(string, hg_buf_text(&out));
	hg_buf_fini(&out);
}

/* The recursion is as deep as the JSON, which the library bounds when it parses. */
void hg_redact_addresses(json_t *json) /* NOLINT(misc-no-recursion) */
{
	const char *key;
	json_t *item;
	size_t i;

	if (json_is_string(json))
		redact_string(json);
	json_array_foreach(json, i, item)
		hg_redact_addresses(item);
	json_object_foreach(json, key, item)
		hg_redact_addresses(item);
}
