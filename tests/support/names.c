#include "tests/support/names.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <glob.h>
#include <pcre2.h>
#include <stdio.h>

#include "base/arena.h"
#include "base/file.h"
#include "tests/support/test.h"

enum { FILE_BYTES = 1 << 20 };

static struct hg_arena arena;

static const char *keep(struct hg_buf *text)
{
	const char *kept = hg_arena_dup(&arena, hg_span_of(hg_buf_text(text)));

	hg_buf_fini(text);
	return kept;
}

const char *names_format(const char *format, ...)
{
	char *text;
	va_list args;

	va_start(args, format);
	int len = vasprintf(&text, format, args);
	va_end(args);
	assert_true(len >= 0);

	const char *kept = hg_arena_dup(&arena, hg_span(text, len));

	free(text);
	return kept;
}

const char *names_read(const char *path)
{
	struct hg_buf text = { 0 };
	struct hg_error err;

	if (!hg_file_read_text(path, FILE_BYTES, &text, &err))
		fail_msg("%s", err.text);
	return keep(&text);
}

bool names_have(struct names names, const char *name)
{
	for (size_t i = 0; i < names.count; i++)
		if (!strcmp(names.all[i], name))
			return true;
	return false;
}

void names_add(struct names *names, const char *name)
{
	if (names_have(*names, name))
		return;
	if (!(names->count & (names->count - 1))) {
		const char **larger = hg_arena_alloc(&arena, 2 * names->count + 1, sizeof *larger);

		for (size_t i = 0; i < names->count; i++)
			larger[i] = names->all[i];
		names->all = larger;
	}
	names->all[names->count++] = name;
}

void names_gather(struct names *names, const char *text, const char *pattern)
{
	int result;
	size_t at = 0, len = strlen(text);
	pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, PCRE2_MULTILINE, &result,
					 &at, NULL);

	if (!code)
		fail_msg("bad pattern at byte %zu: %s", at, pattern);

	pcre2_match_data *match = pcre2_match_data_create_from_pattern(code, NULL);
	const size_t *ends = pcre2_get_ovector_pointer(match);

	for (at = 0; (result = pcre2_match(code, (PCRE2_SPTR)text, len, at, PCRE2_NOTEMPTY, match, NULL)) > 0;
	     at = ends[1])
		if (result > 1)
			names_add(names, hg_arena_dup(&arena, hg_span(text + ends[2], ends[3] - ends[2])));
	assert_int_equal(result, PCRE2_ERROR_NOMATCH);
	pcre2_match_data_free(match);
	pcre2_code_free(code);
}

struct names names_in(const char *text, const char *pattern)
{
	struct names names = { 0 };

	names_gather(&names, text, pattern);
	return names;
}

const char *names_cut(const char *text, const char *pattern)
{
	struct names parts = names_in(text, pattern);
	struct hg_buf all = { 0 };

	for (size_t i = 0; i < parts.count; i++)
		hg_buf_printf(&all, "%s\n", parts.all[i]);
	return keep(&all);
}

void names_glob(struct names *names, const char *pattern)
{
	glob_t found = { 0 };

	assert_int_equal(glob(pattern, GLOB_BRACE, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++)
		names_add(names, names_format("%s", found.gl_pathv[i]));
	globfree(&found);
}
