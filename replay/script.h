/* What a replay plays. A script has a part for each captured connection, and a part has a cue for each
 * packet that the player chose to send. What the client sent in answer to its server is left out. */
#pragma once

#include "base/text.h"
#include "replay/answers.h"

enum { HG_REPLAY_MAX_CLIENTS = 1024, HG_SCRIPT_MAX_BYTES = 256 << 20 };

struct hg_cue {
	int64_t time_us;
	const struct hg_packet_type *type; /* NULL for an unknown id */
	struct hg_span frame;
	bool is_voice; /* it travels on an extra stream */
};

struct hg_part {
	uint64_t number;
	const struct hg_schema *schema; /* outlives the script */

	/* For the caller to fill in. Where they stay empty, the replay makes up a player. */
	char name[64];
	uint8_t uuid[HG_UUID_BYTES];
	int32_t crc, build; /* at first the schema's */

	int64_t first_us, entered_us, last_us;
	bool has_login; /* otherwise it begins in mid-game */
	bool admitted;  /* it got past the login, so there is something to play */
	struct hg_cue *cues;
	size_t cue_count;
	uint64_t secrets; /* packets that were left out because they hold one */
	/* How the client described itself, for the live login to borrow from. Each may be absent. */
	struct hg_view connect, skin, view_radius, goodbye;
	struct hg_answers answers;

	/* private */
	const struct hg_packet_type *view_radius_type;
	bool entered;
};

/* Zeroed, it is empty. */
struct hg_script {
	struct hg_part **parts;
	size_t part_count;
	bool is_too_big; /* it has passed one of the limits above, and is incomplete */

	/* private */
	struct hg_arena arena;
	size_t bytes;
};

/* One packet of a capture. It is copied. */
struct hg_scripted {
	int64_t time_us, stream;
	const struct hg_packet_type *type; /* NULL for an unknown id */
	struct hg_view view;               /* absent if it does not decode */
	struct hg_span frame;              /* a client's, to be sent; empty if a filter stopped it */
	bool is_secret;                    /* it holds a password or a token, or the mask of one */
};

void hg_script_fini(struct hg_script *script);
/* NULL if the script is too big. */
struct hg_part *hg_script_add_part(struct hg_script *script, uint64_t number, const struct hg_schema *schema,
				   int64_t time_us);
void hg_script_add(struct hg_script *script, struct hg_part *part, enum hg_dir dir,
		   const struct hg_scripted *packet);
/* Once it is whole: removes the parts that were not admitted. */
void hg_script_prune(struct hg_script *script);
