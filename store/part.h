/* For the parts of a shadow: how one is fed, how it finds fields, and how it writes a snapshot. */
#pragma once

#include <jansson.h>

#include "decoders/codec.h"
#include "decoders/schema/support.h"
#include "store/shadow.h"

typedef void hg_handler_fn(struct hg_shadow *shadow, const struct hg_observed_packet *packet);

struct hg_handler {
	const char *packet;   /* its name, which a build may lack; NULL ends the list */
	hg_handler_fn *apply; /* either may be NULL */
	hg_handler_fn *withheld;
	const char *needs; /* what they read, as hg_support_need() takes it, so that a schema without it is
			      warned of */
};

struct hg_snapshot;

/* Parts are made, fed and written in the order of the declarations below, and freed in reverse, except that
 * the entities go first. Each keeps its state in its own field of the shadow. */
struct hg_shadow_part {
	const char *name; /* for the operator */
	void (*init)(struct hg_shadow *shadow);
	void (*fini)(struct hg_shadow *shadow);
	const struct hg_handler *handlers;
	void (*tick)(struct hg_shadow *shadow); /* optional; every 250 ms while there is traffic */
	void (*snapshot)(const struct hg_shadow *shadow, struct hg_snapshot *snapshot); /* optional */
	/* Optional. One of its packets could not be read, so it no longer knows all that the client does. */
	void (*missed)(struct hg_shadow *shadow, const struct hg_packet_type *type);
};

extern const struct hg_shadow_part hg_tables_part, hg_entities_part, hg_terrain_part, hg_player_part,
	hg_pings_part;

/* What a part works out once for each schema and thread, such as its fields. `make` fills in `bytes` of
 * zeroed memory, and may allocate in the arena. The key's address is what names it. */
struct hg_per_schema {
	size_t bytes;
	void (*make)(void *memory, const struct hg_schema *schema, struct hg_arena *arena);
};

/* This searches a list, so a part calls it once when it is made, and keeps the result. */
const void *hg_shadow_resolved(const struct hg_shadow *shadow, const struct hg_per_schema *key);
/* "Type.field", or NULL if this build lacks it, which views take for absent. */
const struct hg_field *hg_schema_field(const struct hg_schema *schema, const char *name);

/* What a part keeps once for each thread, made on first use and freed with the hg_shadows, after its shadows.
 */
struct hg_per_thread {
	void *(*make)(void);
	void (*free)(void *state);
};

void *hg_shadows_state(struct hg_shadows *shadows, const struct hg_per_thread *key);
struct hg_contents *hg_shadows_contents(struct hg_shadows *shadows);
/* The store has a codec of its own, because the inspector's holds the present packet. */
struct hg_codec *hg_shadows_codec(struct hg_shadows *shadows);

/* The shadow calls these before and after its parts write. Finishing ends the last packet and frees the
 * snapshot. */
struct hg_snapshot *hg_snapshot_new(const struct hg_shadow *shadow, hg_snapshot_fn *emit, void *user);
void hg_snapshot_finish(struct hg_snapshot *snapshot);
/* Begins a packet of a snapshot, and ends the one before. NULL, which the value calls take, if this build
 * lacks it. Keep each under a few MiB. */
struct hg_value *hg_snapshot_begin(struct hg_snapshot *snapshot, const char *packet);
/* A packet for both directions goes to the player, unless this is called after it was begun. */
void hg_snapshot_from_player(struct hg_snapshot *snapshot);
/* Ends the packet. If it is a compressed one, its frame is appended, for hg_snapshot_add() to use later. */
void hg_snapshot_keep(struct hg_snapshot *snapshot, struct hg_buf *frame);
/* A compressed packet, by the body of its frame. */
void hg_snapshot_add(struct hg_snapshot *snapshot, const struct hg_packet_type *type, struct hg_span body);
/* The same for a body that is kept as a content (store/content.h). */
struct hg_content;
void hg_snapshot_add_content(struct hg_snapshot *snapshot, const struct hg_packet_type *type,
			     const struct hg_content *body);

/* The parts that have a history (store/history.h) add their keys to its object, and read them back. */
void hg_entities_save_history(const struct hg_shadow *shadow, json_t *history);
void hg_entities_restore_history(struct hg_shadow *shadow, const json_t *history);
void hg_terrain_save_history(const struct hg_shadow *shadow, json_t *history);
void hg_terrain_restore_history(struct hg_shadow *shadow, const json_t *history);
