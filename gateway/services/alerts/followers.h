/* The clients of `ctl events`. They belong to the admin thread. */
#pragma once

#include <jansson.h>
#include <sys/queue.h>
#include <uv.h>

#include "base/error.h"
#include "gateway/handover.h"

/* Zeroed, it has none. */
struct hg_followers {
	LIST_HEAD(, hg_follower) all;
	size_t count;
};

/* Keeps a duplicate of the socket, and sends it `greeting` first unless that is NULL. False if 16 are
 * following. */
bool hg_followers_add(struct hg_followers *followers, uv_loop_t *loop, int fd, bool sees_addresses,
		      const json_t *greeting, struct hg_error *err);
/* A follower that leaves 4 MiB unread is disconnected. */
void hg_followers_send(struct hg_followers *followers, const json_t *alert, const json_t *without_addresses);
/* These two carry the followers through an upgrade. */
void hg_followers_hand_over(const struct hg_followers *followers, struct hg_handover *handover);
void hg_followers_inherit(struct hg_followers *followers, uv_loop_t *loop,
			  const struct hg_handover *inherited);
void hg_followers_close(struct hg_followers *followers);
