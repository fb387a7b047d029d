#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/common/output.h"
#include "cli/configure.h"
#include "cli/ctl/events.h"
#include "gateway/services/control/answers.h"
#include "gateway/services/control/protocol.h"
#include "gateway/services/control/socket.h"

/* A path is sent absolute, because the gateway has its own working folder. Returns NULL if it cannot be
 * sent. */
static json_t *absolute(const char *path)
{
	if (path[0] == '/')
		return json_string(path);

	char *here = getcwd(NULL, 0);
	json_t *whole = here && path[0] ? json_sprintf("%s/%s", here, path) : NULL;

	free(here);
	return whole;
}

static json_t *value_of(const struct hg_option *option, const char *text)
{
	if (option->kind == HG_OPTION_SWITCH)
		return json_true();
	return option->kind == HG_OPTION_PATH ? absolute(text) : json_string(text);
}

/* Fills in the JSON, and checks it as the gateway will. */
static bool compose(const struct hg_args *args, json_t *json, struct hg_request *request,
		    struct hg_error *err)
{
	if (json_object_update_new(
		    json, hg_request_compose((const char *const *)args->words, args->word_count, err)))
		return false;
	for (const struct hg_option *option = hg_options; option->name; option++) {
		const char *text = hg_args_get(args, option->name);

		if (text && json_object_set_new(json, option->name, value_of(option, text)))
			return hg_fail(err, "--%s takes UTF-8 text that is not empty, not \"%s\"",
				       option->name, text);
	}
	return hg_request_read(json, request, err);
}

static int show(const struct hg_args *args, const struct hg_verb *verb, const json_t *answer)
{
	json_t *rows = json_object_get(answer, "rows"), *errors = json_object_get(answer, "errors"), *item;
	const char *note = json_string_value(json_object_get(answer, "note"));
	const char *warning = json_string_value(json_object_get(answer, "warning"));
	struct hg_buf out = { 0 };
	size_t i;

	json_array_foreach(errors, i, item)
		hg_log(HG_ERROR, "%s", json_is_string(item) ? json_string_value(item) : "it failed");
	if (hg_args_get(args, "json")) {
		json_array_foreach(rows, i, item)
			hg_add_json(&out, json_incref(item));
	} else {
		hg_add_answer(&out, verb->name, rows);
		if (note) {
			hg_add_padded(&out, note, 0);
			hg_buf_printf(&out, "\n");
		}
	}
	fputs(hg_buf_text(&out), stdout);
	fflush(stdout);
	if (warning) {
		out.len = 0;
		hg_add_padded(&out, warning, 0);
		fprintf(stderr, "%s\n", hg_buf_text(&out));
	}
	hg_buf_fini(&out);
	return json_array_size(errors) ? HG_EXIT_FAILURE : HG_EXIT_OK;
}

static int ask(const struct hg_args *args, struct hg_config *config, struct hg_problems *problems)
{
	char *path = hg_control_path(config);
	json_t *json = json_object(), *answer = NULL;
	struct hg_request request;
	struct hg_error err;
	int status = HG_EXIT_FAILURE;

	if (!path)
		hg_problem(problems, "there is no state folder to find the socket in; give --control");
	if (!compose(args, json, &request, &err)) {
		status = hg_bad_usage(args, "%s", err.text);
	} else if (!problems->count && !strcmp(request.verb->name, "events")) {
		status = hg_print_events(path, json);
	} else if (!problems->count) {
		answer = hg_control_ask(path, json, &err);
		status = answer ? show(args, request.verb, answer) : hg_failure(&err);
	}
	json_decref(answer);
	json_decref(json);
	free(path);
	return status;
}

static int run(const struct hg_args *args)
{
	return hg_with_config(args, HG_NEED_SOCKET, ask);
}

static const struct hg_flag *option_flags(void)
{
	static const char *const values[] = { [HG_OPTION_TIME] = "TIME",
					      [HG_OPTION_COUNT] = "N",
					      [HG_OPTION_PERCENT] = "N%",
					      [HG_OPTION_PATH] = "FILE" };
	static struct hg_flag flags[32];

	for (size_t i = 0; hg_options[i].name && i + 1 < HG_COUNT(flags); i++)
		flags[i] = (struct hg_flag){ hg_options[i].name, values[hg_options[i].kind],
					     hg_options[i].help, 0 };
	return flags;
}

/* What it gives is valid until the next call. */
static bool describe(size_t index, struct hg_verb_help *out)
{
	const struct hg_verb *verb = &hg_verbs[index];
	static char flags[256];

	snprintf(flags, sizeof flags, "%s%sjson control state-dir config", verb->options ? verb->options : "",
		 verb->options ? " " : "");
	*out = (struct hg_verb_help){
		verb->name, verb->usage, verb->summary, verb->about, verb->example ? verb->example : "", flags
	};
	return verb->name;
}

const struct hg_command hg_cmd_ctl = {
	.name = "ctl",
	.summary = "watch and steer a running gateway",
	.usage = "VERB [ARGUMENTS] [flags]",
	.about = "PLAYER is a name in any case, a uuid, or a connection such as '#12'.\n"
		 "Put -- before an argument that starts with a dash and is no number.\n",
	.example = "  hygate ctl players\n"
		   "  hygate ctl ban Griefer --for 2h \"Leave the spawn alone\"\n"
		   "  hygate ctl why Ann -12,70,4\n",
	.flags =
		(const struct hg_flag[]){
			{ "json", NULL, "one JSON object a line", 0 },
			{ "control", "PATH", "the gateway's socket (control.sock in the state folder)", 0 },
			{ "state-dir", "DIR", "the gateway's state folder (~/.local/state/hygate)", 0 },
			{ "config", "FILE", "the gateway's configuration, to find the socket in", 'c' },
			{ 0 },
		},
	.more_flags = option_flags,
	.verb = describe,
	.max_words = SIZE_MAX,
	.run = run,
};
