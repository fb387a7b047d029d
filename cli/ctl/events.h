/* `hygate ctl events`. */
#pragma once

#include <jansson.h>

/* Sends the request to the socket at that path, and prints each alert until the gateway hangs up. Returns the
 * exit status. */
int hg_print_events(const char *path, const json_t *request);
