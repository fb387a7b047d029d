/* Takes network addresses out of what is shown to someone who is no admin. It goes by their form, so it also
 * covers a ban's reason, a quoted command, and a verb that is added later. */
#pragma once

#include <jansson.h>

/* Replaces each IPv4 and IPv6 address in each string, at any depth. */
void hg_redact_addresses(json_t *json);
