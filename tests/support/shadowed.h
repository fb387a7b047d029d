/* A shadow to feed packets to, for unit tests. */
#pragma once

#include "store/findings.h"

struct shadowed {
	struct hg_shadows *common;
	struct hg_shadow *shadow;
	const struct hg_schema *schema;
	int64_t now_us; /* of the next packet */
	bool deflates;  /* compressed packets come with their zstd bytes, as from the wire */
	struct hg_buf text;
};

/* limits may be NULL. It has seen nothing yet. */
void shadowed_init(struct shadowed *it, int32_t build, const struct hg_shadow_limits *limits);
void shadowed_fini(struct shadowed *it);

/* The JSON gives the fields that differ from the defaults, with ' for ". */
void shadowed_apply(struct shadowed *it, const char *packet, const char *json, ...) HG_PRINTF(3);
void shadowed_withhold(struct shadowed *it, const char *rule, const char *packet, const char *json);
/* Lets time pass, with a tick every 100 ms. */
void shadowed_wait(struct shadowed *it, int64_t ms);

/* The components are JSON, with commas between. */
void shadowed_update(struct shadowed *it, int32_t id, const char *components);
/* Sends a stat table in which 3 is Health, from 0 to 100 and at first 80. Then the player joins a world as
 * entity 1, at 0, 100, 0, and is ready. */
void shadowed_join(struct shadowed *it);

/* Both are valid until the next call. The state is compact JSON, with ' for ". */
const char *shadowed_state(struct shadowed *it);
const char *shadowed_why(struct shadowed *it, const char *subject);
/* The kinds found so far, with a space after each. Valid until the next call. */
const char *shadowed_findings(struct shadowed *it);
/* A new shadow, made from a snapshot of this one, each packet of which must decode. The caller frees it. */
struct hg_shadow *shadow_rebuilt(const struct hg_shadow *shadow);
/* An encoded packet: delivered, or withheld by the rule unless that is NULL. */
void shadowed_show(struct shadowed *it, const char *rule, const struct hg_packet_type *type,
		   struct hg_span payload);
