/* The id tables that a server sends during set-up. Players who got the same one share it. */
#pragma once

#include "store/shadow.h"

enum hg_table_kind {
	HG_TABLE_BLOCKS,
	HG_TABLE_FLUIDS,
	HG_TABLE_STATS,
	HG_TABLE_EFFECTS,
	HG_TABLE_SOUNDS,
	HG_TABLE_KINDS
};

struct hg_stat_type {
	float initial, min, max;
	bool resets_to_max;
};

/* Whether the table was seen whole, so that an id which it lacks is a fault. */
bool hg_tables_know(const struct hg_shadow *shadow, enum hg_table_kind table);

/* These three take constant time. A result is valid until the next packet, and NULL where there is no such
 * id. A name is a peer's text, and "" if the entry has none. */
const char *hg_tables_name(const struct hg_shadow *shadow, enum hg_table_kind table, int32_t id);
const struct hg_stat_type *hg_tables_stat(const struct hg_shadow *shadow, int32_t id);
/* The index of the stat named Health, or -1. */
int32_t hg_tables_health(const struct hg_shadow *shadow);

/* Reading a large table takes milliseconds, so any thread may do it ahead, for `table_index` of an
 * hg_observed_packet. The first returns NULL if the packet is no table to keep, and the second takes NULL. */
void *hg_tables_index_new(const struct hg_packet_type *type, struct hg_view packet);
void hg_tables_index_free(void *memory);
