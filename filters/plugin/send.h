/* Making a packet from JSON, within the limits that hold for plugins and for `hygate ctl inject`. */
#pragma once

#include <jansson.h>

#include "base/buf.h"
#include "base/error.h"
#include "decoders/schema/schema.h"

/* A new reference, or NULL. */
json_t *hg_plugin_parse(struct hg_span json, struct hg_error *err);
/* Fills the empty *payload, with defaults for the fields left out. Fails, naming the packet, for one that
 * the connection depends on or that its receiver would hang up on. */
bool hg_plugin_make(const struct hg_packet_type *type, enum hg_dir dir, json_t *fields,
		    struct hg_buf *payload, struct hg_error *err);
