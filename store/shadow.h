/* A shadow: what one player's client has been told, rebuilt from the packets that were delivered. It does no
 * I/O and reads no clock. Nonsense in a packet becomes a finding, never a failure.
 *
 * It is made of parts (store/part.h), each with a header of its own for reading it. */
#pragma once

#include "base/blob.h"
#include "base/working_set.h"
#include "decoders/schema/support.h"
#include "decoders/value.h"

/* What the shadows of one thread share: resolved names, and content that many players hold. */
struct hg_shadows;

struct hg_shadow_limits {
	size_t entities;      /* of one shadow */
	size_t sections;      /* of one shadow */
	size_t content_bytes; /* sections and tables, of all of a thread's shadows together */
};

#define HG_SHADOW_LIMITS_DEFAULT                                                                             \
	{                                                                                                    \
		16384, 65536, (size_t)512 << 20                                                              \
	}

struct hg_shadows *hg_shadows_new(const struct hg_shadow_limits *limits);
void hg_shadows_limit(struct hg_shadows *shadows, const struct hg_shadow_limits *limits);
/* After its shadows. */
void hg_shadows_free(struct hg_shadows *shadows);

struct hg_shadow {
	struct hg_shadows *common;
	const struct hg_schema *schema;
	const struct hg_shadow_limits *limits;
	void *user;
	int64_t now_us; /* Unix time of the latest packet or tick */
	/* It has seen this world from its JoinWorld on. Otherwise it began in mid-game or from a snapshot
	 * without history, and must not find fault with what it has not seen. */
	bool saw_join;
	/* A snapshot is being applied: nothing is a finding, an event or history. */
	bool restoring;

	struct hg_findings *findings;
	struct hg_tables *tables;
	struct hg_entities *entities;
	struct hg_terrain *terrain;
	struct hg_player *player;
	struct hg_pings *pings;

	/* private */
	const struct hg_dispatch *dispatch;
	int64_t ticked_us;
};

/* The schema outlives the shadows that are common to it. */
struct hg_shadow *hg_shadow_new(struct hg_shadows *common, const struct hg_schema *schema, void *user);
void hg_shadow_free(struct hg_shadow *shadow);
/* Adds what every packet of play touches first. */
void hg_shadow_keep_warm(const struct hg_shadow *shadow, struct hg_working_set *set);

/* One packet that decodes. */
struct hg_observed_packet {
	const struct hg_packet_type *type;
	enum hg_dir dir;
	struct hg_view view;
	struct hg_span payload;         /* the view's bytes, perhaps with trailing ones */
	struct hg_span deflated;        /* the zstd bytes that the payload came as, or empty */
	struct hg_shareable *shareable; /* the same bytes, or NULL */
	/* NULL, or where hg_tables_index_new() of the view is. The store may take that and leave NULL. */
	void **table_index;
	int64_t time_us;
	bool is_snapshot;
	const char *rule; /* what dropped the packet, if it was withheld */
};

/* Whether any part has a use for this packet type. */
bool hg_shadow_wants(const struct hg_packet_type *type);
/* Reports each part of the store that reads what the schema lacks. */
void hg_shadow_check_support(struct hg_support *support);
void hg_shadow_apply(struct hg_shadow *shadow, const struct hg_observed_packet *packet);
/* A packet that was not delivered, so that the shadow can say why something is missing. */
void hg_shadow_withheld(struct hg_shadow *shadow, const struct hg_observed_packet *packet);
/* A packet of this type was delivered, or may have been, but could not be read. */
void hg_shadow_missed(struct hg_shadow *shadow, const struct hg_packet_type *type);
/* Moves the shadow's clock, as each packet does. The parts are ticked at most four times a second. */
void hg_shadow_tick(struct hg_shadow *shadow, int64_t now_us);

/* Gives the packets that rebuild its present state, but not its history (store/history.h), in a new shadow of
 * the same schema. The bytes are valid for the call. They are the payload, or if it is deflated already, the
 * frame's body. If a blob has them, it is given too, for a caller that would rather hold it than copy. */
typedef void hg_snapshot_fn(void *user, const struct hg_packet_type *type, enum hg_dir dir,
			    struct hg_span bytes, bool is_deflated, struct hg_blob *blob);
void hg_shadow_snapshot(const struct hg_shadow *shadow, hg_snapshot_fn *emit, void *user);
