#include "gateway/schemas.h"

#include <unistd.h>

#include "base/alloc.h"

char *hg_schemas_folder(const struct hg_config *config)
{
	if (config->schema_dir)
		return hg_strdup(config->schema_dir);
	return config->state_dir ? hg_format("%s/schemas", config->state_dir) : NULL;
}

struct hg_catalog *hg_schemas_load(const struct hg_config *config, struct hg_error *err)
{
	char *folder = hg_schemas_folder(config);
	bool is_read = config->schema_dir || (folder && !access(folder, F_OK));
	struct hg_catalog *catalog = hg_catalog_new(is_read ? folder : NULL, err);

	free(folder);
	return catalog;
}
