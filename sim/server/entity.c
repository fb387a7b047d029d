#include "sim/server/entity.h"

#include "game/io/host.h"
#include "sim/server/tables.h"

enum {
	TICKS_PER_WOUND = 12 * HG_TICKS_PER_S,
	WORST_WOUND = 30,
	WOUNDS_PER_POISONING = 3,
	POISON_TICKS = 4 * HG_TICKS_PER_S,
	HEALING_PER_S = 4,
};

void hg_sim_entity_layout_init(struct hg_sim_entity_layout *layout, const struct hg_schema *schema)
{
	hg_motion_init(&layout->motion, schema);
	layout->update = hg_schema_type(schema, "EntityUpdate");
	layout->id = hg_type_field(layout->update, "networkId");
	layout->components = hg_type_field(layout->update, "updates");
	layout->transform = hg_type_field(hg_schema_type(schema, "TransformUpdate"), "transform");
	layout->states = hg_type_field(hg_schema_type(schema, "MovementStatesUpdate"), "movementStates");
}

void hg_sim_entity_move(struct hg_sim_entity *entity, const struct hg_pose *to)
{
	struct hg_pose *pose = &entity->walker.pose;

	if (to->at.x != pose->at.x || to->at.y != pose->at.y || to->at.z != pose->at.z ||
	    to->yaw != pose->yaw)
		entity->changed |= HG_SIM_TRANSFORM;
	if (to->flags != pose->flags)
		entity->changed |= HG_SIM_FLAGS;
	*pose = *to;
}

/* Health is kept above zero, because this world has no deaths. */
static void change_health(struct hg_sim_entity *entity, int by)
{
	int health = HG_MAX(1, HG_MIN(entity->health + by, HG_SIM_STAT_MAX));

	entity->health_change = health - entity->health;
	entity->health = health;
	if (entity->health_change)
		entity->changed |= HG_SIM_WOUNDS;
}

void hg_sim_entity_live(struct hg_sim_entity *entity, uint64_t tick)
{
	struct hg_rng *rng = &entity->walker.rng;

	if (entity->poison_ticks && !--entity->poison_ticks)
		entity->changed |= HG_SIM_POISONING;
	if (!hg_rng_below(rng, TICKS_PER_WOUND)) {
		change_health(entity, -1 - (int)hg_rng_below(rng, WORST_WOUND));
		if (!hg_rng_below(rng, WOUNDS_PER_POISONING)) {
			entity->poison_ticks = POISON_TICKS;
			entity->changed |= HG_SIM_POISONING;
		}
	} else if ((tick + entity->id) % HG_TICKS_PER_S == 0) {
		change_health(entity, entity->poison_ticks ? -1 : HEALING_PER_S);
	}
}

unsigned hg_sim_entity_news(const struct hg_sim_entity *entity, bool own)
{
	return own ? entity->changed & ~(HG_SIM_TRANSFORM | HG_SIM_FLAGS) : entity->changed;
}

static struct hg_value *add(struct hg_value *components, const char *member)
{
	return hg_value_choose(hg_value_add(components, NULL), member);
}

static void put_looks(const struct hg_sim_entity *entity, struct hg_value *components)
{
	struct hg_value *model = add(components, "ModelUpdate");

	hg_put_text(model, "model.assetId", entity->model);
	hg_put_int(model, "model.scale", 1);
	hg_put_text(add(components, "NameplateUpdate"), "text", entity->name);
	if (!entity->is_player)
		return;
	hg_value_get(add(components, "PlayerSkinUpdate"), "skin");
	hg_put_text(add(components, "EquipmentUpdate"), "rightHandItemId", HG_SIM_HELD_ITEM);
}

void hg_sim_put_stat(struct hg_value *stats, int stat, const char *op, int value)
{
	struct hg_value *change = hg_value_add(hg_put_numbered(stats, "entityStatUpdates", stat), NULL);

	hg_put_text(change, "op", op);
	hg_put_int(change, "value", value);
}

/* Of another's stats, only health is shared. */
static void put_first_stats(const struct hg_sim_entity *entity, bool own, struct hg_value *stats)
{
	for (enum hg_sim_stat stat = 0; stat < HG_SIM_STATS; stat++)
		if (own || stat == HG_SIM_HEALTH)
			hg_sim_put_stat(stats, stat, "Init",
					stat == HG_SIM_HEALTH ? entity->health : HG_SIM_STAT_MAX);
}

static void put_poison(const struct hg_sim_entity *entity, struct hg_value *effects)
{
	struct hg_value *effect = hg_put_element(effects, "entityEffectUpdates");

	hg_put_text(effect, "type", entity->poison_ticks ? "Add" : "Remove");
	hg_put_int(effect, "id", HG_SIM_POISON);
	hg_put_float(effect, "remainingTime", (float)entity->poison_ticks / HG_TICKS_PER_S);
	hg_put_bool(effect, "debuff", true);
}

void hg_sim_entity_put(const struct hg_sim_entity *entity, const struct hg_sim_entity_layout *layout,
		       bool first, bool own, struct hg_value *update)
{
	struct hg_value *components = hg_value_field(update, layout->components);
	const struct hg_pose *pose = &entity->walker.pose;
	unsigned parts = hg_sim_entity_news(entity, own);

	hg_value_set_int(hg_value_field(update, layout->id), entity->id);
	if (first) {
		parts = HG_SIM_TRANSFORM | (own ? 0 : HG_SIM_FLAGS) |
			(entity->poison_ticks ? HG_SIM_POISONING : 0);
		put_looks(entity, components);
		put_first_stats(entity, own, add(components, "EntityStatsUpdate"));
	}
	if (parts & HG_SIM_TRANSFORM)
		hg_motion_put_transform(&layout->motion,
					hg_value_field(add(components, "TransformUpdate"), layout->transform),
					pose);
	if (parts & HG_SIM_FLAGS)
		hg_motion_put_flags(&layout->motion,
				    hg_value_field(add(components, "MovementStatesUpdate"), layout->states),
				    pose->flags);
	if (parts & HG_SIM_WOUNDS)
		hg_sim_put_stat(add(components, "EntityStatsUpdate"), HG_SIM_HEALTH, "Add",
				entity->health_change);
	if (parts & HG_SIM_POISONING)
		put_poison(entity, add(components, "EntityEffectsUpdate"));
}
