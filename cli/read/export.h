/* `read -w`: a capture, or a part of it, written as a recording.
 *
 * The file has mode 0600. With --anonymize and --at the capture is first read to its end, to learn everyone's
 * name, so a pipe is refused. */
#pragma once

#include "cli/command.h"
#include "decoders/schema/catalog.h"

/* Whether the arguments have -w, or a flag that needs it. */
bool hg_export_is_wanted(const struct hg_args *args);
/* Returns the exit status. */
int hg_export(const struct hg_args *args, const struct hg_catalog *catalog, const struct hg_schema *assumed);
