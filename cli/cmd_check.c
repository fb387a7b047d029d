#include <stdio.h>

#include "cli/configure.h"
#include "gateway/gateway.h"

static int check(const struct hg_args *args, struct hg_config *config, struct hg_problems *problems)
{
	struct hg_gateway *gateway = hg_gateway_new(config, &(struct hg_gateway_extras){ 0 }, problems);

	(void)args;
	if (!gateway)
		return HG_EXIT_FAILURE;

	size_t rules = hg_gateway_rule_count(gateway);

	printf("The configuration is good, with %zu rule%s.\n", rules, rules == 1 ? "" : "s");
	hg_gateway_free(gateway);
	return HG_EXIT_OK;
}

static int run(const struct hg_args *args)
{
	return hg_with_config(args, HG_NEED_STATE, check);
}

const struct hg_command hg_cmd_check = {
	.name = "check",
	.summary = "load the configuration and the rules, and report every error",
	.usage = "[-c FILE] [flags]",
	.about = "Takes the flags of `hygate run`. It binds no port and writes no file.\n"
		 "What a schema cannot serve, of the rules, the store and the login, is a warning.\n",
	.example = "  hygate check -c hygate.conf\n",
	.more_flags = hg_config_flags,
	.run = run,
};
