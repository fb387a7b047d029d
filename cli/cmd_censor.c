#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/log.h"
#include "cli/command.h"
#include "cli/common/output.h"
#include "filters/words/builtin.h"

enum { MAX_LINE_MB = 64 };

static const char BUILTIN_PREFIX[] = "builtin:";

/* All the lists of a command line, joined. */
struct lists {
	struct hg_entries listed, except;
	struct hg_entries *files; /* own the text that the two above point into */
	size_t file_count;
};

static bool add_file(struct lists *lists, const char *path, struct hg_entries *to, struct hg_error *err)
{
	struct hg_entries file;
	struct hg_error doubt;

	if (!hg_entries_read(&file, path, err))
		return false;
	if (to == &lists->listed && hg_entries_doubt(&file, &doubt))
		hg_log(HG_WARNING, "%s %s", path, doubt.text);
	for (size_t i = 0; i < file.count; i++)
		HG_APPEND(to->all, to->count, file.all[i]);
	HG_APPEND(lists->files, lists->file_count, file);
	return true;
}

static bool add_list(struct lists *lists, const struct hg_given *given, struct hg_error *err)
{
	bool is_except = strcmp(given->flag->name, "except") == 0;
	struct hg_entries *to = is_except ? &lists->except : &lists->listed;

	if (strncmp(given->value, BUILTIN_PREFIX, strlen(BUILTIN_PREFIX)) != 0)
		return add_file(lists, given->value, to, err);

	const char *name = given->value + strlen(BUILTIN_PREFIX);

	return hg_builtin_add(hg_span_of(name), to, &lists->except, err);
}

static struct hg_words *load(const struct hg_args *args, struct hg_error *err)
{
	struct lists lists = { 0 };
	bool ok = true;

	for (size_t i = 0; ok && i < args->flag_count; i++)
		ok = add_list(&lists, &args->flags[i], err);

	struct hg_words *words = ok ? hg_words_new(&lists.listed, &lists.except) : NULL;

	for (size_t i = 0; i < lists.file_count; i++)
		hg_entries_fini(&lists.files[i]);
	free(lists.files);
	hg_entries_fini(&lists.listed);
	hg_entries_fini(&lists.except);
	return words;
}

/* Reads a line with its line feed. It stops one byte past the limit, which shows that the line is too
 * long. */
static bool read_line(struct hg_buf *line)
{
	int c = 0;

	line->len = 0;
	while (c != '\n' && line->len <= MAX_LINE_MB << 20 && (c = getchar_unlocked()) != EOF) {
		*hg_buf_reserve(line, 1) = c;
		line->len++;
	}
	return line->len;
}

/* Each line is flushed, since whoever feeds a pipe may be waiting for the answer. */
static bool print(const struct hg_buf *line, struct hg_error *err)
{
	if (fwrite(line->p, 1, line->len, stdout) != line->len || !hg_output_flush())
		return hg_fail(err, "cannot write to standard output: %s", strerror(errno));
	return true;
}

static bool censor_lines(const struct hg_words *words, struct hg_error *err)
{
	struct hg_matcher *matcher = hg_matcher_new();
	struct hg_buf line = { 0 }, censored = { 0 };
	bool ok = true;

	for (size_t number = 1; ok && read_line(&line); number++) {
		censored.len = 0;
		if (line.len > MAX_LINE_MB << 20)
			ok = hg_fail(err, "line %zu of standard input is longer than the limit of %d MB",
				     number, MAX_LINE_MB);
		else
			ok = print(hg_words_censor(words, matcher, hg_buf_span(&line), &censored) ? &censored
												  : &line,
				   err);
	}
	if (ok && ferror(stdin))
		ok = hg_fail(err, "cannot read standard input: %s", strerror(errno));
	hg_buf_fini(&line);
	hg_buf_fini(&censored);
	hg_matcher_free(matcher);
	return ok;
}

static int run(const struct hg_args *args)
{
	struct hg_error err;

	if (!hg_args_get(args, "words"))
		return hg_bad_usage(args, "name the word list with --words FILE or --words builtin:NAME");

	struct hg_words *words = load(args, &err);
	bool ok = words && censor_lines(words, &err);

	hg_words_free(words);
	return ok ? HG_EXIT_OK : hg_failure(&err);
}

static const struct hg_flag flags[] = {
	{ "words", "FILE", "the words and phrases to mask, one a line, or builtin:NAME; may repeat", 0 },
	{ "except", "FILE", "spare a match inside one of these entries; may repeat", 0 },
	{ 0 },
};

const struct hg_command hg_cmd_censor = {
	.name = "censor",
	.summary = "try a word list on lines of text",
	.usage = "--words FILE|builtin:NAME... [--except FILE...] <LINES",
	.about = "Prints each line of standard input as a censor rule would leave it.\n",
	.example = "  echo 'what a n1nny' | hygate censor --words words.txt\n"
		   "  echo 'ez n00b' | hygate censor --words builtin:en --words builtin:de\n",
	.flags = flags,
	.run = run,
};
