/* What changed between two schemas, as text for an operator (docs/extend/schemas.md). */
#pragma once

#include "base/buf.h"
#include "decoders/schema/schema.h"

/* Appends a line that names each schema, the differences, and a summary. Packets, types, fields and
 * values are matched by name. The text is safe to show. It has at most a few lines for each of those
 * that the layout files hold. A type that only one side has, and no packet holds, is listed but is no
 * difference in layout. The fields of a packet that is opaque on one side are not compared. */
void hg_schema_diff(struct hg_buf *out, const struct hg_schema *older, const struct hg_schema *newer);
