/* Packets as JSON, both ways. docs/schemas.md gives the form. */
#pragma once

#include <jansson.h>

#include "decoders/value.h"

/* A new reference. */
json_t *hg_json_from_view(struct hg_view view);
/* Fills a value. A field that the JSON leaves out stays as it is; one that the type lacks is an error.
 * err names the field's path. */
bool hg_json_to_value(json_t *json, struct hg_value *value, struct hg_error *err);
