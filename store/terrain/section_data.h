/* The stored data of a section's plane. It stays in the compressed packet that brought it, where there is
 * one: that takes a fraction of the memory, a repeat is known by those few bytes, and a snapshot has only to
 * copy them. Cells are read from a cache of 16 MiB for each thread. */
#pragma once

#include "store/content.h"
#include "store/part.h"
#include "store/terrain/packed.h"

/* Holds the data, which is part of the packet's payload unless that is NULL. NULL if there is no room.
 * *is_new says whether the data was not held before. */
struct hg_content *hg_section_data_hold(struct hg_shadows *shadows, enum hg_plane_kind kind,
					struct hg_span data, const struct hg_observed_packet *packet,
					bool *is_new);

/* These two return NULL for a NULL content. */
const struct hg_packed *hg_section_data_packed(const struct hg_content *content);
/* Valid until the next call. */
const uint8_t *hg_section_data_data(const struct hg_content *content);
/* The packet whose body the content's bytes are, or NULL if they are the data itself. */
const struct hg_packet_type *hg_section_data_packet(const struct hg_content *content);
/* Where planes.c notes the pair that it last put the content into. It starts as 0. */
uint32_t *hg_section_data_last_pair(const struct hg_content *content);
