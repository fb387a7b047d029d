/* The configuration file. inih finds sections and keys. It is handed one line at a time, so that errors
 * have a line, indentation means nothing, and a value is not held to inih's length of a line. */
#include <ctype.h>
#include <ini.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/table.h"
#include "base/text.h"
#include "gateway/config/config.h"

enum { FILE_BYTES = 1 << 20 };

struct reader {
	struct hg_config *config;
	struct hg_problems *problems;
	const char *path;
	struct hg_span rest, line;
	size_t number;
	struct hg_table backend_keys; /* that were set; the size of the file bounds it */
	size_t *set_at;               /* by key, the line that set it */
};

static bool starts_comment(uint8_t c)
{
	return c == '#' || c == ';';
}

static void report(const struct reader *reader, const char *text)
{
	hg_problem(reader->problems, "%s:%zu: %s", reader->path, reader->number, text);
}

static int ignore_key(void *user, const char *section, const char *key, const char *value)
{
	(void)user, (void)section, (void)key, (void)value;
	return 1;
}

/* inih names only the first bad line of a file, so each line is also parsed alone. It also ignores what
 * follows a section's name. `text` is the line as inih will get it, with room for one more byte. */
static void check_syntax(const struct reader *reader, char *text)
{
	struct hg_span line = reader->line;
	const uint8_t *close = text[0] == '[' ? memchr(line.p, ']', line.len) : NULL;

	if (text[0] == '[' && !close) {
		report(reader, "the \"]\" after the section's name is missing");
		/* With the bracket supplied, the keys below are not reported as misplaced. */
		memcpy(text + strlen(text), "]", sizeof "]");
	} else if (ini_parse_string(text, ignore_key, NULL)) {
		report(reader, "expected [section] or key = value");
	} else if (close) {
		struct hg_span after = hg_text_trim(hg_span_skip(line, close + 1 - line.p));

		if (after.len && !starts_comment(after.p[0]))
			report(reader, "only a comment may follow a section's \"]\"; put each key on a line "
				       "of its own");
	}
}

static char *next_line(char *into, int room, void *stream)
{
	struct reader *reader = stream;

	if (!hg_text_split(&reader->rest, '\n', &reader->line))
		return NULL;
	reader->number++;
	reader->line = hg_text_trim(reader->line);
	snprintf(into, room - 3, "%.*s", HG_SPAN_ARG(reader->line));
	check_syntax(reader, into);
	return into;
}

/* What follows the key: in quotes, or up to a comment, which has white space before it. */
static bool find_value(struct hg_span line, struct hg_span *value, struct hg_error *err)
{
	size_t end = strcspn((const char *)line.p, "=:");

	line = hg_span_skip(line, end + 1);
	*value = hg_text_trim(line);
	if (value->len && value->p[0] == '"') {
		const uint8_t *close = memchr(value->p + 1, '"', value->len - 1);
		struct hg_span after = hg_text_trim(hg_span_skip(*value, close ? close + 1 - value->p : 0));

		if (!close || (after.len && !starts_comment(after.p[0])))
			return hg_fail(err, "a value that starts with a quote must end with the next one");
		*value = hg_span(value->p + 1, close - value->p - 1);
		return true;
	}
	for (end = 1; end < line.len && !(starts_comment(line.p[end]) && isspace(line.p[end - 1]));)
		end++;
	*value = hg_text_trim(hg_span(line.p, HG_MIN(end, line.len)));
	return true;
}

static bool is_first_mention(struct reader *reader, const char *name, struct hg_error *err)
{
	char *folded = hg_arena_dup(&reader->config->arena, hg_span_of(name));

	for (char *letter = folded; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	return !hg_table_put(&reader->backend_keys, hg_span_of(folded), folded) ||
	       hg_fail(err, "%s is set twice; keep one of the two", name);
}

static bool take(struct reader *reader, const char *name, struct hg_error *err)
{
	struct hg_span found;

	if (!find_value(reader->line, &found, err))
		return false;

	const char *value = hg_arena_dup(&reader->config->arena, found);

	if (hg_config_is_setting(name))
		return hg_config_set(reader->config, name, value, err);

	if (hg_config_is_backend_key(name))
		return is_first_mention(reader, name, err) && hg_config_set(reader->config, name, value, err);

	const struct hg_config_key *key = hg_config_key(name, err);

	if (!key)
		return false;

	size_t *set_at = &reader->set_at[key - hg_config_keys];

	if (*set_at && !hg_config_key_is_repeatable(key))
		return hg_fail(err, "%s is already set in line %zu; keep one of the two", key->name, *set_at);
	*set_at = reader->number;
	return hg_config_assign(reader->config, key, value, reader->path, err);
}

static int on_key(void *user, const char *section, const char *key, const char *value)
{
	struct reader *reader = user;
	struct hg_span bare = hg_text_trim(hg_span_of(section));
	char *name = hg_format("%.*s%s%.*s", HG_SPAN_ARG(bare), bare.len ? "." : "",
			       HG_SPAN_ARG(hg_text_trim(hg_span_of(key))));
	struct hg_error err;

	(void)value;
	if (!take(reader, name, &err))
		report(reader, err.text);
	free(name);
	return 1;
}

void hg_config_read(struct hg_config *config, const char *path, struct hg_problems *problems)
{
	struct reader reader = { .config = config, .problems = problems, .path = path };
	struct hg_buf text = { 0 };
	struct hg_error err;
	size_t key_count = 0;

	while (hg_config_keys[key_count].name)
		key_count++;
	reader.set_at = hg_alloc(key_count, sizeof *reader.set_at);
	if (hg_file_read_text(path, FILE_BYTES, &text, &err))
		reader.rest = hg_span_of(hg_buf_text(&text));
	else
		hg_problem(problems, "%s", err.text);
	ini_parse_stream(next_line, &reader, on_key, &reader);
	config->source++;
	free(reader.set_at);
	hg_table_fini(&reader.backend_keys);
	hg_buf_fini(&text);
}
