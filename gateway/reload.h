/* Reloading: the settings, schemas, rules, lists and scripts are read again while traffic flows. */
#pragma once

#include "gateway/worker.h"

/* On the admin thread. Once it returns the new generation is in force. If the settings, a schema or the rules
 * have a problem, nothing changes. A script with one keeps its old version, and the rest applies. The
 * problems are logged. `summary` gets a few sentences for the operator, which name the keys that wait for a
 * restart. */
void hg_reload(struct hg_gateway *gateway, struct hg_problems *problems, struct hg_error *summary);
