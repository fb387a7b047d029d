#include "tests/fake/world.h"

#include "base/alloc.h"
#include "base/blob.h"
#include "decoders/text/json.h"
#include "net/net.h"
#include "tests/support/test.h"

struct fake_world world;

/* net/ */

static struct fake_stream *stream_of(struct hg_link *link, int64_t id)
{
	assert_false(link->was_closed);
	return &link->streams[id % FAKE_STREAMS];
}

static struct hg_link *new_link(void)
{
	assert_true(world.link_count < FAKE_LINKS);

	struct hg_link *link = &world.links[world.link_count++];

	link->address.v4 = (struct sockaddr_in){ .sin_family = AF_INET, .sin_addr = { htonl(0xc0000201) } };
	return link;
}

void hg_link_set_events(struct hg_link *link, const struct hg_link_events *events, void *user)
{
	link->events = events;
	link->user = user;
}

void hg_link_write(struct hg_link *link, int64_t id, struct hg_span bytes)
{
	hg_buf_add(&stream_of(link, id)->written, bytes);
	stream_of(link, id)->queued += bytes.len;
}

void hg_link_write_blob(struct hg_link *link, int64_t id, struct hg_blob *blob)
{
	hg_link_write(link, id, hg_blob_span(blob));
}

size_t hg_link_queued(const struct hg_link *link, int64_t id)
{
	return link->streams[id % FAKE_STREAMS].queued;
}

size_t hg_link_queued_in_all(const struct hg_link *link)
{
	size_t bytes = 0;

	for (int64_t id = 0; id < FAKE_STREAMS; id++)
		bytes += hg_link_queued(link, id);
	return bytes;
}

void hg_link_keep_warm(struct hg_link *link, const void *block, size_t bytes)
{
	(void)link, (void)block, (void)bytes;
}

void hg_link_pair(struct hg_link *link, struct hg_link *other)
{
	(void)link, (void)other;
}

size_t hg_link_library_bytes(const struct hg_link *link)
{
	(void)link;
	return 0;
}

void hg_link_finish(struct hg_link *link, int64_t id)
{
	stream_of(link, id)->finished = true;
}

void hg_link_reset(struct hg_link *link, int64_t id, uint64_t code)
{
	(void)code;
	hg_link_finish(link, id);
}

void hg_link_stop(struct hg_link *link, int64_t id, uint64_t code)
{
	(void)code;
	stream_of(link, id);
}

void hg_link_pause(struct hg_link *link, int64_t id, bool paused)
{
	stream_of(link, id)->paused = paused;
}

void hg_link_close(struct hg_link *link, const struct hg_close *close)
{
	assert_non_null(link->events);
	link->events = NULL;
	link->was_closed = true;
	link->close_code = close->code;
}

bool hg_link_has_streams(const struct hg_link *link)
{
	return link->url.scheme == HG_QUIC;
}

const char *hg_link_alpn(const struct hg_link *link)
{
	return hg_link_has_streams(link) ? "hytale/3" : "";
}

const char *hg_link_server_name(const struct hg_link *link)
{
	return link->url.host;
}

int64_t hg_link_round_trip_us(const struct hg_link *link)
{
	return link->events ? 1000 : -1;
}

const union hg_address *hg_link_peer(const struct hg_link *link)
{
	return &link->address;
}

struct hg_span hg_link_peer_certificate(const struct hg_link *link)
{
	return hg_span(&link->address, sizeof link->address);
}

struct hg_link *hg_net_dial(struct hg_net *net, const struct hg_url *url, const char *alpn,
			    const struct hg_link_events *events, void *user)
{
	struct hg_link *link = new_link();

	(void)net, (void)alpn;
	link->url = *url;
	hg_link_set_events(link, events, user);
	return link;
}

void hg_link_dial_from(struct hg_link *link, const union hg_address *source)
{
	(void)link, (void)source;
}

size_t hg_net_leaving_bytes(const struct hg_net *net)
{
	(void)net;
	return 0;
}

void hg_net_hurry(struct hg_net *net)
{
	(void)net;
}

/* The auth client */

static struct hg_auth_request *ask(struct hg_asker asker)
{
	assert_null(world.asker.done);
	world.asker = asker;
	return (struct hg_auth_request *)&world.asker;
}

struct hg_auth_request *hg_auth_client_grant(struct hg_auth_client *client, struct hg_span identity_token,
					     bool editor, struct hg_asker asker)
{
	(void)client, (void)identity_token, (void)editor;
	return ask(asker);
}

struct hg_auth_request *hg_auth_client_admit(struct hg_auth_client *client,
					     const struct hg_identity *identity, struct hg_span access_token,
					     struct hg_span server_grant, struct hg_span player_certificate,
					     struct hg_asker asker)
{
	(void)client, (void)identity, (void)access_token, (void)server_grant, (void)player_certificate;
	return ask(asker);
}

void hg_auth_request_cancel(struct hg_auth_request *request)
{
	assert_ptr_equal(request, &world.asker);
	world.asker = (struct hg_asker){ 0 };
}

void fake_answer(const char *reason)
{
	struct hg_asker asker = world.asker;
	struct hg_auth_answer answer = {
		.reason = reason,
		.cause = "the fake says no",
		.identity = world.identity,
		.skin = "{\"haircut\":\"Bob\"}",
		.grant = "grant",
		.server_identity_token = "identity",
		.server_access_token = "access",
	};

	world.asker = (struct hg_asker){ 0 };
	assert_non_null(asker.done);
	asker.done(asker.user, &answer);
}

/* The world */

static uint64_t now_ms(void *user)
{
	(void)user;
	return world.now_ms;
}

static void wake_after(void *user, uint64_t ms)
{
	(void)user, (void)ms;
}

static void ignore_dump(void *user, struct hg_conn *conn, const char *why)
{
	(void)user, (void)conn, (void)why;
}

/* Compiling the schemas takes longer than any test, so a first generation keeps them for all. */
static struct hg_generation *generation_of(const char *const *settings)
{
	static struct hg_generation *first;
	struct hg_problems problems = { 0 };
	struct hg_config config;
	struct hg_error err;

	hg_config_init(&config);
	config.state_dir = NULL;
	assert_true(hg_config_set(&config, "gateway.listen", "127.0.0.1:1", &err));
	assert_true(hg_config_set(&config, "gateway.backend", "127.0.0.1:2", &err));
	assert_true(hg_config_set(&config, "gateway.backend_password", "sesame", &err));
	if (!first)
		first = hg_generation_new(&config, NULL, NULL, &problems);
	for (; settings && *settings; settings += 2)
		assert_true(hg_config_set(&config, settings[0], settings[1], &err));

	struct hg_generation *generation = hg_generation_new(&config, NULL, first, &problems);

	assert_non_null(generation);
	hg_config_fini(&config);
	return generation;
}

void fake_start(int build, const char *const *settings)
{
	struct hg_generation *generation = generation_of(settings);
	bool verifies = generation->config.auth_mode == HG_AUTH_HYTALE;
	struct hg_inspector_options options = {
		.memo_bytes = 16 << 20, .catalog = generation->catalog, .verifies = verifies, .zstd_level = 1
	};

	hg_log_set_level(HG_ERROR);
	world = (struct fake_world){
		.schema = hg_catalog_by_build(generation->catalog, build),
		.identity = { .name = "Ann" },
		.timers = { .now_ms = now_ms, .wake_after = wake_after },
		.budget = hg_budget_new(1),
		.now_ms = 1000000,
	};
	hg_timers_init(&world.timers);
	world.budget->max_bytes = (size_t)generation->config.buffer_megabytes << 20;
	world.records = hg_records_new();
	world.accounts = hg_accounts_new(world.records);
	world.sessions = (struct hg_sessions){
		.generation = generation,
		.inspector = hg_inspector_new(&options),
		.timers = &world.timers,
		.dialer = { .timers = &world.timers, .codec = hg_codec_new(1) },
		.budget = hg_budget_start(world.budget, 0, NULL, &world.timers),
		.auth = verifies ? (struct hg_auth_client *)&world : NULL,
		.roster = hg_roster_new(),
		.sanctions = hg_sanctions_new(world.records),
		.modes = hg_modes_new(world.records, world.accounts, NULL),
		.staff = hg_staff_new(world.records),
		.peers = hg_peers_new(world.records, "here"),
		.health = hg_health_new(),
		.tickets = hg_tickets_new(world.records),
		.log_once = hg_log_once_new(),
		.dump = ignore_dump,
	};
	world.sessions.prober = (struct hg_prober){ .dialer = &world.sessions.dialer,
						    .health = world.sessions.health,
						    .generation = &world.sessions.generation };
}

void fake_stop(void)
{
	while (fake_session())
		hg_conn_kick(hg_session_conn(fake_session()), "The test is over.", "the test is over");
	hg_prober_stop(&world.sessions.prober);
	fake_wait(0);
	assert_int_equal(hg_health_of(world.sessions.health, "main").seats, 0);
	hg_budget_stop(world.sessions.budget);
	for (size_t i = 0; i < world.link_count; i++) {
		assert_null(world.links[i].events);
		for (size_t id = 0; id < FAKE_STREAMS; id++)
			hg_buf_fini(&world.links[i].streams[id].written);
	}
	assert_int_equal(world.budget->reserved_bytes, 0);
	assert_int_equal(hg_roster_players(world.sessions.roster), 0);
	hg_inspector_free(world.sessions.inspector);
	hg_codec_free(world.sessions.dialer.codec);
	hg_roster_free(world.sessions.roster);
	hg_sanctions_free(world.sessions.sanctions);
	hg_staff_free(world.sessions.staff);
	hg_peers_free(world.sessions.peers);
	hg_health_free(world.sessions.health);
	hg_tickets_free(world.sessions.tickets);
	hg_modes_free(world.sessions.modes);
	hg_accounts_free(world.accounts);
	hg_records_free(world.records);
	hg_log_once_free(world.sessions.log_once);
	hg_generation_release(world.sessions.generation);
	hg_arena_fini(&world.arena);
	free(world.budget);
}

void fake_wait(uint64_t ms)
{
	world.now_ms += ms;
	hg_timers_run(&world.timers);
}

struct hg_link *fake_accept(void)
{
	return fake_accept_in(&world.sessions);
}

struct hg_link *fake_accept_in(struct hg_sessions *sessions)
{
	struct hg_link *link = new_link();

	hg_session_accept(sessions, link);
	return link;
}

struct hg_link *fake_server(void)
{
	struct hg_link *link = &world.links[world.link_count - 1];

	assert_true(link->url.port && link->events);
	link->events->ready(link->user);
	return link;
}

struct hg_session *fake_session(void)
{
	return hg_sessions_next(&world.sessions, NULL);
}

struct hg_span fake_frame(const char *name, const char *json)
{
	const struct hg_packet_type *type = hg_schema_packet_named(world.schema, name);
	char *text = hg_arena_dup(&world.arena, hg_span_of(json));
	struct hg_buf frame = { 0 };
	struct hg_error err;

	assert_non_null(type);
	for (char *quote = text; (quote = strchr(quote, '\''));)
		*quote = '"';

	struct hg_value *value = hg_value_new(&world.arena, type->type);
	json_t *given = json_loads(text, 0, NULL), *field;
	const char *key;

	assert_non_null(given);
	json_object_foreach(given, key, field)
		if (!hg_json_to_value(field, hg_value_get(value, key), &err))
			fail_msg("%s", err.text);
	json_decref(given);
	if (type->role == HG_ROLE_CONNECT)
		hg_value_set_int(hg_value_get(value, "protocolCrc"), world.schema->crc);
	if (!hg_codec_frame_value(world.sessions.dialer.codec, type, value, &frame, &err))
		fail_msg("%s", err.text);

	struct hg_span kept = hg_span(hg_arena_dup(&world.arena, hg_buf_span(&frame)), frame.len);

	hg_buf_fini(&frame);
	return kept;
}

void fake_send_raw(struct hg_link *from, int64_t stream, struct hg_span bytes)
{
	if (from->events)
		from->events->data(from->user, stream, bytes);
}

void fake_send(struct hg_link *from, const char *name, const char *json)
{
	fake_send_raw(from, 0, fake_frame(name, json));
}

void fake_hang_up(struct hg_link *link, const struct hg_close *close)
{
	const struct hg_link_events *events = link->events;

	link->events = NULL;
	if (events)
		events->closed(link->user, close);
}

void fake_drain(struct hg_link *link, int64_t stream)
{
	link->streams[stream].queued = 0;
	if (link->events)
		link->events->drained(link->user, stream);
}

struct hg_view fake_next(struct hg_link *link, const char *name)
{
	struct hg_buf *written = &link->streams[0].written;
	struct hg_span rest = hg_span(hg_arena_dup(&world.arena, hg_buf_span(written)), written->len),
		       payload;
	struct hg_framer framer = { 0 };
	struct hg_frame frame;
	struct hg_error err;
	struct hg_view view;

	if (hg_framer_next(&framer, &rest, SIZE_MAX, &frame))
		fail_msg("expected %s, and nothing was written", name);
	hg_buf_drop(written, frame.whole.len);

	const struct hg_packet_type *type = hg_schema_packet(world.schema, frame.id);

	assert_non_null(type);
	assert_string_equal(type->name, name);
	assert_int_equal(
		hg_codec_inflate(world.sessions.dialer.codec, type, frame.body, SIZE_MAX, &payload, &err),
		HG_OK);
	assert_int_equal(hg_codec_check(world.sessions.dialer.codec, type->type, payload, &view, &err),
			 HG_OK);
	return view;
}

struct hg_link *fake_verify(void)
{
	return fake_return("{'identityToken':'token','language':'fr'}");
}

struct hg_link *fake_return(const char *connect)
{
	struct hg_link *player = fake_accept();

	fake_send(player, "Connect", connect);
	fake_answer(NULL);
	fake_next(player, "AuthGrant");
	fake_send(player, "AuthToken", "{'accessToken':'a','serverAuthorizationGrant':'g'}");
	fake_answer(NULL);
	fake_next(player, "ServerAuthToken");
	fake_wait(0);
	return player;
}

void fake_admit(struct hg_link *server)
{
	struct hg_view connect = fake_next(server, "Connect");

	assert_false(hg_view_present(hg_view_get(connect, "identityToken")));
	assert_span_is(hg_view_bytes(hg_view_get(connect, "language")), "fr");
	fake_send(server, "RequestInsecurePlayerOptions", "{}");

	struct hg_view options = fake_next(server, "InsecurePlayerOptions");

	assert_span_is(hg_view_bytes(hg_view_get(options, "username")), "Ann");
	assert_span_is(hg_view_bytes(hg_view_get(options, "skin.haircut")), "Bob");
	fake_send(server, "ConnectAccept", "{'passwordChallenge':'0102'}");
	fake_next(server, "PasswordResponse");
	fake_send(server, "PasswordAccepted", "{}");
	fake_send(server, "WorldSettings", "{}");
}
