#include "replay/replay.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"

enum { STEP_MS = 2 };

static bool is_username(const char *name, size_t room)
{
	for (const char *c = name; *c; c++)
		if (*c < ' ' || *c > '~')
			return false;
	return *name && strlen(name) < room;
}

static void name_original(struct hg_replay_client *client)
{
	static const uint8_t none[HG_UUID_BYTES];
	const struct hg_track *track = client->track;
	char made_up[32];

	snprintf(made_up, sizeof made_up, "Player%" PRIu64, track->number);
	hg_game_profile_init(&client->account,
			     is_username(track->name, sizeof client->account.name) ? track->name : made_up);
	if (memcmp(track->uuid, none, sizeof none) != 0)
		memcpy(client->account.uuid, track->uuid, HG_UUID_BYTES);
}

static bool is_taken(const struct hg_replay *replay, const char *name)
{
	for (size_t i = 0; i < replay->client_count; i++)
		if (!strcasecmp(replay->clients[i].account.name, name))
			return true;
	return false;
}

static void name_copy(const struct hg_replay *replay, struct hg_replay_client *client, const char *original)
{
	char name[sizeof client->account.name], suffix[8];
	uint16_t number = (uint16_t)client->copy;

	do {
		size_t room = sizeof name - (size_t)snprintf(suffix, sizeof suffix, "_%u", number++);
		size_t kept = strnlen(original, room - 1);

		memcpy(name, original, kept);
		memcpy(name + kept, suffix, strlen(suffix) + 1);
	} while (is_taken(replay, name));
	hg_game_profile_init(&client->account, name);
}

static void create_clients(struct hg_replay *replay, const struct hg_scenario *scenario)
{
	size_t tracks = scenario->track_count;

	replay->client_count = tracks * replay->options.copies;
	replay->clients = hg_alloc(replay->client_count, sizeof *replay->clients);
	for (size_t i = 0; i < replay->client_count; i++) {
		struct hg_replay_client *client = &replay->clients[i],
					*original = &replay->clients[i % tracks];

		hg_replay_client_init(client, scenario->tracks[i % tracks], &replay->options, i / tracks + 1);
		replay->first_us = HG_MIN(replay->first_us, client->track->first_us);
		if (client == original) {
			name_original(client);
			for (const struct hg_replay_client *other = replay->clients; other < client; other++)
				if (!memcmp(other->account.uuid, client->account.uuid, HG_UUID_BYTES) &&
				    other->track->last_us <= client->track->first_us)
					client->earlier = other;
		} else if (original->earlier) {
			client->earlier = original->earlier + (client - original);
			client->account = client->earlier->account;
		} else {
			name_copy(replay, client, original->account.name);
		}
	}
}

/* A server lets an account in only once, so a player who comes back waits for their earlier self to go. */
static bool is_due(const struct hg_replay *replay, const struct hg_replay_client *client, uint64_t now_us)
{
	return (!client->earlier || client->earlier->stage == HG_REPLAY_GONE) &&
	       (double)client->track->first_us - (double)replay->first_us <=
		       (double)(now_us - replay->began_us) * replay->options.speed;
}

static void on_timer(uv_timer_t *timer)
{
	struct hg_replay *replay = timer->data;
	uint64_t now_us = uv_hrtime() / 1000;

	for (size_t i = 0; i < replay->client_count; i++) {
		struct hg_replay_client *client = &replay->clients[i];

		if (client->stage != HG_REPLAY_WAITING)
			hg_replay_client_step(client, now_us);
		else if (is_due(replay, client, now_us))
			hg_replay_client_dial(client, &replay->host, now_us);
	}
}

static void on_tick(void *user)
{
	struct hg_replay *replay = user;
	bool joined = false, failed = false, connected = false, waiting = false;

	for (size_t i = 0; i < replay->client_count; i++) {
		const struct hg_replay_client *client = &replay->clients[i];

		joined |= client->joined;
		failed |= hg_replay_client_has_failed(client);
		waiting |= client->stage == HG_REPLAY_WAITING;
		connected |= client->stage != HG_REPLAY_WAITING && client->stage != HG_REPLAY_GONE;
	}
	if (!connected && (!waiting || (failed && !joined)))
		hg_replay_stop(replay);
}

bool hg_replay_start(struct hg_replay *replay, uv_loop_t *loop, const struct hg_scenario *scenario,
		     const struct hg_replay_options *options, struct hg_error *err)
{
	*replay = (struct hg_replay){ .options = *options, .first_us = INT64_MAX };
	if (!hg_host_init(&replay->host, loop, (struct hg_secrets){ 0 }, on_tick, replay, err))
		return false;
	create_clients(replay, scenario);
	replay->began_us = uv_hrtime() / 1000;
	uv_timer_init(loop, &replay->timer);
	replay->timer.data = replay;
	uv_timer_start(&replay->timer, on_timer, 0, STEP_MS);
	return true;
}

void hg_replay_stop(struct hg_replay *replay)
{
	if (replay->stopped)
		return;
	replay->stopped = true;
	for (size_t i = 0; i < replay->client_count; i++)
		hg_replay_client_leave(&replay->clients[i]);
	uv_close((uv_handle_t *)&replay->timer, NULL);
	hg_host_stop(&replay->host);
}

void hg_replay_fini(struct hg_replay *replay)
{
	for (size_t i = 0; i < replay->client_count; i++)
		hg_replay_client_fini(&replay->clients[i]);
	free(replay->clients);
	hg_host_fini(&replay->host);
}
