#include "replay/replay.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"

enum { BEAT_MS = 2 };

static bool is_username(const char *name, size_t room)
{
	for (const char *c = name; *c; c++)
		if (*c < ' ' || *c > '~')
			return false;
	return *name && strlen(name) < room;
}

static void name_original(struct hg_actor *actor)
{
	static const uint8_t none[HG_UUID_BYTES];
	const struct hg_part *part = actor->part;
	char made_up[32];

	snprintf(made_up, sizeof made_up, "Player%" PRIu64, part->number);
	hg_account_init(&actor->account,
			is_username(part->name, sizeof actor->account.name) ? part->name : made_up);
	if (memcmp(part->uuid, none, sizeof none) != 0)
		memcpy(actor->account.uuid, part->uuid, HG_UUID_BYTES);
}

static bool is_taken(const struct hg_replay *replay, const char *name)
{
	for (size_t i = 0; i < replay->actor_count; i++)
		if (!strcasecmp(replay->actors[i].account.name, name))
			return true;
	return false;
}

static void name_copy(const struct hg_replay *replay, struct hg_actor *actor, const char *original)
{
	char name[sizeof actor->account.name], suffix[8];
	uint16_t number = (uint16_t)actor->copy;

	do {
		size_t room = sizeof name - (size_t)snprintf(suffix, sizeof suffix, "_%u", number++);
		size_t kept = strnlen(original, room - 1);

		memcpy(name, original, kept);
		memcpy(name + kept, suffix, strlen(suffix) + 1);
	} while (is_taken(replay, name));
	hg_account_init(&actor->account, name);
}

static void cast(struct hg_replay *replay, const struct hg_script *script)
{
	size_t parts = script->part_count;

	replay->actor_count = parts * replay->options.copies;
	replay->actors = hg_alloc(replay->actor_count, sizeof *replay->actors);
	for (size_t i = 0; i < replay->actor_count; i++) {
		struct hg_actor *actor = &replay->actors[i], *original = &replay->actors[i % parts];

		hg_actor_init(actor, script->parts[i % parts], &replay->options, i / parts + 1);
		replay->first_us = HG_MIN(replay->first_us, actor->part->first_us);
		if (actor == original) {
			name_original(actor);
			for (const struct hg_actor *other = replay->actors; other < actor; other++)
				if (!memcmp(other->account.uuid, actor->account.uuid, HG_UUID_BYTES) &&
				    other->part->last_us <= actor->part->first_us)
					actor->earlier = other;
		} else if (original->earlier) {
			actor->earlier = original->earlier + (actor - original);
			actor->account = actor->earlier->account;
		} else {
			name_copy(replay, actor, original->account.name);
		}
	}
}

/* A server lets an account in only once, so a player who comes back waits for their earlier self to go. */
static bool is_due(const struct hg_replay *replay, const struct hg_actor *actor, uint64_t now_us)
{
	return (!actor->earlier || actor->earlier->stage == HG_ACTOR_GONE) &&
	       (double)actor->part->first_us - (double)replay->first_us <=
		       (double)(now_us - replay->began_us) * replay->options.speed;
}

static void on_beat(uv_timer_t *timer)
{
	struct hg_replay *replay = timer->data;
	uint64_t now_us = uv_hrtime() / 1000;

	for (size_t i = 0; i < replay->actor_count; i++) {
		struct hg_actor *actor = &replay->actors[i];

		if (actor->stage != HG_ACTOR_WAITING)
			hg_actor_step(actor, now_us);
		else if (is_due(replay, actor, now_us))
			hg_actor_dial(actor, &replay->host, now_us);
	}
}

static void on_tick(void *user)
{
	struct hg_replay *replay = user;
	bool joined = false, failed = false, connected = false, waiting = false;

	for (size_t i = 0; i < replay->actor_count; i++) {
		const struct hg_actor *actor = &replay->actors[i];

		joined |= actor->joined;
		failed |= hg_actor_has_failed(actor);
		waiting |= actor->stage == HG_ACTOR_WAITING;
		connected |= actor->stage != HG_ACTOR_WAITING && actor->stage != HG_ACTOR_GONE;
	}
	if (!connected && (!waiting || (failed && !joined)))
		hg_replay_stop(replay);
}

bool hg_replay_start(struct hg_replay *replay, uv_loop_t *loop, const struct hg_script *script,
		     const struct hg_replay_options *options, struct hg_error *err)
{
	*replay = (struct hg_replay){ .options = *options, .first_us = INT64_MAX };
	if (!hg_host_init(&replay->host, loop, (struct hg_secrets){ 0 }, on_tick, replay, err))
		return false;
	cast(replay, script);
	replay->began_us = uv_hrtime() / 1000;
	uv_timer_init(loop, &replay->beat);
	replay->beat.data = replay;
	uv_timer_start(&replay->beat, on_beat, 0, BEAT_MS);
	return true;
}

void hg_replay_stop(struct hg_replay *replay)
{
	if (replay->stopped)
		return;
	replay->stopped = true;
	for (size_t i = 0; i < replay->actor_count; i++)
		hg_actor_leave(&replay->actors[i]);
	uv_close((uv_handle_t *)&replay->beat, NULL);
	hg_host_stop(&replay->host);
}

void hg_replay_fini(struct hg_replay *replay)
{
	for (size_t i = 0; i < replay->actor_count; i++)
		hg_actor_fini(&replay->actors[i]);
	free(replay->actors);
	hg_host_fini(&replay->host);
}
