/* Handing listeners to a new process, while the old one keeps its links.
 *
 *   old: hg_listeners_export(), and passes the bundle on
 *   new: hg_listeners_adopt(), hg_net_listen() on each worker, and hg_listeners_switch() as its last step
 *   old: hg_net_retire() on each worker, or hg_listeners_resume() if the new process failed and has ended
 *   old: may exit once it has no links and hg_net_is_settled() holds on each worker */
#pragma once

#include "net/net.h"

/* A zeroed one is empty. The text is one line of ASCII, which names descriptors by their place in `fds`, so
 * their numbers may change on the way but their order may not. The bundle owns all that it holds. */
struct hg_bundle {
	char *text;
	int *fds;
	size_t fd_count;
};

/* Closes the descriptors, and frees both arrays. Do not keep a bundle once the upgrade is over. */
void hg_bundle_fini(struct hg_bundle *bundle);

/* The descriptors are close-on-exec copies. It is for one thread at a time, while the workers run. */
bool hg_listeners_export(struct hg_listener *const *listeners, size_t count, struct hg_bundle *out,
			 struct hg_error *err);
/* Is hg_listeners_open(), but takes over the bundle's sockets where they match a URL. It makes its own copies
 * of the descriptors. With an empty bundle it only binds. */
bool hg_listeners_adopt(const struct hg_bundle *bundle, const struct hg_url *urls, size_t count,
			size_t shares, struct hg_listener **out, size_t *opened, struct hg_error *err);
/* Sends newcomers to this process from now on. Any thread may call it. */
bool hg_listeners_switch(struct hg_listener *const *listeners, size_t count, struct hg_error *err);
/* Undoes an export, and the switch of a process that has failed since. Any thread may call it. */
void hg_listeners_resume(struct hg_listener *const *listeners, size_t count);

/* These two are for the net's own thread. The first leaves newcomers to the new process, and finishes the
 * handshakes under way. The second tells whether no link can be accepted any more, and is to be polled. */
void hg_net_retire(struct hg_net *net);
bool hg_net_is_settled(const struct hg_net *net);
