#include "tests/support/rig.h"

#include <signal.h>
#include <stdio.h>

#include "base/alloc.h"
#include "decoders/text/json.h"
#include "tests/support/test.h"

enum { WAIT_S = 20, PULSE_MS = 2, MAX_ARGS = 60 };

static struct hg_catalog *catalog;

static void free_catalog(void)
{
	hg_catalog_free(catalog);
}

static struct hg_span keep(struct rig *rig, struct hg_span bytes)
{
	return hg_span(hg_arena_dup(&rig->arena, bytes), bytes.len);
}

static void on_packet(void *user, const struct hg_arrival *in)
{
	struct rig_end *end = user;
	struct rig_packet *packet = hg_arena_alloc(&end->rig->arena, 1, sizeof *packet);

	packet->name = in->packet ? in->packet->name : "";
	packet->stream = in->stream;
	packet->frame = keep(end->rig, in->frame.whole);
	if (hg_view_present(in->view))
		packet->view = (struct hg_view){ in->view.type, keep(end->rig, in->payload).p };
	HG_APPEND(end->packets, end->packet_count, packet);
}

static void on_closed(void *user, const struct hg_close *close, bool by_us)
{
	struct rig_end *end = user;

	end->endpoint = NULL;
	end->closed = true;
	end->closed_here = by_us;
	end->close = *close;
	end->close.reason = keep(end->rig, close->reason);
}

static void tap(struct rig_end *end, struct hg_endpoint *endpoint)
{
	static const struct hg_endpoint_events events = { .packet = on_packet, .closed = on_closed };

	end->endpoint = endpoint;
	endpoint->tap = (struct hg_endpoint_observer){ &events, end };
}

static void on_accepted(void *user, struct hg_sim_player *at_server)
{
	struct rig *rig = user;
	struct rig_player *player = rig->player_count ? rig->players[rig->player_count - 1] : NULL;

	if (!player || player->at_server)
		return;
	player->at_server = at_server;
	tap(&player->server, hg_sim_player_endpoint(at_server));
}

/* It wakes the loop, so that a condition on the gateway's process is looked at too. */
static void on_pulse(uv_timer_t *timer)
{
	(void)timer;
}

static const char *gateway_log(struct rig *rig)
{
	return rig->options.direct ? "" : child_log(&rig->gateway);
}

static const char *server_complaint(const struct rig *rig)
{
	return rig->server ? hg_sim_server_totals(rig->server)->violations.first.text : "";
}

void rig_turn(struct rig *rig, uint64_t since_ns, const char *waiting_for)
{
	if (uv_hrtime() - since_ns > WAIT_S * 1000000000ULL)
		fail_msg("waited in vain for %s\nthe server's first complaint: %s\nthe gateway's log:\n%s",
			 waiting_for, server_complaint(rig), gateway_log(rig));
	uv_run(&rig->loop, UV_RUN_ONCE);
}

void rig_await_log(struct rig *rig, const char *text)
{
	for (uint64_t since_ns = uv_hrtime();; rig_turn(rig, since_ns, text)) {
		bool ended = child_has_ended(&rig->gateway);

		if (strstr(gateway_log(rig), text))
			return;
		if (ended)
			fail_msg("the gateway ended without logging \"%s\":\n%s", text, gateway_log(rig));
	}
}

static size_t add_setting(struct rig *rig, const char **args, size_t count, const char *key,
			  const char *value)
{
	char *setting = hg_format("%s=%s", key, value);

	args[count++] = "--set";
	args[count++] = hg_arena_dup(&rig->arena, hg_span_of(setting));
	free(setting);
	return count;
}

/* Every service's URL is set, so that no test can reach a real one. */
static size_t add_auth(struct rig *rig, const char **args, size_t count)
{
	static const char *const keys[] = { "auth.session_url", "auth.oauth_url", "auth.account_url" };

	for (size_t i = 0; i < HG_COUNT(keys); i++)
		count = add_setting(rig, args, count, keys[i], rig->service->url);
	if (rig->options.password)
		count = add_setting(rig, args, count, "gateway.backend_password", rig->options.password);
	setenv("HYTALE_SERVER_SESSION_TOKEN", rig->service->session_token, 1);
	setenv("HYTALE_SERVER_IDENTITY_TOKEN", rig->service->identity_token, 1);
	return count;
}

static void start_gateway(struct rig *rig)
{
	static const char mark[] = "listening on ";
	struct hg_url any_port = { .scheme = rig->options.listen, .host = "127.0.0.1" };
	char listen[HG_URL_TEXT_BYTES], backend[HG_URL_TEXT_BYTES];
	const char *args[MAX_ARGS] = {
		"run",
		"--auth",
		rig->service ? "hytale" : "none",
		"--listen",
		hg_url_format(&any_port, listen),
		"--backend",
		rig->server ? hg_url_format(hg_sim_server_url(rig->server), backend)
			    : rig->options.backend_url,
		"--state-dir",
		scratch_path("state"),
		"--workers",
		"2",
	};
	size_t count = 0;
	struct hg_error err;

	while (args[count])
		count++;
	if (rig->service)
		count = add_auth(rig, args, count);
	if (rig->options.rules) {
		args[count++] = "--rules";
		args[count++] = rig->rules_path = scratch_write("rig.rules", rig->options.rules);
	}
	for (const char *const *arg = rig->options.args; arg && *arg; arg++) {
		assert_true(count + 1 < MAX_ARGS);
		args[count++] = *arg;
	}
	child_start(&rig->gateway, args, NULL);
	unsetenv("HYTALE_SERVER_SESSION_TOKEN");
	unsetenv("HYTALE_SERVER_IDENTITY_TOKEN");
	rig_await_log(rig, mark);

	const char *line = strstr(gateway_log(rig), mark);

	assert_non_null(line);
	assert_int_equal(sscanf(line + strlen(mark), "%255[^ ,\n]", listen), 1);
	if (!hg_url_parse(listen, &rig->url, &err))
		fail_msg("%s", err.text);
}

static void start_server(struct rig *rig)
{
	struct hg_sim_options world = hg_sim_defaults(rig->catalog);
	struct hg_error err;

	world.url.scheme = rig->options.backend;
	world.password = rig->options.password;
	world.quiet = !rig->options.live;
	world.lenient = !rig->options.strict;
	world.accepted = on_accepted;
	world.user = rig;
	rig->server = hg_sim_server_new(&rig->loop, &world, &err);
	if (!rig->server)
		fail_msg("%s", err.text);
	rig->url = *hg_sim_server_url(rig->server);
}

struct rig *rig_start(const struct rig_options *options)
{
	struct rig *rig = HG_NEW(struct rig);
	struct hg_error err;

	signal(SIGPIPE, SIG_IGN);
	if (!catalog) {
		catalog = hg_catalog_new(NULL, &err);
		assert_non_null(catalog);
		atexit(free_catalog);
	}
	rig->options = *options;
	rig->catalog = options->catalog ? options->catalog : catalog;
	assert_int_equal(uv_loop_init(&rig->loop), 0);
	uv_timer_init(&rig->loop, &rig->pulse);
	uv_timer_start(&rig->pulse, on_pulse, PULSE_MS, PULSE_MS);
	if (!options->backend_url)
		start_server(rig);
	if (options->auth) {
		rig->service = hg_sim_service_new(&err);
		if (!rig->service)
			fail_msg("%s", err.text);
	}
	rig->crowd = hg_bot_pool_new(&rig->loop, &err);
	if (!rig->crowd)
		fail_msg("%s", err.text);
	if (!options->direct)
		start_gateway(rig);
	return rig;
}

void rig_stop_gateway(struct rig *rig)
{
	if (rig->options.direct)
		return;
	if (!child_has_ended(&rig->gateway))
		kill(rig->gateway.pid, SIGTERM);
	RIG_UNTIL(rig, child_has_ended(&rig->gateway));
	if (child_wait(&rig->gateway))
		fail_msg("the gateway ended with status %d:\n%s", rig->gateway.status, gateway_log(rig));
}

void rig_stop_server(struct rig *rig)
{
	if (rig->server && !rig->server_stopped)
		hg_sim_server_stop(rig->server);
	rig->server_stopped = true;
}

void rig_stop(struct rig *rig)
{
	rig_stop_gateway(rig);
	hg_bot_pool_stop(rig->crowd);
	rig_stop_server(rig);
	uv_close((uv_handle_t *)&rig->pulse, NULL);
	uv_run(&rig->loop, UV_RUN_DEFAULT);
	assert_int_equal(uv_loop_close(&rig->loop), 0);
	hg_bot_pool_free(rig->crowd);
	if (rig->server)
		hg_sim_server_free(rig->server);
	if (rig->service)
		hg_sim_service_free(rig->service);
	for (size_t i = 0; i < rig->player_count; i++) {
		rig_forget(&rig->players[i]->client);
		rig_forget(&rig->players[i]->server);
	}
	free(rig->players);
	child_fini(&rig->gateway);
	hg_arena_fini(&rig->arena);
	free(rig);
}

static void assert_none(const char *who, const struct hg_violations *violations)
{
	if (violations->count)
		fail_msg("%s found a violation: %s", who, violations->first.text);
}

void rig_assert_no_violations(struct rig *rig)
{
	if (rig->server)
		assert_none("the server", &hg_sim_server_totals(rig->server)->violations);
	for (size_t i = 0; i < rig->player_count; i++)
		assert_none("a player", &hg_bot_totals(rig->players[i]->bot)->violations);
}

static struct rig_player *dial(struct rig *rig, int build, const char *name, bool mute)
{
	struct rig_player *player = hg_arena_alloc(&rig->arena, 1, sizeof *player);
	struct hg_bot_options options = {
		.url = rig->url,
		.schema = hg_catalog_by_build(rig->catalog, build),
		.name = name,
		.password = rig->service ? NULL : rig->options.password,
		.issuer = rig->service ? rig->service->issuer : NULL,
		.seed = hg_sim_defaults(rig->catalog).seed,
		.quiet = !rig->options.live,
		.mute = mute,
	};

	assert_non_null(options.schema);
	player->client.rig = player->server.rig = rig;
	player->bot = hg_bot_pool_add(rig->crowd, &options);
	tap(&player->client, hg_bot_endpoint(player->bot));
	HG_APPEND(rig->players, rig->player_count, player);
	return player;
}

struct rig_player *rig_dial(struct rig *rig, int build, const char *name)
{
	return dial(rig, build, name, false);
}

struct rig_player *rig_dial_mute(struct rig *rig, int build)
{
	return dial(rig, build, "Mute", true);
}

static bool has_closed(const struct rig_player *player)
{
	return player->client.closed || player->server.closed;
}

static void assert_open(struct rig_player *player)
{
	if (has_closed(player))
		fail_msg("the connection of %s closed: %s\nthe server's first complaint: %s\nthe gateway's "
			 "log:\n%s",
			 hg_bot_name(player->bot), hg_bot_totals(player->bot)->ending.text,
			 server_complaint(player->client.rig), gateway_log(player->client.rig));
}

struct rig_player *rig_join(struct rig *rig, int build, const char *name)
{
	struct rig_player *player = rig_dial(rig, build, name);

	if (!rig->server) {
		RIG_UNTIL(rig, has_closed(player) || hg_bot_is_playing(player->bot));
		assert_open(player);
		return player;
	}
	/* A ViewRadius is the one packet of a quiet join that some builds send outside stream 0. */
	RIG_UNTIL(rig,
		  has_closed(player) || (player->at_server && hg_sim_player_is_playing(player->at_server) &&
					 rig_count(&player->client, "ViewRadius")));
	rig_sync(player);
	return player;
}

void rig_sync(struct rig_player *player)
{
	assert_open(player);
	assert_non_null(player->at_server);
	hg_sim_player_ping(player->at_server);
	RIG_UNTIL(player->client.rig, has_closed(player) || !hg_sim_player_owes_pong(player->at_server));
	assert_open(player);
}

static const struct hg_packet_type *packet_named(const struct rig_end *from, const char *name)
{
	assert_non_null(from->endpoint);
	assert_non_null(from->endpoint->schema);

	const struct hg_packet_type *packet = hg_schema_packet_named(from->endpoint->schema, name);

	if (!packet)
		fail_msg("build %d has no packet %s", from->endpoint->schema->build, name);
	return packet;
}

struct hg_span rig_frame(struct rig_end *from, const char *name, const char *json)
{
	const struct hg_packet_type *packet = packet_named(from, name);
	char *text = hg_arena_dup(&from->rig->arena, hg_span_of(json));
	json_error_t syntax;
	struct hg_error err;

	for (char *quote = text; (quote = strchr(quote, '\''));)
		*quote = '"';

	json_t *parsed = json_loads(text, JSON_ALLOW_NUL, &syntax);

	if (!parsed)
		fail_msg("%s: %s", syntax.text, text);
	if (!hg_json_to_value(parsed, hg_builder_begin(from->endpoint->builder, packet), &err))
		fail_msg("%s: %s", name, err.text);

	struct hg_span frame = keep(from->rig, hg_builder_frame(from->endpoint->builder));

	json_decref(parsed);
	return frame;
}

struct hg_span rig_send(struct rig_end *from, const char *name, const char *json)
{
	struct hg_span frame = rig_frame(from, name, json);

	rig_send_raw(from, hg_stream_for(packet_named(from, name), from->endpoint->sends), frame);
	return frame;
}

void rig_send_raw(struct rig_end *from, int64_t stream, struct hg_span bytes)
{
	assert_non_null(from->endpoint);
	hg_endpoint_write(from->endpoint, stream, bytes);
}

size_t rig_count(const struct rig_end *end, const char *name)
{
	size_t count = 0;

	for (size_t i = 0; i < end->packet_count; i++)
		count += !strcmp(end->packets[i]->name, name);
	return count;
}

const struct rig_packet *rig_await(struct rig_end *end, const char *name)
{
	size_t next = 0;

	for (uint64_t since_ns = uv_hrtime();; rig_turn(end->rig, since_ns, name)) {
		for (; next < end->packet_count; next++) {
			struct rig_packet *packet = end->packets[next];

			if (!packet->awaited && !strcmp(packet->name, name)) {
				packet->awaited = true;
				return packet;
			}
		}
		if (end->closed)
			fail_msg("closed before a %s came; the gateway's log:\n%s", name,
				 gateway_log(end->rig));
	}
}

const struct hg_close *rig_await_close(struct rig_end *end)
{
	RIG_UNTIL(end->rig, end->closed);
	return &end->close;
}

void rig_forget(struct rig_end *end)
{
	free(end->packets);
	end->packets = NULL;
	end->packet_count = 0;
}

const char *rig_names(struct rig_end *end)
{
	struct hg_buf names = { 0 };

	for (size_t i = 0; i < end->packet_count; i++)
		hg_buf_printf(&names, "%s%s", i ? " " : "", end->packets[i]->name);

	const char *kept = hg_arena_dup(&end->rig->arena, hg_buf_span(&names));

	hg_buf_fini(&names);
	return kept;
}

const char *rig_json(struct rig *rig, struct hg_view view)
{
	json_t *json = hg_json_from_view(view);
	char *text = json_dumps(json, JSON_COMPACT | JSON_ENCODE_ANY);

	assert_non_null(text);

	const char *kept = hg_arena_dup(&rig->arena, hg_span_of(text));

	free(text);
	json_decref(json);
	return kept;
}

const char *rig_await_text(struct rig_end *end, const char *name, const char *path)
{
	return hg_arena_dup(&end->rig->arena, hg_view_bytes(hg_view_get(rig_await(end, name)->view, path)));
}

const char *rig_await_reason(struct rig_player *player)
{
	struct rig_end *end = &player->client;
	const struct hg_endpoint *endpoint = hg_bot_endpoint(player->bot);
	struct hg_span reason = rig_await_close(end)->reason;
	struct hg_view message;
	struct hg_error err;

	if (rig_count(end, "Disconnect"))
		return rig_await_text(end, "Disconnect", "reason");
	if (rig_count(end, "ServerDisconnect"))
		return rig_await_text(end, "ServerDisconnect", "reason.rawText");
	if (!hg_codec_check(endpoint->builder->codec, hg_schema_type(endpoint->schema, "FormattedMessage"),
			    reason, &message, &err))
		reason = hg_view_bytes(hg_view_get(message, "rawText"));
	return hg_arena_dup(&end->rig->arena, reason);
}
