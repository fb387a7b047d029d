/* How well the schemas fit the traffic: what decoded and what did not, for each build and packet type. */
#pragma once

#include <jansson.h>

#include "gateway/service.h"

/* Appends a row for each type that any worker has seen since the start, by build and then by id. The rows
 * hold no value from a player's packet. It waits for the workers. */
void hg_fidelity_list(struct hg_gateway *gateway, json_t *rows);
