/* What is worked out once: the components for each thread, and the fields for each schema. */
#include "base/alloc.h"
#include "store/entities/internal.h"

/* One worker keeps this much of entities' components. Models take most of it, and players share them. */
enum { VERBATIM_BYTES = 128 << 20 };

static void release_verbatim(void *shared, void *value)
{
	hg_content_release(((struct hg_entity_shared *)shared)->contents,
			   ((struct hg_verbatim *)value)->content);
}

/* Returns HG_NO_COMPONENT if there is no room, or another component has the name. */
static int verbatim_component(struct hg_entity_shared *shared, const char *name)
{
	int component = hg_registry_component(shared->registry, name);

	if (component != HG_NO_COMPONENT)
		return hg_mask_has(shared->verbatim, component) ? component : HG_NO_COMPONENT;
	component = hg_registry_add_component(
		shared->registry,
		&(struct hg_data_type){ name, sizeof(struct hg_verbatim), release_verbatim, shared });
	if (component != HG_NO_COMPONENT)
		shared->verbatim = hg_mask_with(shared->verbatim, component);
	return component;
}

static void *make_commons(void)
{
	struct hg_entity_shared *shared = HG_NEW(struct hg_entity_shared);
	const struct hg_data_type merged[HG_MERGED_COMPONENTS] = {
		[HG_NETWORKED] = { "NetworkId", sizeof(struct hg_networked), NULL, NULL },
		[HG_TRANSFORM] = { "Transform", sizeof(struct hg_transform), NULL, NULL },
		[HG_MOVEMENT] = { "MovementStates", sizeof(struct hg_movement), hg_movement_fini, NULL },
		[HG_STATS] = { "EntityStats", sizeof(struct hg_stats), hg_stats_fini, shared },
		[HG_EFFECTS] = { "EntityEffects", sizeof(struct hg_effects), hg_effects_fini, NULL },
	};

	shared->holder.registry = shared->registry = hg_registry_new();
	shared->contents = hg_contents_new(VERBATIM_BYTES);
	for (size_t i = 0; i < HG_COUNT(merged); i++)
		hg_registry_add_component(shared->registry, &merged[i]);
	shared->nameplate = verbatim_component(shared, "Nameplate");
	shared->model = verbatim_component(shared, "Model");
	shared->item = verbatim_component(shared, "Item");
	shared->block = verbatim_component(shared, "Block");
	shared->mounted = verbatim_component(shared, "Mounted");
	shared->skin = verbatim_component(shared, "PlayerSkin");
	hg_registry_add_system(shared->registry, &hg_info_checks_system);
	return shared;
}

static void free_commons(void *state)
{
	struct hg_entity_shared *shared = state;

	hg_holder_fini(&shared->holder);
	hg_registry_free(shared->registry);
	hg_contents_free(shared->contents);
	free(shared);
}

const struct hg_per_thread hg_entity_shared_key = { make_commons, free_commons };

static struct hg_triple triple_of(const struct hg_schema *schema, const char *name, bool angles)
{
	static const char *const names[2][3] = { { "x", "y", "z" }, { "yaw", "pitch", "roll" } };
	struct hg_triple triple = { .field = hg_schema_field(schema, name) };

	hg_number_run_init(&triple.parts, triple.field ? triple.field->type : NULL, names[angles]);
	return triple;
}

void hg_triple_write(const struct hg_triple *triple, struct hg_value *outer, const double values[3])
{
	for (size_t i = 0; i < 3; i++)
		hg_value_set_float(
			hg_value_field(hg_value_field(outer, triple->field), triple->parts.fields[i]),
			values[i]);
}

static void resolve_stat_ops(struct hg_entity_fields *fields, const struct hg_schema *schema)
{
	static const char *const names[] = { "",    "Init", "Remove",   "PutModifier", "RemoveModifier",
					     "Add", "Set",  "Minimize", "Maximize",    "Reset",
					     "Min", "Max" };

	fields->stat_op = hg_schema_field(schema, "EntityStatUpdate.op");
	fields->stat_value = hg_schema_field(schema, "EntityStatUpdate.value");
	for (size_t op = HG_STAT_INIT; fields->stat_op && op < HG_COUNT(names); op++) {
		const struct hg_choice *choice = hg_type_choice(fields->stat_op->type, names[op]);

		if (choice && (size_t)choice->number < HG_COUNT(fields->stat_ops))
			fields->stat_ops[choice->number] = op;
	}
}

static void resolve(void *memory, const struct hg_schema *schema, struct hg_arena *arena)
{
	const struct hg_type *states = hg_schema_type(schema, "MovementStates");
	struct hg_entity_fields *fields = memory;

	fields->removed = hg_schema_field(schema, "EntityUpdates.removed");
	fields->updates = hg_schema_field(schema, "EntityUpdates.updates");
	fields->id = hg_schema_field(schema, "EntityUpdate.networkId");
	fields->removed_components = hg_schema_field(schema, "EntityUpdate.removed");
	fields->updated_components = hg_schema_field(schema, "EntityUpdate.updates");
	fields->members = hg_arena_alloc(arena, schema->type_count, sizeof *fields->members);
	fields->position = triple_of(schema, "ModelTransform.position", false);
	fields->body = triple_of(schema, "ModelTransform.bodyOrientation", true);
	fields->look = triple_of(schema, "ModelTransform.lookOrientation", true);
	hg_flag_run_init(&fields->flags, states);
	fields->extra_jumps = hg_type_field(states, "extraJumpsUsed");
	hg_movement_resolve_conflicts(fields);
	resolve_stat_ops(fields, schema);

	fields->mount.position = triple_of(schema, "MountMovement.absolutePosition", false);
	fields->mount.body = triple_of(schema, "MountMovement.bodyOrientation", true);
	fields->own.states = hg_schema_field(schema, "ClientMovement.movementStates");
	fields->own.ack = hg_schema_field(schema, "ClientMovement.teleportAck");
	fields->own.mounted_to = hg_schema_field(schema, "ClientMovement.mountedTo");
	fields->own.absolute = triple_of(schema, "ClientMovement.absolutePosition", false);
	fields->own.relative = triple_of(schema, "ClientMovement.relativePosition", false);
	fields->own.body = triple_of(schema, "ClientMovement.bodyOrientation", true);
	fields->own.look = triple_of(schema, "ClientMovement.lookOrientation", true);
}

/* The member XUpdate carries the component X. */
static struct hg_update_member member_for(struct hg_entity_shared *shared, const struct hg_type *type)
{
	static const char *const contents[HG_MERGED_COMPONENTS] = { "", "transform", "movementStates",
								    "entityStatUpdates",
								    "entityEffectUpdates" };
	const char *suffix = strstr(type->name, "Update");
	char *name =
		hg_span_dup(hg_span(type->name, suffix ? (size_t)(suffix - type->name) : strlen(type->name)));
	struct hg_update_member member = { HG_MEMBER_VERBATIM, hg_registry_component(shared->registry, name),
					   NULL };

	if (!strcmp(name, "NewSpawn"))
		member.role = HG_MEMBER_NEW_SPAWN;
	else if (member.component > HG_NETWORKED && member.component < HG_MERGED_COMPONENTS)
		member.content = hg_type_field(type, contents[member.component]);
	else if (!strcmp(name, "CombatText") ||
		 (member.component = verbatim_component(shared, name)) == HG_NO_COMPONENT)
		member.role = HG_MEMBER_IGNORED;
	else if (!strcmp(name, "Equipment"))
		member.role = HG_MEMBER_EQUIPMENT;
	free(name);
	return member;
}

void hg_entity_fields_init(struct hg_shadow *shadow)
{
	static const struct hg_per_schema key = { sizeof(struct hg_entity_fields), resolve };
	const struct hg_type *update = hg_schema_type(shadow->schema, "ComponentUpdate");
	struct hg_entities *entities = shadow->entities;

	entities->shared = hg_shadows_state(shadow->common, &hg_entity_shared_key);
	entities->fields = hg_shadow_resolved(shadow, &key);
	for (size_t i = 0; update && update->kind == HG_UNION && i < update->choice_count; i++) {
		struct hg_update_member *member = &entities->fields->members[update->choices[i].type->index];

		if (member->role == HG_MEMBER_IGNORED)
			*member = member_for(entities->shared, update->choices[i].type);
	}
}
