#include <ctype.h>

#include "base/text.h"
#include "tui/tabs/packets.h"

/* A recording may bring any schema, so the walk through its types is bounded. */
enum { MAX_DEPTH = 64, MAX_STEPS = 100000 };

struct search {
	struct hg_completion *found;
	const char *typed;
	size_t steps;
};

static void offer(struct search *search, const char *name)
{
	struct hg_completion *found = search->found;
	size_t same = 0;

	if (strncasecmp(name, search->typed, found->typed) != 0)
		return;
	if (!found->count)
		found->common = strlen(name);
	while (found->count && same < found->common &&
	       tolower((uint8_t)name[same]) == tolower((uint8_t)found->names[0][same]))
		same++;
	if (found->count)
		found->common = same;
	for (size_t i = 0; i < found->count; i++)
		if (!strcmp(found->names[i], name))
			return;
	if (found->count < HG_COUNT(found->names))
		found->names[found->count++] = name;
}

/* As in a condition, a path goes through arrays, maps and unions without naming them. */
static void offer_fields(struct search *search, const struct hg_type *type, struct hg_span path, int depth)
{
	struct hg_span name;

	if (depth > MAX_DEPTH || ++search->steps > MAX_STEPS)
		return;
	if (type->kind == HG_ARRAY || type->kind == HG_MAP) {
		offer_fields(search, type->element, path, depth + 1);
	} else if (type->kind == HG_UNION) {
		for (size_t i = 0; i < type->choice_count; i++)
			offer_fields(search, type->choices[i].type, path, depth + 1);
	} else {
		bool goes_on = hg_text_split(&path, '.', &name);

		for (size_t i = 0; i < type->field_count; i++)
			if (!goes_on)
				offer(search, type->fields[i].name);
			else if (hg_span_is_like(name, type->fields[i].name))
				offer_fields(search, type->fields[i].type, path, depth + 1);
	}
}

static bool is_in_quotes(const struct hg_line_editor *input)
{
	bool is_in = false;

	for (size_t i = 0; i < input->cursor; i++)
		if (input->text[i] == '\\')
			i++;
		else if (input->text[i] == '"')
			is_in = !is_in;
	return is_in;
}

static size_t word_start(const char *text, size_t at, const char *also)
{
	while (at && (isalnum((uint8_t)text[at - 1]) || strchr(also, text[at - 1])))
		at--;
	return at;
}

void hg_completion_find(struct hg_completion *out, const struct hg_schema *schema,
			const struct hg_line_editor *input)
{
	size_t word = word_start(input->text, input->cursor, "_"),
	       start = word_start(input->text, word, "_.");
	struct hg_span path = hg_span(input->text + start, word - start), rest = path, head;
	struct search search = { out, input->text + word, 0 };

	*out = (struct hg_completion){ .typed = input->cursor - word };
	if (start == input->cursor || is_in_quotes(input))
		return;

	bool has_head = hg_text_split(&rest, '.', &head);

	for (size_t i = 0; i < schema->packet_count; i++)
		if (!has_head)
			offer(&search, schema->packets[i].name);
		else if (hg_span_is_like(head, schema->packets[i].name))
			offer_fields(&search, schema->packets[i].type, rest, 0);
	if (out->count && (has_head || isupper((uint8_t)*search.typed)))
		return;
	for (size_t i = 0; i < schema->packet_count; i++)
		offer_fields(&search, schema->packets[i].type, path, 0);
}

void hg_completion_apply(const struct hg_completion *completion, struct hg_line_editor *input)
{
	if (!completion->count || (completion->count > 1 && completion->common == completion->typed))
		return;
	for (size_t i = 0; i < completion->typed; i++)
		hg_line_editor_key(input, (struct hg_key_event){ .code = HG_KEY_BACKSPACE });
	for (size_t i = 0; i < completion->common; i++)
		hg_line_editor_key(input, (struct hg_key_event){ .code = (uint8_t)completion->names[0][i] });
}
