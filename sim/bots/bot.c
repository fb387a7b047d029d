#include "sim/bots/bot.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "game/message.h"
#include "sim/walker.h"

enum {
	TICKS_PER_LINE = 30 * HG_TICKS_PER_S,
	REST_TICKS = 2 * HG_TICKS_PER_S,
	RESTS_IN = 6,
	MISS_BLOCKS = 3,
	REASON_BYTES = 512,
};

struct hg_bot {
	struct hg_bot_login login; /* comes first, because the client's hooks get a pointer to it */
	struct hg_endpoint endpoint;
	struct hg_bot_options options;
	struct hg_bot_totals totals;
	struct hg_walker walker;
	uint64_t ticks; /* starts at a random value, so that bots do not act in step */
	struct {
		enum hg_bot_answer answer; /* how it answers the next teleport */
		int64_t id;
		struct hg_point to;
		unsigned wait_ticks;
	} teleport;
	struct {
		enum { NOT_REFERRED, TO_BE_DIALLED, DIALLED } state;
		struct hg_url to;
		struct hg_buf data;
	} referral;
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

bool hg_bot_may_dial(const struct hg_url *url)
{
	union hg_address address;
	struct hg_error err;

	return (!strcmp(url->host, "localhost") || inet_pton(AF_INET, url->host, &address) == 1 ||
		inet_pton(AF_INET6, url->host, &address) == 1) &&
	       hg_url_resolve(url, &address, &err) && hg_address_is_loopback(&address) && url->port;
}

static void acknowledge_teleport(struct hg_bot *bot)
{
	hg_walker_place(&bot->walker, bot->teleport.to);
	hg_client_acknowledge_teleport(&bot->login.client, bot->teleport.id, bot->teleport.to);
}

static void on_teleport(void *user, int64_t id, struct hg_point to)
{
	struct hg_bot *bot = user;

	bot->totals.teleports++;
	bot->teleport.id = id;
	bot->teleport.to = to;
	if (bot->teleport.answer == HG_BOT_FROM_ELSEWHERE)
		bot->teleport.to.x += MISS_BLOCKS;
	if (bot->teleport.answer == HG_BOT_LATE)
		bot->teleport.wait_ticks = HG_BOT_LATE_S * HG_TICKS_PER_S;
	else
		acknowledge_teleport(bot);
	bot->teleport.answer = HG_BOT_PROPERLY;
}

static void note_reason(struct hg_bot *bot, struct hg_view disconnect)
{
	struct hg_buf text = { 0 };

	hg_message_text(hg_view_get(disconnect, "reason"), REASON_BYTES, &text);
	hg_error_set(&bot->totals.ending, "disconnected: %s", hg_buf_text(&text));
	hg_buf_fini(&text);
}

static void fail_login(struct hg_bot *bot, enum hg_client_result result, const struct hg_packet_type *packet)
{
	struct hg_error *ending = &bot->totals.ending;

	if (result == HG_CLIENT_NEEDS_PASSWORD)
		hg_error_set(ending, "the server asks for a password, and the bot has none");
	else if (result == HG_CLIENT_WRONG_PASSWORD)
		hg_error_set(ending, "the server rejects the password");
	else if (result == HG_CLIENT_NEEDS_ACCOUNT)
		hg_error_set(ending, "the server sent %s, but the bot has no account", packet->name);
	else if (result == HG_CLIENT_UNTRUSTED)
		*ending = bot->login.distrust;
	else
		hg_error_set(ending, "%s has no place at this step of %s login", packet->name,
			     bot->login.issuer ? "an authenticated" : "an insecure");
	if (result == HG_CLIENT_UNTRUSTED || result == HG_CLIENT_OUT_OF_TURN)
		hg_violations_add(&bot->totals.violations, hg_bot_name(bot), ending->text);
	hg_bot_leave(bot);
}

/* Follows the client into play and out of it. */
static void follow_stage(struct hg_bot *bot, enum hg_client_stage before)
{
	const struct hg_client *client = &bot->login.client;

	if (client->stage == before)
		return;
	bot->endpoint.skim = bot->options.skim && client->stage == HG_CLIENT_PLAYING;
	if (client->stage == HG_CLIENT_PLAYING) {
		hg_walker_place(&bot->walker, client->pose.at);
		bot->totals.joined = true;
		if (bot->referral.state == DIALLED) {
			bot->totals.moves++;
			bot->referral.state = NOT_REFERRED;
		}
	}
}

/* The endpoint cannot be replaced during its own event, so the next tick dials. */
static void take_referral(struct hg_bot *bot, struct hg_view referral)
{
	struct hg_url *to = &bot->referral.to;

	*to = (struct hg_url){ .scheme = bot->options.url.scheme,
			       .port = (uint16_t)hg_view_int(hg_view_get(referral, "hostTo.port")) };
	hg_text_copy(to->host, sizeof to->host, hg_view_bytes(hg_view_get(referral, "hostTo.host")));
	if (!hg_bot_may_dial(to)) {
		hg_error_set(&bot->totals.ending, "referred to port %u of %s, but a bot keeps to loopback",
			     to->port, to->host);
		hg_bot_leave(bot);
		return;
	}
	bot->referral.state = TO_BE_DIALLED;
	bot->referral.data.len = 0;
	hg_buf_add(&bot->referral.data, hg_view_bytes(hg_view_get(referral, "data")));
}

static void on_packet(void *user, const struct hg_arrival *in)
{
	struct hg_bot *bot = user;
	struct hg_bot_totals *totals = &bot->totals;
	struct hg_client *client = &bot->login.client;
	enum hg_client_stage before = client->stage;

	if (bot->options.mute)
		return;
	if (in->fault) {
		hg_violations_add(&totals->violations, hg_bot_name(bot), in->fault);
		return;
	}
	totals->pings += in->packet->role == HG_ROLE_PING;
	totals->sections += in->packet->role == HG_ROLE_SET_CHUNK;
	totals->chat_lines += in->packet->role == HG_ROLE_SERVER_MESSAGE;
	totals->entity_updates += in->packet->role == HG_ROLE_ENTITY_UPDATES;

	enum hg_client_result result = hg_client_take(client, in->packet, in->view);

	if (result == HG_CLIENT_REFERRED && bot->options.follows_referrals)
		take_referral(bot, in->view);
	else if (result == HG_CLIENT_OK || result == HG_CLIENT_REFERRED)
		follow_stage(bot, before);
	else if (result == HG_CLIENT_DISCONNECTED)
		note_reason(bot, in->view);
	else if (hg_client_is_logged_in(client))
		hg_violations_add(&totals->violations, hg_bot_name(bot),
				  "a login packet came after the login");
	else
		fail_login(bot, result, in->packet);
}

static void send_movement(struct hg_bot *bot, const struct hg_point *from)
{
	struct hg_endpoint *endpoint = &bot->endpoint;
	struct hg_value *movement =
		hg_builder_begin(endpoint->builder, endpoint->schema->by_role[HG_ROLE_CLIENT_MOVEMENT]);

	bot->login.client.pose = bot->walker.pose;
	hg_motion_put_movement(&bot->login.client.motion, movement, &bot->walker.pose, from);
	hg_endpoint_send(endpoint);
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
	send_movement(bot, bot->ticks % HG_TICKS_PER_S ? &from : NULL);
	if (!hg_rng_below(rng, TICKS_PER_LINE) && !bot->options.no_chat)
		hg_bot_say(bot, small_talk[hg_rng_below(rng, HG_COUNT(small_talk))]);
}

static void dial(struct hg_bot_pool *pool, struct hg_bot *bot)
{
	static const struct hg_endpoint_events events = { .packet = on_packet, .closed = on_closed };
	char alpn[32];

	snprintf(alpn, sizeof alpn, "hytale/%" PRId32, bot->options.schema->version);
	bot->endpoint = (struct hg_endpoint){
		.link = hg_net_dial(pool->host.net, &bot->options.url, alpn, &hg_endpoint_link_events,
				    &bot->endpoint),
		.sends = HG_INBOUND,
		.builder = &pool->host.builder,
		.schema = bot->options.schema,
		.owner = { &events, bot },
		.tap = bot->endpoint.tap,
		.packets_in = bot->endpoint.packets_in,
		.bytes_in = bot->endpoint.bytes_in,
	};
	if (!bot->options.mute)
		hg_bot_login_start(&bot->login, &bot->endpoint, pool->host.ticks * HG_TICK_US);
}

static void follow_referral(struct hg_bot_pool *pool, struct hg_bot *bot)
{
	struct hg_url source = bot->options.url;
	struct hg_referral referral = { hg_buf_span(&bot->referral.data), source.host, source.port };

	hg_endpoint_fini(&bot->endpoint);
	bot->options.url = bot->referral.to;
	bot->referral.state = DIALLED;
	bot->teleport.wait_ticks = 0;
	*bot->totals.ending.text = 0;
	bot->login.referral = &referral;
	dial(pool, bot);
	bot->login.referral = NULL;
}

static void on_tick(void *user)
{
	struct hg_bot_pool *pool = user;

	for (size_t i = 0; i < pool->count; i++) {
		struct hg_bot *bot = pool->bots[i];

		if (bot->referral.state == TO_BE_DIALLED)
			follow_referral(pool, bot);

		enum hg_client_stage before = bot->login.client.stage;

		hg_client_tick(&bot->login.client, pool->host.ticks * HG_TICK_US);
		follow_stage(bot, before);
		if (hg_bot_is_playing(bot) && !bot->options.quiet)
			play(bot);
	}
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
		hg_buf_fini(&pool->bots[i]->referral.data);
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
	struct hg_bot *bot = HG_NEW(struct hg_bot);

	bot->options = *options;
	bot->login = (struct hg_bot_login){
		.password = options->password,
		.issuer = options->issuer,
		.certificate = hg_bot_pool_certificate(pool),
		.teleported = on_teleport,
	};
	hg_game_profile_init(&bot->login.account, options->name);
	hg_walker_init(&bot->walker, options->seed, ~options->seed ^ (uint64_t)pool->count << 32);
	bot->ticks = hg_rng_below(&bot->walker.rng, REST_TICKS * RESTS_IN);
	HG_APPEND(pool->bots, pool->count, bot);
	dial(pool, bot);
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
	return bot->login.client.stage == HG_CLIENT_PLAYING && bot->endpoint.link &&
	       bot->referral.state == NOT_REFERRED;
}

bool hg_bot_is_online(const struct hg_bot *bot)
{
	return bot->endpoint.link || bot->referral.state == TO_BE_DIALLED;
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
	bot->referral.state = NOT_REFERRED;
	if (!bot->options.mute)
		hg_client_leave(&bot->login.client, (struct hg_view){ 0 });
	hg_endpoint_close(&bot->endpoint, &(struct hg_close){ .kind = HG_CLOSE_APPLICATION });
}
