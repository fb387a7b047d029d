/* Which slot of a listener gets a datagram: by the kernel's choice, and by ours where it cannot choose. */
#pragma once

#include "net/listener.h"
#include "net/quic/udp.h"

/* The slot is the first byte of our connection ids. An Initial packet may also bear an id that the client
 * made up, so those of ours that can appear in one have this mark in their next two bytes. */
enum { HG_ID_MARK = 0x6879 };

/* What a datagram takes along to another process. `player` is zeroed unless a balancer has named one. */
struct hg_forwarded {
	struct hg_path path;
	union hg_address player;
};

bool hg_slot_is_served(const struct hg_port_slot *slot);
/* Gives the slot to a share of this process. Sets errno on failure, like the next. */
bool hg_slot_claim(struct hg_listener *listener, size_t index, size_t share);
/* Has the kernel send each datagram to the served slot that it names, and all others to this process. */
bool hg_steering_attach(const struct hg_listener *listener);
/* The slot that a datagram with this destination id names, or -1 if the client made the id up. */
int hg_steering_slot(struct hg_span datagram, struct hg_span id);
/* Returns whether the slot's owner lives. The datagram is lost if the owner is far behind. */
bool hg_slot_forward(const struct hg_port_slot *slot, struct hg_forwarded *about, struct hg_span datagram);
/* Returns false if nothing waits. The datagram points into `room`. */
bool hg_slot_receive(const struct hg_port_slot *slot, struct hg_forwarded *about, uint8_t *room,
		     size_t room_bytes, struct hg_span *datagram);
