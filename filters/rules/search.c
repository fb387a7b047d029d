#include "filters/rules/search.h"

#include <ctype.h>
#include <jansson.h>

#include "base/text.h"
#include "filters/inspector.h"
#include "filters/words/glyph.h"

/* What stands between two messages of one packet, so that no word or phrase runs from one into the next. */
#define MESSAGE_BREAK ",\n"

/* The texts of a message's nodes, joined as a player sees them. One pass over the nodes adds them, and a
 * second takes each back, masked. */
struct joined {
	struct hg_buf text;
	size_t nodes, taken;
	size_t length; /* of the current message so far, in either pass */
	bool masked;
};

struct search {
	const struct hg_words *words;
	struct hg_tester *tester;
	struct hg_matcher *matcher;
	const struct hg_packet *packet;
	struct hg_packet *edited; /* the same packet, or NULL if the search only looks */
	struct joined joined;
	struct hg_buf out;
	bool found;
};

/* Appends the text, masked, and returns whether that changed it. */
static bool mask(const struct search *search, struct hg_span text, struct hg_buf *out)
{
	if (hg_words_censor(search->words, search->matcher, text, out))
		return true;
	hg_buf_add(out, text);
	return false;
}

static void join(struct joined *joined, struct hg_span text)
{
	hg_buf_add(&joined->text, text);
	joined->nodes += text.len > 0;
}

static void mask_joined(const struct search *search, struct joined *joined)
{
	struct hg_buf masked = { 0 };

	joined->length = 0;
	joined->masked = joined->nodes > 1 &&
			 hg_words_censor(search->words, search->matcher, hg_buf_span(&joined->text), &masked);
	hg_buf_fini(&joined->text);
	joined->text = masked;
}

/* What became of the next joined text. A mask keeps the number of code points. */
static struct hg_span take(struct joined *joined, struct hg_span text)
{
	if (!joined->masked)
		return text;

	struct hg_span rest = hg_span_skip(hg_buf_span(&joined->text), joined->taken);
	size_t len = 0;

	for (size_t left = hg_count_code_points(text); left && len < rest.len; left--)
		for (len++; len < rest.len && (rest.p[len] & 0xc0) == 0x80;)
			len++;
	joined->taken += len;
	return hg_span(rest.p, len);
}

/* A node's edge may be a word's edge too, so each is also searched by itself. */
static bool mask_node(const struct search *search, struct joined *joined, struct hg_span text,
		      struct hg_buf *out)
{
	struct hg_span own = take(joined, text);

	return mask(search, own, out) || !hg_span_equal(own, text);
}

/* The string values of a JSON text, each with its place, since jansson does not tell where they were. */
struct strings {
	struct hg_span json;
	size_t start, end;  /* of the string with its quotes */
	struct hg_span key; /* the latest one, with its quotes */
	json_t *value;
};

static bool next_string(struct strings *it)
{
	const uint8_t *p = it->json.p;
	size_t len = it->json.len;

	json_decref(it->value);
	for (it->value = NULL; !it->value;) {
		size_t at = it->end;

		while (at < len && p[at] != '"')
			at++;
		for (it->start = at++; at < len && p[at] != '"';)
			at += p[at] == '\\' ? 2 : 1;
		if (at >= len)
			return false;
		it->end = ++at;
		while (at < len && isspace(p[at]))
			at++;

		struct hg_span quoted = hg_span(p + it->start, it->end - it->start);

		if (at < len && p[at] == ':')
			it->key = quoted;
		else
			it->value = json_loadb((const char *)quoted.p, quoted.len,
					       JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
	}
	return true;
}

static struct hg_span string_of(const struct strings *it)
{
	return hg_span(json_string_value(it->value), json_string_length(it->value));
}

static int add_dumped(const char *bytes, size_t len, void *out)
{
	hg_buf_add(out, hg_span(bytes, len));
	return 0;
}

static bool is_node_text(const struct strings *it)
{
	return hg_span_is_like(it->key, "\"rawText\"");
}

/* Every byte outside a changed string stays as it was. */
static bool mask_strings(const struct search *search, struct hg_span json, struct hg_buf *out)
{
	struct joined joined = { 0 };
	struct hg_buf text = { 0 };
	size_t done = 0;

	for (struct strings it = { .json = json }; next_string(&it);)
		if (is_node_text(&it))
			join(&joined, string_of(&it));
	mask_joined(search, &joined);
	for (struct strings it = { .json = json }; next_string(&it);) {
		text.len = 0;
		if (is_node_text(&it) ? !mask_node(search, &joined, string_of(&it), &text)
				      : !mask(search, string_of(&it), &text))
			continue;
		hg_buf_add(out, hg_span(json.p + done, it.start - done));
		json_string_setn_nocheck(it.value, hg_buf_text(&text), text.len);
		json_dump_callback(it.value, add_dumped, out, JSON_ENCODE_ANY);
		done = it.end;
	}
	hg_buf_add(out, hg_span_skip(json, done));
	hg_buf_fini(&text);
	hg_buf_fini(&joined.text);
	return done;
}

/* The server's parser may accept more than jansson, so faulty JSON is searched as plain text as well. */
static bool mask_json(const struct search *search, struct hg_span json, struct hg_buf *out)
{
	json_t *parsed =
		json_loadb((const char *)json.p, json.len, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);

	if (parsed) {
		json_decref(parsed);
		return mask_strings(search, json, out);
	}

	struct hg_buf first = { 0 };
	bool changed = mask_strings(search, json, &first);

	changed |= mask(search, hg_buf_span(&first), out);
	hg_buf_fini(&first);
	return changed;
}

static bool is_field(const struct hg_trail *trail, const char *owner, const char *name)
{
	return trail && trail->field && !strcmp(trail->field->name, name) &&
	       !strcmp(trail->field->owner->name, owner);
}

static bool is_node(const struct hg_trail *trail)
{
	return is_field(trail, "FormattedMessage", "rawText");
}

/* Whether a break goes before this node's text, since the node is nobody's child. */
static bool needs_break(struct joined *joined, const struct hg_trail *node_text, struct hg_span text)
{
	bool needed = joined->length && !is_field(node_text->parent->parent, "FormattedMessage", "children");

	joined->length = (needed ? 0 : joined->length) + text.len;
	return needed;
}

static bool join_node(void *user, struct hg_view view, struct hg_trail *trail)
{
	struct search *search = user;

	if (!is_node(trail))
		return false;

	struct hg_span text = hg_view_bytes(view);

	if (!hg_tester_matcher(search->tester, text))
		return true;
	if (needs_break(&search->joined, trail, text))
		hg_buf_add(&search->joined.text, hg_span_of(MESSAGE_BREAK));
	join(&search->joined, text);
	return false;
}

static const struct hg_chat_commands *commands_of(const struct search *search)
{
	static const struct hg_chat_commands defaults = { .speech = "+" };
	const struct hg_conn *conn = search->packet->conn;

	return conn && conn->inspector ? &hg_inspector_options(conn->inspector)->commands : &defaults;
}

/* `has` sees the command's name too, and all of a command that is no speech. */
static bool finds_in_command(const struct search *search, struct hg_span line)
{
	line.len -= hg_chat_speech(commands_of(search), line).len;
	return hg_tester_matcher(search->tester, line) && hg_words_find(search->words, search->matcher, line);
}

/* Whether the text has a match. If the search edits, `out` then holds the masked text. */
static bool search_field(struct search *search, struct hg_span text, const struct hg_trail *trail)
{
	const struct hg_packet_type *type = search->packet->type;
	bool is_chat = type->role == HG_ROLE_CHAT_MESSAGE;
	struct hg_span part = is_chat ? hg_chat_message(commands_of(search), text) : text;

	if (search->edited)
		hg_buf_add(&search->out, hg_span(text.p, text.len - part.len));
	else if (part.len < text.len && finds_in_command(search, text))
		return true;
	if (!part.len || !hg_tester_matcher(search->tester, part))
		return false;
	if (is_chat ? hg_chat_says_json(text) : is_field(trail, "CustomPageEvent", "data"))
		return mask_json(search, part, &search->out);
	hg_matcher_read_names(search->matcher, trail->field && !strcmp(trail->field->name, "username"));

	bool found = search->edited ? hg_words_censor(search->words, search->matcher, part, &search->out)
				    : hg_words_find(search->words, search->matcher, part);

	hg_matcher_read_names(search->matcher, false);
	return found;
}

static bool search_text(void *user, struct hg_view view, struct hg_trail *trail)
{
	struct search *search = user;
	char room[HG_UUID_TEXT_BYTES];
	struct hg_scalar value = hg_scalar_of(view, room);
	bool found = false;

	search->out.len = 0;
	if (is_node(trail)) {
		if (needs_break(&search->joined, trail, value.text))
			take(&search->joined, hg_span_of(MESSAGE_BREAK));
		found = value.text.len && mask_node(search, &search->joined, value.text, &search->out);
	} else if (value.kind == HG_SCALAR_TEXT && (!search->edited || view.type->kind == HG_TEXT)) {
		found = search_field(search, value.text, trail);
	}
	if (found && search->edited)
		found = hg_value_set_bytes(hg_trail_edit(trail, search->edited), hg_buf_span(&search->out));
	search->found |= found;
	return (found && !search->edited) || hg_tester_overdraft(search->tester);
}

static bool run(struct search search, const struct hg_field_path *path)
{
	struct hg_view view = search.packet->view;

	search.matcher = hg_tester_matcher(search.tester, hg_span_of(""));
	if (search.matcher && !hg_path_walk(path, view, HG_REACH_TEXTS, join_node, &search)) {
		mask_joined(&search, &search.joined);
		hg_path_walk(path, view, HG_REACH_TEXTS, search_text, &search);
	}
	hg_buf_fini(&search.joined.text);
	hg_buf_fini(&search.out);
	return search.found;
}

bool hg_search_finds(const struct hg_words *words, struct hg_tester *tester, const struct hg_field_path *path,
		     const struct hg_packet *packet)
{
	return run((struct search){ .words = words, .tester = tester, .packet = packet }, path);
}

bool hg_search_censor(const struct hg_words *words, struct hg_tester *tester,
		      const struct hg_field_path *path, struct hg_packet *packet)
{
	return run((struct search){ .words = words, .tester = tester, .packet = packet, .edited = packet },
		   path);
}

bool hg_search_variable(const struct hg_words *words, struct hg_tester *tester,
			const struct hg_variable *variable, struct hg_span text)
{
	struct hg_matcher *matcher = hg_tester_matcher(tester, text);

	if (!matcher)
		return false;
	hg_matcher_read_names(matcher, !strcmp(variable->name, "player.name"));

	bool found = hg_words_find(words, matcher, text);

	hg_matcher_read_names(matcher, false);
	return found;
}
