/* `/hg` lines, from a player's packet to the answer. Each input gets a new gateway without listeners, whose
 * database is in memory and whose links and logins are those of tests/fake/. Ann gives the lines, Bob plays
 * too, and Cid is a moderator who is away. The first piece chooses Ann's role, and each later one is a line.
 */
#include <glob.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "decoders/text/json.h"
#include "gateway/services/control/protocol.h"
#include "gateway/worker.h"
#include "tests/fake/world.h"
#include "tests/fuzz/fuzz.h"

/* The lines are enough to use up the quota of a player who is no staff. Each may dial for both players. */
enum { MAX_LINES = 12, LINKS_OF_A_LINE = 4, MAX_ORDER_PARTS = 4, INPUT_MS = 20000 };

/* An unsigned token that expires in the year 2255, which is all that the start asks of one. */
#define TOKEN "e30.eyJleHAiOjkwMDAwMDAwMDB9.AA"

enum { ANN = 1, BOB, CID };

struct visit {
	struct hg_gateway *gateway;
	struct hg_link *ann;
	struct hg_span line;
	bool is_over;
};

struct hg_generation *__real_hg_generation_new(const struct hg_config *config, const char *rules_text,
					       const struct hg_generation *before,
					       struct hg_problems *problems);
struct hg_generation *__wrap_hg_generation_new(const struct hg_config *config, const char *rules_text,
					       const struct hg_generation *before,
					       struct hg_problems *problems);
int __wrap_kill(pid_t pid, int signal);

/* Compiling the schemas takes far longer than an input, so a first generation keeps them for all. */
struct hg_generation *__wrap_hg_generation_new(const struct hg_config *config, const char *rules_text,
					       const struct hg_generation *before,
					       struct hg_problems *problems)
{
	static struct hg_generation *first;

	if (!first)
		first = __real_hg_generation_new(config, rules_text, NULL, problems);
	return __real_hg_generation_new(config, rules_text, before ? before : first, problems);
}

/* A drain ends with a signal to the process, which would end the run. */
int __wrap_kill(pid_t pid, int signal)
{
	(void)pid, (void)signal;
	return 0;
}

/* No line may make the gateway, or a library for it, reach outside. */
int socket(int domain, int type, int protocol)
{
	fail_msg("a socket was opened: %d, %d, %d", domain, type, protocol);
	return -1;
}

struct hg_auth_client *hg_auth_client_new(const struct hg_auth_options *options, struct hg_span certificate,
					  struct hg_error *err)
{
	(void)options, (void)certificate, (void)err;
	return (struct hg_auth_client *)&world;
}

void hg_auth_client_free(struct hg_auth_client *client)
{
	(void)client;
}

static struct hg_link *join(struct hg_worker *worker, uint8_t who, const char *name)
{
	world.identity = (struct hg_identity){ .uuid = { who } };
	hg_text_copy(world.identity.name, sizeof world.identity.name, hg_span_of(name));

	struct hg_link *player = fake_accept_in(&worker->sessions);

	fake_send(player, "Connect", "{'identityToken':'token'}");
	fake_answer(NULL);
	fake_send(player, "AuthToken", "{'accessToken':'a','serverAuthorizationGrant':'g'}");
	fake_answer(NULL);
	hg_timers_run(&worker->timers);

	struct hg_link *server = fake_server();

	fake_send(server, "RequestInsecurePlayerOptions", "{}");
	fake_send(server, "ConnectAccept", "{}");
	fake_send(server, "WorldSettings", "{}");
	fake_send(player, "RequestAssets", "{}");
	fake_send(server, "JoinWorld", "{}");
	fake_send(player, "ClientReady", "{'readyForChunks':true,'readyForGameplay':true}");
	fake_send(server, "SetClientId", "{'clientId':7}");
	fake_send(server, "EntityUpdates", "{'updates':[{'networkId':7},{'networkId':8}]}");
	fake_send(player, "ChatMessage", "{'message':'free gems'}");
	assert_non_null(player->events);
	assert_int_equal(hg_session_conn(player->user)->stage, HG_STAGE_PLAY);
	return player;
}

static void let_players_in(void *arg)
{
	struct visit *visit = arg;
	struct hg_worker *worker = visit->gateway->workers;

	world.schema = hg_catalog_newest(worker->sessions.generation->catalog);
	world.sessions.dialer.codec = worker->sessions.dialer.codec;
	visit->ann = join(worker, ANN, "Ann");
	join(worker, BOB, "Bob");
	/* A move waits for its backend's next answer, and no fake server answers a probe. */
	for (size_t i = 0; i < worker->sessions.generation->backends.count; i++)
		hg_health_confirm(visit->gateway->health, worker->sessions.generation->backends.all[i].name,
				  NULL, (struct hg_span){ 0 }, hg_steady_us() / 1000 + INPUT_MS);
}

static void say(void *arg)
{
	struct visit *visit = arg;
	const struct hg_packet_type *type = hg_schema_packet_named(world.schema, "ChatMessage");
	struct hg_value *value = hg_value_new(&world.arena, type->type);
	struct hg_buf text = { 0 }, frame = { 0 };
	struct hg_error err;

	visit->is_over = !visit->ann->events || world.link_count + LINKS_OF_A_LINE > FAKE_LINKS;
	hg_buf_add(&text, hg_span_of("/hg "));
	hg_buf_add(&text, hg_span(visit->line.p, hg_utf8_valid_bytes(visit->line)));

	json_t *message = json_stringn((const char *)text.p, text.len);

	if (!visit->is_over && hg_json_to_value(message, hg_value_get(value, "message"), &err) &&
	    hg_codec_frame_value(world.sessions.dialer.codec, type, value, &frame, &err))
		fake_send_raw(visit->ann, 0, hg_buf_span(&frame));
	json_decref(message);
	hg_buf_fini(&text);
	hg_buf_fini(&frame);
}

static void do_nothing(void *unused)
{
	(void)unused;
}

/* A reload has made the gateway the owner of the schemas, which the next input needs. */
static void keep_schemas(void *gateway)
{
	((struct hg_gateway *)gateway)->generation->owns_schemas = false;
}

/* The gateway borrows the configuration. */
static struct hg_gateway *start_gateway(struct hg_config *config)
{
	static const char *const settings[][2] = {
		{ "gateway.workers", "1" },
		{ "gateway.public_address", "127.0.0.1:1" },
		{ "backend.lobby.url", "127.0.0.1:2" },
		{ "backend.arena.url", "127.0.0.1:3" },
		{ "gateway.recall_megabytes", "1" },
		{ "log.level", "error" },
		{ "record.max_files", "2" },
	};
	static const struct hg_gateway_extras extras = { .rules_text = "after 2 strikes in 1m then mute 1m\n",
							 .session_token = TOKEN,
							 .identity_token = TOKEN };
	struct hg_problems problems = { 0 };
	struct hg_error err;

	hg_config_init(config);
	config->state_dir = NULL;
	config->listen.count = 0;
	config->allow_open_backend = true;
	config->record_dir = fuzz_folder();
	for (size_t i = 0; i < HG_COUNT(settings); i++)
		if (!hg_config_set(config, settings[i][0], settings[i][1], &err))
			fail_msg("%s", err.text);

	struct hg_gateway *gateway = hg_gateway_new(config, &extras, &problems);

	if (!gateway || !hg_gateway_start(gateway, &problems))
		fail_msg("%s", problems.lines[0]);
	return gateway;
}

static enum hg_staff_role role_of(const struct hg_gateway *gateway, uint8_t who)
{
	return hg_staff_role_of(gateway->staff, (uint8_t[HG_UUID_BYTES]){ who });
}

static void remove_recordings(void)
{
	char *pattern = hg_format("%s/*", fuzz_folder());
	glob_t found = { 0 };

	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		unlink(found.gl_pathv[i]);
	globfree(&found);
	free(pattern);
}

void fuzz_run(struct hg_span *pieces, size_t count)
{
	enum hg_staff_role role = fuzz_take(pieces, 1) % (HG_STAFF_ADMIN + 1);
	struct hg_config config;
	struct visit visit = { .gateway = start_gateway(&config) };
	struct hg_gateway *gateway = visit.gateway;

	hg_staff_set(gateway->staff, (uint8_t[HG_UUID_BYTES]){ ANN }, role);
	hg_staff_set(gateway->staff, (uint8_t[HG_UUID_BYTES]){ CID }, HG_STAFF_MODERATOR);
	hg_accounts_note(gateway->accounts, (uint8_t[HG_UUID_BYTES]){ CID }, "Cid", FUZZ_START_US);
	hg_thread_call(gateway->workers->thread, let_players_in, &visit);
	for (size_t i = 1; i < HG_MIN(count, MAX_LINES + 1) && !visit.is_over; i++) {
		visit.line = pieces[i];
		hg_thread_call(gateway->workers->thread, say, &visit);
		for (int part = 0; part < MAX_ORDER_PARTS; part++)
			hg_thread_call(gateway->admin, do_nothing, NULL);
	}
	/* Only an admin changes roles. */
	assert_true(role == HG_STAFF_ADMIN || (role_of(gateway, ANN) == role && !role_of(gateway, BOB) &&
					       role_of(gateway, CID) == HG_STAFF_MODERATOR));
	hg_thread_call(gateway->admin, keep_schemas, gateway);
	hg_gateway_free(gateway);
	hg_config_fini(&config);
	remove_recordings();
	for (size_t i = 0; i < world.link_count; i++)
		for (size_t id = 0; id < FAKE_STREAMS; id++)
			hg_buf_fini(&world.links[i].streams[id].written);
	hg_arena_fini(&world.arena);
	world = (struct fake_world){ 0 };
}

/* The lines have semicolons between them. */
static void seed_lines(enum hg_staff_role role, const char *lines)
{
	seed_number(role, 1);
	for (struct hg_span rest = hg_span_of(lines), line; hg_text_split(&rest, ';', &line);) {
		seed_next_piece();
		seed_text("%.*s", HG_SPAN_ARG(line));
	}
	seed_end();
}

void fuzz_make_seeds(void)
{
	static const char *const stories[] = {
		"help;;kcik Bob;ban Bob --fro 2h;kick Ann;ban Cid;mute #2 10m;bans",
		"ban Bob 2h rude words;ban Bob 1h --replace;bans;whois Bob;history Bob --since 2d;unban Bob",
		"ban B*,198.51.100.0/24 --for=7d --force;ban 192.0.2.1;unban B*;history 192.0.2.1",
		"mute 02000000-0000-0000-0000-000000000000;unmute Bob;search gems --limit 5;forget Cid",
		"report Bob burnt my house;tell Bob stop;warn Bob one;warn Bob two;rules;kick Bob",
		"staff add Bob helper;staff list;staff remove Cid;whois Cid",
		"slow 10s;slow off;lockdown on;maintenance on Soon",
		"record start Bob;record list;record stop Bob;record dump Bob;record start --file x",
		"state Bob;why Bob 8;why Bob 1,2,3;why Bob Sheep;compare Ann Bob;findings Bob;ping Bob",
		"impair Bob --delay 200ms --jitter 50ms --loss 5% --for 1m;impair Bob off",
		"inject Bob ChatMessage {'message':'hi'};inject Bob SetClientId {'clientId':9}",
		"move Bob arena;restart lobby;backends;resume lobby;drain --within 10m;resume;move all arena",
	};

	for (size_t i = 0; i < HG_COUNT(stories); i++)
		seed_lines(HG_STAFF_ADMIN, stories[i]);
	for (enum hg_staff_role role = HG_STAFF_NONE; role < HG_STAFF_ADMIN; role++)
		seed_lines(role,
			   "help;report Bob rude;mute Cid;ban 192.0.2.0/24;whois Bob;staff add Ann admin");
	for (const struct hg_verb *verb = hg_verbs; verb->name; verb++) {
		char *line = hg_format("%s %s", verb->name, verb->example ? verb->example : "");

		seed_lines(HG_STAFF_ADMIN, line);
		free(line);
	}
}
