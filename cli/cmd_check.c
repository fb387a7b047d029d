#include <stdio.h>

#include "cli/configure.h"
#include "gateway/config/generation.h"
#include "gateway/config/schemas.h"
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

static int check_rules(const struct hg_args *args, struct hg_config *config, struct hg_problems *problems)
{
	struct hg_error err;
	struct hg_catalog *catalog = hg_schemas_load(config, NULL, &err);

	(void)args;
	if (!catalog)
		return hg_failure(&err);

	struct hg_rules *rules = hg_rules_load(config->rules.items, config->rules.count, catalog, problems);

	if (!problems->count) {
		size_t count = hg_rules_count(rules);

		hg_generation_log_warnings(&(struct hg_generation){ .catalog = catalog, .rules = rules });
		printf("The rules are good: %zu rule%s. Nothing else was checked.\n", count,
		       count == 1 ? "" : "s");
	}
	hg_rules_free(rules);
	hg_catalog_free(catalog);
	return problems->count ? HG_EXIT_FAILURE : HG_EXIT_OK;
}

/* A flag that the rules do not depend on asks about a whole gateway. */
static bool is_about_rules_alone(const struct hg_args *args)
{
	for (size_t i = 0; i < args->flag_count; i++) {
		const char *name = args->flags[i].flag->name;

		if (strcmp(name, "rules") != 0 && strcmp(name, "schema-dir") != 0 &&
		    strcmp(name, "state-dir") != 0)
			return false;
	}
	return hg_args_get(args, "rules");
}

static int run(const struct hg_args *args)
{
	if (is_about_rules_alone(args))
		return hg_with_config(args, HG_NEED_SCHEMAS, check_rules);
	return hg_with_config(args, HG_NEED_STATE, check);
}

const struct hg_command hg_cmd_check = {
	.name = "check",
	.summary = "load the configuration and the rules, and report every error",
	.usage = "[-c FILE] [flags]",
	.about = "Takes the flags of `hygate run`. It binds no port and writes no file.\n"
		 "What a schema cannot serve, of the rules, the store and the login, is a warning.\n"
		 "With --rules alone it checks just those, and needs no backend and no credentials.\n",
	.example = "  hygate check -c hygate.conf\n"
		   "  hygate check --rules family.rules\n",
	.more_flags = hg_config_flags,
	.run = run,
};
