/* A configuration's schema folder, and what an operator is told about it. */
#pragma once

#include "decoders/schema/catalog.h"
#include "gateway/config/config.h"

/* gateway.schema_dir, or else `schemas` in the state folder, or else NULL. The caller frees it. */
char *hg_schemas_folder(const struct hg_config *config);
/* The bundled schemas and those of that folder, which need only exist if gateway.schema_dir names it.
 * `before` is as for hg_catalog_renew(). */
struct hg_catalog *hg_schemas_load(const struct hg_config *config, const struct hg_catalog *before,
				   struct hg_error *err);
/* A line for each file that `catalog` has and `before` lacks, and the other way round. `before` may be NULL.
 */
void hg_schemas_log(const struct hg_catalog *catalog, const struct hg_catalog *before);

/* The shell command that imports a build into the folder, from any working folder. NULL means the default.
 * The caller frees it. */
char *hg_schemas_import_command(const char *folder);
