/* What the commands that take --schema-dir and --build share. */
#pragma once

#include "base/buf.h"
#include "cli/command.h"
#include "decoders/schema/catalog.h"

/* The fields of an hg_flag. */
#define HG_SCHEMA_DIR_FLAG "schema-dir", "FOLDER", "more schemas (~/.local/state/hygate/schemas)", 0

/* The folder of --schema-dir, or else that of the gateway which -c and --state-dir describe, or else the
 * default. It need not exist. The caller frees it. NULL if the configuration has an error, or there is no
 * state folder. */
char *hg_schema_folder(const struct hg_args *args, struct hg_error *err);
/* The command that imports a build into that folder. The caller frees it. */
char *hg_import_command(const struct hg_args *args);

/* Appends "20, 51, 100". */
void hg_list_builds(struct hg_buf *out, const struct hg_catalog *catalog);

/* Loads the catalog and runs the job with the schema that --build names, or with NULL if the flag was
 * not given. Returns the exit status, having reported any failure of its own. */
int hg_with_schemas(const struct hg_args *args,
		    int (*job)(const struct hg_args *args, const struct hg_catalog *catalog,
			       const struct hg_schema *schema));
