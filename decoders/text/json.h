/* Packets as JSON, both ways. docs/contribute/formats.md gives the form. */
#pragma once

#include <jansson.h>

#include "decoders/value.h"

#define HG_JSON_MEMBER_KEY "$type"

/* Appends what hg_json_line() makes of hg_json_from_view(), in a fraction of the time. */
void hg_json_add_view(struct hg_buf *out, struct hg_view view);

/* Each gives a new reference. */
json_t *hg_json_from_view(struct hg_view view);
/* A string for one that is not finite. */
json_t *hg_json_from_float(double number);
/* Fills a value. A field that the JSON leaves out stays as it is; one that the type lacks is an error.
 * err names the field's path. */
bool hg_json_to_value(json_t *json, struct hg_value *value, struct hg_error *err);
