#include "tests/support/variant.h"

#include <stdio.h>

#include "tests/support/process.h"
#include "tests/support/test.h"

json_t *variant_of(int build)
{
	char path[64];

	snprintf(path, sizeof path, "decoders/schemas/build-%d.json", build);

	json_t *layout = json_load_file(path, 0, NULL);

	assert_non_null(layout);
	return layout;
}

static json_t *named(json_t *array, const char *name)
{
	json_t *one;
	size_t i;

	json_array_foreach(array, i, one)
		if (!strcmp(json_string_value(json_object_get(one, "name")), name))
			return one;
	fail_msg("the layout has no %s", name);
	return NULL;
}

json_t *variant_type(json_t *layout, const char *name)
{
	json_t *type = json_object_get(json_object_get(layout, "structs"), name);

	return type ? type : named(json_object_get(layout, "packets"), name);
}

json_t *variant_field(json_t *layout, const char *type, const char *name)
{
	return named(json_object_get(variant_type(layout, type), "fields"), name);
}

void variant_rename(json_t *object, const char *name)
{
	json_object_set_new(object, "name", json_string(name));
}

void variant_make_opaque(json_t *layout, const char *packet, const char *reason)
{
	json_t *source = variant_type(layout, packet);

	json_object_del(source, "null_bytes");
	json_object_del(source, "fixed_size");
	json_object_del(source, "var_start");
	json_object_del(source, "fields");
	json_object_set_new(source, "opaque", json_string(reason));
	json_object_set_new(layout, "format", json_integer(2));
}

const char *variant_save(json_t *layout, const char *folder)
{
	char *text = json_dumps(layout, JSON_COMPACT), name[128];

	snprintf(name, sizeof name, "%s/variant.json", folder);
	scratch_write(name, text);
	free(text);
	json_decref(layout);
	return scratch_path(folder);
}
