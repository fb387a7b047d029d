/* Where a configuration keeps its schema files. */
#pragma once

#include "decoders/catalog.h"
#include "gateway/config.h"

/* gateway.schema_dir, or else `schemas` in the state folder, or else NULL. The caller frees it. */
char *hg_schemas_folder(const struct hg_config *config);
/* The bundled schemas and those of that folder, which need only exist if gateway.schema_dir names it. */
struct hg_catalog *hg_schemas_load(const struct hg_config *config, struct hg_error *err);
