/* `hygate replay` without --to: one thread reads the capture into an index, while the dashboard plays that.
 */
#pragma once

#include "cli/command.h"
#include "decoders/schema/catalog.h"

/* Takes what hg_read_capture() takes. Returns the exit status. */
int hg_view_capture(const struct hg_args *args, const struct hg_catalog *catalog,
		    const struct hg_schema *assumed);
