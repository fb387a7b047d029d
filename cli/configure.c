#include "cli/configure.h"

#include <assert.h>

#include "base/alloc.h"

const struct hg_flag *hg_config_flags(void)
{
	static struct hg_flag flags[32] = {
		{ "config", "FILE", "the configuration file; flags override it", 'c' },
		{ "set", "SECTION.KEY=VALUE", "any key of the configuration; repeatable", 0 },
	};
	size_t count = 2;

	for (const struct hg_config_key *key = hg_config_keys; key->name; key++) {
		assert(count + 1 < HG_COUNT(flags));
		if (key->flag)
			flags[count++] = (struct hg_flag){ key->flag, key->value, key->help, 0 };
	}
	return flags;
}

static bool apply(struct hg_config *config, const struct hg_given *given, struct hg_error *err)
{
	if (!strcmp(given->flag->name, "set")) {
		const char *equals = strchr(given->value, '=');

		if (!equals)
			return hg_fail(err, "expected SECTION.KEY=VALUE");

		char *name = hg_span_dup(hg_span(given->value, equals - given->value));
		bool ok = hg_config_set(config, name, equals + 1, err);

		free(name);
		return ok;
	}
	for (const struct hg_config_key *key = hg_config_keys; key->name; key++)
		if (key->flag && !strcmp(key->flag, given->flag->name))
			return hg_config_set(config, key->name, given->value, err);
	return true;
}

int hg_with_config(const struct hg_args *args, enum hg_need need,
		   int (*use)(const struct hg_args *args, struct hg_config *config,
			      struct hg_problems *problems))
{
	struct hg_problems problems = { 0 };
	struct hg_config config;
	struct hg_error err;
	int status = HG_EXIT_OK;

	hg_config_init(&config);
	if (!hg_read_chosen_config(args, need, &config, &problems))
		status = HG_EXIT_FAILURE;
	for (size_t i = 0; i < args->flag_count && !status; i++)
		if (!apply(&config, &args->flags[i], &err))
			status = hg_bad_usage(args, "--%s: %s", args->flags[i].flag->name, err.text);
	if (!status)
		status = use(args, &config, &problems);
	hg_problems_log(&problems);
	hg_config_fini(&config);
	return status;
}

void hg_read_config_again(const void *args, struct hg_config *config, struct hg_problems *problems)
{
	const struct hg_args *given = args;
	struct hg_error err;

	hg_read_chosen_config(given, HG_NEED_NOTHING, config, problems);
	for (size_t i = 0; i < given->flag_count; i++)
		if (!apply(config, &given->flags[i], &err))
			hg_problem(problems, "--%s: %s", given->flags[i].flag->name, err.text);
}
