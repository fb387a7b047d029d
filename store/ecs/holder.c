#include "base/alloc.h"
#include "store/ecs/internal.h"

void hg_holder_fini(struct hg_holder *holder)
{
	for (int c = 0; c < HG_MAX_COMPONENTS; c++) {
		hg_holder_drop(holder, c);
		free(holder->values[c]);
		holder->values[c] = NULL;
	}
}

void *hg_holder_get(const struct hg_holder *holder, int component)
{
	return hg_mask_has(holder->mask, component) ? holder->values[component] : NULL;
}

void *hg_holder_ensure(struct hg_holder *holder, int component)
{
	size_t bytes = holder->registry->components[component].bytes;

	if (!hg_mask_has(holder->mask, component)) {
		holder->values[component] = memset(hg_resize(holder->values[component], 1, bytes), 0, bytes);
		holder->mask = hg_mask_with(holder->mask, component);
	}
	return holder->values[component];
}

void hg_holder_drop(struct hg_holder *holder, int component)
{
	if (hg_mask_has(holder->mask, component))
		hg_data_fini(&holder->registry->components[component], holder->values[component]);
	holder->mask = hg_mask_without(holder->mask, component);
}
