/* The model is all that the dashboard knows, rebuilt from records alone. It does no I/O and reads no clock.
 * What it returns is valid until the next record or reset. Names, rules and texts are untrusted. */
#pragma once

#include "captures/record.h"
#include "decoders/schema/catalog.h"
#include "filters/tracker.h"
#include "store/pings.h"

enum {
	HG_MODEL_PLAYERS = 4096,
	HG_MODEL_GONE_PLAYERS = 16,
	HG_MODEL_SECONDS = 120,
	/* The histories are shared by all players, and drop their oldest entries when they are full. */
	HG_MODEL_PACKETS = 100000,
	HG_MODEL_PACKET_BYTES = 64 << 20,
	HG_MODEL_CHAT_LINES = 2000,
	HG_MODEL_FINDINGS = 2000,
};

struct hg_model_traffic {
	uint64_t packets[2], bytes[2]; /* by direction, as they were on the wire */
};

struct hg_model_player {
	uint64_t id;
	struct hg_conn *conn; /* its name, ip, build, schema and shadow */
	bool is_gone, is_muted, is_recorded;
	bool is_marked; /* by the user, for an action */

	/* From its statistics records, or counted from its packets while there is none. */
	struct hg_model_traffic traffic;
	uint64_t rule_hits, findings;
	int64_t ping_us[HG_PING_KINDS];          /* the latest, or -1 */
	double bytes_per_s[2][HG_MODEL_SECONDS]; /* by direction; the latest whole second is last */

	/* By a packet's place in conn->schema->packets. NULL before the first. Snapshots do not count. */
	struct hg_model_traffic *by_type;
};

/* A packet in the history. The packets of a snapshot are not kept. */
struct hg_model_packet {
	uint64_t player;
	int64_t time_us;
	enum hg_dir dir;
	uint32_t stream;
	int32_t id;
	const struct hg_schema *schema;    /* or NULL */
	const struct hg_packet_type *type; /* or NULL */
	enum hg_verdict verdict;
	const char *rule; /* or NULL */
	bool injected, is_undecoded;
	struct hg_span frame, out; /* out is empty unless it was edited */
};

struct hg_model_chat {
	uint64_t player;
	int64_t time_us;
	enum hg_dir dir; /* the player said it, or was shown it */
	enum hg_verdict verdict;
	char *name, *text, *became, *rule; /* the last two may be NULL */
};

struct hg_model_finding {
	uint64_t player;
	char *name;
	struct hg_finding finding; /* as it was raised; the player's shadow counts its repeats */
};

struct hg_model {
	const struct hg_catalog *catalog; /* with the schemas that records brought */
	uint64_t generation;              /* rises when the catalog changes, and at a reset */
	int64_t now_us;                   /* of the latest record or hg_model_advance() */
	uint64_t lost;                    /* how many records the gap records report as lost */
	struct hg_model_player **players; /* by rising id */
	size_t player_count;

	/* Each history is numbered from 0 on, without reuse, and holds those from `first` to before `end`. */
	struct hg_model_range {
		uint64_t first, end;
	} packets, chat, findings;

	struct hg_model_private *priv; /* private */
};

/* The catalog outlives it. */
struct hg_model *hg_model_new(const struct hg_catalog *catalog);
void hg_model_free(struct hg_model *model);

void hg_model_apply(struct hg_model *model, const struct hg_record *record);
/* Time has passed without a record. */
void hg_model_advance(struct hg_model *model, int64_t now_us);
/* Forgets the players and the histories, but not the schemas. */
void hg_model_reset(struct hg_model *model);
/* Adds a copy of a finding, unless the model has it. A seek needs this for the findings that were raised
 * before the snapshot that it starts from. */
void hg_model_add_finding(struct hg_model *model, const struct hg_model_finding *finding);

/* These give NULL if there is none. */
struct hg_model_player *hg_model_player(const struct hg_model *model, uint64_t id);
const struct hg_model_packet *hg_model_packet(const struct hg_model *model, uint64_t number);
const struct hg_model_chat *hg_model_chat(const struct hg_model *model, uint64_t number);
const struct hg_model_finding *hg_model_finding(const struct hg_model *model, uint64_t number);

/* Decodes a kept packet, as a watcher would have seen it. Valid until the next call. False if its player is
 * no longer known. */
bool hg_model_decode(struct hg_model *model, const struct hg_model_packet *kept, struct hg_packet *out);
