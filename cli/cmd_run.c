#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "cli/common/live_source.h"
#include "cli/configure.h"
#include "gateway/gateway.h"
#include "gateway/notify.h"
#include "tui/dashboard.h"

/* What the process that this one replaces has handed over, if there is one. */
static struct hg_handover inherited;

/* False for a signal that asks the gateway to stop. */
static bool obey(struct hg_gateway *gateway, int number)
{
	if (number == SIGHUP)
		hg_gateway_reload(gateway);
	else if (number == SIGUSR2)
		hg_gateway_upgrade(gateway);
	return number == SIGHUP || number == SIGUSR2;
}

static void wait_for_stop(struct hg_gateway *gateway, const sigset_t *signals)
{
	int number;

	while (!sigwait(signals, &number) && obey(gateway, number))
		continue;
}

/* It has a thread beside the dashboard's, which a frozen terminal may hold up. */
struct reloader {
	struct hg_gateway *gateway;
	atomic_bool must_end;
};

static void *obey_signals(void *arg)
{
	struct reloader *reloader = arg;
	sigset_t signals;
	int number;

	sigemptyset(&signals);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGUSR2);
	while (!sigwait(&signals, &number) && !reloader->must_end)
		obey(reloader->gateway, number);
	return NULL;
}

static void leave_to_sigwait(int number)
{
	(void)number;
}

static void show_dashboard(struct hg_gateway *gateway, struct hg_problems *problems)
{
	struct reloader reloader = { .gateway = gateway };
	char title[HG_URL_TEXT_BYTES];
	struct hg_error err;
	pthread_t thread;
	int failure = pthread_create(&thread, NULL, obey_signals, &reloader);

	if (failure) {
		hg_problem(problems, "cannot start a thread: %s", strerror(failure));
		return;
	}
	/* The dashboard takes a SIGHUP without a handler for its end. */
	signal(SIGHUP, leave_to_sigwait);
	hg_url_format(hg_gateway_url(gateway, 0), title);
	if (!hg_live_watch(&(struct hg_live_options){ .title = title, .gateway = gateway }, &err))
		hg_problem(problems, "%s", err.text);
	reloader.must_end = true;
	pthread_kill(thread, SIGHUP);
	pthread_join(thread, NULL);
}

static int serve(const struct hg_args *args, struct hg_config *config, struct hg_problems *problems)
{
	bool has_dashboard = hg_args_get(args, "tui");
	sigset_t signals;

	hg_log_set_level(config->log_level);
	hg_log_set_format(config->log_format);
	if (!config->state_dir)
		hg_problem(problems, "no folder to keep the certificate in; give --state-dir");

	struct hg_gateway_extras extras = { .read_config = hg_read_config_again,
					    .config_source = args,
					    .may_upgrade = !has_dashboard,
					    .inherited = inherited.count ? &inherited : NULL };
	struct hg_gateway *gateway = hg_gateway_new(config, &extras, problems);

	if (!gateway)
		return HG_EXIT_FAILURE;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGUSR2);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);
	if (has_dashboard)
		signal(SIGTSTP, SIG_IGN); /* a slip of the finger would freeze every player */
	if (has_dashboard) {
		hg_live_reserve_signals();
		hg_log_hold();
	}
	hg_log_start();

	bool started = hg_gateway_start(gateway, problems);

	hg_handover_fini(&inherited);
	if (started) {
		if (has_dashboard)
			show_dashboard(gateway, problems);
		else
			wait_for_stop(gateway, &signals);
		hg_notify_stopping();
		hg_log(HG_INFO, "stopping");
	}
	hg_gateway_free(gateway);
	hg_log_stop();
	return started && !problems->count ? HG_EXIT_OK : HG_EXIT_FAILURE;
}

static int run(const struct hg_args *args)
{
	struct hg_error err;

	if (hg_args_get(args, "tui") && !hg_dashboard_init(&err))
		return hg_failure(&err);

	int status = hg_handover_inherit(&inherited, &err) ? hg_with_config(args, HG_NEED_NOTHING, serve)
							   : hg_failure(&err);

	hg_handover_fini(&inherited);
	return status;
}

const struct hg_command hg_cmd_run = {
	.name = "run",
	.summary = "run the gateway in front of a server",
	.usage = "[-c FILE] [flags]",
	.about = "Runs until SIGTERM or Ctrl-C. SIGHUP reloads the configuration and the files that it "
		 "names.\n"
		 "SIGUSR2 starts the program that is now at this one's path, and players stay.\n"
		 "A URL is quic://, tcp:// or tls://HOST:PORT.\n",
	.example =
		"  hygate run -c hygate.conf\n"
		"  hygate run --auth none --listen quic://127.0.0.1:5520 --backend quic://127.0.0.1:5521\n",
	.flags = (const struct hg_flag[]){ { "tui", NULL, "show the dashboard; q then stops the gateway", 0 },
					   { 0 } },
	.more_flags = hg_config_flags,
	.run = run,
};
