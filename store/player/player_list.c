#include "base/alloc.h"
#include "store/findings.h"
#include "store/player/parts.h"

/* Each list is bounded by HG_LISTED_PLAYERS, so their entries need no bound of their own. */
static void *make_entries(void)
{
	return hg_contents_new(SIZE_MAX / 2);
}

static void free_entries(void *entries)
{
	hg_contents_free(entries);
}

void hg_player_list_init(struct hg_shadow *shadow)
{
	static const struct hg_per_thread key = { make_entries, free_entries };

	shadow->player->list_entries = hg_shadows_state(shadow->common, &key);
}

void hg_player_list_fini(struct hg_player *player)
{
	for (size_t i = 0; i < player->listed_count; i++)
		hg_content_release(player->list_entries, player->listed[i]);
	free(player->listed);
}

static struct hg_iter players_of(const struct hg_observed_packet *packet)
{
	return hg_view_iter(hg_view_get(packet->view, "players"));
}

static const struct hg_listed_player *listed_at(const struct hg_player *player, size_t index)
{
	return (const void *)player->listed[index]->bytes.p;
}

/* Sets *index to the player's place, or to where they would go. */
static bool find(const struct hg_player *player, struct hg_view uuid, size_t *index)
{
	struct hg_span key = hg_view_bytes(uuid);

	*index = 0;
	for (size_t end = player->listed_count; key.len == HG_UUID_BYTES && *index < end;) {
		size_t middle = (*index + end) / 2;
		int order = memcmp(key.p, listed_at(player, middle)->uuid, HG_UUID_BYTES);

		if (!order) {
			*index = middle;
			return true;
		}
		if (order < 0)
			end = middle;
		else
			*index = middle + 1;
	}
	return false;
}

static void put(struct hg_player *player, size_t index, const struct hg_listed_player *listed)
{
	struct hg_content *old = player->listed[index];

	player->listed[index] = hg_content_hold(player->list_entries, NULL, hg_span(listed, sizeof *listed));
	hg_content_release(player->list_entries, old);
}

static void set_world(struct hg_listed_player *listed, struct hg_view entry)
{
	struct hg_span world = hg_view_bytes(hg_view_get(entry, "worldUuid"));

	listed->has_world = world.len == HG_UUID_BYTES;
	memset(listed->world, 0, HG_UUID_BYTES);
	if (listed->has_world)
		memcpy(listed->world, world.p, HG_UUID_BYTES);
}

/* False if the list is full. */
static bool make_place(struct hg_shadow *shadow, size_t index)
{
	struct hg_player *player = shadow->player;

	if (player->listed_count == HG_LISTED_PLAYERS) {
		hg_finding_raise(shadow, HG_STORE_FULL, HG_NO_ENTITY,
				 "The server lists over %d players; the store keeps no more.",
				 HG_LISTED_PLAYERS);
		return false;
	}
	HG_APPEND(player->listed, player->listed_count, NULL);
	memmove(player->listed + index + 1, player->listed + index,
		(player->listed_count - 1 - index) * sizeof *player->listed);
	player->listed[index] = NULL;
	return true;
}

void hg_player_list_add(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	for (struct hg_iter it = players_of(packet); hg_iter_next(&it);) {
		struct hg_view uuid = hg_view_get(it.value, "uuid");
		struct hg_listed_player listed = { .ping_ms = (int32_t)hg_view_int(
							   hg_view_get(it.value, "ping")) };
		size_t index;

		if (hg_view_bytes(uuid).len != HG_UUID_BYTES ||
		    (!find(shadow->player, uuid, &index) && !make_place(shadow, index)))
			continue;
		memcpy(listed.uuid, hg_view_bytes(uuid).p, HG_UUID_BYTES);
		hg_text_copy(listed.name, sizeof listed.name,
			     hg_view_bytes(hg_view_get(it.value, "username")));
		set_world(&listed, it.value);
		put(shadow->player, index, &listed);
	}
}

void hg_player_list_remove(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	struct hg_player *player = shadow->player;
	size_t index;

	for (struct hg_iter it = players_of(packet); hg_iter_next(&it);) {
		if (!find(player, it.value, &index))
			continue;
		hg_content_release(player->list_entries, player->listed[index]);
		memmove(player->listed + index, player->listed + index + 1,
			(--player->listed_count - index) * sizeof *player->listed);
	}
}

void hg_player_list_move(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	size_t index;

	for (struct hg_iter it = players_of(packet); hg_iter_next(&it);) {
		if (!find(shadow->player, hg_view_get(it.value, "uuid"), &index))
			continue;

		struct hg_listed_player listed = *listed_at(shadow->player, index);

		set_world(&listed, it.value);
		put(shadow->player, index, &listed);
	}
}

void hg_player_list_ping(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	size_t index;

	for (struct hg_iter it = players_of(packet); hg_iter_next(&it);) {
		if (!find(shadow->player, it.key, &index))
			continue;

		struct hg_listed_player listed = *listed_at(shadow->player, index);

		listed.ping_ms = (int32_t)hg_view_int(it.value);
		put(shadow->player, index, &listed);
	}
}

const struct hg_listed_player *hg_player_listed(const struct hg_shadow *shadow, size_t *cursor)
{
	return *cursor < shadow->player->listed_count ? listed_at(shadow->player, (*cursor)++) : NULL;
}

void hg_player_list_snapshot(const struct hg_shadow *shadow, struct hg_snapshot *snapshot)
{
	if (!shadow->player->listed_count)
		return;

	struct hg_value *players =
		hg_value_get(hg_snapshot_begin(snapshot, "AddToServerPlayerList"), "players");
	size_t cursor = 0;

	for (const struct hg_listed_player *listed; (listed = hg_player_listed(shadow, &cursor));) {
		struct hg_value *entry = hg_value_add(players, NULL);

		hg_value_set_bytes(hg_value_get(entry, "uuid"), hg_span(listed->uuid, HG_UUID_BYTES));
		hg_value_set_text(hg_value_get(entry, "username"), listed->name);
		hg_value_set_int(hg_value_get(entry, "ping"), listed->ping_ms);
		if (listed->has_world)
			hg_value_set_bytes(hg_value_get(entry, "worldUuid"),
					   hg_span(listed->world, HG_UUID_BYTES));
	}
}
