#include "tests/soak/guests.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "tests/support/test.h"

enum {
	MIN_STAY_MS = 5000,
	MAX_STAY_MS = 45000,
	/* For a join, a packet or a close to get through. */
	PATIENCE_MS = 20000,
	/* The idle timeout is 60 s, and may start at a keep-alive 5 s later. */
	PAST_IDLE_MS = 75000,
	/* The server gives up on a player after 30 s, which would hide a gateway that does not. */
	HUSH_AFTER_MS = 10000,
	TICKS_PER_LINE = 100,
	TICKS_PER_TILE = 20,
};

enum stage { JOINING, PLAYING, SILENT, SETTLING, ENDING };

/* An end of a guest's connection, by the direction in which it sends. */
struct end {
	struct guests *guests;
	struct guest *guest; /* at the server, NULL until the login names the player */
	struct hg_sim_player *at_server;
	struct hg_endpoint *endpoint;
	bool closed;
};

struct guest {
	struct guests *guests;
	char name[16];
	struct hg_bot *bot;
	struct lossy *leg;
	struct end *ends[2];
	struct ledger ledgers[2];
	enum fate fate;
	enum stage stage;
	uint64_t stage_ms, stay_ms, ticks;
	bool unbooked; /* what it sends now is not to arrive */
};

static uint64_t now_ms(const struct guests *guests)
{
	return uv_now(&guests->rig->loop);
}

static void enter(struct guest *guest, enum stage stage)
{
	guest->stage = stage;
	guest->stage_ms = now_ms(guest->guests);
}

static void fail_for(const struct guest *guest, const char *what)
{
	const char *log = child_log(&guest->guests->rig->gateway);

	fail_msg("%s (build %d, fate %d, stage %d): %s\nthe bot's ending: %s\nthe gateway's log ends:\n%s",
		 guest->name, hg_bot_endpoint(guest->bot)->schema->build, guest->fate, guest->stage, what,
		 hg_bot_totals(guest->bot)->ending.text, log + HG_MAX(strlen(log), 600) - 600);
}

static bool is_at_server(const struct guest *guest)
{
	return guest->ends[HG_OUTBOUND] && !guest->ends[HG_OUTBOUND]->closed;
}

/* The gateway has a login of its own with each side. */
static bool is_relayed(const struct hg_packet_type *packet)
{
	return !hg_role_is_login(packet->role);
}

static void on_sent(void *user, int64_t stream, struct hg_span frames)
{
	struct end *end = user;
	struct guest *guest = end->guest;
	struct hg_framer framer = { 0 };
	struct hg_frame frame;

	while (guest && !guest->unbooked && frames.len) {
		assert_int_equal(hg_framer_next(&framer, &frames, frames.len, &frame), HG_OK);
		if (is_relayed(hg_schema_packet(end->endpoint->schema, frame.id)))
			ledger_send(&guest->ledgers[end->endpoint->sends], stream, frame.whole,
				    now_ms(end->guests));
	}
}

static void identify(struct end *end, struct hg_span name)
{
	for (size_t i = 0; i < end->guests->count; i++) {
		struct guest *guest = end->guests->all[i];

		if (!hg_span_is(name, guest->name))
			continue;
		assert_null(guest->ends[HG_OUTBOUND]);
		guest->ends[HG_OUTBOUND] = end;
		end->guest = guest;
	}
}

static void on_packet(void *user, const struct hg_arrival *in)
{
	struct end *end = user;
	enum hg_dir dir = end->endpoint->sends == HG_INBOUND ? HG_OUTBOUND : HG_INBOUND;
	struct hg_error err;

	if (in->fault)
		fail_msg("a packet is faulty: %s", in->fault);
	if (!end->guest)
		identify(end, hg_view_bytes(hg_view_get(in->view, "username")));
	if (!is_relayed(in->packet) || (!end->guest && hg_role_is_disconnect(in->packet->role)))
		return;

	struct guest *guest = end->guest;

	assert_non_null(guest);
	if (hg_role_is_disconnect(in->packet->role) &&
	    (guest->fate == STRANDED || guest->fate == TURNED_AWAY))
		return;
	if (!ledger_arrive(&guest->ledgers[dir], in->stream, in->frame.whole, &err)) {
		hg_fail_in(&err, "%s", in->packet->name);
		fail_for(guest, err.text);
	}
	end->guests->arrived[dir][in->stream]++;
}

static void on_closed(void *user, const struct hg_close *close, bool by_us)
{
	struct end *end = user;
	struct guest *guest = end->guest;

	end->closed = true;
	/* A connection that never names a guest is the gateway's probe. */
	if (!guest) {
		free(end);
		return;
	}
	if (guest->stage != ENDING)
		fail_for(guest, by_us ? "one end gave up" : "disconnected without cause");
	if (close->kind == HG_CLOSE_FAILURE)
		fail_for(guest, "the gateway did not close the connection");
	if (guest->fate == VANISHES && end->at_server && by_us)
		fail_for(guest, "the server gave up before the gateway did");
}

static struct end *tap(struct guests *guests, struct hg_endpoint *endpoint)
{
	static const struct hg_endpoint_events events = { on_packet, on_closed, on_sent };
	struct end *end = HG_NEW(struct end);

	*end = (struct end){ .guests = guests, .endpoint = endpoint };
	endpoint->tap = (struct hg_endpoint_observer){ &events, end };
	return end;
}

void guests_accept(void *guests, struct hg_sim_player *at_server)
{
	tap(guests, hg_sim_player_endpoint(at_server))->at_server = at_server;
}

void guests_add(struct guests *guests, enum fate fate)
{
	struct rig *rig = guests->rig;
	struct guest *guest = HG_NEW(struct guest);
	struct hg_bot_options options = {
		.schema = rig->catalog->schemas[hg_rng_below(&guests->rng, rig->catalog->count)],
		.name = guest->name,
		.issuer = rig->service->issuer,
		.seed = hg_sim_defaults(rig->catalog).seed,
		.quiet = fate == FALLS_SILENT,
		.skim = true,
	};

	snprintf(guest->name, sizeof guest->name, "Guest%" PRIu64, ++guests->joins);
	guest->guests = guests;
	guest->fate = fate;
	guest->stay_ms = MIN_STAY_MS;
	if (fate == LEAVES || fate == HANGS_UP)
		guest->stay_ms += hg_rng_below(&guests->rng, MAX_STAY_MS - MIN_STAY_MS);
	guest->leg = lossy_new(&rig->loop, lossy_socket(&options.url), &rig->url, &guests->player_legs);
	guest->bot = hg_bot_pool_add(rig->crowd, &options);
	guest->ends[HG_INBOUND] = tap(guests, hg_bot_endpoint(guest->bot));
	guest->ends[HG_INBOUND]->guest = guest;
	enter(guest, fate == TURNED_AWAY ? ENDING : JOINING);
	HG_APPEND(guests->all, guests->count, guest);
}

static void send_voice(struct hg_endpoint *endpoint, const char *name, uint64_t number)
{
	struct hg_value *voice = hg_endpoint_begin(endpoint, name);

	hg_put_int(voice, "timestamp", (int64_t)number);
	hg_value_get(voice, "opusData");
	hg_endpoint_send(endpoint);
}

/* What the stand-in world lacks: voice, a map that changes, and chat for the rules to drop. */
static void add_traffic(struct guest *guest)
{
	struct hg_endpoint *client = guest->ends[HG_INBOUND]->endpoint,
			   *server = guest->ends[HG_OUTBOUND]->endpoint;

	if (++guest->ticks % 2) {
		send_voice(client, "VoiceData", guest->ticks);
		send_voice(server, "RelayedVoiceData", guest->ticks);
	}
	if (guest->ticks % TICKS_PER_TILE == 0) {
		hg_put_int(hg_put_element(hg_endpoint_begin(server, "UpdateWorldMap"), "chunks"), "chunkX",
			   (int64_t)guest->ticks);
		hg_endpoint_send(server);
	}
	if (guest->ticks % TICKS_PER_LINE == 0) {
		guest->unbooked = true;
		hg_bot_say(guest->bot, "a " GUESTS_BANNED_WORD);
		guest->unbooked = false;
	}
}

static void hang_up(struct guest *guest)
{
	enter(guest, ENDING);
	hg_endpoint_close(hg_bot_endpoint(guest->bot), &(struct hg_close){ .kind = HG_CLOSE_APPLICATION });
}

static void set_legs(struct guest *guest, enum lossy_mode of_player, enum lossy_mode of_server)
{
	lossy_set(guest->leg, NULL, of_player);
	lossy_set(guest->guests->server_leg, hg_link_peer(guest->ends[HG_OUTBOUND]->endpoint->link),
		  of_server);
}

static uint64_t oldest_ms(const struct guest *guest)
{
	return HG_MIN(ledger_oldest_ms(&guest->ledgers[HG_INBOUND]),
		      ledger_oldest_ms(&guest->ledgers[HG_OUTBOUND]));
}

static void stop_playing(struct guest *guest)
{
	if (guest->fate == FALLS_SILENT) {
		hg_sim_player_mute(guest->ends[HG_OUTBOUND]->at_server);
		if (oldest_ms(guest) != UINT64_MAX)
			return;
		set_legs(guest, LOSSY_SENDER_ONLY_ANSWERS, LOSSY_TARGET_ONLY_ANSWERS);
		enter(guest, SILENT);
	} else if (guest->fate == LEAVES) {
		hg_sim_player_mute(guest->ends[HG_OUTBOUND]->at_server);
		enter(guest, SETTLING);
	} else {
		if (guest->fate == VANISHES)
			lossy_set(guest->leg, NULL, LOSSY_CUT);
		hang_up(guest);
	}
}

static void check_ending(struct guest *guest)
{
	static const char *const told[FATES] = { [SENT_OFF] =
							 "topping" /* a text in build 20, and a key later */,
						 [STRANDED] = "The connection to the server was lost",
						 [TURNED_AWAY] = "The server cannot be reached" };
	const struct hg_bot_totals *totals = hg_bot_totals(guest->bot);
	const struct ledger_stream *last_words = &guest->ledgers[HG_INBOUND].streams[HG_STREAM_DEFAULT];

	if (totals->violations.count)
		fail_for(guest, totals->violations.first.text);
	if (told[guest->fate] && !strstr(totals->ending.text, told[guest->fate]))
		fail_for(guest, "was not told why");
	if ((guest->fate == LEAVES || guest->fate == FALLS_SILENT) && last_words->arrived != last_words->sent)
		fail_for(guest, "the goodbye was lost");
}

/* True once both ends have closed. */
static bool await_end(struct guest *guest, uint64_t for_ms)
{
	struct guests *guests = guest->guests;
	bool by_timeout = guest->fate == VANISHES || guest->fate == STRANDED;

	if (for_ms > (by_timeout ? PAST_IDLE_MS : PATIENCE_MS))
		fail_for(guest, "the connection was not ended in time");
	if (is_at_server(guest) && for_ms > HUSH_AFTER_MS)
		hg_sim_player_mute(guest->ends[HG_OUTBOUND]->at_server);
	if (is_at_server(guest) || !guest->ends[HG_INBOUND]->closed)
		return false;
	check_ending(guest);
	if (by_timeout)
		guests->longest_reaping_ms = HG_MAX(guests->longest_reaping_ms, for_ms);
	guests->ended[guest->fate]++;
	return true;
}

static void check_progress(struct guest *guest, uint64_t for_ms)
{
	struct guests *guests = guest->guests;
	uint64_t wait_ms = now_ms(guests) - HG_MIN(oldest_ms(guest), now_ms(guests));

	guests->longest_wait_ms = HG_MAX(guests->longest_wait_ms, wait_ms);
	if (wait_ms > PATIENCE_MS)
		fail_for(guest, "a packet did not arrive");
	if (guest->stage == JOINING && for_ms > PATIENCE_MS)
		fail_for(guest, "did not get in");
	if (guest->stage == SILENT && wait_ms)
		fail_for(guest, "the silence was broken");
}

/* False once it has ended. */
static bool step(struct guest *guest)
{
	uint64_t for_ms = now_ms(guest->guests) - guest->stage_ms;
	struct hg_sim_player *at_server = is_at_server(guest) ? guest->ends[HG_OUTBOUND]->at_server : NULL;

	if (guest->stage == ENDING)
		return !await_end(guest, for_ms);
	check_progress(guest, for_ms);
	if (!at_server)
		return true;
	if (guest->stage == JOINING && guest->fate == GIVES_UP) {
		hang_up(guest);
	} else if (guest->stage == JOINING && hg_sim_player_is_playing(at_server)) {
		enter(guest, PLAYING);
	} else if (guest->stage == PLAYING && for_ms < guest->stay_ms) {
		add_traffic(guest);
	} else if (guest->stage == PLAYING) {
		stop_playing(guest);
	} else if (guest->stage == SILENT && for_ms > PAST_IDLE_MS) {
		set_legs(guest, LOSSY_OPEN, LOSSY_OPEN);
		hg_sim_player_ping(at_server);
		enter(guest, SETTLING);
	} else if (guest->stage == SETTLING && oldest_ms(guest) > guest->stage_ms &&
		   !hg_sim_player_owes_pong(at_server)) {
		enter(guest, ENDING);
		hg_bot_leave(guest->bot);
	}
	return true;
}

static void free_guest(struct guest *guest)
{
	lossy_close(guest->leg);
	for (size_t dir = 0; dir < 2; dir++) {
		ledger_fini(&guest->ledgers[dir]);
		free(guest->ends[dir]);
	}
	free(guest);
}

void guests_tick(struct guests *guests)
{
	for (size_t i = guests->count; i--;) {
		if (step(guests->all[i]))
			continue;
		free_guest(guests->all[i]);
		guests->all[i] = guests->all[--guests->count];
	}
}

void guests_fini(struct guests *guests)
{
	assert_int_equal(guests->count, 0);
	free(guests->all);
}

size_t guests_count(const struct guests *guests, unsigned fates)
{
	size_t count = 0;

	for (size_t i = 0; i < guests->count; i++)
		count += fates >> guests->all[i]->fate & 1;
	return count;
}

bool guests_are_joining(const struct guests *guests)
{
	for (size_t i = 0; i < guests->count; i++)
		if (guests->all[i]->stage == JOINING)
			return true;
	return false;
}

void guests_lose_server(struct guests *guests, enum fate fate)
{
	for (size_t i = 0; i < guests->count; i++) {
		struct guest *guest = guests->all[i];

		if (guest->stage == SILENT)
			set_legs(guest, LOSSY_OPEN, LOSSY_OPEN);
		if (guest->stage == ENDING && !is_at_server(guest))
			continue;
		/* Of one who was on their way out, nothing more can be expected. */
		guest->fate = guest->stage == ENDING ? HANGS_UP : fate;
		enter(guest, ENDING);
	}
}
