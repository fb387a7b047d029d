#include "base/alloc.h"
#include "cli/common/live_source.h"
#include "cli/configure.h"
#include "gateway/services/control/socket.h"
#include "tui/dashboard.h"

static int watch(const struct hg_args *args, struct hg_config *config, struct hg_problems *problems)
{
	char *path = hg_control_path(config);
	struct hg_error err;
	int status = HG_EXIT_FAILURE;

	(void)args;
	if (!path)
		hg_problem(problems, "there is no state folder to find the socket in; give --control");
	if (!problems->count)
		status = hg_live_watch(&(struct hg_live_options){ .title = path, .path = path }, &err)
				 ? HG_EXIT_OK
				 : hg_failure(&err);
	free(path);
	return status;
}

static int run(const struct hg_args *args)
{
	struct hg_error err;

	return hg_dashboard_init(&err) ? hg_with_config(args, HG_NEED_SOCKET, watch) : hg_failure(&err);
}

const struct hg_command hg_cmd_top = {
	.name = "top",
	.summary = "the dashboard: watch a running gateway's players, entities and packets",
	.usage = "[flags]",
	.about = "? lists the keys, and q quits. It reconnects if the gateway restarts.\n",
	.example = "  hygate top\n"
		   "  hygate top -c hygate.conf\n",
	.flags =
		(const struct hg_flag[]){
			{ "control", "PATH", "the gateway's socket (control.sock in the state folder)", 0 },
			{ "state-dir", "DIR", "the gateway's state folder (~/.local/state/hygate)", 0 },
			{ "config", "FILE", "the gateway's configuration, to find the socket in", 'c' },
			{ 0 },
		},
	.run = run,
};
