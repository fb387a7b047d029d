/* Finds out whether the gateway would dial itself, and so relay each player in a circle. */
#pragma once

#include "net/address.h"

/* Whether any address of the backend leads to a listener of `scheme` that is bound to `bound`. A backend
 * whose name does not resolve does not. May wait for DNS. */
bool hg_backend_is_listener(const struct hg_url *backend, enum hg_scheme scheme,
			    const union hg_address *bound);
/* Whether one of this machine's network interfaces has this IP address. */
bool hg_is_interface_address(const union hg_address *wanted);
