/* What plugins add to the stores: components, resources, systems and handlers. */
#include <stdalign.h>
#include <stdio.h>

#include "base/alloc.h"
#include "filters/plugin/extend.h"
#include "filters/tracker.h"

enum { RESOURCE_BYTES = 64 << 10, QUERY_BYTES = 4096, FULL_NAME_BYTES = 2 * HG_PLUGIN_NAME_BYTES + 2 };

static struct hg_registry *registry_of(const struct hg_plugin_host *host)
{
	return hg_entities_registry(hg_tracker_shadows(host->inspector));
}

static bool is_busy(const struct hg_plugin_host *host)
{
	return host->releasing || hg_registry_is_busy(registry_of(host));
}

void hg_plugin_retire(struct hg_plugin_extension *extension)
{
	struct hg_plugin_extension *other;

	extension->retired = extension->silent = true;
	if (extension->kind != HG_EXTENSION_COMPONENT)
		return;
	/* The component's number may be given to another, so systems that query it must stop. */
	TAILQ_FOREACH(other, &extension->hg->host->extensions, entry)
		other->silent |= hg_mask_has(other->system.query.all, extension->number);
}

static void extension_free(struct hg_plugin_extension *extension)
{
	struct hg_registry *registry = registry_of(extension->hg->host);

	if (extension->kind == HG_EXTENSION_SYSTEM)
		hg_registry_drop_system(registry, &extension->system);
	else if (extension->kind == HG_EXTENSION_COMPONENT)
		hg_registry_drop_component(registry, extension->number);
	else
		hg_registry_drop_resource(registry, extension->number);
	free(extension);
}

void hg_plugin_sweep(struct hg_plugin_host *host)
{
	struct hg_plugin_extension *extension = TAILQ_FIRST(&host->extensions), *next;

	if (!extension || is_busy(host))
		return;
	for (; extension; extension = next) {
		next = TAILQ_NEXT(extension, entry);
		if (extension->retired) {
			TAILQ_REMOVE(&host->extensions, extension, entry);
			extension_free(extension);
		}
	}
}

static bool may_register(struct hygate *hg)
{
	if (!hg_tracker_shadows(hg->host->inspector))
		return hygate_fail(hg, "this hygate keeps no store");
	if (is_busy(hg->host))
		return hygate_fail(hg, "nothing can be added to the store from a system, a handler or a "
				       "release function; do it in setup or in a timer");
	hg_plugin_sweep(hg->host);
	return true;
}

/* A build's components are registered with its first shadow. A query needs their names before that, and a
 * plugin must not take their room. */
static void learn_components(struct hg_plugin_host *host)
{
	const struct hg_catalog *catalog = hg_plugin_catalog(host);

	for (size_t i = 0; !host->knows_components && i < catalog->count; i++)
		hg_shadow_free(hg_shadow_new(hg_tracker_shadows(host->inspector), catalog->schemas[i], NULL));
	host->knows_components = true;
}

static struct hg_plugin_extension *extension_new(struct hygate *hg, struct hg_plugin_extension draft)
{
	struct hg_plugin_extension *extension = HG_NEW(struct hg_plugin_extension);

	*extension = draft;
	extension->hg = hg;
	return extension;
}

/* Gives a handle to an extension that the registry has, or frees it. */
static hygate_handle keep(struct hg_plugin_extension *extension)
{
	hygate_handle handle = hg_plugin_adopt(extension->hg, extension);

	if (handle)
		TAILQ_INSERT_TAIL(&extension->hg->host->extensions, extension, entry);
	else
		extension_free(extension);
	return handle;
}

static void call_release(void *user, void *value)
{
	const struct hg_plugin_extension *extension = user;
	struct hygate *hg = extension->hg;

	hg_plugin_enter(hg);
	hg->host->releasing = true;
	extension->release(hg, value);
	hg->host->releasing = false;
	hg_plugin_leave(hg);
}

static const char *noun(enum hg_extension_kind kind)
{
	return kind == HG_EXTENSION_COMPONENT ? "component" : "resource";
}

static hygate_handle add_data(struct hygate *hg, enum hg_extension_kind kind, const char *name, size_t bytes,
			      hygate_release_fn *release)
{
	size_t max_bytes = kind == HG_EXTENSION_COMPONENT ? HG_COMPONENT_BYTES : RESOURCE_BYTES;
	char full[FULL_NAME_BYTES];

	if (!name || !hg_plugin_is_name(name))
		return hygate_fail(hg, "a %s's name has 1 to %d letters, digits, - and _", noun(kind),
				   HG_PLUGIN_NAME_BYTES);
	if (bytes > max_bytes)
		return hygate_fail(hg, "a %s has at most %zu bytes; keep a pointer in it", noun(kind),
				   max_bytes);
	if (!may_register(hg))
		return 0;
	learn_components(hg->host);
	snprintf(full, sizeof full, "%s:%s", hygate_name(hg), name);

	struct hg_plugin_extension *extension = extension_new(
		hg, (struct hg_plugin_extension){ .kind = kind, .bytes = bytes, .release = release });
	struct hg_data_type type = { full, bytes, release ? call_release : NULL, extension };

	extension->number =
		(kind == HG_EXTENSION_COMPONENT ? hg_registry_add_component
						: hg_registry_add_resource)(registry_of(hg->host), &type);
	if (extension->number != HG_NO_COMPONENT)
		return keep(extension);
	free(extension);
	return hygate_fail(hg, "the %s %s is registered already, or the store has its %d", noun(kind), full,
			   kind == HG_EXTENSION_COMPONENT ? HG_MAX_COMPONENTS : HG_MAX_RESOURCES);
}

hygate_handle hygate_register_component(struct hygate *hg, const char *name, size_t size,
					hygate_release_fn *release)
{
	return add_data(hg, HG_EXTENSION_COMPONENT, name, size, release);
}

hygate_handle hygate_register_resource(struct hygate *hg, const char *name, size_t size,
				       hygate_release_fn *release)
{
	return add_data(hg, HG_EXTENSION_RESOURCE, name, size, release);
}

const struct hg_plugin_extension *hg_plugin_own_data(struct hygate *hg, hygate_handle handle,
						     enum hg_extension_kind kind)
{
	const struct hg_plugin_extension *extension = hg_plugin_extension(hg, handle);

	if (extension && extension->kind == kind)
		return extension;
	hygate_fail(hg, "this plugin has no %s under this handle", noun(kind));
	return NULL;
}

void *hygate_resource(struct hygate *hg, hygate_player player, hygate_handle resource)
{
	const struct hg_plugin_extension *extension = hg_plugin_own_data(hg, resource, HG_EXTENSION_RESOURCE);
	const struct hg_shadow *shadow = extension ? hg_plugin_shadow(hg, player) : NULL;

	return shadow ? hg_store_resource(hg_entities_store(shadow), extension->number) : NULL;
}

/* A component of one entity. */
struct cell {
	const struct hg_plugin_extension *type;
	struct hg_store *store;
	struct hg_ref ref;
	struct hg_commands *commands; /* NULL if the store can be changed at once */
};

static bool find_cell(struct hygate *hg, hygate_player player, hygate_entity entity, hygate_handle component,
		      struct cell *cell)
{
	const struct hg_plugin_visit *visit = hg->host->visit;

	cell->type = hg_plugin_own_data(hg, component, HG_EXTENSION_COMPONENT);

	const struct hg_shadow *shadow = cell->type ? hg_plugin_entity(hg, player, entity, &cell->ref) : NULL;

	if (!shadow)
		return false;
	cell->store = hg_entities_store(shadow);
	cell->commands = visit && visit->player == player ? visit->commands : NULL;
	return true;
}

static bool queued(struct hygate *hg, bool ok)
{
	return ok || hygate_fail(hg, "%d MiB of changes are waiting already", HG_COMMANDS_BYTES >> 20);
}

void *hygate_component_get(struct hygate *hg, hygate_player player, hygate_entity entity,
			   hygate_handle component)
{
	struct cell cell;

	if (!find_cell(hg, player, entity, component, &cell))
		return NULL;

	void *value = hg_store_get(cell.store, cell.ref, cell.type->number);

	if (!value)
		hygate_fail(hg, "entity %d has no %s", entity,
			    hg_registry_component_name(hg_store_registry(cell.store), cell.type->number));
	return value;
}

bool hygate_component_set(struct hygate *hg, hygate_player player, hygate_entity entity,
			  hygate_handle component, const void *value)
{
	/* The value may be another entity's, and move. */
	alignas(max_align_t) uint8_t copy[HG_COMPONENT_BYTES] = { 0 };
	struct cell cell;

	if (!find_cell(hg, player, entity, component, &cell))
		return false;
	if (value)
		memcpy(copy, value, cell.type->bytes);
	if (cell.commands)
		return queued(hg, hg_commands_put(cell.commands, cell.ref, cell.type->number, copy));
	hg_store_put(cell.store, cell.ref, cell.type->number, copy);
	return true;
}

bool hygate_component_remove(struct hygate *hg, hygate_player player, hygate_entity entity,
			     hygate_handle component)
{
	struct cell cell;

	if (!find_cell(hg, player, entity, component, &cell))
		return false;
	if (cell.commands)
		return queued(hg, hg_commands_drop(cell.commands, cell.ref, cell.type->number));
	hg_store_drop(cell.store, cell.ref, cell.type->number);
	return true;
}

/* Every system and handler is called here. A connection that is over may have half of its shadow freed. */
static void call(void *user, struct hg_store *store, struct hg_ref ref, const void *data,
		 struct hg_commands *commands)
{
	const struct hg_plugin_extension *extension = user;
	const struct hg_conn *conn = ((const struct hg_shadow *)hg_store_user(store))->user;

	if (extension->silent || conn->over)
		return;

	const struct hg_networked *networked = hg_store_get(store, ref, HG_NETWORKED);
	const struct hg_flag_event *event = data;
	struct hg_plugin_visit visit = { commands, ref, networked ? networked->id : 0, conn->id };
	struct hygate *hg = extension->hg;

	hg_plugin_enter(hg);
	hg->host->visit = &visit;
	if (extension->system.event == hg_world_changed)
		extension->hook(hg, conn->id, extension->user);
	else if (event)
		extension->movement(hg, conn->id, visit.entity, event->flag, event->started, extension->user);
	else
		extension->each(hg, conn->id, visit.entity, extension->user);
	hg->host->visit = NULL;
	hg_plugin_leave(hg);
}

static void call_for_chunk(void *user, struct hg_store *store, const struct hg_chunk *chunk,
			   struct hg_commands *commands)
{
	for (size_t i = 0; i < chunk->count; i++)
		call(user, store, chunk->refs[i], NULL, commands);
}

static void call_for_entity(void *user, struct hg_store *store, struct hg_ref ref, enum hg_reason reason,
			    struct hg_commands *commands)
{
	(void)reason;
	call(user, store, ref, NULL, commands);
}

static bool add_to_query(struct hygate *hg, struct hg_span name, struct hg_query *query)
{
	struct hg_nearest nearest = { .wrong = name };

	for (int component = 0; component < HG_MAX_COMPONENTS; component++) {
		const char *known = hg_registry_component_name(registry_of(hg->host), component);

		if (!known)
			continue;
		if (hg_span_is(name, known)) {
			query->all = hg_mask_with(query->all, component);
			return true;
		}
		hg_nearest_offer(&nearest, known);
	}
	return hygate_fail(hg, "no component is named \"%.*s\"%s",
			   HG_SPAN_ARG(hg_utf8_cut(name, FULL_NAME_BYTES)), hg_nearest_hint(&nearest));
}

static bool read_query(struct hygate *hg, const char *components, struct hg_query *query)
{
	if (!*components || strlen(components) > QUERY_BYTES)
		return hygate_fail(hg, "a list of components has 1 to %d bytes", QUERY_BYTES);
	learn_components(hg->host);
	for (struct hg_span rest = hg_span_of(components), name; hg_text_split(&rest, ',', &name);)
		if (!add_to_query(hg, hg_text_trim(name), query))
			return false;
	return true;
}

hygate_handle hg_plugin_add_system(struct hygate *hg, const char *components,
				   struct hg_plugin_extension draft)
{
	if (!draft.each)
		return hygate_fail(hg, "the callback is NULL");
	if (!may_register(hg) || (components && !read_query(hg, components, &draft.system.query)))
		return 0;

	struct hg_plugin_extension *extension = extension_new(hg, draft);

	extension->system.user = extension;
	hg_registry_add_system(registry_of(hg->host), &extension->system);
	return keep(extension);
}

hygate_handle hygate_register_system(struct hygate *hg, enum hygate_moment when, const char *components,
				     hygate_system_fn *system, void *user)
{
	static const struct hg_system moments[] = {
		[HYGATE_TICK] = { .tick = call_for_chunk },
		[HYGATE_ADDED] = { .added = call_for_entity },
		[HYGATE_REMOVED] = { .removed = call_for_entity },
	};

	if ((unsigned)when >= HG_COUNT(moments))
		return hygate_fail(hg, "%d is no hygate_moment that this hygate knows", (int)when);
	return hg_plugin_add_system(
		hg, components,
		(struct hg_plugin_extension){ .system = moments[when], .each = system, .user = user });
}

hygate_handle hygate_on_movement(struct hygate *hg, hygate_movement_fn *handler, void *user)
{
	struct hg_system system = { .event = hg_flag_changed, .handle = call };

	return hg_plugin_add_system(
		hg, NULL,
		(struct hg_plugin_extension){ .system = system, .movement = handler, .user = user });
}

hygate_handle hygate_on_world_change(struct hygate *hg, hygate_hook_fn *hook, void *user)
{
	struct hg_system system = { .event = hg_world_changed, .handle = call };

	return hg_plugin_add_system(
		hg, NULL, (struct hg_plugin_extension){ .system = system, .hook = hook, .user = user });
}
