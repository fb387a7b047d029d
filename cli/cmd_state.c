#include <inttypes.h>
#include <stdio.h>

#include "cli/command.h"
#include "gateway/state/database/transfer.h"

/* Any word may be a URL with a password, so the count is checked here, where no error quotes one. */
static int run(const struct hg_args *args)
{
	struct hg_transfer_counts counts;
	struct hg_error err;

	if (args->word_count != 3 || strcmp(args->words[0], "copy") != 0)
		return hg_bad_usage(args, "expected copy FROM TO");
	if (!hg_transfer(args->words[1], args->words[2], &counts, &err))
		return hg_failure(&err);
	printf("Copied %" PRId64 " record%s and %" PRId64 " row%s of history.\n", counts.records,
	       counts.records == 1 ? "" : "s", counts.history_rows, counts.history_rows == 1 ? "" : "s");
	return HG_EXIT_OK;
}

const struct hg_command hg_cmd_state = {
	.name = "state",
	.summary = "copy bans, staff and history between SQLite and PostgreSQL",
	.usage = "copy FROM TO",
	.about = "Each of FROM and TO is a postgresql:// URL or the path of a state.db. Stop their gateways "
		 "first.\n"
		 "What TO already has stays, unless FROM has a later change of the same thing.\n",
	.example = "  hygate state copy /var/lib/hygate/state.db postgresql://hygate@db.example.org/hygate\n",
	.flags = (const struct hg_flag[]){ { 0 } },
	.max_words = SIZE_MAX,
	.run = run,
};
