#include "cli/command.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/arena.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/help.h"

enum { WORD = 1, FIRST_LONG = 256, RUN = -1 };

int hg_bad_usage(const struct hg_args *args, const char *format, ...)
{
	struct hg_error err;
	va_list list;

	va_start(list, format);
	vsnprintf(err.text, sizeof err.text, format, list);
	va_end(list);
	hg_log(HG_ERROR, "hygate %s: %s", args->command->name, err.text);
	hg_log(HG_ERROR, "See `hygate %s --help`.", args->command->name);
	return HG_EXIT_USAGE;
}

int hg_failure(const struct hg_error *err)
{
	hg_log(HG_ERROR, "%s", err->text);
	return HG_EXIT_FAILURE;
}

const char *hg_args_get(const struct hg_args *args, const char *flag)
{
	for (size_t i = args->flag_count; i--;)
		if (!strcmp(args->flags[i].flag->name, flag))
			return args->flags[i].value;
	return NULL;
}

bool hg_args_int(const struct hg_args *args, const char *flag, int64_t min, int64_t max, int64_t *out)
{
	const char *value = hg_args_get(args, flag);

	if (!value || hg_text_to_int(value, min, max, out))
		return true;
	hg_bad_usage(args, "--%s takes a whole number from %" PRId64 " to %" PRId64 ", not \"%s\"", flag, min,
		     max, value);
	return false;
}

static int unknown_flag(const struct hg_args *args, const char *word)
{
	const char *name = word + strspn(word, "-");
	struct hg_nearest nearest = { .wrong = hg_span(name, strcspn(name, "=")) };

	for (const struct hg_flag *flag = args->command->flags; flag->name; flag++)
		hg_nearest_offer(&nearest, flag->name);
	if (nearest.best)
		return hg_bad_usage(args, "no flag %s; did you mean --%s?", word, nearest.best);
	return hg_bad_usage(args, "no flag %s", word);
}

static const struct hg_flag *flag_for(const struct hg_command *command, int code)
{
	if (code >= FIRST_LONG)
		return &command->flags[code - FIRST_LONG];
	for (const struct hg_flag *flag = command->flags; code && flag->name; flag++)
		if (flag->letter == code)
			return flag;
	return NULL;
}

/* Returns RUN, or the status to exit with. */
static int parse(struct hg_args *args, int argc, char **argv, const char *letters,
		 const struct option *options)
{
	bool wants_help = false;

	opterr = 0;
	for (int code; (code = getopt_long(argc, argv, letters, options, NULL)) != -1;) {
		if (code == WORD || (code >= '0' && code <= '9')) {
			HG_APPEND(args->words, args->word_count, argv[optind - 1]);
			continue;
		}

		bool wrong = code == '?' || code == ':';
		const struct hg_flag *flag = flag_for(args->command, wrong ? optopt : code);

		wants_help |= code == 'h';
		if (wants_help)
			continue; /* to the end, where the words that name a verb are known */
		if (!flag)
			return unknown_flag(args, optopt ? (char[]){ '-', optopt, 0 } : argv[optind - 1]);
		if (wrong && flag->value)
			return hg_bad_usage(args, "--%s needs a value: %s", flag->name, flag->value);
		if (wrong)
			return hg_bad_usage(args, "--%s takes no value", flag->name);
		HG_APPEND(args->flags, args->flag_count, (struct hg_given){ flag, optarg ? optarg : "true" });
	}
	while (optind < argc)
		HG_APPEND(args->words, args->word_count, argv[optind++]);
	if (wants_help) {
		hg_help_print(args);
		return HG_EXIT_OK;
	}
	if (args->word_count > args->command->max_words)
		return hg_bad_usage(args, "unexpected argument \"%s\"",
				    args->words[args->command->max_words]);
	return RUN;
}

static bool takes_path(const struct hg_flag *flag)
{
	return flag->value &&
	       (!strcmp(flag->value, "FILE") || !strcmp(flag->value, "DIR") || !strcmp(flag->value, "PATH"));
}

/* A shell leaves the ~ of --flag=~/path alone. Returns RUN, or the status to exit with. */
static int expand_paths(struct hg_args *args, struct hg_arena *arena)
{
	for (size_t i = 0; i < args->flag_count; i++) {
		struct hg_given *given = &args->flags[i];
		struct hg_error err;

		if (!takes_path(given->flag))
			continue;

		char *path = hg_path_typed(NULL, given->value, &err);

		if (!path)
			return hg_bad_usage(args, "--%s: %s", given->flag->name, err.text);
		given->value = hg_arena_dup(arena, hg_span_of(path));
		free(path);
	}
	return RUN;
}

static int parse_and_run(const struct hg_command *command, int argc, char **argv)
{
	struct hg_args args = { .command = command };
	struct hg_buf letters = { 0 };
	struct hg_arena paths = { 0 };
	struct option *options = NULL;
	size_t count = 0;

	/* Words come in order. Digits pass for letters, so that a negative number is a word too. */
	hg_buf_printf(&letters, "-:h0::1::2::3::4::5::6::7::8::9::");
	for (const struct hg_flag *flag = command->flags; flag->name; flag++) {
		int code = FIRST_LONG + (int)(flag - command->flags);

		HG_APPEND(options, count, (struct option){ flag->name, !!flag->value, NULL, code });
		if (flag->letter)
			hg_buf_printf(&letters, "%c%s", flag->letter, flag->value ? ":" : "");
	}
	HG_APPEND(options, count, (struct option){ "help", no_argument, NULL, 'h' });
	HG_APPEND(options, count, (struct option){ 0 });

	int status = parse(&args, argc, argv, hg_buf_text(&letters), options);

	if (status == RUN)
		status = expand_paths(&args, &paths);
	if (status == RUN)
		status = command->run(&args);
	hg_arena_fini(&paths);
	free(args.flags);
	free(args.words);
	free(options);
	hg_buf_fini(&letters);
	return status;
}

int hg_command_run(const struct hg_command *command, int argc, char **argv)
{
	const struct hg_flag *lists[] = { command->more_flags ? command->more_flags() : NULL,
					  command->flags };
	struct hg_command whole = *command;
	struct hg_flag *flags = NULL;
	size_t count = 0;

	for (size_t i = 0; i < HG_COUNT(lists); i++)
		for (const struct hg_flag *flag = lists[i]; flag && flag->name; flag++)
			HG_APPEND(flags, count, *flag);
	HG_APPEND(flags, count, (struct hg_flag){ 0 });
	whole.flags = flags;

	int status = parse_and_run(&whole, argc, argv);

	free(flags);
	return status;
}
