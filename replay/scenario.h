/* What a replay plays. A scenario has a track for each captured connection, and a track has each packet that
 * the player chose to send, with its time. What the client sent in answer to its server is left out. */
#pragma once

#include "base/text.h"
#include "replay/answers.h"

enum { HG_REPLAY_MAX_CLIENTS = 1024, HG_SCENARIO_MAX_BYTES = 256 << 20 };

struct hg_timed_packet {
	int64_t time_us;
	const struct hg_packet_type *type; /* NULL for an unknown id */
	struct hg_span frame;
	bool is_voice; /* it travels on an extra stream */
};

struct hg_track {
	uint64_t number;
	const struct hg_schema *schema; /* outlives the scenario */

	/* For the caller to fill in. Where they stay empty, the replay makes up a player. */
	char name[64];
	uint8_t uuid[HG_UUID_BYTES];
	int32_t crc, build; /* at first the schema's */

	int64_t first_us, entered_us, last_us;
	bool has_login; /* otherwise it begins in mid-game */
	bool admitted;  /* it got past the login, so there is something to play */
	struct hg_timed_packet *packets;
	size_t packet_count;
	uint64_t secrets; /* packets that were left out because they hold one */
	/* How the client described itself, for the live login to borrow from. Each may be absent. */
	struct hg_view connect, skin, view_radius, goodbye;
	struct hg_answers answers;

	/* private */
	const struct hg_packet_type *view_radius_type;
	bool entered;
};

/* Zeroed, it is empty. */
struct hg_scenario {
	struct hg_track **tracks;
	size_t track_count;
	bool is_too_big; /* it has passed one of the limits above, and is incomplete */

	/* private */
	struct hg_arena arena;
	size_t bytes;
};

/* One packet of a capture. It is copied. */
struct hg_captured_packet {
	int64_t time_us, stream;
	const struct hg_packet_type *type; /* NULL for an unknown id */
	struct hg_view view;               /* absent if it does not decode */
	struct hg_span frame;              /* a client's, to be sent; empty if a filter stopped it */
	bool is_secret;                    /* it holds a password or a token, or the mask of one */
};

void hg_scenario_fini(struct hg_scenario *scenario);
/* NULL if the scenario is too big. */
struct hg_track *hg_scenario_add_track(struct hg_scenario *scenario, uint64_t number,
				       const struct hg_schema *schema, int64_t time_us);
void hg_scenario_add(struct hg_scenario *scenario, struct hg_track *track, enum hg_dir dir,
		     const struct hg_captured_packet *packet);
/* Once it is whole: removes the tracks that were not admitted. */
void hg_scenario_prune(struct hg_scenario *scenario);
