#include <math.h>

#include "base/alloc.h"
#include "base/text.h"
#include "store/entities/internal.h"
#include "store/tables.h"

/* The bounds on entities, stats and modifiers multiply to gigabytes, so a thread's modifiers have one too. */
enum { KEY_BYTES = 256, THREAD_MODIFIER_BYTES = 64 << 20 };

static size_t charge_for(size_t key_bytes)
{
	return sizeof(struct hg_modifier) + key_bytes;
}

static void drop_modifier(struct hg_entity_shared *shared, struct hg_stat *stat, size_t index)
{
	shared->modifier_bytes -= charge_for(stat->modifiers[index].key_bytes);
	free(stat->modifiers[index].key);
	stat->modifiers[index] = stat->modifiers[--stat->modifier_count];
}

static void clear_modifiers(struct hg_entity_shared *shared, struct hg_stat *stat)
{
	while (stat->modifier_count)
		drop_modifier(shared, stat, stat->modifier_count - 1);
	free(stat->modifiers);
	stat->modifiers = NULL;
}

void hg_stats_fini(void *shared, void *value)
{
	struct hg_stats *stats = value;

	for (size_t i = 0; i < stats->count; i++)
		clear_modifiers(shared, &stats->all[i]);
	free(stats->all);
}

static float bound(const struct hg_stat *stat, float base, bool of_max)
{
	float factor = 0;
	bool multiplied = false;

	for (size_t i = 0; i < stat->modifier_count; i++) {
		const struct hg_modifier *modifier = &stat->modifiers[i];

		if (modifier->on_max != of_max)
			continue;
		multiplied |= modifier->multiplies;
		*(modifier->multiplies ? &factor : &base) += modifier->amount;
	}
	return multiplied ? base * factor : base;
}

void hg_stat_bounds(const struct hg_shadow *shadow, const struct hg_stat *stat, float *min, float *max)
{
	const struct hg_stat_type *type = hg_tables_stat(shadow, stat->index);

	*min = type ? bound(stat, type->min, false) : -INFINITY;
	*max = type ? bound(stat, type->max, true) : INFINITY;
}

static void remove_modifier(struct hg_entity_shared *shared, struct hg_stat *stat, struct hg_span key)
{
	key = hg_utf8_cut(key, KEY_BYTES);
	for (size_t i = 0; i < stat->modifier_count; i++) {
		if (hg_span_equal(hg_span(stat->modifiers[i].key, stat->modifiers[i].key_bytes), key)) {
			drop_modifier(shared, stat, i);
			return;
		}
	}
}

static void put_modifier(struct hg_shadow *shadow, struct hg_stat *stat, struct hg_span key,
			 struct hg_view sent)
{
	struct hg_entity_shared *shared = shadow->entities->shared;

	remove_modifier(shared, stat, key);
	if (!hg_view_present(sent))
		return;
	if (stat->modifier_count == HG_MAX_MODIFIERS || shared->modifier_bytes >= THREAD_MODIFIER_BYTES) {
		hg_finding_raise(
			shadow, HG_STORE_FULL, HG_NO_ENTITY,
			"A stat has over %d modifiers, or all stats have over %d MiB of them; the store "
			"leaves the rest out.",
			HG_MAX_MODIFIERS, THREAD_MODIFIER_BYTES >> 20);
		return;
	}
	key = hg_utf8_cut(key, KEY_BYTES);

	struct hg_modifier modifier = {
		.key = hg_span_dup(key),
		.key_bytes = key.len,
		.on_max = !strcmp(hg_view_enum(hg_view_get(sent, "target")), "Max"),
		.multiplies = !strcmp(hg_view_enum(hg_view_get(sent, "calculationType")), "Multiplicative"),
		.amount = (float)hg_view_float(hg_view_get(sent, "amount")),
	};

	HG_APPEND(stat->modifiers, stat->modifier_count, modifier);
	shared->modifier_bytes += charge_for(key.len);
}

static void change_modifiers(struct hg_shadow *shadow, struct hg_stat *stat, enum hg_stat_op op,
			     struct hg_view sent)
{
	if (op == HG_STAT_INIT) {
		clear_modifiers(shadow->entities->shared, stat);
		for (struct hg_iter it = hg_view_iter(hg_view_get(sent, "modifiers")); hg_iter_next(&it);)
			put_modifier(shadow, stat, hg_view_bytes(it.key), it.value);
	} else if (op == HG_STAT_PUT_MODIFIER) {
		put_modifier(shadow, stat, hg_view_bytes(hg_view_get(sent, "modifierKey")),
			     hg_view_get(sent, "modifier"));
	} else if (op == HG_STAT_REMOVE_MODIFIER) {
		remove_modifier(shadow->entities->shared, stat,
				hg_view_bytes(hg_view_get(sent, "modifierKey")));
	}
}

static float new_value(enum hg_stat_op op, float value, float operand, const struct hg_stat_type *type,
		       float min, float max)
{
	switch (op) {
	case HG_STAT_INIT:
	case HG_STAT_SET:
		return operand;
	case HG_STAT_ADD:
		return value + operand;
	case HG_STAT_MINIMIZE:
		return type ? min : value;
	case HG_STAT_MAXIMIZE:
		return type ? max : value;
	case HG_STAT_RESET:
		return !type ? value : type->resets_to_max ? max : type->initial;
	case HG_STAT_MIN:
		return HG_MIN(value, operand);
	case HG_STAT_MAX:
		return HG_MAX(value, operand);
	default:
		return value;
	}
}

static struct hg_stat *find(struct hg_stats *stats, int32_t index)
{
	for (size_t i = 0; i < stats->count; i++)
		if (stats->all[i].index == index)
			return &stats->all[i];
	return NULL;
}

/* NULL if there is nothing to work on. */
static struct hg_stat *stat_for(struct hg_shadow *shadow, int32_t entity, struct hg_stats *stats,
				int32_t index, enum hg_stat_op op)
{
	struct hg_stat *stat = find(stats, index);

	if (stat || op == HG_STAT_REMOVE)
		return stat;
	if (stats->count == HG_MAX_STATS && op == HG_STAT_INIT) {
		shadow->entities->has_gaps = true;
		hg_finding_raise(shadow, HG_STORE_FULL, HG_NO_ENTITY,
				 "An entity has over %d stats; the store leaves the rest out.", HG_MAX_STATS);
	} else if (op == HG_STAT_INIT) {
		HG_APPEND(stats->all, stats->count, (struct hg_stat){ .index = index });
		return &stats->all[stats->count - 1];
	} else if (hg_entities_saw_all(shadow)) {
		const char *name = hg_tables_name(shadow, HG_TABLE_STATS, index);

		hg_finding_raise(
			shadow, HG_STAT_BEFORE_INIT, entity,
			"Stat %d (%.60s) of entity %d was changed before any Init, so the client has no "
			"value to change. Check "
			"whether the entity's first update was dropped, or a plugin sends stat updates "
			"itself.",
			index, name ? name : "unnamed", entity);
	}
	return NULL;
}

static void operate(struct hg_shadow *shadow, int32_t entity, struct hg_stats *stats, int32_t index,
		    struct hg_view sent)
{
	const struct hg_entity_fields *fields = shadow->entities->fields;
	uint64_t number = hg_view_int(hg_view_field(sent, fields->stat_op));
	enum hg_stat_op op = number < HG_COUNT(fields->stat_ops) ? fields->stat_ops[number] : HG_STAT_UNKNOWN;
	struct hg_stat *stat = stat_for(shadow, entity, stats, index, op);
	float min, max;

	if (!stat)
		return;
	if (op == HG_STAT_REMOVE) {
		clear_modifiers(shadow->entities->shared, stat);
		*stat = stats->all[--stats->count];
		return;
	}
	change_modifiers(shadow, stat, op, sent);
	hg_stat_bounds(shadow, stat, &min, &max);

	float value =
		new_value(op, stat->value, (float)hg_view_float(hg_view_field(sent, fields->stat_value)),
			  hg_tables_stat(shadow, index), min, max);

	/* A snapshot's value was clamped under the bounds of its time. */
	stat->value = shadow->restoring ? value : value > max ? max : value < min ? min : value;
}

void hg_stats_merge(struct hg_shadow *shadow, int32_t entity, struct hg_stats *stats, struct hg_view by_index)
{
	for (struct hg_iter it = hg_view_iter(by_index); hg_iter_next(&it);) {
		int32_t index = (int32_t)hg_view_int(it.key);

		if (!shadow->restoring && !hg_tables_stat(shadow, index) &&
		    hg_tables_know(shadow, HG_TABLE_STATS)) {
			hg_finding_raise(
				shadow, HG_UNKNOWN_TABLE_ID, entity,
				"Entity %d was sent stat %d, which UpdateEntityStatTypes does not have. "
				"Check for a mod that adds a "
				"stat after players have joined.",
				entity, index);
			continue;
		}
		for (struct hg_iter operation = hg_view_iter(it.value); hg_iter_next(&operation);)
			operate(shadow, entity, stats, index, operation.value);
	}
}

size_t hg_stats_write(const struct hg_stats *stats, struct hg_value *by_index)
{
	size_t bytes = 0;

	for (size_t s = 0; s < stats->count; s++) {
		const struct hg_stat *stat = &stats->all[s];
		struct hg_value *key = NULL, *init = hg_value_add(hg_value_add(by_index, &key), NULL);

		hg_value_set_int(key, stat->index);
		hg_value_set_text(hg_value_get(init, "op"), "Init");
		hg_value_set_float(hg_value_get(init, "value"), stat->value);
		for (size_t m = 0; m < stat->modifier_count; m++) {
			const struct hg_modifier *modifier = &stat->modifiers[m];
			struct hg_value *value = hg_value_add(hg_value_get(init, "modifiers"), &key);

			hg_value_set_bytes(key, hg_span(modifier->key, modifier->key_bytes));
			hg_value_set_text(hg_value_get(value, "target"), modifier->on_max ? "Max" : "Min");
			hg_value_set_text(hg_value_get(value, "calculationType"),
					  modifier->multiplies ? "Multiplicative" : "Additive");
			hg_value_set_float(hg_value_get(value, "amount"), modifier->amount);
			bytes += charge_for(modifier->key_bytes);
		}
	}
	return bytes;
}
