/* Reading a player's store. */
#include <inttypes.h>
#include <strings.h>

#include "base/alloc.h"
#include "filters/plugin/internal.h"
#include "filters/tracker.h"
#include "store/pings.h"
#include "store/tables.h"
#include "store/terrain/terrain.h"

struct hg_shadow *hg_plugin_shadow(struct hygate *hg, hygate_player player)
{
	if (hg->host->releasing) {
		hygate_fail(hg, "the release function of a component or resource cannot use a store");
		return NULL;
	}

	const struct hg_plugin_player *found = hg_plugin_player(hg, player);
	struct hg_shadow *shadow = found ? hg_conn_shadow(found->conn) : NULL;

	if (found && !shadow)
		hygate_fail(hg, "player #%" PRIu64 " has no store yet", player);
	return shadow;
}

struct hg_shadow *hg_plugin_entity(struct hygate *hg, hygate_player player, hygate_entity entity,
				   struct hg_ref *ref)
{
	struct hg_shadow *shadow = hg_plugin_shadow(hg, player);
	const struct hg_plugin_visit *visit = hg->host->visit;

	if (!shadow)
		return NULL;
	/* While it is being added, an entity cannot be found by its id. */
	*ref = visit && visit->player == player && visit->entity == entity ? visit->ref
									   : hg_entities_find(shadow, entity);
	if (hg_store_has(hg_entities_store(shadow), *ref))
		return shadow;
	hygate_fail(hg, "player #%" PRIu64 " does not see entity %" PRId32, player, entity);
	return NULL;
}

static struct hg_shadow *read_entity(struct hygate *hg, hygate_player player, hygate_entity entity,
				     struct hg_entity *out)
{
	struct hg_ref ref;
	struct hg_shadow *shadow = hg_plugin_entity(hg, player, entity, &ref);

	if (shadow)
		hg_entity_read(shadow, ref, out);
	return shadow;
}

static bool require(struct hygate *hg, bool known, hygate_entity entity, const char *what)
{
	return known || hygate_fail(hg, "entity %" PRId32 " has no %.80s", entity, what);
}

bool hygate_own_entity(struct hygate *hg, hygate_player player, hygate_entity *out)
{
	const struct hg_shadow *shadow = hg_plugin_shadow(hg, player);

	if (!shadow)
		return false;

	int64_t id = hg_entities_own_id(shadow);

	if (id != (hygate_entity)id)
		return hygate_fail(hg, "player #%" PRIu64 " has not been given an entity yet", player);
	*out = (hygate_entity)id;
	return true;
}

static void collect(void *user, struct hg_store *store, const struct hg_chunk *chunk,
		    struct hg_commands *commands)
{
	const struct hg_networked *networked = hg_chunk_column(chunk, HG_NETWORKED);
	hygate_entity **next = user;

	(void)store, (void)commands;
	for (size_t i = 0; i < chunk->count; i++)
		*(*next)++ = networked[i].id;
}

static int by_id(const void *left, const void *right)
{
	hygate_entity a = *(const hygate_entity *)left, b = *(const hygate_entity *)right;

	return (a > b) - (a < b);
}

/* From the chunks, since hg_entities_sorted() lacks an entity that is being added. */
size_t hygate_entities(struct hygate *hg, hygate_player player, hygate_entity *out, size_t capacity)
{
	const struct hg_shadow *shadow = hg_plugin_shadow(hg, player);
	size_t count = shadow ? hg_store_count(hg_entities_store(shadow)).entities : 0;

	if (!count || !capacity)
		return count;

	hygate_entity *ids = hg_alloc(count, sizeof *ids), *next = ids;

	hg_store_each(hg_entities_store(shadow), &(struct hg_query){ 0 }, collect, &next);
	qsort(ids, count, sizeof *ids, by_id);
	memcpy(out, ids, HG_MIN(count, capacity) * sizeof *ids);
	free(ids);
	return count;
}

const char *hygate_entity_text(struct hygate *hg, hygate_player player, hygate_entity entity,
			       enum hygate_text what, size_t *size)
{
	struct hg_entity it;
	const struct hg_shadow *shadow = read_entity(hg, player, entity, &it);

	if (!shadow)
		return NULL;
	switch (what) {
	case HYGATE_NAME:
		return require(hg, it.name.p, entity, "name") ? hg_plugin_lend(hg, it.name, size) : NULL;
	case HYGATE_MODEL:
		return require(hg, it.model.p, entity, "model") ? hg_plugin_lend(hg, it.model, size) : NULL;
	case HYGATE_STATE:
		if (!require(hg, it.movement, entity, "movement flags"))
			return NULL;
		return hg_plugin_lend(hg, hg_span_of(hg_movement_state(shadow, it.movement->flags)), size);
	}
	hygate_fail(hg, "%d is no hygate_text that this hygate knows", (int)what);
	return NULL;
}

bool hygate_entity_number(struct hygate *hg, hygate_player player, hygate_entity entity,
			  enum hygate_number what, double *out)
{
	struct hg_entity it;
	const struct hg_shadow *shadow = read_entity(hg, player, entity, &it);

	if (!shadow)
		return false;
	switch (what) {
	case HYGATE_X:
	case HYGATE_Y:
	case HYGATE_Z:
	case HYGATE_SPEED:
		if (!require(hg, it.position, entity, "position"))
			return false;
		*out = what == HYGATE_SPEED ? hg_transform_speed(shadow, it.transform)
					    : it.position[what - HYGATE_X];
		return true;
	case HYGATE_SCALE:
		if (!require(hg, it.has_scale, entity, "scale"))
			return false;
		*out = it.scale;
		return true;
	case HYGATE_HEALTH:
	case HYGATE_MAX_HEALTH:
		if (!require(hg, it.has_health, entity, "health"))
			return false;
		*out = what == HYGATE_HEALTH ? it.health : it.max_health;
		return true;
	}
	return hygate_fail(hg, "%d is no hygate_number that this hygate knows", (int)what);
}

bool hygate_entity_flag(struct hygate *hg, hygate_player player, hygate_entity entity, const char *flag,
			bool *out)
{
	struct hg_ref ref;
	const struct hg_shadow *shadow = hg_plugin_entity(hg, player, entity, &ref);
	const struct hg_movement *movement =
		shadow ? hg_store_get(hg_entities_store(shadow), ref, HG_MOVEMENT) : NULL;
	const char *name;

	if (!shadow || !require(hg, movement, entity, "movement flags"))
		return false;
	for (size_t bit = 0; (name = hg_movement_flag_name(shadow, bit)); bit++) {
		if (!strcasecmp(name, flag)) {
			*out = movement->flags >> bit & 1;
			return true;
		}
	}

	struct hg_nearest nearest = { .wrong = hg_span_of(flag) };

	for (size_t bit = 0; (name = hg_movement_flag_name(shadow, bit)); bit++)
		hg_nearest_offer(&nearest, name);
	return hygate_fail(hg, "this build has no movement flag \"%.80s\"%s", flag,
			   hg_nearest_hint(&nearest));
}

const char *hygate_flag_name(struct hygate *hg, hygate_player player, size_t index)
{
	const struct hg_shadow *shadow = hg_plugin_shadow(hg, player);

	return shadow ? hg_movement_flag_name(shadow, index) : NULL;
}

/* HG_NO_COMPONENT and an error if the entity lacks it. */
static int component_of(struct hygate *hg, const struct hg_shadow *shadow, struct hg_ref ref,
			hygate_entity entity, const char *name)
{
	const struct hg_store *store = hg_entities_store(shadow);
	int component = hg_registry_component(hg_store_registry(store), name);
	bool has = component != HG_NO_COMPONENT && hg_mask_has(hg_store_mask(store, ref), component);

	return require(hg, has, entity, name) ? component : HG_NO_COMPONENT;
}

bool hygate_entity_has(struct hygate *hg, hygate_player player, hygate_entity entity, const char *component)
{
	struct hg_ref ref;
	const struct hg_shadow *shadow = hg_plugin_entity(hg, player, entity, &ref);

	return shadow && (!component || component_of(hg, shadow, ref, entity, component) != HG_NO_COMPONENT);
}

const char *hygate_entity_json(struct hygate *hg, hygate_player player, hygate_entity entity,
			       const char *component)
{
	struct hg_ref ref;
	const struct hg_shadow *shadow = hg_plugin_entity(hg, player, entity, &ref);
	int number = shadow ? component_of(hg, shadow, ref, entity, component) : HG_NO_COMPONENT;

	if (number == HG_NO_COMPONENT)
		return NULL;

	struct hg_view view = hg_entity_component(shadow, ref, number);

	if (hg_view_present(view))
		return hg_plugin_lend_json(hg, view, component, NULL);
	hygate_fail(hg, "%s is not kept as a packet's value, so it has no JSON", component);
	return NULL;
}

const char *hygate_block(struct hygate *hg, hygate_player player, int32_t x, int32_t y, int32_t z)
{
	const struct hg_shadow *shadow = hg_plugin_shadow(hg, player);
	struct hg_block_state block;

	if (!shadow)
		return NULL;
	if (!hg_terrain_block(shadow, (struct hg_place){ x, y, z }, &block)) {
		hygate_fail(hg, "the section of block %d, %d, %d is not loaded", x, y, z);
		return NULL;
	}

	const char *name = hg_tables_name(shadow, HG_TABLE_BLOCKS, block.id);

	if (name)
		return hg_plugin_lend(hg, hg_span_of(name), NULL);
	hygate_fail(hg, "the server has not named block type %d", block.id);
	return NULL;
}

bool hygate_ping_ms(struct hygate *hg, hygate_player player, double *out)
{
	const struct hg_shadow *shadow = hg_plugin_shadow(hg, player);

	if (!shadow)
		return false;

	int64_t us = hg_pings_latest_us(shadow, HG_PING_RAW);

	if (us < 0)
		return hygate_fail(hg, "player #%" PRIu64 " has not answered a Ping yet", player);
	*out = (double)us / 1000;
	return true;
}
