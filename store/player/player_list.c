#include "base/alloc.h"
#include "store/findings.h"
#include "store/player/parts.h"

static struct hg_iter players_of(const struct hg_observed_packet *packet)
{
	return hg_view_iter(hg_view_get(packet->view, "players"));
}

static struct hg_listed_player *find(const struct hg_shadow *shadow, struct hg_view uuid)
{
	return hg_table_get(&shadow->player->listed, hg_view_bytes(uuid));
}

static void set_world(struct hg_listed_player *listed, struct hg_view entry)
{
	struct hg_span world = hg_view_bytes(hg_view_get(entry, "worldUuid"));

	listed->has_world = world.len == HG_UUID_BYTES;
	memset(listed->world, 0, HG_UUID_BYTES);
	if (listed->has_world)
		memcpy(listed->world, world.p, HG_UUID_BYTES);
}

/* NULL if the list is full. */
static struct hg_listed_player *find_or_add(struct hg_shadow *shadow, struct hg_view uuid)
{
	struct hg_listed_player *listed = find(shadow, uuid);

	if (listed || hg_view_bytes(uuid).len != HG_UUID_BYTES)
		return listed;
	if (shadow->player->listed.count == HG_LISTED_PLAYERS) {
		hg_finding_raise(shadow, HG_STORE_FULL, HG_NO_ENTITY,
				 "The server lists over %d players; the store keeps no more.",
				 HG_LISTED_PLAYERS);
		return NULL;
	}
	listed = HG_NEW(struct hg_listed_player);
	memcpy(listed->uuid, hg_view_bytes(uuid).p, HG_UUID_BYTES);
	hg_table_put(&shadow->player->listed, hg_span(listed->uuid, HG_UUID_BYTES), listed);
	return listed;
}

void hg_player_list_add(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	for (struct hg_iter it = players_of(packet); hg_iter_next(&it);) {
		struct hg_listed_player *listed = find_or_add(shadow, hg_view_get(it.value, "uuid"));

		if (!listed)
			continue;
		hg_text_copy(listed->name, sizeof listed->name,
			     hg_view_bytes(hg_view_get(it.value, "username")));
		listed->ping_ms = (int32_t)hg_view_int(hg_view_get(it.value, "ping"));
		set_world(listed, it.value);
	}
}

void hg_player_list_remove(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	for (struct hg_iter it = players_of(packet); hg_iter_next(&it);)
		free(hg_table_remove(&shadow->player->listed, hg_view_bytes(it.value)));
}

void hg_player_list_move(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	for (struct hg_iter it = players_of(packet); hg_iter_next(&it);) {
		struct hg_listed_player *listed = find(shadow, hg_view_get(it.value, "uuid"));

		if (listed)
			set_world(listed, it.value);
	}
}

void hg_player_list_ping(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	for (struct hg_iter it = players_of(packet); hg_iter_next(&it);) {
		struct hg_listed_player *listed = find(shadow, it.key);

		if (listed)
			listed->ping_ms = (int32_t)hg_view_int(it.value);
	}
}

const struct hg_listed_player *hg_player_listed(const struct hg_shadow *shadow, size_t *cursor)
{
	return hg_table_next(&shadow->player->listed, cursor);
}

void hg_player_list_snapshot(const struct hg_shadow *shadow, struct hg_snapshot *snapshot)
{
	if (!shadow->player->listed.count)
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
