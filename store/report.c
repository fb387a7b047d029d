#include "store/report.h"

#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "decoders/text/json.h"
#include "store/entities/entities.h"
#include "store/pings.h"
#include "store/player/player.h"
#include "store/tables.h"

static json_t *number_if(bool known, double value)
{
	return known ? hg_json_from_float(value) : json_null();
}

static json_t *text(struct hg_span span)
{
	return span.p ? json_stringn((const char *)span.p, hg_utf8_valid_bytes(span)) : json_null();
}

static json_t *name(const char *chars)
{
	return chars ? text(hg_span_of(chars)) : json_null();
}

static json_t *id(int64_t entity)
{
	return entity == HG_NO_ENTITY ? json_null() : json_integer(entity);
}

static json_t *seconds(int64_t us)
{
	return json_real((double)us / 1e6);
}

static json_t *xyz(const double *v)
{
	return v ? json_pack("{s:o, s:o, s:o}", "x", hg_json_from_float(v[0]), "y", hg_json_from_float(v[1]),
			     "z", hg_json_from_float(v[2]))
		 : json_null();
}

static json_t *angles(bool known, const double *v)
{
	return known ? json_pack("{s:o, s:o, s:o}", "yaw", hg_json_from_float(v[0]), "pitch",
				 hg_json_from_float(v[1]), "roll", hg_json_from_float(v[2]))
		     : json_null();
}

static json_t *flag_names(const struct hg_shadow *shadow, uint64_t flags)
{
	json_t *names = json_array();

	for (; flags; flags &= flags - 1)
		json_array_append_new(names, name(hg_movement_flag_name(shadow, __builtin_ctzll(flags))));
	return names;
}

static json_t *stats_of(const struct hg_shadow *shadow, const struct hg_stats *stats)
{
	json_t *all = json_array();
	float min, max;

	for (size_t i = 0; stats && i < stats->count; i++) {
		const struct hg_stat *stat = &stats->all[i];
		const char *known = hg_tables_name(shadow, HG_TABLE_STATS, stat->index);

		hg_stat_bounds(shadow, stat, &min, &max);
		json_array_append_new(all,
				      json_pack("{s:i, s:o, s:o, s:o, s:o}", "id", stat->index, "name",
						name(known), "value", hg_json_from_float(stat->value), "min",
						number_if(known, min), "max", number_if(known, max)));
	}
	return all;
}

static json_t *effects_of(const struct hg_shadow *shadow, const struct hg_effects *effects)
{
	json_t *all = json_array();

	for (size_t i = 0; effects && i < effects->count; i++) {
		const struct hg_effect *effect = &effects->all[i];

		json_array_append_new(
			all,
			json_pack("{s:i, s:o, s:o, s:b}", "id", effect->index, "name",
				  name(hg_tables_name(shadow, HG_TABLE_EFFECTS, effect->index)), "remaining",
				  number_if(!effect->infinite, hg_effect_remaining_s(shadow, effect)),
				  "debuff", effect->debuff));
	}
	return all;
}

static json_t *components_of(const struct hg_store *store, struct hg_ref ref)
{
	struct hg_mask mask = hg_store_mask(store, ref);
	json_t *names = json_array();

	for (int c = hg_mask_next(mask, HG_NETWORKED + 1); c >= 0; c = hg_mask_next(mask, c + 1))
		json_array_append_new(names, name(hg_registry_component_name(hg_store_registry(store), c)));
	return names;
}

static json_t *transform_of(const struct hg_transform *transform)
{
	return json_pack("{s:o, s:o, s:o}", "position",
			 xyz(transform->has_position ? transform->position : NULL), "body",
			 angles(transform->has_body, transform->body), "look",
			 angles(transform->has_look, transform->look));
}

json_t *hg_report_component(const struct hg_shadow *shadow, struct hg_ref ref, int component)
{
	const void *value = hg_store_get(hg_entities_store(shadow), ref, component);

	switch (component) {
	case HG_TRANSFORM:
		return transform_of(value);
	case HG_MOVEMENT:
		return flag_names(shadow, ((const struct hg_movement *)value)->flags);
	case HG_STATS:
		return stats_of(shadow, value);
	case HG_EFFECTS:
		return effects_of(shadow, value);
	default:
		return hg_json_from_view(hg_entity_component(shadow, ref, component));
	}
}

static json_t *entity_of(const struct hg_shadow *shadow, struct hg_ref ref)
{
	const struct hg_store *store = hg_entities_store(shadow);
	struct hg_entity it;

	hg_entity_read(shadow, ref, &it);

	const struct hg_transform *transform = it.transform ? it.transform : &(struct hg_transform){ 0 };

	return json_pack("{s:i, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}",
			 "id", it.networked->id, "name", text(it.name), "model", text(it.model), "scale",
			 number_if(it.has_scale, it.scale), "position", xyz(it.position), "movement",
			 it.movement ? flag_names(shadow, it.movement->flags) : json_null(), "state",
			 name(it.movement ? hg_movement_state(shadow, it.movement->flags) : NULL), "health",
			 number_if(it.has_health, it.health), "max_health",
			 number_if(it.has_health, it.max_health), "body",
			 angles(transform->has_body, transform->body), "look",
			 angles(transform->has_look, transform->look), "stats",
			 stats_of(shadow, hg_store_get(store, ref, HG_STATS)), "effects",
			 effects_of(shadow, hg_store_get(store, ref, HG_EFFECTS)), "components",
			 components_of(store, ref), "speed",
			 number_if(it.position, hg_transform_speed(shadow, transform)), "updated",
			 seconds(it.networked->updated_us));
}

static json_t *entities_of(const struct hg_shadow *shadow)
{
	json_t *all = json_array();
	size_t count;
	struct hg_ref *refs = hg_entities_sorted(shadow, &count);

	for (size_t i = 0; i < count; i++)
		json_array_append_new(all, entity_of(shadow, refs[i]));
	free(refs);
	return all;
}

static json_t *inventory_of(const struct hg_shadow *shadow)
{
	json_t *sections = json_object();
	const char *section;

	for (size_t i = 0; (section = hg_player_section_name(shadow, i)); i++) {
		struct hg_view view = hg_player_section(shadow, i);
		json_t *items = hg_view_present(view) ? json_array() : json_null();

		for (struct hg_iter it = hg_view_iter(hg_view_get(view, "items")); hg_iter_next(&it);)
			json_array_append_new(
				items,
				json_pack("{s:I, s:o, s:I}", "slot", (json_int_t)hg_view_int(it.key), "item",
					  text(hg_view_bytes(hg_view_get(it.value, "itemId"))), "quantity",
					  (json_int_t)hg_view_int(hg_view_get(it.value, "quantity"))));
		json_object_set_new(sections, section, items);
	}
	return sections;
}

static json_t *players_of(const struct hg_shadow *shadow)
{
	json_t *by_uuid = json_object();
	char uuid[HG_UUID_TEXT_BYTES];
	size_t cursor = 0;

	for (const struct hg_listed_player *listed; (listed = hg_player_listed(shadow, &cursor));) {
		hg_uuid_format(listed->uuid, uuid);
		json_object_set_new(
			by_uuid, uuid,
			json_pack("{s:o, s:i}", "name", name(listed->name), "ping", listed->ping_ms));
	}
	return by_uuid;
}

static json_t *events_of(const struct hg_shadow *shadow)
{
	json_t *all = json_array();
	const struct hg_event *event;

	for (size_t age = 0; (event = hg_player_event(shadow, age)); age++)
		json_array_append_new(all,
				      json_pack("{s:o, s:s, s:o, s:o, s:o}", "time", seconds(event->time_us),
						"kind", hg_event_kind_name(event->kind), "name",
						name(event->name), "entity", id(event->entity), "position",
						xyz(event->has_position ? event->position : NULL)));
	return all;
}

json_t *hg_report_pings(const struct hg_shadow *shadow)
{
	json_t *kinds = json_object();

	for (enum hg_ping_kind kind = 0; kind < HG_PING_KINDS; kind++) {
		json_t *by_window = json_object();

		for (size_t w = 0; w < HG_PING_WINDOWS; w++) {
			struct hg_ping_figures f = hg_pings_over(shadow, kind, hg_ping_windows[w].us);

			json_object_set_new(
				by_window, hg_ping_windows[w].name,
				f.count ? json_pack("{s:I, s:f, s:f, s:f, s:f}", "count", (json_int_t)f.count,
						    "min", (double)f.min_us / 1000, "average",
						    (double)f.average_us / 1000, "p99",
						    (double)f.p99_us / 1000, "max", (double)f.max_us / 1000)
					: json_null());
		}
		json_object_set_new(kinds, hg_ping_kind_name(kind), by_window);
	}
	json_object_set_new(kinds, "client_queue", json_integer(hg_pings_client_queue(shadow)));
	return kinds;
}

json_t *hg_report_state(const struct hg_shadow *shadow)
{
	const char *mode = hg_player_game_mode(shadow);

	return json_pack("{s:o, s:i, s:o, s:I, s:i, s:o, s:o, s:o, s:o, s:o, s:o}", "time",
			 seconds(shadow->now_us), "build", shadow->schema->build, "own_id",
			 id(hg_entities_own_id(shadow)), "sections", (json_int_t)hg_terrain_count(shadow),
			 "view_radius", hg_entities_view_radius(shadow), "game_mode",
			 name(mode[0] ? mode : NULL), "entities", entities_of(shadow), "inventory",
			 inventory_of(shadow), "players", players_of(shadow), "events", events_of(shadow),
			 "pings", hg_report_pings(shadow));
}

json_t *hg_report_block(const struct hg_shadow *shadow, struct hg_place block)
{
	struct hg_block_state found;

	if (!hg_terrain_block(shadow, block, &found))
		return json_pack("{s:n, s:n}", "id", "name");
	return json_pack("{s:i, s:o, s:i, s:i, s:i, s:o, s:i}", "id", found.id, "name",
			 name(hg_tables_name(shadow, HG_TABLE_BLOCKS, found.id)), "filler", found.filler,
			 "rotation", found.rotation, "fluid_id", found.fluid, "fluid",
			 name(found.fluid ? hg_tables_name(shadow, HG_TABLE_FLUIDS, found.fluid) : NULL),
			 "fluid_level", found.fluid_level);
}

json_t *hg_report_finding(const struct hg_finding *finding)
{
	return json_pack("{s:o, s:s, s:s, s:o, s:o, s:I, s:o}", "time", seconds(finding->first_us), "kind",
			 hg_finding_name(finding->kind), "severity",
			 hg_finding_is_warning(finding->kind) ? "warning" : "info", "entity",
			 id(finding->entity), "text", name(finding->text), "count",
			 (json_int_t)finding->count, "last_time", seconds(finding->last_us));
}

static int64_t microseconds(const json_t *json)
{
	return (int64_t)(HG_MIN(HG_MAX(json_number_value(json), 0), 1e11) * 1e6);
}

bool hg_report_read_finding(const json_t *json, struct hg_finding *out)
{
	const char *kind = json_string_value(json_object_get(json, "kind")),
		   *text = json_string_value(json_object_get(json, "text"));
	const json_t *entity = json_object_get(json, "entity");

	*out = (struct hg_finding){
		.entity = json_is_integer(entity) ? (int32_t)json_integer_value(entity) : HG_NO_ENTITY,
		.first_us = microseconds(json_object_get(json, "time")),
		.last_us = microseconds(json_object_get(json, "last_time")),
		.count = HG_MAX(json_integer_value(json_object_get(json, "count")), 1),
	};
	while (kind && out->kind < HG_FINDING_KINDS && strcmp(kind, hg_finding_name(out->kind)) != 0)
		out->kind++;
	if (!kind || !text || out->kind == HG_FINDING_KINDS)
		return false;
	out->text = hg_strdup(text);
	return true;
}

bool hg_place_parse(const char *rest, struct hg_place *block)
{
	int32_t parts[3];

	for (size_t i = 0; i < HG_COUNT(parts); i++) {
		char *end;
		double value = floor(strtod(rest, &end));

		if (end == rest || !(fabs(value) <= INT32_MAX))
			return false;
		parts[i] = (int32_t)value;
		rest = end + strspn(end, " ");
		rest += i < 2 && *rest == ',';
		if (i < 2 ? rest == end : *rest)
			return false;
	}
	*block = (struct hg_place){ parts[0], parts[1], parts[2] };
	return true;
}

void hg_report_why(const struct hg_shadow *shadow, const char *subject, struct hg_buf *out)
{
	struct hg_place block;

	if (hg_place_parse(subject, &block))
		hg_terrain_why(shadow, block, out);
	else
		hg_entities_why(shadow, subject, out);
}
