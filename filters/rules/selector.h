/* A condition on its own, which picks packets to show: `ChatMessage.message contains "hi" or Ping`.
 * For one thread. */
#pragma once

#include <jansson.h>

#include "base/problems.h"
#include "decoders/schema/catalog.h"
#include "filters/packet.h"

struct hg_selector;

/* NULL if there are problems, each of which starts with NAME:LINE:COLUMN. The catalog outlives it. */
struct hg_selector *hg_selector_new(const char *text, const char *name, const struct hg_catalog *catalog,
				    struct hg_problems *problems);
/* The same for the name of one field or variable. */
struct hg_selector *hg_selector_new_field(const char *text, const char *name,
					  const struct hg_catalog *catalog, struct hg_problems *problems);
/* A new array of each value that such a field had as the packet came, fit to be shown. Takes NULL. */
json_t *hg_selector_values(const struct hg_selector *selector, const struct hg_packet *packet);
/* These take NULL, which picks everything. */
void hg_selector_free(struct hg_selector *selector);
/* By the packet as it came. One whose search had to be given up is picked. */
bool hg_selector_picks(struct hg_selector *selector, const struct hg_packet *packet);
bool hg_selector_needs_store(const struct hg_selector *selector);
