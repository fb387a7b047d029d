#include <signal.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/log.h"
#include "cli/configure.h"
#include "cli/doctor/doctor.h"
#include "gateway/config/schemas.h"
#include "gateway/state/sanctions/import.h"

/* Prints a failure for each problem, and forgets them. True if there was none. */
static bool report_problems(struct hg_doctor *doctor, const char *check, struct hg_problems *problems)
{
	size_t count = problems->count;

	for (size_t i = 0; i < HG_MIN(count, (size_t)HG_MAX_PROBLEMS); i++)
		hg_doctor_report(doctor, check, false, "%s", problems->lines[i]);
	hg_problems_fini(problems);
	*problems = (struct hg_problems){ 0 };
	return !count;
}

static void check_configuration(struct hg_doctor *doctor, struct hg_problems *problems)
{
	const struct hg_config *config = doctor->config;
	struct hg_error err;

	/* The rules have a check of their own, so none are loaded here. */
	hg_generation_release(hg_generation_new(config, "", NULL, problems));
	hg_plugins_free(hg_plugins_load(config->plugins.items, config->plugins.count, config->settings,
					config->setting_count, problems));
	if (!config->state_dir)
		hg_problem(problems, "there is no state folder; give --state-dir");
	if (!hg_bans_file_import(config->state_dir, NULL, &err))
		hg_problem(problems, "%s", err.text);
	if (report_problems(doctor, "configuration", problems))
		hg_doctor_report(doctor, "configuration", true, "it loads without an error");
}

static void check_rules(struct hg_doctor *doctor, const struct hg_catalog *catalog)
{
	const struct hg_config_list *paths = &doctor->config->rules;
	struct hg_problems problems = { 0 };
	struct hg_rules *rules = hg_rules_load(paths->items, paths->count, catalog, &problems);

	if (report_problems(doctor, "rules", &problems)) {
		size_t count = hg_rules_count(rules);

		hg_doctor_report(doctor, "rules", true, "%zu %s", count,
				 count == 1 ? "rule loads" : "rules load");
		hg_rules_log_warnings(rules);
	}
	hg_rules_free(rules);
}

static int examine(const struct hg_args *args, struct hg_config *config, struct hg_problems *problems)
{
	struct hg_doctor doctor = { .config = config, .prints_json = hg_args_get(args, "json") };
	struct hg_error err;
	struct hg_catalog *catalog = hg_schemas_load(config, NULL, &err);

	signal(SIGPIPE, SIG_IGN);
	check_configuration(&doctor, problems);
	if (catalog)
		check_rules(&doctor, catalog);
	/* From here on a warning in the log would only repeat a line of the report. */
	hg_log_set_level(HG_ERROR);
	if (config->auth_mode == HG_AUTH_HYTALE) {
		hg_doctor_check_credentials(&doctor);
		hg_doctor_check_clock(&doctor);
	} else {
		hg_doctor_report(&doctor, "credentials", true, "none are needed, since auth.mode is none");
	}
	if (catalog) {
		hg_doctor_check_backends(&doctor, catalog);
		hg_catalog_free(catalog);
	} else {
		hg_doctor_report(
			&doctor, "schemas", false,
			"the rules and the backends cannot be tried; repair the schema folder first");
	}
	hg_doctor_check_ports(&doctor);
	hg_doctor_check_machine(&doctor);
	hg_doctor_check_database(&doctor);
	return doctor.failures ? HG_EXIT_FAILURE : HG_EXIT_OK;
}

static int run(const struct hg_args *args)
{
	return hg_with_config(args, HG_NEED_STATE, examine);
}

const struct hg_command hg_cmd_doctor = {
	.name = "doctor",
	.summary = "check a set-up from end to end, and say what to do",
	.usage = "[-c FILE] [--json] [flags]",
	.about = "Takes the flags of `hygate run`, and may run beside the gateway. It logs in to each "
		 "backend\n"
		 "and hangs up before a player appears. The status is 1 if a check fails.\n",
	.example = "  hygate doctor -c hygate.conf\n",
	.flags =
		(const struct hg_flag[]){ { "json", NULL, "print one JSON object for each line", 0 }, { 0 } },
	.more_flags = hg_config_flags,
	.run = run,
};
