/* A command is one file, cli/cmd_NAME.c, that defines `const struct hg_command hg_cmd_NAME`. It lists its
 * flags; parsing, --help and the messages for bad usage are shared. */
#pragma once

#include "base/error.h"

enum { HG_EXIT_OK, HG_EXIT_FAILURE, HG_EXIT_USAGE };

struct hg_flag {
	const char *name; /* without the dashes; NULL ends a list */
	/* What to call its value in the help, or NULL if it takes none. In a FILE, DIR or PATH, ~/ is
	 * expanded. */
	const char *value;
	const char *help;
	char letter; /* the short form, or 0 */
};

struct hg_given {
	const struct hg_flag *flag;
	const char *value; /* "true" for a flag that takes none */
};

struct hg_args {
	const struct hg_command *command;
	struct hg_given *flags; /* in the order given */
	size_t flag_count;
	char **words; /* what is not a flag */
	size_t word_count;
};

/* What --help says of one verb of a command. */
struct hg_verb_help {
	const char *name;        /* one word, or two */
	const char *usage;       /* what follows the name */
	const char *summary;     /* one line, for the list of verbs */
	const char *about;       /* whole lines; may be NULL */
	const char *example;     /* what follows the name in one */
	const char *shown_flags; /* the names of those that matter to it, with spaces between */
};

struct hg_command {
	const char *name;
	const char *summary; /* one line, for the list of commands */
	const char *usage;   /* what follows the name */
	const char *about;   /* whole lines for --help; may be NULL */
	const char *example; /* whole lines */
	const struct hg_flag *flags;
	const struct hg_flag *(*more_flags)(void); /* those that it shares with other commands; may be NULL */
	const char *shown_flags; /* if not NULL, --help lists only these names, with spaces between */
	bool (*verb)(size_t index, struct hg_verb_help *out); /* false past the last; may be NULL */
	size_t max_words;
	int (*run)(const struct hg_args *args); /* returns the exit status */
};

/* argv[0] is the command's name. Returns the exit status. */
int hg_command_run(const struct hg_command *command, int argc, char **argv);

/* The value given last, or NULL. */
const char *hg_args_get(const struct hg_args *args, const char *flag);
/* Leaves *out alone if the flag was not given. False after reporting bad usage. */
bool hg_args_int(const struct hg_args *args, const char *flag, int64_t min, int64_t max, int64_t *out);

/* These report on standard error and return the exit status that goes with it. */
int hg_bad_usage(const struct hg_args *args, const char *format, ...) HG_PRINTF(2);
int hg_failure(const struct hg_error *err);
