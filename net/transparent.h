/* Dialling from an address that is not this machine's, with IP_TRANSPARENT. */
#pragma once

#include "net/address.h"

/* Whether a connection from `source` to `target` is possible: they are of one family, and a loopback address
 * stays on this machine. */
bool hg_transparent_can_reach(const union hg_address *source, const union hg_address *target);
/* Binds a new socket to the address, on any port. False and errno on failure. */
bool hg_transparent_bind(int fd, const union hg_address *source);

/* Whether this process has the capability. */
bool hg_transparent_is_permitted(void);
/* Whether the kernel says that it has no route that delivers answers for foreign addresses to this machine.
 */
bool hg_transparent_lacks_route(int family);
