#include "base/alloc.h"
#include "store/ecs/internal.h"

int hg_mask_next(struct hg_mask mask, int from)
{
	for (; from < HG_MAX_COMPONENTS; from = (from / 64 + 1) * 64) {
		uint64_t rest = mask.words[from / 64] >> from % 64;

		if (rest)
			return from + __builtin_ctzll(rest);
	}
	return HG_NO_COMPONENT;
}

bool hg_query_matches(const struct hg_query *query, struct hg_mask mask)
{
	for (size_t i = 0; i < HG_COUNT(mask.words); i++)
		if (query->all.words[i] & ~mask.words[i] || query->none.words[i] & mask.words[i])
			return false;
	return true;
}

struct hg_registry *hg_registry_new(void)
{
	struct hg_registry *registry = HG_NEW(struct hg_registry);

	registry->thread = pthread_self();
	pthread_mutex_init(&registry->lock, NULL);
	STAILQ_INIT(&registry->pool);
	return registry;
}

void hg_registry_free(struct hg_registry *registry)
{
	assert(LIST_EMPTY(&registry->stores));
	for (struct hg_commands *commands = STAILQ_FIRST(&registry->pool), *next; commands; commands = next) {
		next = STAILQ_NEXT(commands, entry);
		hg_buf_fini(&commands->log);
		free(commands);
	}
	for (size_t i = 0; i < HG_MAX_COMPONENTS; i++)
		free(registry->components[i].name);
	for (size_t i = 0; i < HG_MAX_RESOURCES; i++)
		free(registry->resources[i].name);
	pthread_mutex_destroy(&registry->lock);
	free(registry->systems);
	free(registry);
}

static void assert_changeable(const struct hg_registry *registry)
{
	hg_assert_thread(registry);
	assert(!registry->busy);
}

static int find(const struct hg_data *all, int count, const char *name)
{
	for (int i = 0; i < count; i++)
		if (name ? all[i].name && !strcmp(all[i].name, name) : !all[i].name)
			return i;
	return HG_NO_COMPONENT;
}

static int add(struct hg_data *all, int count, const struct hg_data_type *type)
{
	int number =
		find(all, count, type->name) == HG_NO_COMPONENT ? find(all, count, NULL) : HG_NO_COMPONENT;

	if (number != HG_NO_COMPONENT)
		all[number] = (struct hg_data){ hg_strdup(type->name), type->bytes, type->fini, type->user };
	return number;
}

int hg_registry_add_component(struct hg_registry *registry, const struct hg_data_type *type)
{
	assert_changeable(registry);
	return type->bytes > HG_COMPONENT_BYTES ? HG_NO_COMPONENT
						: add(registry->components, HG_MAX_COMPONENTS, type);
}

int hg_registry_add_resource(struct hg_registry *registry, const struct hg_data_type *type)
{
	assert_changeable(registry);
	return add(registry->resources, HG_MAX_RESOURCES, type);
}

static void forget(struct hg_data *data)
{
	free(data->name);
	*data = (struct hg_data){ 0 };
}

void hg_registry_drop_component(struct hg_registry *registry, int component)
{
	struct hg_store *store;

	assert_changeable(registry);
	LIST_FOREACH(store, &registry->stores, entry) {
		for (uint32_t i = 0; i < store->slot_count; i++)
			hg_store_drop(store, (struct hg_ref){ i, store->slots[i].generation }, component);
		hg_archetypes_sweep(store); /* whose columns have this component's size */
	}
	forget(&registry->components[component]);
}

void hg_registry_drop_resource(struct hg_registry *registry, int resource)
{
	struct hg_store *store;

	assert_changeable(registry);
	LIST_FOREACH(store, &registry->stores, entry) {
		if (store->resources[resource])
			hg_data_fini(&registry->resources[resource], store->resources[resource]);
		free(store->resources[resource]);
		store->resources[resource] = NULL;
	}
	forget(&registry->resources[resource]);
}

int hg_registry_component(const struct hg_registry *registry, const char *name)
{
	return find(registry->components, HG_MAX_COMPONENTS, name);
}

const char *hg_registry_component_name(const struct hg_registry *registry, int component)
{
	return registry->components[component].name;
}

void hg_registry_add_system(struct hg_registry *registry, const struct hg_system *system)
{
	assert_changeable(registry);
	HG_APPEND(registry->systems, registry->system_count, system);
}

void hg_registry_drop_system(struct hg_registry *registry, const struct hg_system *system)
{
	size_t kept = 0;

	assert_changeable(registry);
	for (size_t i = 0; i < registry->system_count; i++)
		if (registry->systems[i] != system)
			registry->systems[kept++] = registry->systems[i];
	registry->system_count = kept;
}

bool hg_registry_handles(const struct hg_registry *registry, const void *event)
{
	for (size_t i = 0; i < registry->system_count; i++)
		if (registry->systems[i]->event == event)
			return true;
	return false;
}

bool hg_registry_is_busy(const struct hg_registry *registry)
{
	return registry->busy;
}
