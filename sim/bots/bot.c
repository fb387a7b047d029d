#include "sim/bots/bot.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "sim/walker.h"

enum {
	VIEW_BLOCKS = 1024, /* so that the server's radius decides */
	TICKS_PER_LINE = 30 * HG_TICKS_PER_S,
	REST_TICKS = 2 * HG_TICKS_PER_S,
	RESTS_IN = 6,
	MISS_BLOCKS = 3,
};

enum stage { LOGGING_IN, SETTING_UP, ENTERING, PLAYING };

struct hg_bot {
	struct hg_endpoint endpoint;
	struct hg_bot_options options;
	struct hg_bot_login login;
	struct hg_bot_totals totals;
	enum stage stage;
	int64_t own_id;
	const struct hg_packet_type *entity_updates, *load_finished;
	struct hg_motion motion;
	struct hg_walker walker;
	uint64_t ticks; /* from a start of its own, so that bots do not act in step */
	struct {
		enum hg_bot_answer answer; /* to the next one */
		int64_t id;
		struct hg_point to;
		unsigned wait_ticks;
	} teleport;
};

struct hg_bot_pool {
	struct hg_host host;
	struct hg_bot **bots;
	size_t count;
};

static const char *const small_talk[] = {
	"Anyone seen my sheep?", "The water is lovely today.",     "Race you to the top of that hill!",
	"I found some iron.",    "Who left all these planks out?", "Careful, there are wolves about.",
};

static void send_ready(struct hg_bot *bot, const char *for_what)
{
	hg_put_bool(hg_endpoint_begin(&bot->endpoint, "ClientReady"), for_what, true);
	hg_endpoint_send(&bot->endpoint);
}

static void finish_setup(struct hg_bot *bot)
{
	struct hg_endpoint *endpoint = &bot->endpoint;

	hg_put_int(hg_endpoint_begin(endpoint, "ViewRadius"), "value", VIEW_BLOCKS);
	hg_endpoint_send(endpoint);
	if (!hg_endpoint_begin(endpoint, "SetupFinalize"))
		hg_bot_login_put_skin(&bot->login, hg_endpoint_begin(endpoint, "PlayerOptions"));
	hg_endpoint_send(endpoint);
}

/* The own entity's first Transform says where the player is, and then play can begin. */
static void look_for_self(struct hg_bot *bot, struct hg_view packet)
{
	struct hg_view position = hg_motion_position_of(packet, bot->own_id);

	if (!hg_view_present(position))
		return;
	hg_walker_place(&bot->walker, hg_motion_position(&bot->motion, position));
	send_ready(bot, "readyForGameplay");
	bot->stage = PLAYING;
	bot->totals.joined = true;
	bot->endpoint.skim = bot->options.skim;
}

static void answer_ping(struct hg_bot *bot, struct hg_view ping)
{
	static const char *const types[] = { "Raw", "Direct", "Tick" };

	bot->totals.pings++;
	for (size_t i = 0; i < HG_COUNT(types); i++) {
		struct hg_value *pong = hg_endpoint_begin(&bot->endpoint, "Pong");

		hg_put_int(pong, "id", hg_view_int(hg_view_get(ping, "id")));
		hg_value_set_view(hg_value_get(pong, "time"), hg_view_get(ping, "time"));
		hg_put_text(pong, "type", types[i]);
		hg_endpoint_send(&bot->endpoint);
	}
}

static struct hg_value *begin_movement(struct hg_bot *bot, const struct hg_point *from)
{
	struct hg_endpoint *endpoint = &bot->endpoint;
	struct hg_value *movement =
		hg_builder_begin(endpoint->builder, endpoint->schema->by_role[HG_ROLE_CLIENT_MOVEMENT]);

	hg_motion_put_movement(&bot->motion, movement, &bot->walker.pose, from);
	return movement;
}

static void acknowledge_teleport(struct hg_bot *bot)
{
	hg_walker_place(&bot->walker, bot->teleport.to);
	hg_put_int(begin_movement(bot, NULL), "teleportAck.teleportId", bot->teleport.id);
	hg_endpoint_send(&bot->endpoint);
}

static void answer_teleport(struct hg_bot *bot, struct hg_view teleport)
{
	struct hg_view position = hg_view_get(teleport, "modelTransform.position");

	bot->totals.teleports++;
	bot->teleport.id = hg_view_int(hg_view_get(teleport, "teleportId"));
	bot->teleport.to =
		hg_view_present(position) ? hg_motion_position(&bot->motion, position) : bot->walker.pose.at;
	if (bot->teleport.answer == HG_BOT_FROM_ELSEWHERE)
		bot->teleport.to.x += MISS_BLOCKS;
	if (bot->teleport.answer == HG_BOT_LATE)
		bot->teleport.wait_ticks = HG_BOT_LATE_S * HG_TICKS_PER_S;
	else
		acknowledge_teleport(bot);
	bot->teleport.answer = HG_BOT_PROPERLY;
}

static void take_login(struct hg_bot *bot, const struct hg_arrival *in)
{
	struct hg_bot_totals *totals = &bot->totals;

	if (bot->stage != LOGGING_IN) {
		hg_violations_add(&totals->violations, hg_bot_name(bot),
				  "a login packet came after the login");
		return;
	}

	enum hg_bot_step step = hg_bot_login_take(&bot->login, &bot->endpoint, in, &totals->ending);

	if (step == HG_BOT_OBJECTS)
		hg_violations_add(&totals->violations, hg_bot_name(bot), totals->ending.text);
	if (step != HG_BOT_GOES_ON)
		hg_bot_leave(bot);
}

static void note_reason(struct hg_bot *bot, struct hg_view disconnect)
{
	struct hg_view reason = hg_view_get(disconnect, "reason"), raw = hg_view_get(reason, "rawText");
	struct hg_span text = hg_view_bytes(hg_view_present(raw) ? raw : reason);

	hg_error_set(&bot->totals.ending, "disconnected: %.*s", HG_SPAN_ARG(text));
}

static void take_other(struct hg_bot *bot, const struct hg_arrival *in)
{
	if (in->packet == bot->entity_updates) {
		bot->totals.entity_updates++;
		if (bot->stage == ENTERING)
			look_for_self(bot, in->view);
	} else if (in->packet == bot->load_finished && bot->stage == SETTING_UP) {
		finish_setup(bot);
	} else if (hg_role_is_login(in->packet->role)) {
		take_login(bot, in);
	}
}

static void on_packet(void *user, const struct hg_arrival *in)
{
	struct hg_bot *bot = user;

	if (bot->options.mute)
		return;
	if (in->fault) {
		hg_violations_add(&bot->totals.violations, bot->login.account.name, in->fault);
		return;
	}
	switch (in->packet->role) {
	case HG_ROLE_WORLD_SETTINGS:
		if (bot->stage != LOGGING_IN)
			break;
		take_login(bot, in);
		bot->stage = SETTING_UP;
		/* An empty list asks for nothing, and an absent one for everything. */
		hg_value_get(hg_endpoint_begin(&bot->endpoint, "RequestAssets"), "assets");
		hg_endpoint_send(&bot->endpoint);
		break;
	case HG_ROLE_JOIN_WORLD:
		bot->stage = ENTERING;
		bot->endpoint.skim = false;
		send_ready(bot, "readyForChunks");
		break;
	case HG_ROLE_SET_CLIENT_ID:
		bot->own_id = hg_view_int(hg_view_get(in->view, "clientId"));
		break;
	case HG_ROLE_PING:
		answer_ping(bot, in->view);
		break;
	case HG_ROLE_CLIENT_TELEPORT:
		answer_teleport(bot, in->view);
		break;
	case HG_ROLE_SET_CHUNK:
		bot->totals.sections++;
		break;
	case HG_ROLE_SERVER_MESSAGE:
		bot->totals.chat_lines++;
		break;
	case HG_ROLE_DISCONNECT:
	case HG_ROLE_SERVER_DISCONNECT:
		note_reason(bot, in->view);
		break;
	default:
		take_other(bot, in);
	}
}

static void on_closed(void *user, const struct hg_close *close, bool by_us)
{
	struct hg_error *ending = &((struct hg_bot *)user)->totals.ending;

	if (by_us || *ending->text)
		return;
	if (close->kind == HG_CLOSE_FAILURE)
		hg_error_set(ending, "%.*s", HG_SPAN_ARG(close->reason));
	else
		hg_error_set(ending, "closed with %s code %" PRIu64,
			     close->kind == HG_CLOSE_TRANSPORT ? "transport" : "application", close->code);
}

static void play(struct hg_bot *bot)
{
	if (bot->teleport.wait_ticks && !--bot->teleport.wait_ticks)
		acknowledge_teleport(bot);

	struct hg_point from = bot->walker.pose.at;
	struct hg_rng *rng = &bot->walker.rng;

	bot->ticks++;
	hg_walker_step(&bot->walker, bot->ticks / REST_TICKS % RESTS_IN);
	/* Relative steps are rounded, so an absolute position sets them right now and then. */
	begin_movement(bot, bot->ticks % HG_TICKS_PER_S ? &from : NULL);
	hg_endpoint_send(&bot->endpoint);
	if (!hg_rng_below(rng, TICKS_PER_LINE) && !bot->options.no_chat)
		hg_bot_say(bot, small_talk[hg_rng_below(rng, HG_COUNT(small_talk))]);
}

static void on_tick(void *user)
{
	struct hg_bot_pool *pool = user;

	for (size_t i = 0; i < pool->count; i++)
		if (hg_bot_is_playing(pool->bots[i]) && !pool->bots[i]->options.quiet)
			play(pool->bots[i]);
}

struct hg_bot_pool *hg_bot_pool_new(uv_loop_t *loop, struct hg_error *err)
{
	struct hg_bot_pool *pool = HG_NEW(struct hg_bot_pool);

	if (hg_host_init(&pool->host, loop, (struct hg_secrets){ 0 }, on_tick, pool, err))
		return pool;
	free(pool);
	return NULL;
}

void hg_bot_pool_stop(struct hg_bot_pool *pool)
{
	for (size_t i = 0; i < pool->count; i++)
		hg_bot_leave(pool->bots[i]);
	hg_host_stop(&pool->host);
}

void hg_bot_pool_free(struct hg_bot_pool *pool)
{
	for (size_t i = 0; i < pool->count; i++) {
		hg_endpoint_fini(&pool->bots[i]->endpoint);
		free(pool->bots[i]);
	}
	free(pool->bots);
	hg_host_fini(&pool->host);
	free(pool);
}

struct hg_span hg_bot_pool_certificate(const struct hg_bot_pool *pool)
{
	return hg_certificate_der(pool->host.certificate);
}

struct hg_bot *hg_bot_pool_add(struct hg_bot_pool *pool, const struct hg_bot_options *options)
{
	static const struct hg_endpoint_events events = { .packet = on_packet, .closed = on_closed };
	const struct hg_schema *schema = options->schema;
	struct hg_bot *bot = HG_NEW(struct hg_bot);
	char alpn[32];

	bot->options = *options;
	bot->entity_updates = hg_schema_packet_named(schema, "EntityUpdates");
	bot->load_finished = hg_schema_packet_named(schema, "WorldLoadFinished");
	bot->login = (struct hg_bot_login){
		.password = options->password,
		.issuer = options->issuer,
		.certificate = hg_bot_pool_certificate(pool),
	};
	hg_game_profile_init(&bot->login.account, options->name);
	hg_motion_init(&bot->motion, schema);
	hg_walker_init(&bot->walker, options->seed, ~options->seed ^ (uint64_t)pool->count << 32);
	bot->ticks = hg_rng_below(&bot->walker.rng, REST_TICKS * RESTS_IN);
	snprintf(alpn, sizeof alpn, "hytale/%" PRId32, schema->version);
	bot->endpoint = (struct hg_endpoint){
		.link = hg_net_dial(pool->host.net, &options->url, alpn, &hg_endpoint_link_events,
				    &bot->endpoint),
		.sends = HG_INBOUND,
		.builder = &pool->host.builder,
		.schema = schema,
		.owner = { &events, bot },
	};
	HG_APPEND(pool->bots, pool->count, bot);
	if (!options->mute)
		hg_bot_login_start(&bot->login, &bot->endpoint);
	return bot;
}

struct hg_endpoint *hg_bot_endpoint(struct hg_bot *bot)
{
	return &bot->endpoint;
}

const char *hg_bot_name(const struct hg_bot *bot)
{
	return bot->login.account.name;
}

const struct hg_bot_totals *hg_bot_totals(const struct hg_bot *bot)
{
	return &bot->totals;
}

bool hg_bot_is_playing(const struct hg_bot *bot)
{
	return bot->stage == PLAYING && bot->endpoint.link;
}

void hg_bot_say(struct hg_bot *bot, const char *line)
{
	hg_put_text(hg_endpoint_begin(&bot->endpoint, "ChatMessage"), "message", line);
	hg_endpoint_send(&bot->endpoint);
}

void hg_bot_answer_next_teleport(struct hg_bot *bot, enum hg_bot_answer answer)
{
	bot->teleport.answer = answer;
}

void hg_bot_leave(struct hg_bot *bot)
{
	struct hg_value *goodbye = hg_endpoint_begin(&bot->endpoint, "ClientDisconnect");

	hg_put_text(goodbye ? goodbye : hg_endpoint_begin(&bot->endpoint, "Disconnect"), "reason",
		    "PlayerLeave");
	if (!bot->options.mute)
		hg_endpoint_send(&bot->endpoint);
	hg_endpoint_close(&bot->endpoint, &(struct hg_close){ .kind = HG_CLOSE_APPLICATION });
}
