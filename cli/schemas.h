/* What the commands that take --schema-dir and --build share. */
#pragma once

#include "cli/command.h"
#include "decoders/catalog.h"

/* The fields of an hg_flag. */
#define HG_SCHEMA_DIR_FLAG "schema-dir", "FOLDER", "more layout files, beside the bundled builds", 0

/* Loads the catalog and runs the job with the schema that --build names, or with NULL if the flag was
 * not given. Returns the exit status, having reported any failure of its own. */
int hg_with_schemas(const struct hg_args *args,
		    int (*job)(const struct hg_args *args, const struct hg_catalog *catalog,
			       const struct hg_schema *schema));
