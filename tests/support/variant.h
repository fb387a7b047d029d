/* A bundled layout file with something changed, as a later game build or an import would have it. */
#pragma once

#include <jansson.h>

json_t *variant_of(int build);
/* The object of a packet or a struct, and of one of its fields. */
json_t *variant_type(json_t *layout, const char *name);
json_t *variant_field(json_t *layout, const char *type, const char *name);
/* Of a packet or a field. */
void variant_rename(json_t *object, const char *name);
void variant_make_opaque(json_t *layout, const char *packet, const char *reason);
/* Frees the layout. Returns the scratch folder that now holds it, for --schema-dir. */
const char *variant_save(json_t *layout, const char *folder);
