#include "store/entities/internal.h"

enum { PACKET_BYTES = 256 << 10, ENTRY_BYTES = 512 };

static void write_transform(const struct hg_entity_fields *fields, const struct hg_transform *transform,
			    struct hg_value *value)
{
	if (transform->has_position)
		hg_triple_write(&fields->position, value, transform->position);
	if (transform->has_body)
		hg_triple_write(&fields->body, value, transform->body);
	if (transform->has_look)
		hg_triple_write(&fields->look, value, transform->look);
}

/* Returns the bytes that it takes beyond ENTRY_BYTES, roughly. */
static size_t write_merged(const struct hg_shadow *shadow, int component, const void *data,
			   struct hg_value *content)
{
	if (component == HG_TRANSFORM)
		write_transform(shadow->entities->fields, data, content);
	else if (component == HG_MOVEMENT)
		hg_movement_write(shadow, data, content);
	else if (component == HG_STATS)
		return hg_stats_write(data, content);
	else
		hg_effects_write(shadow, data, content);
	return 0;
}

/* Returns about how many bytes that takes. */
static size_t write_entity(const struct hg_shadow *shadow, struct hg_ref ref, struct hg_value *entry)
{
	const struct hg_entities *entities = shadow->entities;
	const struct hg_type *members = hg_schema_type(shadow->schema, "ComponentUpdate");
	const struct hg_networked *networked = hg_store_get(entities->store, ref, HG_NETWORKED);
	struct hg_value *updates = hg_value_field(entry, entities->fields->updated_components);
	size_t bytes = ENTRY_BYTES;

	hg_value_set_int(hg_value_field(entry, entities->fields->id), networked->id);
	for (size_t i = 0; members && members->kind == HG_UNION && i < members->choice_count; i++) {
		const struct hg_update_member *member =
			&entities->fields->members[members->choices[i].type->index];
		bool is_kept = member->role == HG_MEMBER_VERBATIM || member->role == HG_MEMBER_EQUIPMENT;
		const void *data = is_kept ? hg_store_get(entities->store, ref, member->component) : NULL;
		struct hg_value *update =
			data ? hg_value_choose(hg_value_add(updates, NULL), members->choices[i].name) : NULL;

		if (update && member->component < HG_MERGED_COMPONENTS) {
			bytes += write_merged(shadow, member->component, data,
					      hg_value_field(update, member->content));
		} else if (update) {
			hg_value_set_view(update, hg_entity_component(shadow, ref, member->component));
			bytes += ((const struct hg_verbatim *)data)->content->bytes.len;
		}
	}
	return bytes;
}

static void write_number(struct hg_snapshot *snapshot, const char *packet, const char *field, int64_t value)
{
	hg_value_set_int(hg_value_get(hg_snapshot_begin(snapshot, packet), field), value);
}

static void write_scene(const struct hg_entities *entities, struct hg_snapshot *snapshot)
{
	if (entities->in_world) {
		struct hg_value *join = hg_snapshot_begin(snapshot, "JoinWorld");

		hg_value_set_bool(hg_value_get(join, "clearWorld"), true);
		hg_value_set_bytes(hg_value_get(join, "worldUuid"),
				   hg_span(entities->world, sizeof entities->world));
	}
	if (entities->own_id != HG_NO_ENTITY)
		write_number(snapshot, "SetClientId", "clientId", entities->own_id);
	if (entities->in_world && entities->ready)
		hg_value_set_bool(
			hg_value_get(hg_snapshot_begin(snapshot, "ClientReady"), "readyForGameplay"), true);
	if (entities->max_radius)
		write_number(snapshot, "ViewRadius", "value", entities->max_radius);
	if (entities->requested_radius) {
		write_number(snapshot, "ViewRadius", "value", entities->requested_radius);
		hg_snapshot_from_player(snapshot);
	}
	if (entities->ticks_per_s)
		write_number(snapshot, "SetUpdateRate", "updatesPerSecond", entities->ticks_per_s);
	if (entities->mount)
		write_number(snapshot, "MountNPC", "entityId", entities->mount);
}

void hg_entities_snapshot(const struct hg_shadow *shadow, struct hg_snapshot *snapshot)
{
	size_t bytes = PACKET_BYTES;
	const struct hg_entity_record *record;
	struct hg_value *entries = NULL;

	write_scene(shadow->entities, snapshot);
	/* The teleports come before the player's own entity, so that they do not move it. */
	hg_own_write_teleports(shadow, snapshot);
	/* Entities go oldest first, so that the new shadow would evict the same ones. */
	TAILQ_FOREACH(record, &shadow->entities->present, entry) {
		if (!hg_store_get(shadow->entities->store, record->ref, HG_NETWORKED))
			continue;
		if (bytes >= PACKET_BYTES) {
			entries = hg_value_field(hg_snapshot_begin(snapshot, "EntityUpdates"),
						 shadow->entities->fields->updates);
			bytes = 0;
		}
		bytes += write_entity(shadow, record->ref, hg_value_add(entries, NULL));
	}
}
