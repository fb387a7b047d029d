#include <signal.h>

#include "cli/configure.h"
#include "gateway/gateway.h"

static void reload(struct hg_gateway *gateway)
{
	struct hg_problems problems = { 0 };

	hg_gateway_reload(gateway, &problems);

	bool failed = problems.count;

	hg_problems_log(&problems);
	hg_log(failed ? HG_WARNING : HG_INFO, "%s (rules: %zu)",
	       failed ? "the files with errors were not reloaded, and stay in force as they were"
		      : "reloaded",
	       hg_gateway_rule_count(gateway));
}

static void wait_for_stop(struct hg_gateway *gateway, const sigset_t *signals)
{
	int number;

	while (!sigwait(signals, &number) && number == SIGHUP)
		reload(gateway);
	hg_log(HG_INFO, "stopping");
}

static int serve(const struct hg_args *args, struct hg_config *config, struct hg_problems *problems)
{
	sigset_t signals;

	(void)args;
	hg_log_set_level(config->log_level);
	hg_log_set_format(config->log_format);
	if (!config->state_dir)
		hg_problem(problems, "no folder to keep the certificate in; give --state-dir");

	struct hg_gateway *gateway = hg_gateway_new(config, &(struct hg_gateway_extras){ 0 }, problems);

	if (!gateway)
		return HG_EXIT_FAILURE;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);
	hg_log_start();

	bool started = hg_gateway_start(gateway, problems);

	if (started)
		wait_for_stop(gateway, &signals);
	hg_gateway_free(gateway);
	hg_log_stop();
	return started ? HG_EXIT_OK : HG_EXIT_FAILURE;
}

static int run(const struct hg_args *args)
{
	return hg_with_config(args, serve);
}

const struct hg_command hg_cmd_run = {
	.name = "run",
	.summary = "run the gateway in front of a server",
	.usage = "[-c FILE] [flags]",
	.about = "Runs until SIGTERM or Ctrl-C. SIGHUP reloads the rules and the Lua scripts.\n"
		 "A URL is quic://, tcp:// or tls://HOST:PORT.\n",
	.example =
		"  hygate run -c hygate.conf\n"
		"  hygate run --auth none --listen quic://127.0.0.1:5520 --backend quic://127.0.0.1:5521\n",
	.more_flags = hg_config_flags,
	.run = run,
};
