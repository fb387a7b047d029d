/* Writes the completion script for bash, zsh or fish from the commands' own tables. */
#include <stdio.h>

#include "base/alloc.h"
#include "cli/command.h"
#include "gateway/config/config.h"

#define COMMAND(name) extern const struct hg_command hg_cmd_##name;
#include "commands.inc"
#undef COMMAND

static const struct hg_command *const commands[] = {
#define COMMAND(name) &hg_cmd_##name,
#include "commands.inc"
#undef COMMAND
};

static const struct hg_flag help = { "help", NULL, "show the flags and an example", 'h' };

/* NULL past the last. */
static const struct hg_flag *flag_at(const struct hg_command *command, size_t index)
{
	const struct hg_flag *lists[] = { command->more_flags ? command->more_flags() : NULL,
					  command->flags };

	for (size_t i = 0; i < HG_COUNT(lists); i++)
		for (const struct hg_flag *flag = lists[i]; flag && flag->name; flag++)
			if (!index--)
				return flag;
	return index ? NULL : &help;
}

#define EACH_FLAG(flag, command) for (size_t at_ = 0; ((flag) = flag_at(command, at_)); at_++)

enum takes { NOTHING, TEXT, FILES, FOLDERS, CHOICES, KEYS };

/* By what the help calls the value. */
static enum takes takes(const struct hg_flag *flag)
{
	const char *value = flag->value;

	if (!value)
		return NOTHING;
	if (!strcmp(value, "FILE") || !strcmp(value, "PATH"))
		return FILES;
	if (!strcmp(value, "DIR") || !strcmp(value, "FOLDER"))
		return FOLDERS;
	if (!strcmp(value, "SECTION.KEY=VALUE"))
		return KEYS;
	return strchr(value, '|') && value[0] >= 'a' ? CHOICES : TEXT;
}

static void put_choices(const struct hg_flag *flag)
{
	if (takes(flag) == KEYS)
		for (const struct hg_config_key *key = hg_config_keys; key->name; key++)
			printf("%s= ", key->name);
	else
		for (const char *c = flag->value; *c; c++)
			putchar(*c == '|' ? ' ' : *c);
}

/* For the inside of single quotes, with a backslash before each special character. */
static void put_quoted(const char *text, const char *special)
{
	for (; *text; text++)
		if (*text == '\'')
			fputs("'\\''", stdout);
		else
			printf("%s%c", strchr(special, *text) ? "\\" : "", *text);
}

/* NULL just past the last. */
static const char *verb_name(const struct hg_command *command, size_t index)
{
	struct hg_verb_help verb;

	return command->verb(index, &verb) ? verb.name : NULL;
}

/* Verbs that share their first word follow one another. */
static bool opens_group(const struct hg_command *command, size_t index)
{
	const char *verb = verb_name(command, index);

	return !index || strncmp(verb, verb_name(command, index - 1), strcspn(verb, " ") + 1) != 0;
}

static void put_first_words(const struct hg_command *command)
{
	for (size_t i = 0; verb_name(command, i); i++)
		if (opens_group(command, i))
			printf("%.*s ", (int)strcspn(verb_name(command, i), " "), verb_name(command, i));
}

/* For each first word that has second words: before, the first word, between, the second words, after. */
static void put_groups(const struct hg_command *command, const char *before, const char *between,
		       const char *after)
{
	for (size_t i = 0; verb_name(command, i); i++) {
		const char *verb = verb_name(command, i), *space = strchr(verb, ' ');

		if (!space)
			continue;
		if (opens_group(command, i))
			printf("%s%.*s%s", before, (int)(space - verb), verb, between);
		printf("%s%s", space + 1,
		       !verb_name(command, i + 1) || opens_group(command, i + 1) ? after : " ");
	}
}

static void bash_command(const struct hg_command *command)
{
	const struct hg_flag *flag;

	printf("\t%s)\n\t\tflags='", command->name);
	EACH_FLAG(flag, command)
		printf("--%s ", flag->name);
	puts("'\n\t\tcase $prev in");
	EACH_FLAG(flag, command) {
		if (takes(flag) == NOTHING)
			continue;
		printf("\t\t--%s", flag->name);
		if (flag->letter)
			printf(" | -%c", flag->letter);
		fputs(") ", stdout);
		if (takes(flag) >= CHOICES) {
			fputs("_hygate_offer '", stdout);
			put_choices(flag);
			fputs("'; ", stdout);
		} else if (takes(flag) != TEXT) {
			printf("compopt -o %s; ", takes(flag) == FILES ? "default" : "dirnames");
		}
		puts("return ;;");
	}
	if (command->verb)
		put_groups(command, "\t\t", ") _hygate_offer '", "'; return ;;\n");
	puts("\t\tesac");
	if (command->verb) {
		fputs("\t\tverbs='", stdout);
		put_first_words(command);
		puts("'");
	}
	puts("\t\t;;");
}

static void bash(void)
{
	fputs("# shellcheck shell=bash\n"
	      "_hygate_offer() {\n"
	      "\tmapfile -t COMPREPLY < <(compgen -W \"$1\" -- \"$cur\")\n"
	      "\tif [[ ${COMPREPLY[0]-} == *= ]]; then compopt -o nospace; fi\n"
	      "}\n\n"
	      "_hygate() {\n"
	      "\tlocal cur=${COMP_WORDS[COMP_CWORD]} prev=${COMP_WORDS[COMP_CWORD - 1]} flags='' verbs='' "
	      "word\n"
	      "\tCOMPREPLY=()\n"
	      "\tif ((COMP_CWORD == 1)); then\n"
	      "\t\t_hygate_offer '",
	      stdout);
	for (size_t i = 0; i < HG_COUNT(commands); i++)
		printf("%s ", commands[i]->name);
	puts("--help --version'\n\t\treturn\n\tfi\n\tcase ${COMP_WORDS[1]} in");
	for (size_t i = 0; i < HG_COUNT(commands); i++)
		bash_command(commands[i]);
	puts("\tesac\n"
	     "\tfor word in \"${COMP_WORDS[@]:2:COMP_CWORD-2}\"; do\n"
	     "\t\tif [[ \" $verbs\" == *\" $word \"* ]]; then verbs=''; fi\n"
	     "\tdone\n"
	     "\tif [[ $cur == -* ]]; then\n\t\t_hygate_offer \"$flags\"\n"
	     "\telif [[ $verbs ]]; then\n\t\t_hygate_offer \"$verbs\"\n"
	     "\telse\n\t\tcompopt -o default\n\tfi\n"
	     "}\n\n"
	     "complete -F _hygate hygate");
}

static void zsh_flag(const struct hg_flag *flag)
{
	if (flag->letter)
		printf("\t\t'*'{-%c%s,--%s%s}'[", flag->letter, flag->value ? "+" : "", flag->name,
		       flag->value ? "=" : "");
	else
		printf("\t\t'*--%s%s[", flag->name, flag->value ? "=" : "");
	put_quoted(flag->help, "[]\\");
	putchar(']');
	if (flag->value) {
		putchar(':');
		put_quoted(flag->value, ":");
		putchar(':');
	}
	if (takes(flag) >= CHOICES) {
		fputs(takes(flag) == KEYS ? "{compadd -S \"\" -- " : "(", stdout);
		put_choices(flag);
		putchar(takes(flag) == KEYS ? '}' : ')');
	} else if (takes(flag) >= FILES) {
		fputs(takes(flag) == FILES ? "_files" : "_files -/", stdout);
	}
	puts("' \\");
}

static void zsh(void)
{
	const struct hg_flag *flag;

	puts("#compdef hygate\n\nlocal -a line names=(");
	for (size_t i = 0; i < HG_COUNT(commands); i++) {
		printf("\t'%s:", commands[i]->name);
		put_quoted(commands[i]->summary, "");
		puts("'");
	}
	puts(")\nif ((CURRENT == 2)); then\n\t_describe command names\n\treturn\nfi\n"
	     "shift words\n((CURRENT--))\ncase $words[1] in");
	for (size_t i = 0; i < HG_COUNT(commands); i++) {
		printf("%s)\n\t_arguments -S \\\n", commands[i]->name);
		EACH_FLAG(flag, commands[i])
			zsh_flag(flag);
		if (commands[i]->verb) {
			fputs("\t\t'1:verb:(", stdout);
			put_first_words(commands[i]);
			fputs(")' \\\n\t\t'2:argument:{case $line[1] in ", stdout);
			put_groups(commands[i], "(", ") compadd ", ";; ");
			puts("(*) _files;; esac}' \\");
		}
		puts("\t\t'*:file:_files'\n\t;;");
	}
	puts("esac");
}

static void fish_flag(const struct hg_command *command, const struct hg_flag *flag)
{
	printf("complete -c hygate -n '__hygate_in %s' -l %s", command->name, flag->name);
	if (flag->letter)
		printf(" -s %c", flag->letter);
	if (flag->value)
		fputs(takes(flag) == FILES ? " -r -F" : " -x", stdout);
	if (takes(flag) == FOLDERS)
		fputs(" -a '(__fish_complete_directories)'", stdout);
	if (takes(flag) >= CHOICES) {
		fputs(" -a '", stdout);
		put_choices(flag);
		putchar('\'');
	}
	fputs(" -d '", stdout);
	put_quoted(flag->help, "\\");
	puts("'");
}

static void fish_verbs(const struct hg_command *command)
{
	char *before =
		hg_format("complete -c hygate -f -n '__hygate_in %s; and __hygate_after ", command->name);

	printf("complete -c hygate -f -n '__hygate_in %s; and not __fish_seen_subcommand_from ",
	       command->name);
	put_first_words(command);
	fputs("' -a '", stdout);
	put_first_words(command);
	puts("'");
	put_groups(command, before, "' -a '", "'\n");
	free(before);
}

static void fish(void)
{
	const struct hg_flag *flag;

	puts("function __hygate_in\n\tset -l words (commandline -opc)\n\ttest \"$words[2]\" = "
	     "\"$argv[1]\"\nend\n\n"
	     "function __hygate_after\n\tset -l words (commandline -opc)\n\ttest \"$words[-1]\" = "
	     "$argv[1]\nend\n\n"
	     "complete -c hygate -n __hygate_in -l help\ncomplete -c hygate -n __hygate_in -l version");
	for (size_t i = 0; i < HG_COUNT(commands); i++) {
		printf("complete -c hygate -f -n __hygate_in -a %s -d '", commands[i]->name);
		put_quoted(commands[i]->summary, "\\");
		puts("'");
		EACH_FLAG(flag, commands[i])
			fish_flag(commands[i], flag);
		if (commands[i]->verb)
			fish_verbs(commands[i]);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*write)(void);
	} shells[] = { { "bash", bash }, { "zsh", zsh }, { "fish", fish } };

	for (size_t i = 0; argc == 2 && i < HG_COUNT(shells); i++) {
		if (!strcmp(argv[1], shells[i].name)) {
			shells[i].write();
			return fflush(stdout) || ferror(stdout) ? HG_EXIT_FAILURE : HG_EXIT_OK;
		}
	}
	fputs("Usage: generate bash|zsh|fish\n", stderr);
	return HG_EXIT_USAGE;
}
