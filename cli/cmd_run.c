#include <signal.h>

#include "cli/configure.h"
#include "gateway/gateway.h"

static void wait_for_stop(const sigset_t *signals)
{
	int number;

	while (!sigwait(signals, &number) && number == SIGHUP)
		;
	hg_log(HG_INFO, "stopping");
}

static int serve(const struct hg_args *args, struct hg_config *config, struct hg_problems *problems)
{
	struct hg_error err;
	sigset_t signals;

	(void)args;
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

	bool started = hg_gateway_start(gateway, &err);

	if (started)
		wait_for_stop(&signals);
	hg_gateway_free(gateway);
	hg_log_stop();
	return started ? HG_EXIT_OK : hg_failure(&err);
}

static int run(const struct hg_args *args)
{
	return hg_with_config(args, serve);
}

const struct hg_command hg_cmd_run = {
	.name = "run",
	.summary = "run the gateway in front of a server",
	.usage = "[-c FILE] [flags]",
	.about = "Runs until SIGTERM or Ctrl-C. A URL is quic://, tcp:// or tls://HOST:PORT.\n",
	.example =
		"  hygate run -c hygate.conf\n"
		"  hygate run --auth none --listen quic://127.0.0.1:5520 --backend quic://127.0.0.1:5521\n",
	.more_flags = hg_config_flags,
	.run = run,
};
