#include "cli/common/environment_file.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

#define BLANKS " \t"
#define LINE_ENDS "\r\n"
#define OUR_PREFIX "HYTALE_SERVER_"

enum { MAX_FILE_BYTES = 1 << 20, MAX_WARNINGS = 20 };

struct reader {
	const char *path, *text;
	const char *entry,
		*at; /* where the current comment or assignment starts, and the next byte to read */
	size_t warnings;
};

static void warn(struct reader *reader, const char *what)
{
	size_t line = 1;

	if (reader->warnings++ >= MAX_WARNINGS)
		return;
	for (const char *p = reader->text; p < reader->entry; p++)
		line += *p == '\n' || (*p == '\r' && p[1] != '\n');
	hg_log(HG_WARNING, "%s:%zu: %s", reader->path, line, what);
}

static void read_quoted(struct reader *reader, struct hg_buf *value)
{
	char quote = *reader->at++;

	for (; *reader->at && *reader->at != quote; reader->at++) {
		bool escapes = quote == '"' && *reader->at == '\\' && reader->at[1] &&
			       strchr("\"\\`$\n", reader->at[1]);

		reader->at += escapes;
		if (!escapes || *reader->at != '\n')
			hg_buf_printf(value, "%c", *reader->at);
	}
	if (*reader->at)
		reader->at++;
	else
		warn(reader, "systemd takes the rest of the file as this value; close the quote");
}

/* Quotes have no meaning here, and blanks at the end of the line are left out unless they are escaped. */
static void read_unquoted(struct reader *reader, struct hg_buf *value)
{
	size_t kept = value->len;

	for (; !strchr(LINE_ENDS, *reader->at); reader->at++) {
		bool escapes = *reader->at == '\\';

		if (*reader->at == '#' && strchr(BLANKS, reader->at[-1]))
			warn(reader,
			     "systemd takes this comment as part of the value; give it a line of its own");
		reader->at += escapes;
		if (!*reader->at)
			break;
		if (!strchr(LINE_ENDS, *reader->at))
			hg_buf_printf(value, "%c", *reader->at);
		if (escapes || !strchr(BLANKS, *reader->at))
			kept = value->len;
	}
	value->len = kept;
}

static void read_value(struct reader *reader, struct hg_buf *value)
{
	reader->at += strspn(reader->at, BLANKS);
	while (*reader->at == '"' || *reader->at == '\'') {
		read_quoted(reader, value);
		reader->at += strspn(reader->at, BLANKS);
	}
	read_unquoted(reader, value);
}

/* A name that is not valid is NULL. The caller frees it. */
static char *name_of(struct hg_span text)
{
	while (text.len && strchr(BLANKS, text.p[text.len - 1]))
		text.len--;
	for (size_t i = 0; i < text.len; i++)
		if (text.p[i] != '_' && (text.p[i] & 0x80 || !(i ? isalnum(text.p[i]) : isalpha(text.p[i]))))
			return NULL;
	return text.len ? hg_span_dup(text) : NULL;
}

static const char *why_ignored(const char *line)
{
	if (!strncmp(line, "\xef\xbb\xbf", 3))
		return "systemd ignores a line with a byte order mark; save the file without one";
	if (!strncmp(line, "export", 6) && isblank((unsigned char)line[6]))
		return "systemd ignores a line that starts with `export`; remove that word";
	return "systemd ignores this line; write it as NAME=value, on one line";
}

static void read_assignment(struct reader *reader)
{
	size_t len = strcspn(reader->at, "=" LINE_ENDS);
	struct hg_buf value = { 0 };
	char *name = NULL;

	reader->at += len;
	if (*reader->at == '=') {
		reader->at++;
		name = name_of(hg_span(reader->entry, len));
		read_value(reader, &value);
	}
	if (!name)
		warn(reader, why_ignored(reader->entry));
	else if (!strncasecmp(name, OUR_PREFIX, strlen(OUR_PREFIX)) &&
		 strpbrk(name, "abcdefghijklmnopqrstuvwxyz"))
		warn(reader, "this variable has no effect; write its name in capitals");
	else
		setenv(name, hg_buf_text(&value), 1);
	free(name);
	hg_buf_fini(&value);
}

static void skip_comment(struct reader *reader)
{
	reader->at += strcspn(reader->at, LINE_ENDS);
	if (reader->at[-1] == '\\')
		warn(reader, "systemd before version 254 ignores the next line too; remove the backslash");
}

static void read_lines(struct reader *reader)
{
	while (*(reader->at += strspn(reader->at, BLANKS LINE_ENDS))) {
		reader->entry = reader->at;
		if (strchr("#;", *reader->at))
			skip_comment(reader);
		else
			read_assignment(reader);
	}
}

/* systemd accepts any bytes in a comment, so those are left out of the check. */
static bool is_text(const char *text, size_t len)
{
	for (const char *at = text; *(at += strspn(at, BLANKS LINE_ENDS));) {
		struct hg_span line = hg_span(at, strcspn(at, LINE_ENDS));

		if (!strchr("#;", *at) && hg_utf8_valid_bytes(line) != line.len)
			return false;
		at += line.len;
	}
	return strlen(text) == len;
}

void hg_environment_file_apply(const char *path)
{
	struct hg_buf file = { 0 };
	struct hg_error err;

	if (access(path, F_OK) && errno == ENOENT)
		return;
	/* hg_file_read_text() would forgive a byte order mark, which systemd does not. */
	if (!hg_file_read(path, MAX_FILE_BYTES, &file, &err)) {
		hg_log(HG_WARNING, "%s; any tokens in it are left out%s", err.text,
		       geteuid() ? ", so run this with sudo" : "");
	} else {
		const char *text = hg_buf_text(&file);

		if (is_text(text, file.len))
			read_lines(&(struct reader){ .path = path, .text = text, .at = text });
		else
			hg_log(HG_WARNING, "%s: systemd ignores this file; save it as UTF-8", path);
	}
	hg_buf_fini(&file);
}
