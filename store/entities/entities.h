/* The entities that a player's client knows, their own included, in an ECS store whose user is the shadow.
 * What these calls return is valid until the next packet. */
#pragma once

#include "base/buf.h"
#include "store/ecs/commands.h"
#include "store/entities/components.h"
#include "store/shadow.h"

/* That of all of a thread's shadows. Others may add to it. Its systems tick once a second while there is
 * traffic. An entity is added with HG_REASON_SPAWN if the server marks it as new, and otherwise with
 * HG_REASON_LOAD. It is removed with HG_REASON_REMOVE if the server says so, and otherwise with
 * HG_REASON_UNLOAD. */
struct hg_registry *hg_entities_registry(struct hg_shadows *shadows);
struct hg_store *hg_entities_store(const struct hg_shadow *shadow);

/* An entity's event, for each movement flag that starts or stops. Its data is an hg_flag_event. */
extern const char hg_flag_changed[];
/* The store's event, after the entities of the old world are gone. It has no data. */
extern const char hg_world_changed[];

struct hg_flag_event {
	const char *flag;
	bool started, by_server;
};

/* Zeroed where there is none. */
struct hg_ref hg_entities_find(const struct hg_shadow *shadow, int32_t id);
struct hg_ref hg_entities_own(const struct hg_shadow *shadow);
/* HG_NO_ENTITY until SetClientId. */
int64_t hg_entities_own_id(const struct hg_shadow *shadow);
/* All of them, by rising id. The caller frees the array. */
struct hg_ref *hg_entities_sorted(const struct hg_shadow *shadow, size_t *count);
/* In blocks: how far the server sends entities. */
int32_t hg_entities_view_radius(const struct hg_shadow *shadow);

/* What most readers want of an entity. Pointers are NULL, and texts have a NULL p, where it is not known. */
struct hg_entity {
	const struct hg_networked *networked;
	const struct hg_transform *transform;
	const double *position;
	const struct hg_movement *movement;
	struct hg_span name, model; /* a peer's text */
	bool has_scale, has_health;
	double scale, health, max_health;
};

/* False, with *out zeroed, if it is gone. */
bool hg_entity_read(const struct hg_shadow *shadow, struct hg_ref ref, struct hg_entity *out);
/* One that is kept as it came, such as a NameplateUpdate for "Nameplate". Absent for any other, and if it
 * lacks it. */
struct hg_view hg_entity_component(const struct hg_shadow *shadow, struct hg_ref ref, int component);

/* 0 once it has not moved for a second. */
double hg_transform_speed(const struct hg_shadow *shadow, const struct hg_transform *transform);
double hg_distance(const double a[3], const double b[3]);
/* Infinite while the stat's table is not known. */
void hg_stat_bounds(const struct hg_shadow *shadow, const struct hg_stat *stat, float *min, float *max);
/* Counted down to the present, as the client does. */
float hg_effect_remaining_s(const struct hg_shadow *shadow, const struct hg_effect *effect);

/* NULL after this build's last. */
const char *hg_movement_flag_name(const struct hg_shadow *shadow, size_t bit);
/* In any letter case. False for a flag that this build lacks. */
bool hg_movement_has(const struct hg_shadow *shadow, uint64_t flags, const char *name);
/* One readable state, such as "sprint-jumping". */
const char *hg_movement_state(const struct hg_shadow *shadow, uint64_t flags);

/* Appends plain sentences, a line each, on why the player does or does not see the entity with this id or
 * name. A peer's text is escaped. */
void hg_entities_why(const struct hg_shadow *shadow, const char *id_or_name, struct hg_buf *out);

/* Visits the nameplates that the store remembers of entities with a skin that are gone or were withheld. A
 * snapshot's history holds them, though none of its packets may. */
void hg_entities_each_past_player(const struct hg_shadow *shadow, void (*visit)(void *user, const char *name),
				  void *user);
