#include "cli/read/life.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/json_line.h"
#include "base/runtime/local_time.h"
#include "base/table.h"
#include "cli/common/output.h"
#include "cli/common/reading.h"
#include "decoders/text/json.h"
#include "filters/tracker.h"
#include "store/entities/entities.h"
#include "store/report.h"

struct entity {
	int32_t id;
	struct hg_ref ref;
	json_t *components;     /* as they were last printed, by name */
	struct hg_buf verbatim; /* the bytes of those that the store keeps as they came */
};

/* The entities that one connection has and that are the subject. The store's limit bounds their number. */
struct followed {
	struct entity **all; /* in the order in which they were first seen */
	size_t count;
	struct hg_table by_id;
};

static const char followed_key;

static void free_entity(struct entity *entity)
{
	json_decref(entity->components);
	hg_buf_fini(&entity->verbatim);
	free(entity);
}

static void free_followed(void *data)
{
	struct followed *followed = data;

	for (size_t i = 0; i < followed->count; i++)
		free_entity(followed->all[i]);
	hg_table_fini(&followed->by_id);
	free(followed->all);
	free(followed);
}

/* An effect is given as it was sent, since its countdown is no change. */
static json_t *effects_json(const struct hg_effects *effects, json_t *reported)
{
	for (size_t i = 0; i < effects->count; i++)
		if (!effects->all[i].infinite)
			json_object_set_new(json_array_get(reported, i), "remaining",
					    hg_json_from_float(effects->all[i].remaining_s));
	return json_incref(reported);
}

static json_t *component_json(const struct hg_shadow *shadow, struct hg_ref ref, int component,
			      const json_t *state)
{
	switch (component) {
	case HG_TRANSFORM:
		return json_pack("{s:O, s:O, s:O}", "position", json_object_get(state, "position"), "body",
				 json_object_get(state, "body"), "look", json_object_get(state, "look"));
	case HG_MOVEMENT:
		return json_incref(json_object_get(state, "movement"));
	case HG_STATS:
		return json_incref(json_object_get(state, "stats"));
	case HG_EFFECTS:
		return effects_json(hg_store_get(hg_entities_store(shadow), ref, HG_EFFECTS),
				    json_object_get(state, "effects"));
	default:
		return hg_json_from_view(hg_entity_component(shadow, ref, component));
	}
}

/* Returns whether the components that are kept as they came differ from those of the last call. */
static bool renew_verbatim(const struct hg_shadow *shadow, struct entity *entity)
{
	struct hg_mask mask = hg_store_mask(hg_entities_store(shadow), entity->ref);
	struct hg_buf now = { 0 };

	hg_buf_reserve(&now, entity->verbatim.len);
	for (int c = hg_mask_next(mask, HG_MERGED_COMPONENTS); c >= 0; c = hg_mask_next(mask, c + 1)) {
		hg_buf_add(&now, hg_span(&c, sizeof c));
		hg_buf_add(&now, hg_view_extent(hg_entity_component(shadow, entity->ref, c)));
	}

	bool differs = !hg_span_equal(hg_buf_span(&now), hg_buf_span(&entity->verbatim));

	hg_buf_fini(&entity->verbatim);
	entity->verbatim = now;
	return differs;
}

/* Most updates only move an entity, so the JSON of its model and the like is made again only if needed. */
static json_t *components_json(const struct hg_shadow *shadow, struct entity *entity)
{
	const struct hg_store *store = hg_entities_store(shadow);
	struct hg_mask mask = hg_store_mask(store, entity->ref);
	json_t *all = json_object(), *state = hg_report_entity(shadow, entity->ref);
	bool is_renewed = renew_verbatim(shadow, entity);

	for (int c = hg_mask_next(mask, HG_NETWORKED + 1); c >= 0; c = hg_mask_next(mask, c + 1)) {
		const char *name = hg_registry_component_name(hg_store_registry(store), c);

		json_object_set_new(all, name,
				    c < HG_MERGED_COMPONENTS || is_renewed
					    ? component_json(shadow, entity->ref, c, state)
					    : json_incref(json_object_get(entity->components, name)));
	}
	json_decref(state);
	return all;
}

/* A component that was taken away is null. */
static json_t *changes_between(json_t *before, json_t *after)
{
	json_t *changes = json_object(), *value;
	const char *name;

	json_object_foreach(after, name, value)
		if (!json_equal(value, json_object_get(before, name)))
			json_object_set(changes, name, value);
	json_object_foreach(before, name, value)
		if (!json_object_get(after, name))
			json_object_set_new(changes, name, json_null());
	return changes;
}

static void add_plain(struct hg_buf *out, json_t *value)
{
	const char *key, *space = "";
	json_t *member;

	if (json_is_object(value)) {
		hg_buf_add(out, hg_span_of("{"));
		json_object_foreach(value, key, member) {
			if (json_is_null(member))
				continue;
			hg_buf_add(out, hg_span_of(space));
			hg_add_padded(out, key, 0);
			hg_buf_add(out, hg_span_of("="));
			add_plain(out, member);
			space = " ";
		}
		hg_buf_add(out, hg_span_of("}"));
	} else if (json_is_array(value)) {
		hg_buf_add(out, hg_span_of("["));
		for (size_t i = 0; i < json_array_size(value); i++) {
			hg_buf_add(out, hg_span_of(i ? " " : ""));
			add_plain(out, json_array_get(value, i));
		}
		hg_buf_add(out, hg_span_of("]"));
	} else if (json_is_string(value)) {
		hg_buf_add(out, hg_span_of("\""));
		hg_add_padded(out, json_string_value(value), 0);
		hg_buf_add(out, hg_span_of("\""));
	} else if (json_is_real(value)) {
		hg_buf_printf(out, "%.2f", json_real_value(value));
	} else {
		hg_json_line(out, value);
	}
}

static void add_line(struct hg_buf *out, const struct hg_conn *conn, int32_t id, const char *event,
		     json_t *changes)
{
	const char *name;
	json_t *value;

	hg_buf_printf(out, "%s %3" PRIu64 " ", hg_local_time(conn->now_us, HG_WITH_MS).text, conn->id);
	hg_add_padded(out, conn->name[0] ? conn->name : "-", 16);
	hg_buf_printf(out, " entity %d %s", id, event);
	json_object_foreach(changes, name, value) {
		hg_buf_printf(out, "  %s %s", name, json_is_null(value) ? "removed" : "");
		if (!json_is_null(value))
			add_plain(out, value);
	}
	hg_buf_add(out, hg_span_of("\n"));
}

/* Releases the changes. */
static void print_row(struct hg_life *life, const struct hg_conn *conn, int32_t id, const char *event,
		      json_t *changes)
{
	struct hg_buf line = { 0 };

	if (life->json) {
		json_t *row = json_pack("{s:f, s:I, s:o, s:i, s:s, s:O}", "time", (double)conn->now_us / 1e6,
					"conn", (json_int_t)conn->id, "player", hg_json_text(conn->name),
					"entity", id, "event", event, "changes", changes);

		hg_reading_add_log_conn(conn, row);
		hg_add_json(&line, row);
	} else {
		add_line(&line, conn, id, event, changes);
	}
	fwrite_unlocked(line.p, 1, line.len, stdout);
	hg_buf_fini(&line);
	json_decref(changes);
	life->rows++;
}

static bool is_subject(const struct hg_life *life, const struct hg_conn *conn, int32_t id)
{
	const struct hg_shadow *shadow = hg_conn_shadow(conn);
	struct hg_entity entity;

	if (life->has_id)
		return id == life->id;
	hg_entity_read(shadow, hg_entities_find(shadow, id), &entity);
	return (entity.name.len && hg_span_is_like(entity.name, life->subject)) ||
	       (entity.model.len && hg_span_is_like(entity.model, life->subject)) ||
	       (id == hg_entities_own_id(shadow) && !strcasecmp(conn->name, life->subject));
}

/* Prints what has changed of an entity, if it is the subject. */
static void look_at(struct hg_life *life, struct followed *followed, const struct hg_conn *conn, int32_t id)
{
	const struct hg_shadow *shadow = hg_conn_shadow(conn);
	struct entity *entity = hg_table_get(&followed->by_id, hg_span(&id, sizeof id));

	if (!entity && !is_subject(life, conn, id))
		return;

	struct hg_ref ref = hg_entities_find(shadow, id);
	const struct hg_networked *networked = hg_store_get(hg_entities_store(shadow), ref, HG_NETWORKED);

	if (!networked)
		return;
	if (!entity) {
		entity = HG_NEW(struct entity);
		entity->id = id;
		HG_APPEND(followed->all, followed->count, entity);
		hg_table_put(&followed->by_id, hg_span(&entity->id, sizeof id), entity);
	}
	entity->ref = ref;

	json_t *now = components_json(shadow, entity), *changes = changes_between(entity->components, now);
	bool spawns = !entity->components && networked->first_us == shadow->now_us;

	if (spawns || json_object_size(changes))
		print_row(life, conn, id, spawns ? "spawn" : "update", json_incref(changes));
	json_decref(changes);
	json_decref(entity->components);
	entity->components = now;
}

static void drop_removed(struct hg_life *life, struct followed *followed, const struct hg_conn *conn)
{
	size_t kept = 0;

	for (size_t i = 0; i < followed->count; i++) {
		struct entity *entity = followed->all[i];

		if (hg_store_has(hg_entities_store(hg_conn_shadow(conn)), entity->ref)) {
			followed->all[kept++] = entity;
		} else {
			print_row(life, conn, entity->id, "remove", json_object());
			hg_table_remove(&followed->by_id, hg_span(&entity->id, sizeof entity->id));
			free_entity(entity);
		}
	}
	followed->count = kept;
}

static void watch(void *life, const struct hg_packet *packet)
{
	struct hg_conn *conn = packet->conn;
	const struct hg_shadow *shadow = hg_conn_shadow(conn);
	struct followed *followed = hg_conn_data(conn, &followed_key);

	if (!shadow || packet->error || !hg_packet_is_delivered(packet))
		return;
	if (!followed) {
		followed = HG_NEW(struct followed);
		hg_conn_set_data(conn, &followed_key, followed, free_followed);
	}
	/* A snapshot empties the store and fills it again, which the player does not see. */
	if (!packet->snapshot)
		drop_removed(life, followed, conn);
	if (!strcmp(packet->type->name, "EntityUpdates"))
		for (struct hg_iter it = hg_view_iter(hg_view_get(packet->view, "updates"));
		     hg_iter_next(&it);)
			look_at(life, followed, conn,
				(int32_t)hg_view_int(hg_view_get(it.value, "networkId")));
	else if (hg_entities_own_id(shadow) != HG_NO_ENTITY)
		look_at(life, followed, conn, (int32_t)hg_entities_own_id(shadow));
}

static bool wants(void *user, const struct hg_schema *schema, const struct hg_packet_type *type,
		  enum hg_dir dir)
{
	(void)user, (void)schema;
	return type->travels[dir] && hg_shadow_wants(type);
}

void hg_life_watch(struct hg_life *life, struct hg_inspector *inspector)
{
	char *end;

	life->id = strtoll(life->subject, &end, 10);
	life->has_id = end != life->subject && !*end;
	hg_chain_register(hg_inspector_chain(inspector), &(struct hg_adapter){ .watch = watch,
									       .wants = wants,
									       .inbound = true,
									       .outbound = true,
									       .snapshots = true,
									       .user = life });
}
