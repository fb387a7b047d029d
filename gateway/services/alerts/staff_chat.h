/* Shows alerts in the chat of the staff who are online. It belongs to the admin thread. */
#pragma once

#include "gateway/worker.h"

/* Zeroed but for `gateway` at first. It outlives the workers. */
struct hg_staff_chat {
	struct hg_gateway *gateway;
	atomic_size_t under_way; /* jobs that wait on workers */
	int64_t paid_until_us;   /* when the allowance of lines is whole again */
	size_t left_out;
};

/* Rules and scripts may fill 50 lines at once and 2 a second after that, so that a flood leaves the staff's
 * chat usable. The next line that is shown says how many were left out. */
void hg_staff_chat_send(struct hg_staff_chat *chat, const json_t *alert, const json_t *without_addresses);
