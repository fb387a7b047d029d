/* `hygate schema diff A B`: finds the two schemas and prints what changed. */
#pragma once

#include "cli/common/schemas.h"

/* A job for hg_with_schemas(). A and B are the second and third word. */
int hg_schema_diff_job(const struct hg_args *args, const struct hg_catalog *catalog,
		       const struct hg_schema *chosen);
