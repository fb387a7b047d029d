/* What a snapshot's packets cannot say of the entities: times, counters, and the fate of those that are gone.
 */
#include "store/history.h"

#include "store/entities/internal.h"

/* This keeps a history within what readers take. Further entities start their timers again. */
enum { MAX_PRESENT_ROWS = 32768 };

static const struct hg_column scene_columns[] = {
	HG_COLUMN(BOOL, hg_entities, has_gaps),
	HG_COLUMN(BOOL, hg_entities, own_has_had_model),
	HG_COLUMN(BOOL, hg_entities, ready),
	HG_COLUMN(BOOL, hg_entities, teleports_in_step),
	HG_COLUMN(AMOUNT, hg_entities, packets),
	HG_COLUMN(AMOUNT, hg_entities, joined_us),
	HG_COLUMN(AMOUNT, hg_entities, named_us),
	HG_COLUMN(AMOUNT, hg_entities, checked_us),
	HG_COLUMN(AMOUNT, hg_entities, server_seen_us),
	HG_COLUMN(AMOUNT, hg_entities, slow_ticks),
	HG_COLUMN(AMOUNT, hg_entities, own_moves),
	{ 0 },
};

static const struct hg_column teleport_columns[] = {
	HG_COLUMN(AMOUNT, hg_teleport, sent_us),
	HG_COLUMN(BOOL, hg_teleport, reported),
	{ 0 },
};

static const struct hg_column networked_columns[] = {
	HG_COLUMN(INT, hg_networked, id),
	HG_COLUMN(AMOUNT, hg_networked, first_us),
	HG_COLUMN(AMOUNT, hg_networked, updated_us),
	HG_COLUMN(AMOUNT, hg_networked, updates),
	HG_COLUMN(AMOUNT, hg_networked, counted_updates),
	HG_COLUMN(REAL, hg_networked, updates_per_s),
	HG_COLUMN(INT, hg_networked, condition_s[0]),
	HG_COLUMN(INT, hg_networked, condition_s[1]),
	HG_COLUMN(INT, hg_networked, condition_s[2]),
	HG_COLUMN(INT, hg_networked, condition_s[3]),
	{ 0 },
};

static const struct hg_column motion_columns[] = {
	HG_COLUMN(AMOUNT, hg_transform, moved_us),     HG_COLUMN(AMOUNT, hg_transform, sampled_us),
	HG_COLUMN(AMOUNT, hg_transform, bunch_end_us), HG_COLUMN(REAL, hg_transform, sampled[0]),
	HG_COLUMN(REAL, hg_transform, sampled[1]),     HG_COLUMN(REAL, hg_transform, sampled[2]),
	HG_COLUMN(REAL, hg_transform, velocity[0]),    HG_COLUMN(REAL, hg_transform, velocity[1]),
	HG_COLUMN(REAL, hg_transform, velocity[2]),    { 0 },
};

struct saved_fate {
	int32_t id, state;
	struct hg_entity_fate fate;
};

static const struct hg_column fate_columns[] = {
	HG_COLUMN(INT, saved_fate, id),
	HG_COLUMN(AMOUNT, saved_fate, state),
	HG_COLUMN(AMOUNT, saved_fate, fate.gone_us),
	HG_COLUMN(REAL, saved_fate, fate.distance),
	HG_COLUMN(TEXT, saved_fate, fate.name),
	HG_COLUMN(BOOL, saved_fate, fate.had_skin),
	HG_COLUMN(AMOUNT, saved_fate, fate.withheld),
	HG_COLUMN(AMOUNT, saved_fate, fate.withheld_us),
	HG_COLUMN(TEXT, saved_fate, fate.rule),
	{ 0 },
};

static size_t present_count(const struct hg_entities *entities)
{
	return entities->by_id.count - entities->gone_count;
}

static json_t *save_present(const struct hg_entities *entities)
{
	const struct hg_entity_record *record;
	json_t *rows = json_array();

	TAILQ_FOREACH(record, &entities->present, entry) {
		const void *networked = hg_store_get(entities->store, record->ref, HG_NETWORKED);
		const void *transform = hg_store_get(entities->store, record->ref, HG_TRANSFORM);

		if (!networked || json_array_size(rows) == MAX_PRESENT_ROWS)
			continue;

		json_t *row = hg_row_save(networked_columns, networked);

		json_array_append_new(row, transform ? hg_row_save(motion_columns, transform) : json_null());
		json_array_append_new(rows, row);
	}
	return rows;
}

static json_t *save_fate(const struct hg_entity_record *record)
{
	return hg_row_save(fate_columns,
			   &(struct saved_fate){ record->id, record->state, *hg_entity_fate(record) });
}

static json_t *save_fates(const struct hg_entities *entities)
{
	const struct hg_entity_record *record;
	json_t *rows = json_array();

	TAILQ_FOREACH(record, &entities->present, entry)
		if (hg_entity_fate(record)->withheld && json_array_size(rows) < MAX_PRESENT_ROWS)
			json_array_append_new(rows, save_fate(record));
	TAILQ_FOREACH(record, &entities->gone, entry)
		json_array_append_new(rows, save_fate(record));
	return rows;
}

void hg_entities_save_history(const struct hg_shadow *shadow, json_t *history)
{
	const struct hg_entities *entities = shadow->entities;
	json_t *teleports = json_array();

	for (size_t i = 0; i < entities->teleport_count; i++)
		json_array_append_new(teleports, hg_row_save(teleport_columns, &entities->teleports[i]));
	json_object_set_new(history, "scene", hg_row_save(scene_columns, entities));
	json_object_set_new(history, "teleports", teleports);
	json_object_set_new(history, "entity_count", json_integer((json_int_t)present_count(entities)));
	json_object_set_new(history, "entities", save_present(entities));
	json_object_set_new(history, "fates", save_fates(entities));
	if (entities->forgotten_up_to != INT64_MIN)
		json_object_set_new(history, "forgotten_up_to", json_integer(entities->forgotten_up_to));
}

static void restore_present(struct hg_shadow *shadow, const json_t *row)
{
	struct hg_networked saved = { 0 };
	size_t next = hg_row_restore(networked_columns, row, &saved);
	struct hg_ref ref = hg_entities_find(shadow, saved.id);

	if (!hg_store_get(shadow->entities->store, ref, HG_NETWORKED))
		return;
	*(struct hg_networked *)hg_store_ensure(shadow->entities->store, ref, HG_NETWORKED) = saved;
	if (hg_store_get(shadow->entities->store, ref, HG_TRANSFORM))
		hg_row_restore(motion_columns, json_array_get(row, next),
			       hg_store_ensure(shadow->entities->store, ref, HG_TRANSFORM));
}

/* Only packets make an entity present, or take it away. */
static void restore_fate(struct hg_entities *entities, const json_t *row)
{
	struct saved_fate saved = { 0 };

	hg_row_restore(fate_columns, row, &saved);

	struct hg_entity_record *record = hg_entity_record_find(entities, saved.id);

	if (saved.state > HG_EVICTED ||
	    (saved.state == HG_PRESENT) != (record && record->state == HG_PRESENT))
		return;
	record = hg_entity_record_get(entities, saved.id);
	record->state = saved.state;
	*hg_entity_fate_ensure(record) = saved.fate;
}

void hg_entities_restore_history(struct hg_shadow *shadow, const json_t *history)
{
	struct hg_entities *entities = shadow->entities;
	const json_t *teleports = json_object_get(history, "teleports"), *row;
	const json_t *forgotten = json_object_get(history, "forgotten_up_to");
	size_t i;
	/* This store may have less room than the one that was saved, or have lost some of the snapshot. */
	bool has_gaps = entities->has_gaps || json_integer_value(json_object_get(history, "entity_count")) !=
						      (json_int_t)present_count(entities);

	hg_row_restore(scene_columns, json_object_get(history, "scene"), entities);
	entities->has_gaps |= has_gaps;
	entities->teleports_in_step &= json_array_size(teleports) == entities->teleport_count;
	for (i = 0; i < entities->teleport_count; i++)
		hg_row_restore(teleport_columns, json_array_get(teleports, i), &entities->teleports[i]);
	json_array_foreach(json_object_get(history, "entities"), i, row)
		restore_present(shadow, row);
	json_array_foreach(json_object_get(history, "fates"), i, row)
		restore_fate(entities, row);
	if (json_is_integer(forgotten))
		entities->forgotten_up_to = HG_MAX(entities->forgotten_up_to, json_integer_value(forgotten));
}
