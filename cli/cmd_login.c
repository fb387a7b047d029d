#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "cli/common/output.h"
#include "cli/configure.h"
#include "gateway/auth/account_store.h"
#include "gateway/auth/device_flow.h"

struct preference {
	const char *wanted; /* --profile, or NULL */
	const char *last;   /* a UUID, or empty */
};

/* One line, which may hold foreign text. It is flushed, since a person waits for it even behind a pipe. */
HG_PRINTF(1) static void say(const char *format, ...)
{
	struct hg_buf line = { 0 };
	char text[2 * HG_SECRET_BYTES];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof text, format, args);
	va_end(args);
	hg_text_escape(&line, hg_span_of(text));
	puts(hg_buf_text(&line));
	hg_output_flush();
	hg_buf_fini(&line);
}

static void show(void *user, const char *url, const char *code, int64_t expires_s)
{
	(void)user;
	puts("Open this address in a browser, on any device, and sign in to your Hytale account:\n");
	say("    %s", url);
	puts("\nThe code is:\n");
	say("    %s", code);
	putchar('\n');
	say("Waiting up to %d min for your approval. Ctrl-C cancels.", (int)(expires_s + 59) / 60);
}

static void pause_ms(void *user, int64_t ms)
{
	(void)user;
	uv_sleep(ms);
}

static const struct hg_profile *find(const struct hg_profile *profiles, size_t count, const char *text)
{
	for (size_t i = 0; i < count; i++)
		if (!strcasecmp(profiles[i].uuid, text) || !strcasecmp(profiles[i].name, text))
			return &profiles[i];
	return NULL;
}

/* NULL at the end of the input. */
static const struct hg_profile *ask(const struct hg_profile *profiles, size_t count)
{
	const struct hg_profile *chosen = NULL;
	char line[256];
	int64_t number;

	while (!chosen) {
		say("Which one is the gateway to use? Type its number or its name.");
		if (!fgets(line, sizeof line, stdin))
			break;

		struct hg_span answer = hg_text_trim(hg_span_of(line));
		char text[sizeof line];

		snprintf(text, sizeof text, "%.*s", HG_SPAN_ARG(answer));
		chosen = hg_text_to_int(text, 1, (int64_t)count, &number) ? &profiles[number - 1]
									  : find(profiles, count, text);
	}
	return chosen;
}

static const struct hg_profile *choose(void *user, const struct hg_profile *profiles, size_t count,
				       struct hg_error *err)
{
	const struct preference *preference = user;
	const char *wanted = preference->wanted;
	const struct hg_profile *chosen =
		!wanted && count == 1 ? profiles : find(profiles, count, wanted ? wanted : preference->last);

	if (chosen)
		return chosen;
	if (wanted)
		hg_log(HG_ERROR, "The account has no profile \"%s\".", wanted);
	hg_log(HG_ERROR, "The account's profiles are:");
	for (size_t i = 0; i < count; i++)
		hg_log(HG_ERROR, "  %zu  %s  %s", i + 1, profiles[i].uuid, profiles[i].name);
	if (isatty(STDIN_FILENO))
		chosen = ask(profiles, count);
	if (!chosen)
		hg_error_set(err,
			     "no profile was chosen; run `hygate login --profile NAME` with one of these");
	return chosen;
}

/* The folder is checked first, so that the operator does not sign in with a browser for nothing. */
static bool check_folder(const char *folder, struct hg_error *err)
{
	if (!folder)
		return hg_fail(err, "there is no state folder to keep the login in; give --state-dir");
	return hg_folder_make(folder, err) &&
	       (!access(folder, W_OK) ||
		hg_fail(err, "cannot write in %s: %s; log in as the user who runs the gateway", folder,
			strerror(errno)));
}

static bool log_in(const struct hg_auth_options *options, const char *wanted, struct hg_error *err)
{
	struct hg_operator_account before, login;
	struct preference preference = { wanted, before.profile.uuid };
	struct hg_device_flow flow = { options, hg_device_flow_min_interval_ms(options->oauth_url),
				       show,    pause_ms,
				       choose,  &preference };

	if (!hg_account_load(options->state_dir, &before, err))
		hg_log(HG_WARNING, "this login will replace a file that cannot be used: %s", err->text);
	if (!hg_device_flow_run(&flow, &login, err) || !hg_account_save(options->state_dir, &login, err))
		return false;
	say("Logged in as %s (%s).", login.profile.name, login.profile.uuid);
	say("The credentials are in %s/" HG_LOGIN_FILE ". Keep that file private.", options->state_dir);

	const char *supplied = getenv("HYTALE_SERVER_SESSION_TOKEN");

	if (supplied && supplied[0])
		hg_log(HG_WARNING,
		       "HYTALE_SERVER_SESSION_TOKEN is set, and a gateway prefers it to this login");
	return true;
}

static int log_in_with(const struct hg_args *args, struct hg_config *config, struct hg_problems *problems)
{
	struct hg_auth_options options = { config->session_url, config->oauth_url, config->account_url,
					   .state_dir = config->state_dir };
	struct hg_error err;

	if (problems->count)
		return HG_EXIT_FAILURE;
	signal(SIGPIPE, SIG_IGN); /* a service may hang up while it is being written to */
	if (!hg_auth_options_check(&options, &err) || !check_folder(options.state_dir, &err) ||
	    !log_in(&options, hg_args_get(args, "profile"), &err))
		return hg_failure(&err);
	return HG_EXIT_OK;
}

static int run(const struct hg_args *args)
{
	return hg_with_config(args, HG_NEED_STATE, log_in_with);
}

static const struct hg_flag flags[] = {
	{ "profile", "NAME|UUID", "which of the account's profiles the gateway uses", 0 },
	{ 0 },
};

const struct hg_command hg_cmd_login = {
	.name = "login",
	.summary = "sign the gateway in to a Hytale account",
	.usage = "[-c FILE] [--state-dir DIR] [--profile NAME|UUID]",
	.about = "Prints an address and a code to approve in a browser, and stores the credentials in the "
		 "state\n"
		 "folder. Give it the same -c or --state-dir as `hygate run`, which then keeps them alive.\n"
		 "The other flags of `hygate check` are accepted.\n",
	.example = "  hygate login\n"
		   "  hygate login -c hygate.conf --profile Alice\n",
	.flags = flags,
	.more_flags = hg_config_flags,
	.shown_flags = "config set state-dir profile",
	.run = run,
};
