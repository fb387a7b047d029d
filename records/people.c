#include "records/people.h"

#include "base/alloc.h"
#include "filters/tracker.h"
#include "store/entities/entities.h"

enum { MAX_ENTITIES = 1 << 18, NAMEPLATE_BYTES = 4096 };

struct entity {
	int64_t id;
	bool has_skin;
	struct hg_buf nameplates; /* those that it had before any skin, each ended by a zero */
};

static const char entities_key, snapshot_key;

static void free_entity(struct entity *entity)
{
	if (entity)
		hg_buf_fini(&entity->nameplates);
	free(entity);
}

static void free_entities(void *entities)
{
	size_t cursor = 0;

	for (struct entity *one; (one = hg_table_next(entities, &cursor));)
		free_entity(one);
	hg_table_fini(entities);
	free(entities);
}

/* Past MAX_ENTITIES a nameplate counts as a player's, since that leaks nothing. */
static void learn_component(struct hg_aliases *aliases, struct hg_table *entities, int64_t id,
			    struct hg_view update)
{
	if (!hg_view_present(update))
		return;
	hg_aliases_learn_model(aliases, hg_view_bytes(hg_view_get(update, "model.assetId")));

	bool is_skin = !strcmp(update.type->name, "PlayerSkinUpdate") ||
		       hg_view_present(hg_view_get(update, "skin"));
	struct hg_span text = hg_view_bytes(hg_view_get(
		update, strcmp(update.type->name, "NameplateUpdate") ? "nameplate.text" : "text"));

	if (!is_skin && !text.len)
		return;

	struct entity *entity = hg_table_get(entities, hg_span(&id, sizeof id));

	if (!entity && entities->count >= MAX_ENTITIES) {
		hg_aliases_learn(aliases, HG_ALIAS_NAME, text);
		return;
	}
	if (!entity) {
		entity = HG_NEW(struct entity);
		entity->id = id;
		hg_table_put(entities, hg_span(&entity->id, sizeof id), entity);
	}
	entity->has_skin |= is_skin;
	/* A creature whose nameplate counts its health down would fill any bound, so the oldest go. */
	if (entity->nameplates.len > NAMEPLATE_BYTES)
		hg_buf_clear(&entity->nameplates, NAMEPLATE_BYTES);
	hg_buf_add(&entity->nameplates, hg_utf8_cut(text, NAMEPLATE_BYTES));
	hg_buf_extend(&entity->nameplates, 1);
	if (!entity->has_skin)
		return;
	for (struct hg_span rest = hg_buf_span(&entity->nameplates), one; hg_text_split(&rest, 0, &one);)
		hg_aliases_learn(aliases, HG_ALIAS_NAME, one);
	hg_buf_fini(&entity->nameplates);
}

static void learn_entities(struct hg_aliases *aliases, struct hg_conn *conn, struct hg_view packet)
{
	struct hg_table *entities = hg_conn_data(conn, &entities_key);

	if (!entities) {
		entities = HG_NEW(struct hg_table);
		hg_conn_set_data(conn, &entities_key, entities, free_entities);
	}
	for (struct hg_iter it = hg_view_iter(hg_view_get(packet, "removed")); hg_iter_next(&it);) {
		int64_t id = hg_view_int(it.value);

		free_entity(hg_table_remove(entities, hg_span(&id, sizeof id)));
	}
	for (struct hg_iter it = hg_view_iter(hg_view_get(packet, "updates")); hg_iter_next(&it);) {
		int64_t id = hg_view_int(hg_view_get(it.value, "networkId"));

		for (struct hg_iter part = hg_view_iter(hg_view_get(it.value, "updates"));
		     hg_iter_next(&part);)
			learn_component(aliases, entities, id, part.value);
	}
}

static void learn_uuid(struct hg_aliases *aliases, struct hg_span bytes)
{
	uint8_t uuid[HG_UUID_BYTES];

	if (bytes.len != sizeof uuid)
		return;
	memcpy(uuid, bytes.p, sizeof uuid);
	hg_aliases_replace_uuid(aliases, uuid);
}

/* `name` is that of the field that holds the view. The codec has bounded the depth. */
static void learn_fields(struct hg_aliases *aliases, const char *name, struct hg_view view)
{
	if (hg_view_is(view, HG_TEXT)) {
		if (strcasestr(name, "username") || strcasestr(name, "playerName"))
			hg_aliases_learn(aliases, HG_ALIAS_NAME, hg_view_bytes(view));
		else if (!strcmp(name, "host"))
			hg_aliases_learn(aliases, HG_ALIAS_ADDRESS, hg_view_bytes(view));
	} else if (hg_view_is(view, HG_UUID) && !strcmp(name, "uuid")) {
		learn_uuid(aliases, hg_view_bytes(view));
	} else if (hg_view_is(view, HG_STRUCT)) {
		for (size_t i = 0; i < view.type->field_count; i++)
			learn_fields(aliases, view.type->fields[i].name,
				     hg_view_field(view, &view.type->fields[i]));
	} else if (hg_view_is(view, HG_ARRAY) || hg_view_is(view, HG_MAP)) {
		for (struct hg_iter it = hg_view_iter(view); hg_iter_next(&it);)
			learn_fields(aliases, name, it.value);
	}
}

static void learn_view(struct hg_aliases *aliases, const struct hg_packet *packet, struct hg_view view)
{
	if (hg_packet_role(packet) == HG_ROLE_ENTITY_UPDATES)
		learn_entities(aliases, packet->conn, view);
	else
		learn_fields(aliases, "", view);
}

static void learn_name(void *aliases, const char *name)
{
	hg_aliases_learn(aliases, HG_ALIAS_NAME, hg_span_of(name));
}

void hg_people_learn_departed(struct hg_aliases *aliases, const struct hg_conn *conn)
{
	if (hg_conn_shadow(conn))
		hg_entities_each_past_player(hg_conn_shadow(conn), learn_name, aliases);
}

void hg_people_learn(struct hg_aliases *aliases, const struct hg_packet *packet)
{
	struct hg_conn *conn = packet->conn;

	hg_aliases_learn(aliases, HG_ALIAS_NAME, hg_span_of(conn->name));
	hg_aliases_learn(aliases, HG_ALIAS_ADDRESS, hg_span_of(conn->ip));
	learn_uuid(aliases, hg_span(conn->uuid, sizeof conn->uuid));
	if (!packet->snapshot && hg_conn_data(conn, &snapshot_key))
		hg_people_learn_departed(aliases, conn);
	hg_conn_set_data(conn, &snapshot_key, packet->snapshot ? conn : NULL, NULL);
	if (hg_packet_role(packet) == HG_ROLE_JOIN_WORLD)
		hg_conn_set_data(conn, &entities_key, NULL, NULL);
	learn_view(aliases, packet, packet->original);
	if (packet->verdict == HG_EDIT)
		learn_view(aliases, packet, packet->view);
}
