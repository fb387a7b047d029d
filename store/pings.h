/* Round trips, so that an operator can tell the network from the client from the server. */
#pragma once

#include "store/shadow.h"

enum hg_ping_kind {
	/* From a Ping passing the gateway to each of its three Pongs passing back. Presumably the client
	 * sends them on receipt, after its packet queue, and on its game tick. */
	HG_PING_RAW,
	HG_PING_DIRECT,
	HG_PING_TICK,
	/* Each leg's own round trip, as its transport measures it. Not in a capture. */
	HG_PING_PLAYER_LEG,
	HG_PING_SERVER_LEG,
	/* Raw, as the server reports having measured it. What it has over ours and the server's leg is its
	   own delay. */
	HG_PING_AT_SERVER,
	HG_PING_KINDS
};

/* The game pings once a second, and the latest 320 of each kind are kept. */
enum { HG_PING_SAMPLES = 320 };

enum { HG_PING_WINDOWS = 3 };

/* The windows that reports and screens show, from the shortest to the longest. */
extern const struct hg_ping_window {
	const char *name;
	int64_t us;
} hg_ping_windows[HG_PING_WINDOWS];

struct hg_ping_figures {
	size_t count; /* the rest are 0 without samples */
	int64_t min_us, max_us, average_us, p99_us;
};

/* Over the window that ends at the shadow's present time. */
struct hg_ping_figures hg_pings_over(const struct hg_shadow *shadow, enum hg_ping_kind kind,
				     int64_t window_us);
/* -1 if there is none. */
int64_t hg_pings_latest_us(const struct hg_shadow *shadow, enum hg_ping_kind kind);
/* The client's backlog, from its latest Pong. */
int32_t hg_pings_client_queue(const struct hg_shadow *shadow);
const char *hg_ping_kind_name(enum hg_ping_kind kind);

/* For the two legs, which only the gateway can measure. */
void hg_pings_add(struct hg_shadow *shadow, enum hg_ping_kind kind, int64_t round_trip_us);
