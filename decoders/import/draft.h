/* From the importer's report to a layout file. The importer (Importer.java) only proposes: here hygate's own
 * codec decodes and encodes every sample, and a packet that holds a type which fails becomes opaque.
 *
 * A report is {"error"}, or has "layout" (a layout file), "faults" ({type: why it could not be learnt}),
 * "notes" (lines for the operator) and "samples" ([type, hex, value], written by the game). */
#pragma once

#include <jansson.h>

#include "base/buf.h"
#include "decoders/schema/schema.h"

struct hg_draft {
	struct hg_schema *schema;
	struct hg_buf text; /* the layout file */
	size_t confirmed;   /* samples */
	size_t opaque;      /* packets */
};

/* Changes the report: "faults" gains what failed, and "layout" loses it. */
bool hg_draft_prove(struct hg_draft *draft, json_t *report, const char *origin, struct hg_error *err);
void hg_draft_fini(struct hg_draft *draft);
