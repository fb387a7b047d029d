/* Logs in to each backend as the gateway would for a player, and hangs up before the set-up begins. A server
 * does not tell its build, so the builds are tried from the newest down. */
#include <stdio.h>

#include "base/alloc.h"
#include "cli/doctor/doctor.h"
#include "gateway/backends/close_reason.h"
#include "gateway/backends/upstream.h"
#include "gateway/config/schemas.h"
#include "net/net.h"

/* A disconnect packet comes before the close, whose code tells a wrong build from a refusal. */
enum { CLOSE_WAIT_MS = 2000 };

/* Of the outcomes of several builds, the one that comes last here says most about the server. */
enum outcome { UNTRIED, UNREACHED, OTHER_BUILD, REFUSED, MISCONFIGURED, ACCEPTED };

struct trial {
	struct hg_dialer *dialer;
	const struct hg_catalog *catalog;
	const struct hg_backend *backend;
	bool verifies_players;

	size_t builds_left;
	const struct hg_schema *schema;
	char alpn[32];
	uint8_t uuid[HG_UUID_BYTES];
	struct hg_conn conn;
	struct hg_upstream_player nobody;
	struct hg_upstream *upstream;
	struct hg_timer timer;
	struct hg_buf refusal; /* the reason in this build's disconnect packet */

	bool is_over;
	enum outcome outcome;
	struct hg_error detail;
};

static void try_next_build(void *user);

static void end_attempt(struct trial *trial, enum outcome outcome, const char *detail)
{
	if (outcome > trial->outcome) {
		trial->outcome = outcome;
		hg_error_set(&trial->detail, "%s", detail);
	}
	hg_upstream_close(trial->upstream, &(struct hg_close){ .kind = HG_CLOSE_APPLICATION });
	trial->upstream = NULL;
	hg_buf_fini(&trial->refusal);
	trial->refusal = (struct hg_buf){ 0 };
	hg_timer_stop(&trial->timer);
	/* A server is silent on an ALPN that it does not know, so silence rules out only that version. */
	while (outcome == UNREACHED && trial->builds_left &&
	       trial->catalog->schemas[trial->builds_left - 1]->version == trial->schema->version)
		trial->builds_left--;
	trial->is_over = outcome >= MISCONFIGURED || !trial->builds_left;
	if (!trial->is_over)
		hg_timer_start(&trial->timer, trial->dialer->timers, 0, try_next_build, trial);
}

static void judge_login(struct trial *trial, bool was_challenged)
{
	const struct hg_backend *backend = trial->backend;
	const union hg_address *server = hg_link_peer(hg_upstream_link(trial->upstream));

	if (hg_exposure_is_remote(server))
		end_attempt(trial, MISCONFIGURED,
			    "its address is public, and a server has no certificate that can be verified, so "
			    "whoever is on the way can pose as it and enter it as any player; reach it at a "
			    "private address, through a VPN such as WireGuard");
	else if (was_challenged)
		end_attempt(trial, ACCEPTED, "takes the password");
	else if (backend->password)
		end_attempt(
			trial, MISCONFIGURED,
			"the server asks for no password; set Password in its config.json to the one in the "
			"gateway's configuration, and restart it");
	else if (hg_exposure_is_private(&trial->dialer->exposure, backend->url.scheme, server,
					hg_timers_now_ms(trial->dialer->timers)))
		end_attempt(trial, ACCEPTED, "has no password, but listens only on loopback");
	else if (backend->may_be_open || !trial->verifies_players)
		end_attempt(trial, ACCEPTED, "has no password, which the configuration allows");
	else
		end_attempt(
			trial, MISCONFIGURED,
			"anyone who can reach the server can be any player; set Password in its config.json "
			"and the same in the gateway's configuration, or start it with --bind "
			"127.0.0.1:PORT");
}

static void on_no_close(void *user)
{
	struct trial *trial = user;

	end_attempt(trial, REFUSED, trial->refusal.len ? hg_buf_text(&trial->refusal) : "it gave no reason");
}

static void on_ready(void *user)
{
	struct trial *trial = user;
	const struct hg_client *client = hg_upstream_client(trial->upstream);

	if (hg_client_is_logged_in(client)) {
		judge_login(trial, client->was_challenged);
		return;
	}
	hg_buf_add(&trial->refusal, hg_upstream_refusal(trial->upstream));
	hg_timer_start(&trial->timer, trial->dialer->timers, CLOSE_WAIT_MS, on_no_close, trial);
}

static void ignore_data(void *user, int64_t stream, struct hg_span bytes)
{
	(void)user, (void)stream, (void)bytes;
}

static void ignore_end(void *user, int64_t stream, bool reset, uint64_t code)
{
	(void)user, (void)stream, (void)reset, (void)code;
}

static void ignore_stop(void *user, int64_t stream, uint64_t code)
{
	(void)user, (void)stream, (void)code;
}

static void ignore_drain(void *user, int64_t stream)
{
	(void)user, (void)stream;
}

static void on_lost(void *user, const struct hg_upstream_loss *loss)
{
	struct trial *trial = user;
	struct hg_buf why = { 0 };

	trial->upstream = NULL;
	if (loss->close)
		hg_close_reason_describe(&trial->conn, trial->catalog, trial->alpn, loss->close, &why);
	if (loss->login == HG_CLIENT_NEEDS_PASSWORD && !trial->verifies_players) {
		end_attempt(trial, ACCEPTED, "asks players for a password");
	} else if (loss->login == HG_CLIENT_WRONG_PASSWORD) {
		hg_buf_printf(&why, "%s; make it the same as Password in the server's config.json",
			      loss->cause);
		end_attempt(trial, MISCONFIGURED, hg_buf_text(&why));
	} else if (!loss->close) {
		end_attempt(trial, loss->kind == HG_UPSTREAM_TIMED_OUT ? UNREACHED : MISCONFIGURED,
			    loss->cause);
	} else if (hg_close_reason_is_mismatch(loss->close)) {
		end_attempt(trial, OTHER_BUILD, hg_buf_text(&why));
	} else {
		end_attempt(trial, loss->kind == HG_UPSTREAM_UNREACHED ? UNREACHED : REFUSED,
			    hg_buf_text(trial->refusal.len ? &trial->refusal : &why));
	}
	hg_buf_fini(&why);
}

static void try_next_build(void *user)
{
	static const struct hg_upstream_events events = { .ready = on_ready,
							  .data = ignore_data,
							  .ended = ignore_end,
							  .stopped = ignore_stop,
							  .drained = ignore_drain,
							  .lost = on_lost };
	struct trial *trial = user;
	struct hg_backend backend = *trial->backend;

	backend.may_be_open = true; /* judge_login() decides that */
	backend.dials_as_player = false;
	trial->schema = trial->catalog->schemas[--trial->builds_left];
	trial->conn.schema = trial->schema;
	trial->nobody = (struct hg_upstream_player){ .name = "hygate_doctor", .uuid = trial->uuid };
	snprintf(trial->alpn, sizeof trial->alpn, "hytale/%d", trial->schema->version);
	uv_random(NULL, NULL, trial->uuid, sizeof trial->uuid, 0, NULL);
	trial->upstream = hg_upstream_open(&(struct hg_upstream_options){
		.dialer = trial->dialer,
		.backend = &backend,
		.alpn = trial->alpn,
		.schema = trial->schema,
		.conn = &trial->conn,
		.player = &trial->nobody,
		.events = &events,
		.user = trial,
	});
}

static void report(struct hg_doctor *doctor, const struct trial *trial)
{
	char *check = hg_format("backend %s", trial->backend->name);
	char *folder = hg_schemas_folder(doctor->config), *import = hg_schemas_import_command(folder);
	const char *detail = trial->detail.text;
	char url[HG_URL_TEXT_BYTES];

	hg_url_format(&trial->backend->url, url);
	if (trial->outcome == ACCEPTED)
		hg_doctor_report(doctor, check, true,
				 "%s runs in insecure mode and %s; it fits the schema of build %d", url,
				 detail, trial->schema->build);
	else if (trial->outcome == MISCONFIGURED)
		hg_doctor_report(doctor, check, false, "%s: %s", url, detail);
	else if (trial->outcome == REFUSED)
		hg_doctor_report(doctor, check, false,
				 "%s refused the login (%s); start it with --auth-mode insecure, and let it "
				 "finish booting",
				 url, detail);
	else if (trial->outcome == OTHER_BUILD)
		hg_doctor_report(doctor, check, false,
				 "%s runs a game build that has no schema here (%s); run `%s`", url, detail,
				 import);
	else
		hg_doctor_report(
			doctor, check, false,
			"%s does not answer (%s); start the server, and check its --bind and the firewall; "
			"if it runs a new version of the game, run `%s`",
			url, detail, import);
	free(import);
	free(folder);
	free(check);
}

/* The trials' loop */

struct runner {
	uv_loop_t loop;
	uv_timer_t alarm;
	struct hg_timers timers;
};

static uint64_t now_ms(void *user)
{
	return uv_now(&((struct runner *)user)->loop);
}

static void on_alarm(uv_timer_t *alarm)
{
	hg_timers_run(&((struct runner *)alarm->data)->timers);
}

static void wake_after(void *user, uint64_t ms)
{
	uv_timer_start(&((struct runner *)user)->alarm, on_alarm, ms, 0);
}

/* The backends are tried at the same time, so that silent ones do not add up. */
static void run_trials(struct hg_doctor *doctor, const struct hg_catalog *catalog, struct hg_dialer *dialer,
		       uv_loop_t *loop)
{
	struct hg_backend_set *set = HG_NEW(struct hg_backend_set);
	struct hg_problems reported = { 0 }; /* by the configuration's check */

	hg_backend_set_init(set, doctor->config, &reported);
	hg_problems_fini(&reported);
	uv_update_time(loop);

	struct trial *trials = hg_alloc(HG_COUNT(set->all), sizeof *trials);
	size_t count = 0;

	for (size_t i = 0; i < set->count; i++) {
		if (!set->all[i].url.host[0])
			continue;
		trials[count] =
			(struct trial){ .dialer = dialer,
					.catalog = catalog,
					.backend = &set->all[i],
					.verifies_players = doctor->config->auth_mode == HG_AUTH_HYTALE,
					.builds_left = catalog->count };
		try_next_build(&trials[count++]);
	}
	for (size_t i = 0; i < count; i++) {
		while (!trials[i].is_over)
			uv_run(loop, UV_RUN_ONCE);
		report(doctor, &trials[i]);
	}
	free(trials);
	free(set);
}

void hg_doctor_check_backends(struct hg_doctor *doctor, const struct hg_catalog *catalog)
{
	struct runner runner = { .timers = { .now_ms = now_ms, .wake_after = wake_after, .user = &runner } };
	struct hg_url own[HG_CONFIG_LIST_ITEMS];
	struct hg_dialer dialer = { .timers = &runner.timers, .exposure.own = own };
	struct hg_error err;

	if (uv_loop_init(&runner.loop)) {
		hg_doctor_report(doctor, "backends", false, "no descriptor is free; raise `ulimit -n`");
		return;
	}
	for (size_t i = 0; i < doctor->config->listen.count; i++)
		if (hg_url_parse(doctor->config->listen.items[i], &own[dialer.exposure.own_count], &err))
			dialer.exposure.own_count++;
	uv_timer_init(&runner.loop, &runner.alarm);
	runner.alarm.data = &runner;
	hg_timers_init(&runner.timers);

	struct hg_certificate *certificate = hg_certificate_new(&err);

	if (certificate)
		dialer.net = hg_net_new(&runner.loop, &(struct hg_net_options){ .certificate = certificate },
					&err);
	if (dialer.net) {
		dialer.codec = hg_codec_new(HG_DEFAULT_ZSTD_LEVEL);
		run_trials(doctor, catalog, &dialer, &runner.loop);
		hg_timers_run(&runner.timers); /* closed upstreams are freed by their timers */
		hg_net_close(dialer.net);
		hg_codec_free(dialer.codec);
	} else {
		hg_doctor_report(doctor, "backends", false, "they cannot be tried: %s", err.text);
	}
	uv_close((uv_handle_t *)&runner.alarm, NULL);
	uv_run(&runner.loop, UV_RUN_DEFAULT);
	uv_loop_close(&runner.loop);
	if (certificate)
		hg_certificate_free(certificate);
}
