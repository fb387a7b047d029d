/* Tokens, grants and passwords in packets. */
#pragma once

#include "decoders/value.h"

/* Whether "password", "token" or such a word is in the text, in any case. */
bool hg_text_names_a_secret(struct hg_span text);
/* Goes by the packet's name, and then by its fields, so that a build which renames it leaks nothing. */
enum hg_privacy hg_privacy_of(const struct hg_packet_type *type);

/* Whether a field is named like a password or a token. That field is secret in any packet, so that a build
 * which renames one of the packets that we know, or adds another, leaks nothing. */
bool hg_type_names_a_secret(const struct hg_type *type);
bool hg_packet_type_has_secrets(const struct hg_packet_type *type);
bool hg_field_is_secret(const struct hg_packet_type *type, const struct hg_field *field);
/* Whether the field is a secret one, and this packet has something in it. */
bool hg_field_holds_secret(const struct hg_packet_type *type, struct hg_view view,
			   const struct hg_field *field);
/* Replaces each secret that the view holds with "***" or an empty value, in the value that was made from it.
 */
void hg_mask_secrets(const struct hg_packet_type *type, struct hg_view view, struct hg_value *value);
