#include "cli/help.h"

#include <stdio.h>

#include "base/text.h"

static bool is_among(const char *name, const char *names)
{
	struct hg_span rest = hg_span_of(names), one;

	while (hg_text_split(&rest, ' ', &one))
		if (hg_span_is(one, name))
			return true;
	return false;
}

/* Prints the flags in `shown`, or all flags if it is NULL. */
static void print_flags(const struct hg_command *command, const char *shown)
{
	for (const struct hg_flag *flag = command->flags; flag->name; flag++) {
		char form[64];

		if (shown && !is_among(flag->name, shown))
			continue;
		snprintf(form, sizeof form, "--%s %s", flag->name, flag->value ? flag->value : "");
		if (flag->letter)
			printf("  -%c, %-24s %s\n", flag->letter, form, flag->help);
		else
			printf("      %-24s %s\n", form, flag->help);
	}
}

static const char *space_before(const char *text)
{
	return text[0] ? " " : "";
}

static void print_verbs(const struct hg_command *command)
{
	struct hg_verb_help verb;
	char form[64];

	for (size_t i = 0; command->verb(i, &verb); i++) {
		snprintf(form, sizeof form, "%s %s", verb.name, verb.usage);
		printf("  %-28s %s\n", form, verb.summary);
	}
	puts("\nEach verb has its own --help.\n");
}

static void print_command(const struct hg_command *command)
{
	printf("hygate %s: %s\n\nUsage: hygate %s %s\n\n", command->name, command->summary, command->name,
	       command->usage);
	if (command->verb)
		print_verbs(command);
	if (command->about)
		printf("%s\n", command->about);
	print_flags(command, command->shown_flags);
	printf("\nExample:\n%s", command->example);
}

static void print_verb(const struct hg_command *command, const struct hg_verb_help *verb)
{
	printf("hygate %s %s: %s\n\nUsage: hygate %s %s%s%s [flags]\n\n", command->name, verb->name,
	       verb->summary, command->name, verb->name, space_before(verb->usage), verb->usage);
	if (verb->about)
		printf("%s\n", verb->about);
	print_flags(command, verb->shown_flags);
	printf("\nExample:\n  hygate %s %s%s%s\n", command->name, verb->name, space_before(verb->example),
	       verb->example);
}

static bool is_named(const struct hg_args *args, const struct hg_verb_help *verb)
{
	struct hg_span rest = hg_span_of(verb->name), word;

	for (size_t i = 0; hg_text_split(&rest, ' ', &word); i++)
		if (i == args->word_count || !hg_span_is_like(word, args->words[i]))
			return false;
	return true;
}

void hg_help_print(const struct hg_args *args)
{
	const struct hg_command *command = args->command;
	struct hg_verb_help verb;

	for (size_t i = 0; command->verb && command->verb(i, &verb); i++) {
		if (is_named(args, &verb)) {
			print_verb(command, &verb);
			return;
		}
	}
	print_command(command);
}
