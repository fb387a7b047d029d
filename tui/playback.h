/* Playback gives the dashboard a capture's indexed records, also while they are still being written. */
#pragma once

#include "records/index.h"
#include "tui/source.h"

/* A seek that has more than this to go through restores only the player who is shown. The others are listed,
 * and are restored when they are shown. */
enum { HG_PLAYBACK_SEEK_BYTES = 2 << 20 };

/* The index has an entry, and outlives the playback. */
struct hg_source *hg_playback_new(struct hg_record_index *index, const char *title);
void hg_playback_free(struct hg_source *source);
