/* Tells other processes who is on this one (gateway/state/peers.h), and disconnects a player whose account
 * has since logged in at one of them. */
#pragma once

#include "gateway/service.h"

/* On the admin thread: announces this process, and returns once its players are in the records. */
void hg_presence_publish(struct hg_gateway *gateway);
