#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "cli/command.h"
#include "cli/common/output.h"
#include "filters/words/words.h"

enum { MAX_LINE_MB = 64 };

static struct hg_words *load(const char *listed_path, const char *except_path, struct hg_error *err)
{
	struct hg_entries listed = { 0 }, except = { 0 };
	struct hg_words *words = NULL;
	struct hg_error doubt;

	if (hg_entries_read(&listed, listed_path, err) &&
	    (!except_path || hg_entries_read(&except, except_path, err)))
		words = hg_words_new(&listed, &except);
	if (words && hg_entries_doubt(&listed, &doubt))
		hg_log(HG_WARNING, "%s %s", listed_path, doubt.text);
	hg_entries_fini(&listed);
	hg_entries_fini(&except);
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
		return hg_bad_usage(args, "name the word list with --words FILE");

	struct hg_words *words = load(hg_args_get(args, "words"), hg_args_get(args, "except"), &err);
	bool ok = words && censor_lines(words, &err);

	hg_words_free(words);
	return ok ? HG_EXIT_OK : hg_failure(&err);
}

static const struct hg_flag flags[] = {
	{ "words", "FILE", "the words and phrases to mask, one a line", 0 },
	{ "except", "FILE", "a second list: a match inside one of its entries is spared", 0 },
	{ 0 },
};

const struct hg_command hg_cmd_censor = {
	.name = "censor",
	.summary = "try a word list on lines of text",
	.usage = "--words FILE [--except FILE] <LINES",
	.about = "Prints each line of standard input as a censor rule would leave it.\n",
	.example = "  echo 'what a n1nny' | hygate censor --words words.txt\n",
	.flags = flags,
	.run = run,
};
