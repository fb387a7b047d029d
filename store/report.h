/* A shadow as JSON and as sentences. docs/debug/sync.md gives the keys. Each JSON result is a new reference.
 */
#pragma once

#include <jansson.h>

#include "store/ecs/registry.h"
#include "store/findings.h"
#include "store/terrain/terrain.h"

/* All but `conn` and `player`, which the caller knows. */
json_t *hg_report_state(const struct hg_shadow *shadow);
/* A component after HG_NETWORKED that the entity has. A merged one has the form that it has in `entities`. */
json_t *hg_report_component(const struct hg_shadow *shadow, struct hg_ref ref, int component);
json_t *hg_report_pings(const struct hg_shadow *shadow);
json_t *hg_report_block(const struct hg_shadow *shadow, struct hg_place block);
json_t *hg_report_finding(const struct hg_finding *finding);
/* The reverse, of JSON that may be anything. The caller frees the text. */
bool hg_report_read_finding(const json_t *json, struct hg_finding *out);

/* "X,Y,Z", with or without spaces and fractions. */
bool hg_place_parse(const char *rest, struct hg_place *block);
/* Appends the answer for a place, or for an entity's id or name. */
void hg_report_why(const struct hg_shadow *shadow, const char *subject, struct hg_buf *out);
