#include "decoders/schema/support.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/text.h"

enum { MAX_LACKS = 12, TEXT_BYTES = 400 }; /* in one line; of one of them */

void hg_support_lack(struct hg_support *support, const char *format, ...)
{
	char text[TEXT_BYTES];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof text, format, args);
	va_end(args);
	for (size_t i = 0; i < support->lack_count; i++)
		if (!strcmp(support->lacks[i], text))
			return;
	if (support->lack_count == MAX_LACKS)
		support->has_more = true;
	else
		HG_APPEND(support->lacks, support->lack_count, hg_strdup(text));
}

void hg_support_conclude(struct hg_support *support, const char *user, ...)
{
	struct hg_buf line = { 0 };
	char who[TEXT_BYTES];
	va_list args;

	if (!support->lack_count)
		return;
	va_start(args, user);
	vsnprintf(who, sizeof who, user, args);
	va_end(args);
	hg_buf_printf(&line, "build %d cannot serve ", support->schema->build);
	hg_text_escape(&line, hg_span_of(who));
	for (size_t i = 0; i < support->lack_count; i++) {
		hg_buf_printf(&line, i ? "; " : ": ");
		hg_text_escape(&line, hg_span_of(support->lacks[i]));
		free(support->lacks[i]);
	}
	if (support->has_more)
		hg_buf_printf(&line, "; and more");
	support->report(support->user, hg_buf_text(&line));
	support->count++;
	free(support->lacks);
	support->lacks = NULL;
	support->lack_count = 0;
	support->has_more = false;
	hg_buf_fini(&line);
}

static bool is_of_kind(const struct hg_type *type, struct hg_span kind)
{
	static const char *const names[] = {
		[HG_BOOL] = "bool",   [HG_INT] = "int",     [HG_FLOAT] = "number", [HG_UUID] = "uuid",
		[HG_TEXT] = "text",   [HG_BYTES] = "bytes", [HG_ENUM] = "enum",    [HG_STRUCT] = "struct",
		[HG_UNION] = "union", [HG_ARRAY] = "array", [HG_MAP] = "map",
	};

	return hg_span_is(kind, names[type->kind]) || (type->kind == HG_INT && hg_span_is(kind, "number"));
}

static const struct hg_type *need_type(struct hg_support *support, struct hg_span name, bool optional)
{
	char *text = hg_span_dup(name);
	const struct hg_type *type = hg_schema_type(support->schema, text);

	if (type ? type->opaque != NULL : !optional)
		hg_support_lack(support, "%s is %s", text, type ? "opaque" : "missing");
	free(text);
	return type && !type->opaque ? type : NULL;
}

struct word {
	struct hg_span kind, choices;
	bool optional;
};

static void need_path(struct hg_support *support, const struct hg_type *type, struct hg_span path,
		      const struct word *word)
{
	struct hg_span names, name, choices = word->choices;

	if (!path.len) {
		while (choices.len && hg_text_split(&choices, ',', &name))
			if (!hg_type_choice_span(type, name))
				hg_support_lack(support, "%s.%.*s is missing", type->name, HG_SPAN_ARG(name));
		return;
	}
	while (type->kind == HG_ARRAY || type->kind == HG_MAP)
		type = type->element;
	hg_text_split(&path, '.', &names);
	while (hg_text_split(&names, ',', &name)) {
		const struct hg_field *field = hg_type_field_span(type, name);

		if (!field && !word->optional)
			hg_support_lack(support, "%s.%.*s is missing", type->name, HG_SPAN_ARG(name));
		else if (field && !path.len && word->kind.len && !is_of_kind(field->type, word->kind))
			hg_support_lack(support, "%s.%s is %s, not %.*s", type->name, field->name,
					field->type->name, HG_SPAN_ARG(word->kind));
		else if (field)
			need_path(support, field->type, path, word);
	}
}

static void need_word(struct hg_support *support, const struct hg_type *type, struct hg_span text)
{
	struct word word = { .optional = text.p[0] == '?' };
	struct hg_span *detail = memchr(text.p, '=', text.len) ? &word.choices : &word.kind, path, name;

	*detail = hg_span_skip(text, word.optional);
	hg_text_split(detail, detail == &word.choices ? '=' : ':', &path);
	if (isupper(path.p[0]) && hg_text_split(&path, '.', &name))
		type = need_type(support, name, word.optional);
	if (type)
		need_path(support, type, path, &word);
}

void hg_support_need(struct hg_support *support, const char *packet, const char *needs)
{
	struct hg_span rest = hg_span_of(needs), word;
	size_t len = strcspn(needs, " ");
	bool optional = len && needs[len - 1] == '?';

	if (optional) {
		char *other = hg_span_dup(hg_span(needs, len - 1));

		optional = !*other || hg_schema_packet_named(support->schema, other);
		rest = hg_span_skip(rest, len);
		free(other);
	}
	if (!hg_schema_packet_named(support->schema, packet)) {
		if (!optional)
			hg_support_lack(support, "%s is missing", packet);
		return;
	}

	const struct hg_type *type = need_type(support, hg_span_of(packet), false);

	while (type && hg_text_split(&rest, ' ', &word))
		if (word.len)
			need_word(support, type, word);
}
