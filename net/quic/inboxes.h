/* Passes datagrams between the shares of a listener, for those that the kernel could not steer. Each share
 * has an inbox, to which any thread may post. */
#pragma once

#include "base/buf.h"
#include "net/quic/udp.h"

/* What one inbox holds. More is lost, as in a full socket. */
enum { HG_INBOX_BYTES = 1 << 20 };

struct hg_inboxes;

typedef void hg_inboxes_fn(void *user, struct hg_path *path, struct hg_span datagram);

struct hg_inboxes *hg_inboxes_new(size_t shares);
/* Takes NULL. */
void hg_inboxes_free(struct hg_inboxes *inboxes);
/* `wake` is signalled when the inbox gets something. Set NULL before closing it, which shuts the inbox. */
void hg_inboxes_attach(struct hg_inboxes *inboxes, size_t share, uv_async_t *wake);
/* Copies the datagram. */
void hg_inboxes_post(struct hg_inboxes *inboxes, size_t share, const struct hg_path *path,
		     struct hg_span datagram);
/* Empties the inbox into a batch, which hg_inboxes_deliver() hands on in order and then frees. */
struct hg_buf hg_inboxes_take(struct hg_inboxes *inboxes, size_t share);
void hg_inboxes_deliver(struct hg_buf *batch, hg_inboxes_fn *deliver, void *user);
