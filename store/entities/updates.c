/* Applies EntityUpdates packets to the store. */
#include <math.h>

#include "base/text.h"
#include "store/entities/internal.h"
#include "store/tables.h"

/* A velocity is taken over at least MIN_SAMPLE_US. Packets that were held up for STALL_US or more arrive in a
 * bunch, which has half as long to come in, up to MAX_BUNCH_US. No sample starts inside a bunch, since
 * it would count the way that was gone during the stall without the stall's time. */
enum { MIN_SAMPLE_US = 250000, MAX_SAMPLE_US = 10000000, STALL_US = 100000, MAX_BUNCH_US = 500000 };
enum { BATCH_ENTRIES = 32 };

/* One entry of a packet. A new entity is put together in a holder, and so moves into its archetype once. */
struct entry {
	struct hg_shadow *shadow;
	int32_t id;
	struct hg_ref ref;
	struct hg_holder *holder; /* NULL unless it is new */
	enum hg_reason reason;
	uint64_t flags, toggled;
};

static inline void *ensure(const struct entry *entry, int component)
{
	return entry->holder ? hg_holder_ensure(entry->holder, component)
			     : hg_entity_ensure(entry->shadow->entities, entry->id, component);
}

static void drop(const struct entry *entry, int component)
{
	if (entry->holder)
		hg_holder_drop(entry->holder, component);
	else
		hg_store_drop(entry->shadow->entities->store, entry->ref, component);
}

/* Moves on to the present, and starts a new sample at the previous position if that is due. */
static inline void advance(struct hg_transform *transform, int64_t now_us)
{
	int64_t gap_us = now_us - transform->moved_us,
		sample_us = transform->moved_us - transform->sampled_us;
	bool has_stalled = gap_us >= STALL_US;
	bool has_caught_up = has_stalled ? now_us >= transform->bunch_end_us || sample_us > MAX_SAMPLE_US
					 : transform->moved_us >= transform->bunch_end_us;

	if (has_caught_up && sample_us >= MIN_SAMPLE_US) {
		memcpy(transform->sampled, transform->position, sizeof transform->sampled);
		transform->sampled_us = transform->moved_us;
	}
	if (has_stalled)
		transform->bunch_end_us =
			HG_MAX(transform->bunch_end_us, now_us + HG_MIN(gap_us / 2, MAX_BUNCH_US));
	transform->moved_us = now_us;
}

static bool has_past(const struct hg_shadow *shadow, const struct hg_transform *transform)
{
	return transform->has_position && shadow->now_us >= transform->moved_us;
}

void hg_transform_jump(const struct hg_shadow *shadow, struct hg_transform *transform, const double to[3])
{
	if (has_past(shadow, transform))
		advance(transform, shadow->now_us);
	else
		transform->moved_us = transform->sampled_us = transform->bunch_end_us = shadow->now_us;
	memmove(transform->position, to, sizeof transform->position);
	memmove(transform->sampled, to, sizeof transform->sampled);
	memset(transform->velocity, 0, sizeof transform->velocity);
	transform->has_position = true;
	hg_recent_add(&transform->recent, transform->recent_axes, 3, transform->position, shadow->now_us);
}

void hg_transform_move(const struct hg_shadow *shadow, struct hg_transform *transform, const double to[3])
{
	if (!has_past(shadow, transform)) {
		hg_transform_jump(shadow, transform, to);
		return;
	}
	advance(transform, shadow->now_us);
	memcpy(transform->position, to, sizeof transform->position);
	hg_recent_add(&transform->recent, transform->recent_axes, 3, to, shadow->now_us);

	int64_t us = shadow->now_us - transform->sampled_us;

	for (size_t i = 0; us >= MIN_SAMPLE_US && i < 3; i++)
		transform->velocity[i] = (to[i] - transform->sampled[i]) * 1e6 / (double)us;
}

static bool is_finite(const double values[3])
{
	return isfinite(values[0]) && isfinite(values[1]) && isfinite(values[2]);
}

static bool merge_odd_angles(const double sent[3], double angles[3], bool *known)
{
	bool is_infinite = false;

	for (size_t i = 0; i < 3; i++) {
		if (isnan(sent[i]))
			continue;
		angles[i] = sent[i];
		*known = true;
		is_infinite |= !isfinite(sent[i]);
	}
	return !is_infinite;
}

__attribute__((always_inline)) static inline bool
merge_angles(const struct hg_triple *triple, struct hg_view outer, double angles[3], bool *known)
{
	double sent[3];

	if (!hg_triple_read(triple, outer, sent))
		return true;
	if (!is_finite(sent))
		return merge_odd_angles(sent, angles, known);
	angles[0] = sent[0];
	angles[1] = sent[1];
	angles[2] = sent[2];
	*known = true;
	return true;
}

bool hg_angles_merge(const struct hg_triple *triple, struct hg_view outer, double angles[3], bool *known)
{
	return merge_angles(triple, outer, angles, known);
}

static void merge_transform(const struct entry *entry, struct hg_view sent)
{
	const struct hg_entity_fields *fields = entry->shadow->entities->fields;
	struct hg_transform *transform = ensure(entry, HG_TRANSFORM);
	const char *broken = NULL;
	double position[3];

	if (!merge_angles(&fields->look, sent, transform->look, &transform->has_look))
		broken = "look orientation that is infinite";
	if (!merge_angles(&fields->body, sent, transform->body, &transform->has_body))
		broken = "body orientation that is infinite";
	if (hg_triple_read(&fields->position, sent, position)) {
		hg_transform_move(entry->shadow, transform, position);
		broken = is_finite(position) ? broken : "position that is NaN or infinite";
	}
	if (broken)
		hg_finding_raise(entry->shadow, HG_NON_FINITE_TRANSFORM, entry->id,
				 "Entity %d was sent a %s, so it cannot be drawn. Check what moves it for a "
				 "division by zero, such as normalising a zero vector.",
				 entry->id, broken);
}

static void merge_stats(const struct entry *entry, struct hg_view sent)
{
	struct hg_stats *stats = ensure(entry, HG_STATS);
	int32_t health = hg_tables_health(entry->shadow);

	hg_stats_merge(entry->shadow, entry->id, stats, sent);
	for (size_t i = 0; i < stats->count; i++)
		if (stats->all[i].index == health)
			hg_recent_add(&stats->health, &stats->health_axis, 1,
				      &(double){ stats->all[i].value }, entry->shadow->now_us);
}

static void keep_verbatim(const struct entry *entry, int component, struct hg_view update)
{
	struct hg_entities *entities = entry->shadow->entities;
	struct hg_content *content =
		hg_content_hold(entities->shared->contents, update.type, hg_view_extent(update));

	if (!content) {
		hg_finding_raise(
			entry->shadow, HG_STORE_FULL, HG_NO_ENTITY,
			"The store has no room for more models and other components, and leaves them out. "
			"Traffic is not affected.");
		entities->has_gaps = true;
		drop(entry, component);
		return;
	}

	struct hg_verbatim *kept = ensure(entry, component);

	if (component == entities->shared->model && kept->content != content)
		((struct hg_networked *)ensure(entry, HG_NETWORKED))->model_us = entry->shadow->now_us;
	hg_content_release(entities->shared->contents, kept->content);
	*kept = (struct hg_verbatim){ update.type, content };
}

static void check_own(const struct entry *entry, const struct hg_update_member *member)
{
	struct hg_entities *entities = entry->shadow->entities;

	entities->own_has_had_model |= member->component == entities->shared->model;
	if (member->role == HG_MEMBER_EQUIPMENT && !entities->own_has_had_model &&
	    hg_entities_saw_all(entry->shadow))
		hg_finding_raise(
			entry->shadow, HG_EQUIPMENT_BEFORE_MODEL, entry->id,
			"The player's own entity (%d) was sent Equipment before any Model, which is reported "
			"to crash the "
			"client. Check for a plugin that equips players as they join.",
			entry->id);
}

static void apply_component(struct entry *entry, struct hg_view update)
{
	struct hg_shadow *shadow = entry->shadow;
	const struct hg_update_member *member = &shadow->entities->fields->members[update.type->index];
	struct hg_view content = hg_view_field(update, member->content);

	if (member->role == HG_MEMBER_NEW_SPAWN)
		entry->reason = HG_REASON_SPAWN;
	if (member->role == HG_MEMBER_NEW_SPAWN || member->role == HG_MEMBER_IGNORED)
		return;
	if (member->component == HG_TRANSFORM) {
		merge_transform(entry, content);
	} else if (member->component == HG_MOVEMENT) {
		struct hg_movement *movement = ensure(entry, HG_MOVEMENT);

		entry->toggled ^= hg_movement_replace(shadow, movement, content);
		entry->flags = movement->flags;
	} else if (member->component == HG_STATS) {
		merge_stats(entry, content);
	} else if (member->component == HG_EFFECTS) {
		hg_effects_merge(shadow, entry->id, ensure(entry, HG_EFFECTS), content);
	} else {
		if (entry->id == shadow->entities->own_id)
			check_own(entry, member);
		keep_verbatim(entry, member->component, update);
	}
}

static void remove_components(const struct entry *entry, struct hg_view names)
{
	const struct hg_entity_shared *shared = entry->shadow->entities->shared;

	for (struct hg_iter it = hg_view_iter(names); hg_iter_next(&it);) {
		int component = hg_registry_component(shared->registry, hg_view_enum(it.value));

		if (component > HG_NETWORKED &&
		    (component < HG_MERGED_COMPONENTS || hg_mask_has(shared->verbatim, component)))
			drop(entry, component);
	}
}

static void arrive(struct entry *entry)
{
	struct hg_shadow *shadow = entry->shadow;

	if (!hg_holder_get(entry->holder, HG_TRANSFORM) && entry->id != shadow->entities->own_id &&
	    hg_entities_saw_all(shadow))
		hg_finding_raise(
			shadow, HG_SPAWN_WITHOUT_TRANSFORM, entry->id,
			"The first update of entity %d has no Transform, so the client has nowhere to put "
			"it. Check whether its "
			"real first update was dropped, or a plugin updates an entity that this player "
			"cannot see.",
			entry->id);
	hg_entity_record_add(shadow, entry->id, entry->reason);
	entry->ref = hg_entities_find(shadow, entry->id);
}

static bool was_just_removed(const struct hg_entities *entities, int32_t id)
{
	const struct hg_entity_record *known = hg_entity_record_find(entities, id);

	return known && hg_entity_fate(known)->removed_by == entities->packets;
}

static void apply_entry(struct hg_shadow *shadow, int32_t id, struct hg_view view, bool after_removals)
{
	struct hg_entities *entities = shadow->entities;
	const struct hg_entity_fields *fields = entities->fields;
	const struct hg_cached_entity *cached = hg_entity_locate(entities, id);
	struct entry entry = { .shadow = shadow,
			       .id = id,
			       .ref = cached ? cached->ref : (struct hg_ref){ 0 },
			       .reason = HG_REASON_LOAD };
	struct hg_view removed = hg_view_field(view, fields->removed_components);

	if (after_removals && was_just_removed(entities, id))
		hg_finding_raise(
			shadow, HG_REMOVED_AND_UPDATED, entry.id,
			"One packet both removes and updates entity %d, which the stock server never does. "
			"The client may keep a "
			"part of it. Check for a plugin that writes EntityUpdates itself.",
			entry.id);
	if (!entry.ref.generation)
		entry.holder = &entities->shared->holder;

	struct hg_networked *networked = ensure(&entry, HG_NETWORKED);

	if (!networked)
		return; /* a system has removed the entity */
	if (entry.holder)
		*networked = (struct hg_networked){ .id = entry.id, .first_us = shadow->now_us };
	networked->updated_us = shadow->now_us;
	networked->updates += !shadow->restoring;

	if (hg_view_present(removed))
		remove_components(&entry, removed);
	for (struct hg_iter it = hg_view_iter(hg_view_field(view, fields->updated_components));
	     hg_iter_next(&it);)
		if (hg_view_present(it.value))
			apply_component(&entry, it.value);
	if (entry.holder)
		arrive(&entry);
	if (entry.toggled)
		hg_movement_raise(shadow, entry.ref, entry.flags, entry.toggled, false);
}

static void remove_entity(struct hg_shadow *shadow, int32_t id)
{
	struct hg_entities *entities = shadow->entities;
	struct hg_entity_record *known = hg_entity_record_get(entities, id);

	if (known->state == HG_NEVER_SENT && id > entities->forgotten_up_to && hg_entities_saw_all(shadow))
		hg_finding_raise(
			shadow, HG_REMOVED_UNKNOWN_ENTITY, id,
			"Entity %d was removed, but this player was never sent it in this world. Check "
			"whether a rule or a plugin "
			"dropped its updates, or a plugin uses an id from another world.",
			id);
	else
		hg_entity_record_remove(shadow, known);
	hg_entity_fate_ensure(known)->removed_by = entities->packets;
}

/* Returns a bit for each merged component that the entry updates. */
static unsigned merged_in(const struct hg_entity_fields *fields, struct hg_view entry)
{
	unsigned components = 0;

	for (struct hg_iter it = hg_view_iter(hg_view_field(entry, fields->updated_components));
	     hg_iter_next(&it);) {
		const struct hg_update_member *member = &fields->members[it.value.type->index];

		components |= member->content ? 1u << member->component : 0;
	}
	return components;
}

/* Entries are taken in batches of three steps. Each step reads only what the one before has prefetched, so
 * the cache misses of a batch overlap. */
void hg_updates_apply(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	struct hg_entities *entities = shadow->entities;
	bool has_removals = false;

	entities->packets++;
	if (entities->server_seen_us)
		hg_info_checks_server_seen(shadow);
	for (struct hg_iter it = hg_view_iter(hg_view_field(packet->view, entities->fields->removed));
	     hg_iter_next(&it);) {
		remove_entity(shadow, (int32_t)hg_view_int(it.value));
		has_removals = true;
	}

	struct hg_iter it = hg_view_iter(hg_view_field(packet->view, entities->fields->updates));
	struct hg_view batch[BATCH_ENTRIES];
	int32_t ids[BATCH_ENTRIES];

	for (size_t count = BATCH_ENTRIES; count == BATCH_ENTRIES;) {
		for (count = 0; count < BATCH_ENTRIES && hg_iter_next(&it); count++) {
			batch[count] = it.value;
			ids[count] = (int32_t)hg_view_int(hg_view_field(it.value, entities->fields->id));
			__builtin_prefetch(hg_entity_cache_place(entities, ids[count]));
		}
		for (size_t i = 0; i < count; i++)
			hg_entity_prefetch(entities, ids[i], merged_in(entities->fields, batch[i]));
		for (size_t i = 0; i < count; i++)
			apply_entry(shadow, ids[i], batch[i], has_removals);
	}
}

static struct hg_entity_fate *note_withheld(struct hg_shadow *shadow, struct hg_view id, const char *rule)
{
	struct hg_entity_fate *known =
		hg_entity_fate_ensure(hg_entity_record_get(shadow->entities, (int32_t)hg_view_int(id)));

	known->withheld++;
	known->withheld_us = shadow->now_us;
	hg_text_copy(known->rule, sizeof known->rule, hg_span_of(rule ? rule : "a filter"));
	return known;
}

void hg_updates_withheld(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	const struct hg_entities *entities = shadow->entities;
	const struct hg_entity_fields *fields = entities->fields;

	for (struct hg_iter it = hg_view_iter(hg_view_field(packet->view, fields->removed));
	     hg_iter_next(&it);)
		note_withheld(shadow, it.value, packet->rule);
	for (struct hg_iter it = hg_view_iter(hg_view_field(packet->view, fields->updates));
	     hg_iter_next(&it);) {
		struct hg_entity_fate *known =
			note_withheld(shadow, hg_view_field(it.value, fields->id), packet->rule);

		for (struct hg_iter part = hg_view_iter(hg_view_field(it.value, fields->updated_components));
		     hg_iter_next(&part);) {
			int component = part.value.p ? fields->members[part.value.type->index].component
						     : HG_NO_COMPONENT;

			known->had_skin |= component == entities->shared->skin;
			if (component == entities->shared->nameplate)
				hg_text_copy(known->name, sizeof known->name,
					     hg_view_bytes(hg_view_get(part.value, "text")));
		}
	}
}
