/* Block and item tables with the counts and the inflated sizes of the game's, in build 258. The entries are
 * made up, and consist of many small fields, since a decoder's cost follows the fields and not the bytes. */
#pragma once

#include "decoders/value.h"

/* These fill an UpdateBlockTypes and an UpdateItems. */
void assets_put_blocks(struct hg_value *packet);
void assets_put_items(struct hg_value *packet);
