#include "base/alloc.h"
#include "store/entities/internal.h"

void hg_effects_fini(void *user, void *value)
{
	(void)user;
	free(((struct hg_effects *)value)->all);
}

static void forget(struct hg_effects *effects, int32_t index)
{
	for (size_t i = effects->count; i--;)
		if (effects->all[i].index == index)
			effects->all[i] = effects->all[--effects->count];
}

void hg_effects_merge(struct hg_shadow *shadow, int32_t entity, struct hg_effects *effects,
		      struct hg_view operations)
{
	for (struct hg_iter it = hg_view_iter(operations); hg_iter_next(&it);) {
		struct hg_effect effect = {
			.index = (int32_t)hg_view_int(hg_view_get(it.value, "id")),
			.remaining_s = (float)hg_view_float(hg_view_get(it.value, "remainingTime")),
			.infinite = hg_view_bool(hg_view_get(it.value, "infinite")),
			.debuff = hg_view_bool(hg_view_get(it.value, "debuff")),
			.applied_us = shadow->now_us,
		};

		forget(effects, effect.index);
		if (strcmp(hg_view_enum(hg_view_get(it.value, "type")), "Add") != 0)
			continue;
		if (effects->count < HG_MAX_EFFECTS)
			HG_APPEND(effects->all, effects->count, effect);
		else
			hg_finding_raise(shadow, HG_STORE_FULL, HG_NO_ENTITY,
					 "Entity %d has over %d effects; the store leaves the rest out.",
					 entity, HG_MAX_EFFECTS);
	}
}

float hg_effect_remaining_s(const struct hg_shadow *shadow, const struct hg_effect *effect)
{
	float left = effect->remaining_s - (float)(shadow->now_us - effect->applied_us) / 1e6f;

	return effect->infinite ? effect->remaining_s : left > 0 ? left : 0;
}

void hg_effects_write(const struct hg_shadow *shadow, const struct hg_effects *effects,
		      struct hg_value *operations)
{
	for (size_t i = 0; i < effects->count; i++) {
		const struct hg_effect *effect = &effects->all[i];
		struct hg_value *operation = hg_value_add(operations, NULL);

		hg_value_set_text(hg_value_get(operation, "type"), "Add");
		hg_value_set_int(hg_value_get(operation, "id"), effect->index);
		hg_value_set_float(hg_value_get(operation, "remainingTime"),
				   hg_effect_remaining_s(shadow, effect));
		hg_value_set_bool(hg_value_get(operation, "infinite"), effect->infinite);
		hg_value_set_bool(hg_value_get(operation, "debuff"), effect->debuff);
	}
}
