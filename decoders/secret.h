/* Tokens, grants and passwords in packets. */
#pragma once

#include "decoders/value.h"

bool hg_packet_type_has_secrets(const struct hg_packet_type *type);
bool hg_field_is_secret(const struct hg_packet_type *type, const struct hg_field *field);
/* Whether the field is a secret one, and this packet has something in it. */
bool hg_field_holds_secret(const struct hg_packet_type *type, struct hg_view view,
			   const struct hg_field *field);
/* Replaces each secret that the view holds with "***" or an empty value, in the value that was made from it.
 */
void hg_mask_secrets(const struct hg_packet_type *type, struct hg_view view, struct hg_value *value);
