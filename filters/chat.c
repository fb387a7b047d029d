#include "filters/chat.h"

#include <ctype.h>
#include <utf8proc.h>

#include "base/text.h"

/* The speech commands whose first argument is the recipient. */
#define PRIVATE_COMMANDS "msg, tell, w, whisper, pm, dm, m, t, message, mail send"

enum { NAME_BYTES = 16 };

/* The length of the space or invisible character that the text starts with, or 0. */
static size_t space_bytes(struct hg_span text)
{
	int32_t c;

	if (!text.len || text.p[0] < 0x80)
		return text.len && text.p[0] <= ' ';

	ssize_t len = utf8proc_iterate(text.p, (ssize_t)text.len, &c);

	if (len < 0)
		return 0;

	utf8proc_category_t category = utf8proc_category(c);

	return category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_CF ? (size_t)len : 0;
}

static struct hg_span skip_spaces(struct hg_span text)
{
	for (size_t len; (len = space_bytes(text));)
		text = hg_span_skip(text, len);
	return text;
}

static struct hg_span skip_slashes(struct hg_span text)
{
	while ((text = skip_spaces(text)).len && text.p[0] == '/')
		text = hg_span_skip(text, 1);
	return text;
}

bool hg_chat_next_word(struct hg_span *rest, struct hg_span *word)
{
	*rest = skip_spaces(*rest);
	*word = hg_span(rest->p, 0);
	for (; rest->len && !space_bytes(*rest); word->len++)
		*rest = hg_span_skip(*rest, 1);
	return word->len;
}

/* How many bytes follow the entry's words in the command: 0 if it does not start with them. */
static size_t bytes_after(struct hg_span entry, struct hg_span command)
{
	size_t left = 0;

	entry = skip_slashes(entry);
	for (struct hg_span word; hg_chat_next_word(&entry, &word); left = command.len) {
		command = skip_spaces(command);
		if (command.len < word.len ||
		    strncasecmp((const char *)command.p, (const char *)word.p, word.len) != 0)
			return 0;
		command = hg_span_skip(command, word.len);
		if (!space_bytes(command))
			return 0;
	}
	return left;
}

static size_t argument_bytes(const char *list, bool splits_at_spaces, struct hg_span command)
{
	struct hg_span rest = hg_span_of(list), entry, word;
	size_t most = 0;

	while (hg_text_split(&rest, ',', &entry)) {
		size_t len = bytes_after(entry, command);

		most = HG_MAX(most, len);
		while (splits_at_spaces && hg_chat_next_word(&entry, &word)) {
			len = bytes_after(word, command);
			most = HG_MAX(most, len);
		}
	}
	return most;
}

/* What follows the command's name, if it is one of the list. */
static struct hg_span arguments(const char *list, const char *defaults, bool splits_at_spaces,
				struct hg_span command)
{
	size_t len = 0;

	if (list && list[0] == '+') {
		size_t added = argument_bytes(list + 1, false, command);

		len = argument_bytes(defaults, false, command);
		len = HG_MAX(len, added);
	} else if (list) {
		len = argument_bytes(list, splits_at_spaces, command);
	}
	return hg_span_skip(command, command.len - len);
}

struct hg_span hg_chat_speech(const struct hg_chat_commands *commands, struct hg_span line)
{
	const char *list = commands->speech;

	if (!line.len || line.p[0] != '/')
		return line;
	return arguments(list, HG_SPEECH_COMMANDS, list && !strchr(list, ','), skip_slashes(line));
}

bool hg_chat_is_name(struct hg_span word)
{
	for (size_t i = 0; i < word.len; i++)
		if (!isalnum(word.p[i]) && word.p[i] != '_')
			return false;
	return word.len <= NAME_BYTES;
}

/* Only what can be a player's name is taken for one, so that an address in its place is still searched. */
struct hg_span hg_chat_message(const struct hg_chat_commands *commands, struct hg_span line)
{
	struct hg_span speech = hg_chat_speech(commands, line), rest = speech, recipient;

	if (speech.len == line.len ||
	    argument_bytes(PRIVATE_COMMANDS, false, skip_slashes(line)) != speech.len)
		return speech;
	return hg_chat_next_word(&rest, &recipient) && hg_chat_is_name(recipient) ? rest : speech;
}

bool hg_chat_says_json(struct hg_span line)
{
	size_t len = line.len && line.p[0] == '/' ? argument_bytes("say", false, skip_slashes(line)) : 0;
	struct hg_span json = skip_spaces(hg_span_skip(line, line.len - len));

	return json.len && json.p[0] == '{';
}

/* The fields of an injected packet can hold any secret, whatever the list says. The names of the player and
 * the packet come first, and are none. */
static struct hg_span injected_fields(struct hg_span command)
{
	struct hg_span fields =
		hg_span_skip(command, command.len - bytes_after(hg_span_of("hg inject"), command));
	struct hg_span rest = fields, word;

	for (int i = 0; i < 2 && hg_chat_next_word(&rest, &word) && hg_chat_is_name(word); i++)
		fields = rest;
	return fields;
}

/* "login register" may mean two commands or a subcommand, and taking it for two hides both. */
struct hg_span hg_chat_command_secret(const struct hg_chat_commands *commands, struct hg_span command)
{
	command = skip_slashes(command);
	if (command.len && command.p[0] == '.')
		command = hg_span_skip(command, 1);

	struct hg_span listed = arguments(commands->secret, HG_SECRET_COMMANDS, true, command);

	return listed.len ? listed : injected_fields(command);
}

/* A space before the slash, or a dot in its place, is a slip of the finger, and the password after it is no
 * less secret. */
struct hg_span hg_chat_secret(const struct hg_chat_commands *commands, struct hg_span line)
{
	line = skip_spaces(line);
	if (line.len && (line.p[0] == '/' || line.p[0] == '.'))
		return hg_chat_command_secret(commands, line);
	return hg_span_skip(line, line.len);
}

struct hg_span hg_chat_quoted_secret(const struct hg_chat_commands *commands, struct hg_span text)
{
	for (size_t at = 0; at + 1 < text.len; at++) {
		bool is_sign = text.p[at] == '/' || text.p[at] == '.';
		uint8_t next = text.p[at + 1];

		if (!is_sign || (at && isalnum(text.p[at - 1])) || next == '/' || next == '.' ||
		    space_bytes(hg_span_skip(text, at + 1)))
			continue;

		struct hg_span secret = hg_chat_command_secret(commands, hg_span_skip(text, at));

		if (secret.len)
			return secret;
	}
	return hg_span_skip(text, text.len);
}
