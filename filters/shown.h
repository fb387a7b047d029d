/* Who gets to see which of a packet's secrets. filters/packet.h has the form for logs and recordings. */
#pragma once

#include "filters/packet.h"

/* Whether it is the chat packet, with its line where hygate looks for it. `type` may be NULL. */
bool hg_packet_type_has_line(const struct hg_packet_type *type);

/* That of its type, unless the packet may hold a password where its type foresees none. */
enum hg_privacy hg_packet_privacy(const struct hg_packet *packet);

/* The packet's `view` without passwords, for a plugin that has not asked for them. A player could hide any
 * text from a filter by making it look like a password, so less is masked if `is_for_filter`. */
struct hg_view hg_packet_without_passwords(const struct hg_packet *packet, bool is_for_filter);
