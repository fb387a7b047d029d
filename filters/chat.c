#include "filters/chat.h"

#include "base/text.h"

static bool is_listed(const char *list, struct hg_span name)
{
	for (size_t len; list && *(list += strspn(list, ", \t/")); list += len) {
		len = strcspn(list, ", \t");
		if (len == name.len && !strncasecmp(list, (const char *)name.p, len))
			return true;
	}
	return false;
}

/* What follows the command's name, if it is one of the list. */
static struct hg_span arguments(const char *list, struct hg_span line)
{
	size_t start = 0, end;

	while (start < line.len && (line.p[start] == '/' || line.p[start] <= ' '))
		start++;
	for (end = start; end < line.len && line.p[end] > ' ';)
		end++;

	bool is_command = start && memchr(line.p, '/', start);

	return hg_span_skip(
		line, is_command && is_listed(list, hg_span(line.p + start, end - start)) ? end : line.len);
}

struct hg_span hg_chat_speech(const struct hg_chat_commands *commands, struct hg_span line)
{
	return line.len && line.p[0] == '/' ? arguments(commands->speech, line) : line;
}

/* A space before the slash is a slip of the finger, and the password after it is no less secret. */
struct hg_span hg_chat_secret(const struct hg_chat_commands *commands, struct hg_span line)
{
	return arguments(commands->secret, line);
}
