/* Where the dashboard's records come from: a gateway, or a capture. None of these calls may block for long.
 */
#pragma once

#include "tui/model/model.h"

enum hg_player_action {
	HG_ACT_KICK,
	HG_ACT_MUTE,
	HG_ACT_UNMUTE,
	HG_ACT_BAN,
	HG_ACT_WARN,
	HG_ACT_TELL,
	HG_ACT_RECORD,
	HG_ACT_STOP_RECORDING,
	HG_ACT_DUMP
};

/* A replay's position and speed. The dashboard sets is_paused and speed. */
struct hg_playback_status {
	int64_t first_us, last_us, at_us; /* last_us grows while it is being indexed */
	double indexed;                   /* from 0 to 1, or -1 while that is not known */
	bool is_paused;
	double speed;
	const int64_t *marks_us; /* the findings' times, rising */
	size_t mark_count;
};

struct hg_source {
	/* Applies the records that are due, for 20 ms at most, and sets fd, wait_ms and has_ended. Returns
	 * whether anything changed. */
	bool (*pump)(struct hg_source *source, struct hg_model *model);
	int fd;         /* pump again once this can be read; or -1 */
	int wait_ms;    /* or after this long at most */
	bool has_ended; /* the dashboard is to close, as for q */

	char title[128];   /* a socket's path, a file's name, "demo" */
	char warning[256]; /* shown until it is empty again: "The gateway has gone away. Reconnecting..." */
	char notice[256];  /* shown once, and then emptied: an action's result */

	/* Optional. Only this player's packets are wanted from now on. */
	void (*show)(struct hg_source *source, uint64_t player);
	/* Optional. A second player's packets are wanted too, or for 0 no longer. */
	void (*show_beside)(struct hg_source *source, uint64_t player);
	/* Optional. Actions are done in turn, and the result comes in `notice` after the last. The reason may
	 * be empty, and a ban's or a mute's may start with its duration. */
	void (*act)(struct hg_source *source, enum hg_player_action action, uint64_t player,
		    const char *reason);
	/* Goes with act(), and is done in the same way. The fields are JSON. */
	void (*inject)(struct hg_source *source, const char *uuid, const char *packet, const char *fields);

	/* For a replay, and otherwise NULL. seek() clamps the time. step() goes by one of the player's
	 * packets, or by one server tick; back for a negative count. */
	struct hg_playback_status *playback;
	void (*seek)(struct hg_source *source, struct hg_model *model, int64_t time_us);
	void (*step)(struct hg_source *source, struct hg_model *model, uint64_t player, bool by_tick,
		     int count);
};
