#include "cli/read/life.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/decimal.h"
#include "base/json_line.h"
#include "base/runtime/local_time.h"
#include "base/table.h"
#include "cli/common/output.h"
#include "cli/common/reading.h"
#include "decoders/text/json.h"
#include "filters/tracker.h"
#include "store/entities/entities.h"
#include "store/report.h"
#include "store/tables.h"

enum { USUAL_ROW_BYTES = 512 };

/* A component as it was last printed. */
struct part {
	int component;
	uint64_t digest;
	json_t *value;
};

struct entity {
	int32_t id;
	struct hg_ref ref;
	struct part *parts; /* by rising component */
	size_t part_count;
};

/* The entities that one connection has and that are the subject. The store's limit bounds their number. */
struct followed {
	struct entity **all; /* in the order in which they were first seen */
	size_t count;
	struct hg_table by_id;
	uint64_t id_bits; /* a bit for each id that by_id has had, modulo 64, which spares most look-ups */
	struct hg_buf heading; /* how the rows of the current packet begin, once it has had one */
};

static const char followed_key;

static void free_entity(struct entity *entity)
{
	for (size_t i = 0; i < entity->part_count; i++)
		json_decref(entity->parts[i].value);
	free(entity->parts);
	free(entity);
}

static void free_followed(void *data)
{
	struct followed *followed = data;

	for (size_t i = 0; i < followed->count; i++)
		free_entity(followed->all[i]);
	hg_table_fini(&followed->by_id);
	hg_buf_fini(&followed->heading);
	free(followed->all);
	free(followed);
}

/* An effect is given as it was sent, since its countdown is no change. */
static json_t *component_json(const struct hg_shadow *shadow, struct hg_ref ref, int component)
{
	json_t *value = hg_report_component(shadow, ref, component);
	const struct hg_effects *effects =
		component == HG_EFFECTS ? hg_store_get(hg_entities_store(shadow), ref, component) : NULL;

	for (size_t i = 0; effects && i < effects->count; i++)
		if (!effects->all[i].infinite)
			json_object_set_new(json_array_get(value, i), "remaining",
					    hg_json_from_float(effects->all[i].remaining_s));
	return value;
}

static uint64_t mix(uint64_t digest, struct hg_span bytes)
{
	return 31 * digest + hg_hash(bytes);
}

#define MIX_NUMBERS(digest, ...)                                                                             \
	mix(digest, hg_span(((double[]){ __VA_ARGS__ }), sizeof((double[]){ __VA_ARGS__ })))

static uint64_t mix_name(uint64_t digest, const char *name)
{
	return name ? mix(digest, hg_span_of(name)) : digest;
}

static uint64_t digest_stats(const struct hg_shadow *shadow, const struct hg_stats *stats)
{
	uint64_t digest = 0;
	float min, max;

	for (size_t i = 0; i < stats->count; i++) {
		const struct hg_stat *stat = &stats->all[i];

		hg_stat_bounds(shadow, stat, &min, &max);
		digest = mix_name(MIX_NUMBERS(digest, stat->index, stat->value, min, max),
				  hg_tables_name(shadow, HG_TABLE_STATS, stat->index));
	}
	return digest;
}

static uint64_t digest_effects(const struct hg_shadow *shadow, const struct hg_effects *effects)
{
	uint64_t digest = 0;

	for (size_t i = 0; i < effects->count; i++) {
		const struct hg_effect *it = &effects->all[i];

		digest = mix_name(MIX_NUMBERS(digest, it->index, it->remaining_s, it->infinite, it->debuff),
				  hg_tables_name(shadow, HG_TABLE_EFFECTS, it->index));
	}
	return digest;
}

static uint64_t digest_transform(const struct hg_transform *it)
{
	return MIX_NUMBERS(0, it->has_position, it->has_body, it->has_look, it->position[0], it->position[1],
			   it->position[2], it->body[0], it->body[1], it->body[2], it->look[0], it->look[1],
			   it->look[2]);
}

/* A hash of all that component_json() is made of. */
static uint64_t digest_of(const struct hg_shadow *shadow, struct hg_ref ref, int component)
{
	const void *value = hg_store_get(hg_entities_store(shadow), ref, component);

	switch (component) {
	case HG_TRANSFORM:
		return digest_transform(value);
	case HG_MOVEMENT:
		return ((const struct hg_movement *)value)->flags;
	case HG_STATS:
		return digest_stats(shadow, value);
	case HG_EFFECTS:
		return digest_effects(shadow, value);
	default:
		return hg_hash(hg_view_extent(hg_entity_component(shadow, ref, component)));
	}
}

/* Most updates only move an entity, so a component's JSON is made again only if its digest has changed. */
static bool renew_part(const struct hg_shadow *shadow, struct hg_ref ref, struct part *part)
{
	uint64_t digest = digest_of(shadow, ref, part->component);

	if (part->value && digest == part->digest)
		return false;

	json_t *value = component_json(shadow, ref, part->component);
	bool differs = !json_equal(value, part->value);

	json_decref(part->value);
	part->value = value;
	part->digest = digest;
	return differs;
}

/* Returns the components that have changed since the last call, by name. One that was taken away is null. */
static json_t *renew_parts(const struct hg_shadow *shadow, struct entity *entity)
{
	const struct hg_registry *registry = hg_store_registry(hg_entities_store(shadow));
	struct hg_mask mask = hg_store_mask(hg_entities_store(shadow), entity->ref), gone = { 0 };
	json_t *changes = json_object();
	size_t kept = 0, at = 0;

	for (size_t i = 0; i < entity->part_count; i++) {
		if (hg_mask_has(mask, entity->parts[i].component)) {
			entity->parts[kept++] = entity->parts[i];
		} else {
			gone = hg_mask_with(gone, entity->parts[i].component);
			json_decref(entity->parts[i].value);
		}
	}
	entity->part_count = kept;
	for (int c = hg_mask_next(mask, HG_NETWORKED + 1); c >= 0; c = hg_mask_next(mask, c + 1), at++) {
		if (at == entity->part_count || entity->parts[at].component != c) {
			entity->parts =
				hg_resize(entity->parts, entity->part_count + 1, sizeof *entity->parts);
			memmove(entity->parts + at + 1, entity->parts + at,
				(entity->part_count++ - at) * sizeof *entity->parts);
			entity->parts[at] = (struct part){ .component = c };
		}
		if (renew_part(shadow, entity->ref, &entity->parts[at]))
			json_object_set(changes, hg_registry_component_name(registry, c),
					entity->parts[at].value);
	}
	for (int c = hg_mask_next(gone, 0); c >= 0; c = hg_mask_next(gone, c + 1))
		json_object_set_new(changes, hg_registry_component_name(registry, c), json_null());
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
			hg_buf_add(out, hg_span_of(key)); /* Keys are names from a layout, or ours. */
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
		hg_decimal_add_hundredths(out, json_real_value(value));
	} else {
		hg_json_line(out, value);
	}
}

static void add_line(struct hg_buf *out, struct followed *followed, const struct hg_conn *conn, int32_t id,
		     const char *event, json_t *changes)
{
	const char *name;
	json_t *value;

	if (!followed->heading.len) {
		hg_buf_printf(&followed->heading, "%s %3" PRIu64 " ",
			      hg_local_time(conn->now_us, HG_WITH_MS).text, conn->id);
		hg_add_padded(&followed->heading, conn->name[0] ? conn->name : "-", 16);
		hg_buf_add(&followed->heading, hg_span_of(" entity "));
	}
	hg_buf_add(out, hg_buf_span(&followed->heading));
	hg_decimal_add_int(out, id);
	hg_buf_add(out, hg_span_of(" "));
	hg_buf_add(out, hg_span_of(event));
	json_object_foreach(changes, name, value) {
		hg_buf_add(out, hg_span_of("  "));
		hg_buf_add(out, hg_span_of(name));
		hg_buf_add(out, hg_span_of(json_is_null(value) ? " removed" : " "));
		if (!json_is_null(value))
			add_plain(out, value);
	}
	hg_buf_add(out, hg_span_of("\n"));
}

/* Releases the changes. */
static void print_row(struct hg_life *life, struct followed *followed, const struct hg_conn *conn, int32_t id,
		      const char *event, json_t *changes)
{
	struct hg_buf line = { 0 };

	hg_buf_reserve(&line, USUAL_ROW_BYTES);
	if (life->json) {
		json_t *row = json_pack("{s:f, s:I, s:o, s:i, s:s, s:O}", "time", (double)conn->now_us / 1e6,
					"conn", (json_int_t)conn->id, "player", hg_json_text(conn->name),
					"entity", id, "event", event, "changes", changes);

		hg_reading_add_log_conn(conn, row);
		hg_add_json(&line, row);
	} else {
		add_line(&line, followed, conn, id, event, changes);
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

static uint64_t bit_of(int32_t id)
{
	return UINT64_C(1) << (uint32_t)id % 64;
}

static struct entity *find(const struct followed *followed, int32_t id)
{
	return followed->id_bits & bit_of(id) ? hg_table_get(&followed->by_id, hg_span(&id, sizeof id))
					      : NULL;
}

/* Prints what has changed of an entity, if it is the subject. */
static void look_at(struct hg_life *life, struct followed *followed, const struct hg_conn *conn, int32_t id)
{
	const struct hg_shadow *shadow = hg_conn_shadow(conn);
	struct entity *entity = find(followed, id);

	if (!entity && !is_subject(life, conn, id))
		return;

	struct hg_ref ref = hg_entities_find(shadow, id);
	const struct hg_networked *networked = hg_store_get(hg_entities_store(shadow), ref, HG_NETWORKED);

	if (!networked)
		return;

	bool spawns = !entity && networked->first_us == shadow->now_us;

	if (!entity) {
		entity = HG_NEW(struct entity);
		entity->id = id;
		followed->id_bits |= bit_of(id);
		HG_APPEND(followed->all, followed->count, entity);
		hg_table_put(&followed->by_id, hg_span(&entity->id, sizeof id), entity);
	}
	entity->ref = ref;

	json_t *changes = renew_parts(shadow, entity);

	if (spawns || json_object_size(changes))
		print_row(life, followed, conn, id, spawns ? "spawn" : "update", changes);
	else
		json_decref(changes);
}

static bool has_member(struct hg_view components, const struct hg_type *one, const struct hg_type *other)
{
	for (struct hg_iter it = hg_view_iter(components); hg_iter_next(&it);)
		if (it.value.type == one || it.value.type == other)
			return true;
	return false;
}

static const struct hg_type *member_of(const struct hg_field *components, const char *name)
{
	const struct hg_type *element = components ? components->type->element : NULL;
	const struct hg_choice *choice = element ? hg_type_choice(element, name) : NULL;

	return choice ? choice->type : NULL;
}

/* An entity becomes the subject by its id, or with a nameplate or a model. Asking the store about each of the
 * others would cost more than all the rest of the reading. */
static void look_at_updates(struct hg_life *life, struct followed *followed, const struct hg_conn *conn,
			    struct hg_view updates)
{
	if (!hg_view_is(updates, HG_ARRAY))
		return;

	const struct hg_field *id_field = hg_type_field(updates.type->element, "networkId"),
			      *components = hg_type_field(updates.type->element, "updates");
	const struct hg_type *nameplate = member_of(components, "NameplateUpdate"),
			     *model = member_of(components, "ModelUpdate");
	int64_t own_id = hg_entities_own_id(hg_conn_shadow(conn));

	for (struct hg_iter it = hg_view_iter(updates); hg_iter_next(&it);) {
		int32_t id = (int32_t)hg_view_int(hg_view_field(it.value, id_field));

		if (life->has_id ? id == life->id
				 : id == own_id || find(followed, id) ||
					   has_member(hg_view_field(it.value, components), nameplate, model))
			look_at(life, followed, conn, id);
	}
}

static void drop_removed(struct hg_life *life, struct followed *followed, const struct hg_conn *conn)
{
	size_t kept = 0;

	for (size_t i = 0; i < followed->count; i++) {
		struct entity *entity = followed->all[i];

		if (hg_store_has(hg_entities_store(hg_conn_shadow(conn)), entity->ref)) {
			followed->all[kept++] = entity;
		} else {
			print_row(life, followed, conn, entity->id, "remove", json_object());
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
	followed->heading.len = 0;
	/* A snapshot empties the store and fills it again, which the player does not see. */
	if (!packet->snapshot)
		drop_removed(life, followed, conn);
	if (!strcmp(packet->type->name, "EntityUpdates"))
		look_at_updates(life, followed, conn, hg_view_get(packet->view, "updates"));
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
