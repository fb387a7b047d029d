#include <stdio.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/common/output.h"
#include "cli/version.h"
#include "gateway/auth/http.h"

#define COMMAND(name) extern const struct hg_command hg_cmd_##name;
#include "commands.inc"
#undef COMMAND

static const struct hg_command *const commands[] = {
#define COMMAND(name) &hg_cmd_##name,
#include "commands.inc"
#undef COMMAND
	NULL,
};

static void list_commands(FILE *out)
{
	fputs("hygate: a gateway that decodes and filters the traffic of a Hytale server\n\n"
	      "Usage: hygate COMMAND [flags]\n\n",
	      out);
	for (size_t i = 0; commands[i]; i++)
		fprintf(out, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\nNew here? Try `hygate demo`. Every command has --help.\n", out);
}

static int dispatch(int argc, char **argv)
{
	if (argc < 2) {
		list_commands(stderr);
		return HG_EXIT_USAGE;
	}
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
		list_commands(stdout);
		return HG_EXIT_OK;
	}
	if (!strcmp(argv[1], "--version"))
		return hg_print_version();

	struct hg_nearest nearest = { .wrong = hg_span_of(argv[1]) };

	for (size_t i = 0; commands[i]; i++) {
		if (!strcmp(argv[1], commands[i]->name))
			return hg_command_run(commands[i], argc - 1, argv + 1);
		hg_nearest_offer(&nearest, commands[i]->name);
	}
	hg_log(HG_ERROR, "hygate: no command \"%s\"%s", argv[1], hg_nearest_hint(&nearest));
	hg_log(HG_ERROR, "See `hygate --help`.");
	return HG_EXIT_USAGE;
}

int main(int argc, char **argv)
{
	hg_http_setup();

	int status = dispatch(argc, argv);
	const char *failure = hg_output_finish();

	if (failure) {
		hg_log(HG_ERROR, "hygate: cannot write the output: %s", failure);
		return HG_EXIT_FAILURE;
	}
	return status;
}
