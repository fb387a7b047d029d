#include <signal.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/file.h"
#include "cli/common/reading.h"
#include "cli/common/schemas.h"
#include "cli/replay/recurrence.h"
#include "cli/replay/summary.h"
#include "cli/replay/viewer.h"
#include "decoders/secret.h"

#define PASSWORD_VARIABLE "HYGATE_REPLAY_PASSWORD"

enum { PASSWORD_BYTES = 4096 };

static const double min_speed = 0.01, max_speed = 1e6;

struct job {
	const struct hg_args *args;
	struct hg_replay_options options;
	int64_t only; /* the connection of --conn, or 0 */
	struct hg_scenario scenario;
	struct hg_recurrence *recurrence; /* with --findings */
};

/* A recording has "/COMMAND ***" for the secret commands of its gateway, which may not be ours. */
static bool is_masked_command(struct hg_span line)
{
	struct hg_span command;

	return hg_text_split(&line, ' ', &command) && command.len &&
	       (*command.p == '/' || *command.p == '.') && hg_span_is(hg_text_trim(line), "***");
}

/* A recording has only its mask, and the real one of a capture is not for a server that nobody vouches for.
 */
static bool holds_secret(const struct hg_packet *packet)
{
	const struct hg_packet_type *type = packet->type;

	if (hg_packet_role(packet) == HG_ROLE_CHAT_MESSAGE)
		return hg_packet_shown(packet, packet->view).p != packet->view.p ||
		       (packet->recorded &&
			is_masked_command(hg_view_bytes(hg_view_get(packet->view, "message"))));
	if (hg_packet_is_opaque(packet) && type->role == HG_ROLE_CHAT_MESSAGE)
		return true;
	if (type &&
	    (type->privacy == HG_PRIVACY_COMMAND || type->privacy == HG_PRIVACY_ARGUMENT ||
	     type->privacy == HG_PRIVACY_FORM) &&
	    hg_packet_shown(packet, packet->view).p != packet->view.p)
		return true;
	if (!type || !hg_packet_type_has_secrets(type))
		return false;
	for (size_t i = 0; i < type->type->field_count; i++)
		if (hg_field_holds_secret(type, packet->view, &type->type->fields[i]))
			return true;
	return !hg_view_present(packet->view);
}

static void watch(void *user, const struct hg_packet *packet)
{
	struct job *job = user;
	struct hg_conn *conn = packet->conn;
	struct hg_track *track = hg_conn_data(conn, job);
	bool inbound = packet->dir == HG_INBOUND;

	if (packet->injected || !conn->schema || (job->only && conn->id != (uint64_t)job->only))
		return;
	if (!track) {
		track = hg_scenario_add_track(&job->scenario, conn->id, conn->schema, conn->now_us);
		if (!track)
			return;
		hg_conn_set_data(conn, job, track, NULL);
	}
	hg_scenario_add(&job->scenario, track, packet->dir,
			&(struct hg_captured_packet){ .time_us = conn->now_us,
						      .stream = packet->stream,
						      .type = packet->type,
						      .view = inbound ? packet->view : packet->original,
						      .frame = packet->out,
						      .is_secret = inbound && holds_secret(packet) });
}

static void setup(void *user, struct hg_inspector *inspector)
{
	struct job *job = user;
	struct hg_adapter watcher = { .watch = watch, .inbound = true, .outbound = true, .user = user };

	hg_chain_register(hg_inspector_chain(inspector), &watcher);
	if (hg_args_get(job->args, "findings"))
		job->recurrence = hg_recurrence_new(hg_inspector_options(inspector));
}

static void ended(void *user, uint64_t number, const struct hg_flow *flow, struct hg_conn *conn)
{
	struct job *job = user;
	struct hg_track *track = conn ? hg_conn_data(conn, job) : NULL;

	(void)number, (void)flow;
	if (!track)
		return;
	if (job->recurrence)
		hg_recurrence_note(job->recurrence, conn);
	snprintf(track->name, sizeof track->name, "%s", conn->name);
	memcpy(track->uuid, conn->uuid, HG_UUID_BYTES);
	if (conn->unknown_build) {
		track->crc = conn->crc;
		track->build = conn->build;
	}
}

static bool is_playable(const struct job *job, struct hg_error *err)
{
	const struct hg_scenario *scenario = &job->scenario;

	if (scenario->is_too_big)
		return hg_fail(err,
			       "a replay holds at most %d connections and %d MiB of their packets; give "
			       "--conn or --at",
			       HG_REPLAY_MAX_CLIENTS, HG_SCENARIO_MAX_BYTES >> 20);
	if (!scenario->track_count && job->only)
		return hg_fail(
			err,
			"no player gets in on connection %lld; `hygate read --stats` lists the connections",
			(long long)job->only);
	if (!scenario->track_count)
		return hg_fail(err,
			       "no player gets past the login in this capture, so there is nothing to play");
	if (scenario->track_count * job->options.copies > HG_REPLAY_MAX_CLIENTS)
		return hg_fail(err,
			       "%zu copies of %zu connections are more than %d clients; give --conn, or "
			       "fewer --clients",
			       job->options.copies, scenario->track_count, HG_REPLAY_MAX_CLIENTS);
	return true;
}

static int report(const struct job *job, const struct hg_replay *replay)
{
	const struct hg_replay_client *failed = NULL;
	bool joined = false;
	char url[HG_URL_TEXT_BYTES];
	struct hg_error err;

	for (size_t i = replay->client_count; i--;) {
		joined |= replay->clients[i].joined;
		if (hg_replay_client_has_failed(&replay->clients[i]))
			failed = &replay->clients[i];
	}
	if (joined || !failed)
		hg_replay_summarize(replay, hg_args_get(job->args, "json"));
	if (!failed)
		return HG_EXIT_OK;
	hg_error_set(&err, "cannot play %s at %s: %s", failed->account.name,
		     hg_url_format(&job->options.url, url), failed->answers.ending.text);
	return hg_failure(&err);
}

static void on_signal(uv_signal_t *handle, int number)
{
	(void)number;
	hg_replay_stop(handle->data);
}

static int play(const struct job *job)
{
	static const int numbers[] = { SIGINT, SIGTERM };
	uv_signal_t signals[HG_COUNT(numbers)];
	uv_loop_t loop;
	struct hg_replay replay;
	struct hg_error err;
	int code = uv_loop_init(&loop);

	if (code) {
		hg_error_set(&err, "cannot start an event loop: %s", uv_strerror(code));
		return hg_failure(&err);
	}
	if (!hg_replay_start(&replay, &loop, &job->scenario, &job->options, &err)) {
		uv_loop_close(&loop);
		return hg_failure(&err);
	}
	if (job->recurrence)
		hg_recurrence_watch(job->recurrence, &replay);
	for (size_t i = 0; i < HG_COUNT(numbers); i++) {
		uv_signal_init(&loop, &signals[i]);
		signals[i].data = &replay;
		uv_signal_start_oneshot(&signals[i], on_signal, numbers[i]);
		uv_unref((uv_handle_t *)&signals[i]);
	}
	uv_run(&loop, UV_RUN_DEFAULT);
	for (size_t i = 0; i < HG_COUNT(numbers); i++)
		uv_close((uv_handle_t *)&signals[i], NULL);
	uv_run(&loop, UV_RUN_DEFAULT);
	uv_loop_close(&loop);

	int status = report(job, &replay);

	hg_replay_fini(&replay);
	return status;
}

static int play_script(struct job *job)
{
	struct hg_error err;

	/* A live capture has no other end. */
	if (hg_reading_was_interrupted() && !hg_args_get(job->args, "interface")) {
		hg_error_set(&err, "interrupted while reading; nothing was played");
		return hg_failure(&err);
	}
	hg_scenario_prune(&job->scenario);
	return is_playable(job, &err) ? play(job) : hg_failure(&err);
}

static int finished(void *user, int status)
{
	struct job *job = user;

	if (!status)
		status = play_script(job);
	hg_recurrence_free(job->recurrence);
	return status;
}

static int take_flags(const struct hg_args *args, struct job *job)
{
	const char *to = hg_args_get(args, "to"), *speed = hg_args_get(args, "speed");
	struct hg_error err;
	int64_t copies = 1;
	char *rest = NULL;

	if (!hg_url_parse(to, &job->options.url, &err))
		return hg_bad_usage(args, "--to: %s", err.text);
	job->options.speed = speed ? strtod(speed, &rest) : 1;
	if (speed && ((*rest && strcasecmp(rest, "x") != 0) ||
		      !(job->options.speed >= min_speed && job->options.speed <= max_speed)))
		return hg_bad_usage(args,
				    "--speed takes a number from %g to %.0f, such as 0.5 or 10, not \"%s\"",
				    min_speed, max_speed, speed);
	if (!hg_args_int(args, "clients", 1, HG_REPLAY_MAX_CLIENTS, &copies) ||
	    !hg_args_int(args, "conn", 1, INT64_MAX, &job->only))
		return HG_EXIT_USAGE;
	job->options.copies = (size_t)copies;
	return HG_EXIT_OK;
}

static bool find_password(struct job *job, struct hg_buf *text, struct hg_error *err)
{
	const char *path = hg_args_get(job->args, "password-file");

	job->options.password = getenv(PASSWORD_VARIABLE);
	if (!path)
		return true;
	if (!hg_file_read_text(path, PASSWORD_BYTES, text, err))
		return false;
	while (text->len && text->p[text->len - 1] == '\n')
		text->len--;
	job->options.password = hg_buf_text(text);
	return (text->len && !strchr(job->options.password, '\n')) ||
	       hg_fail(err, "%s: expected the password, on one line", path);
}

static int replay_capture(const struct hg_args *args, const struct hg_catalog *catalog,
			  const struct hg_schema *assumed)
{
	struct job job = { .args = args };
	struct hg_reading_hooks hooks = {
		.setup = setup,
		.ended = ended,
		.finished = finished,
		.needs_store = hg_args_get(args, "findings"),
		.user = &job,
	};
	struct hg_buf password = { 0 };
	struct hg_error err;
	int status = take_flags(args, &job);

	if (!status)
		status = find_password(&job, &password, &err)
				 ? hg_read_capture(args, catalog, assumed, &hooks)
				 : hg_failure(&err);
	hg_scenario_fini(&job.scenario);
	hg_buf_fini(&password);
	return status;
}

static const struct hg_flag server_flags[] = {
	{ "to", "URL", "the server: quic://, tcp:// or tls://HOST:PORT", 0 },
	{ "speed", "X", "so many times as fast as it was captured (1)", 0 },
	{ "conn", "N", "only this connection, as `hygate read` numbers them", 0 },
	{ "clients", "N", "so many copies of each connection, for load (1)", 0 },
	{ "password-file", "FILE", "holds the server's password ($" PASSWORD_VARIABLE ")", 0 },
	{ "findings", NULL, "also tell whether the sync findings come again", 0 },
	{ "json", NULL, "the summary as one JSON object for each client", 0 },
	{ 0 },
};

static int run(const struct hg_args *args)
{
	if (hg_args_get(args, "to"))
		return hg_with_schemas(args, replay_capture);
	for (const struct hg_flag *flag = server_flags; flag->name; flag++)
		if (hg_args_get(args, flag->name))
			return hg_bad_usage(args, "--%s needs --to URL, the server to play against",
					    flag->name);
	bool has_source = args->word_count || hg_args_get(args, "interface");

	for (size_t i = 0; i < args->word_count; i++)
		has_source &= strcmp(args->words[i], "-") != 0;
	if (!has_source)
		return hg_bad_usage(args,
				    "give a capture file; the dashboard needs standard input for its keys");
	return hg_with_schemas(args, hg_view_capture);
}

const struct hg_command hg_cmd_replay = {
	.name = "replay",
	.summary = "play a capture in the dashboard, or against a development server",
	.usage = "FILE... [--to URL] [flags]",
	.about = "Plays a capture or a recording in the dashboard, where you can pause, step and seek.\n"
		 "With --to, it logs in to a server that runs with --auth-mode insecure, sends what the\n"
		 "players sent, and reports how the answers differ. With --rules, it sends only what they\n"
		 "deliver. The flags from --speed to --json need --to.\n",
	.example = "  hygate replay bug.pcapng\n"
		   "  hygate replay bug.pcapng --to quic://127.0.0.1:5521 --findings\n"
		   "  hygate replay game.pcapng --to tcp://127.0.0.1:5521 --conn 1 --clients 50 --speed 4\n",
	.flags = server_flags,
	.more_flags = hg_reading_flags,
	.max_words = SIZE_MAX,
	.run = run,
};
