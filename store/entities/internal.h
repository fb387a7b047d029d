/* What the files of this folder share. */
#pragma once

#include <sys/queue.h>

#include "base/table.h"
#include "decoders/run.h"
#include "store/content.h"
#include "store/entities/entities.h"
#include "store/findings.h"
#include "store/part.h"

enum { HG_MAX_TELEPORTS = 256, HG_REMEMBERED_ENTITIES = 1024, HG_RECORD_TEXT_BYTES = 48 };
enum { HG_CONFLICTS = 8 };

/* What all shadows of one thread share for their entities. */
struct hg_entity_shared {
	struct hg_registry *registry;
	struct hg_contents *contents; /* apart from the terrain's, which would crowd the components out */
	size_t modifier_bytes;        /* of all its stats */
	struct hg_holder holder;
	struct hg_mask verbatim; /* the components that are hg_verbatim */
	int nameplate, model, item, block, mounted, skin;
};

struct hg_verbatim {
	const struct hg_type *type;
	struct hg_content *content;
};

/* Three numbers in a struct, such as a position. */
struct hg_triple {
	const struct hg_field *field;
	struct hg_number_run parts;
};

/* What a member of the union ComponentUpdate does. */
struct hg_update_member {
	enum { HG_MEMBER_IGNORED, HG_MEMBER_VERBATIM, HG_MEMBER_NEW_SPAWN, HG_MEMBER_EQUIPMENT } role;
	int component;
	const struct hg_field *content; /* the only field of a component that is merged */
};

enum hg_stat_op {
	HG_STAT_UNKNOWN,
	HG_STAT_INIT,
	HG_STAT_REMOVE,
	HG_STAT_PUT_MODIFIER,
	HG_STAT_REMOVE_MODIFIER,
	HG_STAT_ADD,
	HG_STAT_SET,
	HG_STAT_MINIMIZE,
	HG_STAT_MAXIMIZE,
	HG_STAT_RESET,
	HG_STAT_MIN,
	HG_STAT_MAX,
};

/* One schema's names, resolved for the packets that come thirty times a second. */
struct hg_entity_fields {
	const struct hg_field *removed, *updates, *id, *removed_components, *updated_components;
	struct hg_update_member *members; /* by the index of a type */

	struct hg_triple position, body, look; /* in a ModelTransform */

	const struct hg_field *extra_jumps;
	struct hg_flag_run flags;
	struct {
		uint64_t set, unset; /* set is 0 if the build lacks one of its flags */
	} conflicts[HG_CONFLICTS];

	const struct hg_field *stat_op, *stat_value;
	uint8_t stat_ops[256]; /* by the enum's number */

	struct { /* in a ClientMovement */
		const struct hg_field *states, *ack, *mounted_to;
		struct hg_triple absolute, relative, body, look;
	} own;
	struct { /* in a MountMovement */
		struct hg_triple position, body;
	} mount;
};

/* What befell a network id: its removal, and the updates that were withheld. */
struct hg_entity_fate {
	uint64_t removed_by; /* the number of the packet that removed it */
	int64_t gone_us;
	double distance; /* from the player when it went, or NaN */
	char name[HG_RECORD_TEXT_BYTES];
	bool had_skin; /* so the name is a player's */

	uint32_t withheld; /* updates and removals */
	int64_t withheld_us;
	char rule[HG_RECORD_TEXT_BYTES];
};

/* What is known of a network id in this world, also after its entity has gone. */
struct hg_entity_record {
	int32_t id;
	enum { HG_NEVER_SENT, HG_PRESENT, HG_REMOVED, HG_EVICTED } state;
	struct hg_ref ref; /* zeroed unless it is present */
	TAILQ_ENTRY(hg_entity_record) entry;
	struct hg_entity_fate *fate; /* NULL for most: see hg_entity_fate() */
};

/* An entity that was looked up lately, and where its merged components lie. */
struct hg_cached_entity {
	int32_t id;
	struct hg_ref ref; /* zeroed in an empty place */
	/* From `networked` to each merged component. For any other than that, 0 means that the store is
	 * asked. */
	uint16_t offsets[HG_MERGED_COMPONENTS];
	uint8_t *networked; /* NULL until the components are looked up, and again once they move */
};

TAILQ_HEAD(hg_entity_records, hg_entity_record);

struct hg_teleport {
	int32_t id;
	bool reported;
	int64_t sent_us;
	double target[3]; /* NaN where the server has not said exactly */
};

struct hg_entities {
	/* Each update and each move reads these, so they lie together. */
	struct hg_entity_shared *shared;
	const struct hg_entity_fields *fields;
	struct hg_store *store;
	/* The entities that were looked up lately, by their ids' low bits, since a server counts its ids up.
	 * An update then goes straight to the components, and touches no table, record or archetype. */
	struct hg_cached_entity *cache;
	size_t cache_room; /* a power of two, below twice the most entities that were present */
	int64_t own_id;
	uint64_t packets;
	int64_t checked_us, server_seen_us;
	size_t teleport_count;
	uint32_t own_moves; /* the updates since the latest check that the client itself made */
	int32_t mount;
	bool ready; /* the server heeds the player's movement */

	struct hg_table by_id;
	struct hg_entity_records present, gone; /* each oldest first */
	size_t gone_count;
	int64_t forgotten_up_to; /* the highest id whose record was dropped */
	bool has_gaps;           /* the store has evicted an entity or missed a packet */

	bool in_world;
	uint8_t world[16];
	int64_t joined_us;
	int32_t requested_radius, max_radius, ticks_per_s; /* 0 until they are sent */

	int64_t named_us;
	bool own_has_had_model;
	struct hg_teleport *teleports;
	bool teleports_in_step; /* the store has seen every teleport that is not acknowledged yet */

	double check_interval_s; /* between the latest two checks */
	unsigned slow_ticks;
};

/* Whether a check may rest on not having seen something. */
static inline bool hg_entities_saw_all(const struct hg_shadow *shadow)
{
	return shadow->saw_join && !shadow->entities->has_gaps;
}

/* fields.c */
extern const struct hg_per_thread hg_entity_shared_key;
void hg_entity_fields_init(struct hg_shadow *shadow);
/* False if it is absent. */
__attribute__((always_inline)) static inline bool hg_triple_read(const struct hg_triple *triple,
								 struct hg_view outer, double out[3])
{
	struct hg_view inner = hg_view_field(outer, triple->field);

	if (hg_view_present(inner))
		hg_number_run_read(&triple->parts, inner, out);
	return hg_view_present(inner);
}

void hg_triple_write(const struct hg_triple *triple, struct hg_value *outer, const double values[3]);

/* cache.c */

/* The only place in the cache that this id can have. */
static inline struct hg_cached_entity *hg_entity_cache_place(const struct hg_entities *entities, int32_t id)
{
	return &entities->cache[(uint32_t)id & (entities->cache_room - 1)];
}

/* Empties the cache. The room is a power of two. */
void hg_entity_cache_renew(struct hg_entities *entities, size_t room);
/* For hg_store_on_move(). */
void hg_entity_cache_on_move(struct hg_store *store, struct hg_ref ref);
const struct hg_cached_entity *hg_entity_cache_fill(const struct hg_entities *entities, int32_t id);

/* NULL if the entity is not present. The result lasts until the next look-up, or the next change of the
 * store. */
static inline const struct hg_cached_entity *hg_entity_locate(const struct hg_entities *entities, int32_t id)
{
	const struct hg_cached_entity *cached = hg_entity_cache_place(entities, id);

	return cached->id == id && cached->networked ? cached : hg_entity_cache_fill(entities, id);
}

/* As hg_store_ensure(), for the entity with this id. */
static inline void *hg_entity_ensure(const struct hg_entities *entities, int32_t id, int component)
{
	const struct hg_cached_entity *cached = hg_entity_locate(entities, id);

	if (!cached)
		return NULL;
	if (component < HG_MERGED_COMPONENTS && cached->networked &&
	    (component == HG_NETWORKED || cached->offsets[component]))
		return cached->networked + cached->offsets[component];
	return hg_store_ensure(entities->store, cached->ref, component);
}

/* A hint that the entity's merged components in this set of bits are about to be written. */
void hg_entity_prefetch(const struct hg_entities *entities, int32_t id, unsigned components);

/* entity_record.c */

/* All zeros if nothing has befallen it. */
const struct hg_entity_fate *hg_entity_fate(const struct hg_entity_record *record);
struct hg_entity_fate *hg_entity_fate_ensure(struct hg_entity_record *record);
struct hg_entity_record *hg_entity_record_find(const struct hg_entities *entities, int32_t id);
/* Finds the record, or makes one in the state HG_NEVER_SENT. That may drop the oldest record of an entity
 * that is gone. */
struct hg_entity_record *hg_entity_record_get(struct hg_entities *entities, int32_t id);
/* Moves the holder into the store, evicting if that is full. */
void hg_entity_record_add(struct hg_shadow *shadow, int32_t id, enum hg_reason reason);
void hg_entity_record_remove(struct hg_shadow *shadow, struct hg_entity_record *record);
void hg_entity_record_forget_all(struct hg_entities *entities);

/* updates.c */
/* An angle that is NaN is not set, and keeps its old value. False if an infinite one was sent. */
bool hg_angles_merge(const struct hg_triple *triple, struct hg_view outer, double angles[3], bool *known);
hg_handler_fn hg_updates_apply, hg_updates_withheld;
void hg_transform_move(const struct hg_shadow *shadow, struct hg_transform *transform, const double to[3]);
/* As hg_transform_move(), but resets the velocity. */
void hg_transform_jump(const struct hg_shadow *shadow, struct hg_transform *transform, const double to[3]);

/* movement.c */
void hg_movement_fini(void *user, void *value);
void hg_movement_write(const struct hg_shadow *shadow, const struct hg_movement *movement,
		       struct hg_value *states);
/* Both return the flags that changed, for hg_movement_raise(). */
uint64_t hg_movement_set(const struct hg_shadow *shadow, struct hg_movement *movement, uint64_t flags,
			 bool by_server);
uint64_t hg_movement_replace(const struct hg_shadow *shadow, struct hg_movement *movement,
			     struct hg_view states);
/* Systems may move the entity, so no pointer to a component outlasts this. */
void hg_movement_raise(const struct hg_shadow *shadow, struct hg_ref ref, uint64_t flags, uint64_t toggled,
		       bool by_server);
/* Finds the flags that exclude each other. Call it after `fields->flags` is filled in. */
void hg_movement_resolve_conflicts(struct hg_entity_fields *fields);
/* Such as "idle with sprinting", or NULL. */
const char *hg_movement_conflict(const struct hg_shadow *shadow, uint64_t flags);

/* stats.c, effects.c */
void hg_stats_fini(void *shared, void *value);
void hg_stats_merge(struct hg_shadow *shadow, int32_t entity, struct hg_stats *stats,
		    struct hg_view by_index);
/* Returns about how many bytes that takes. */
size_t hg_stats_write(const struct hg_stats *stats, struct hg_value *by_index);
void hg_effects_fini(void *user, void *value);
void hg_effects_merge(struct hg_shadow *shadow, int32_t entity, struct hg_effects *effects,
		      struct hg_view operations);
void hg_effects_write(const struct hg_shadow *shadow, const struct hg_effects *effects,
		      struct hg_value *operations);

/* own.c */
hg_handler_fn hg_own_move, hg_own_teleport, hg_own_set_states, hg_own_steer;
void hg_own_missed_move(struct hg_entities *entities);
void hg_own_tick(struct hg_shadow *shadow);
void hg_own_write_teleports(const struct hg_shadow *shadow, struct hg_snapshot *snapshot);

/* info_checks.c */
extern const struct hg_system hg_info_checks_system;
/* The server has sent a ping or an entity update, which ends its silence. */
void hg_info_checks_server_seen(struct hg_shadow *shadow);
void hg_info_checks_tick(struct hg_shadow *shadow);
hg_handler_fn hg_info_checks_server_tick;
/* Whether the section that holds this position is known not to be loaded. */
bool hg_position_is_unloaded(const struct hg_shadow *shadow, const double position[3]);

/* snapshot.c */
void hg_entities_snapshot(const struct hg_shadow *shadow, struct hg_snapshot *snapshot);
