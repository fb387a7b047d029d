/* `hygate read --compare A,B`: where two players' worlds differ. */
#pragma once

#include "cli/common/reading.h"

/* Returns the exit status. */
int hg_read_compare(const struct hg_args *args, const struct hg_catalog *catalog,
		    const struct hg_schema *assumed);
