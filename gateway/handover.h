/* What a process hands to the one that replaces it: a list of items, each with a name, a value and perhaps a
 * descriptor. An item travels as one message on a SOCK_SEQPACKET socket. Both ends may be of different
 * versions, so an item that nobody asks for is ignored. */
#pragma once

#include "base/error.h"
#include "base/span.h"

/* Names the descriptor of that socket in the new process. */
#define HG_HANDOVER_VARIABLE "HYGATE_HANDOVER_FD"

enum { HG_HANDOVER_ITEMS = 8192, HG_HANDOVER_ITEM_BYTES = 64 << 10 };

struct hg_handover_item {
	char *name; /* the value and a NUL follow it in the same memory */
	struct hg_span value;
	int fd; /* or -1 */
};

/* Zeroed, it is empty. */
struct hg_handover {
	struct hg_handover_item *items;
	size_t count;
	bool owns_fds; /* those that were received are closed with it, and those to be sent are borrowed */
};

void hg_handover_fini(struct hg_handover *handover);
void hg_handover_add(struct hg_handover *handover, const char *name, struct hg_span value, int fd);
/* The next item of this name, or for NULL the first. The handover may be NULL. */
struct hg_handover_item *hg_handover_next(const struct hg_handover *handover, const char *name,
					  const struct hg_handover_item *after);
/* The first such item's value, or NULL. */
const char *hg_handover_text(const struct hg_handover *handover, const char *name);
/* The descriptor of an item with this name, and this value unless that is NULL, for the caller to close. -1
 * if there is none. */
int hg_handover_take_fd(struct hg_handover *handover, const char *name, const char *value);

/* These two do not wait, and leave the cause of a failure in errno. EPIPE is a closed socket. */
bool hg_handover_send(int channel, const char *name, struct hg_span value, int fd);
bool hg_handover_receive(int channel, struct hg_handover *handover);
/* In a process that an upgrade has started, reads all items, and adds the socket as "channel". In any other
 * it leaves the handover empty. Before there are threads. */
bool hg_handover_inherit(struct hg_handover *handover, struct hg_error *err);
