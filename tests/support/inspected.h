/* An inspector with one connection, whose sink keeps what comes out. For unit tests of adapters. */
#pragma once

#include "decoders/codec.h"
#include "filters/inspector.h"

struct inspected {
	struct hg_inspector *inspector;
	struct hg_chain *chain;
	struct hg_conn *conn;
	const struct hg_schema *schema;
	struct hg_codec *codec;
	int64_t now_us;

	struct hg_buf frame;     /* the latest that inspected_frame() made */
	struct hg_buf out[2];    /* every byte delivered, by direction */
	struct hg_buf delivered; /* a line for each packet: its name and its JSON */
	char kick_reason[256], kick_cause[768];
};

/* The bundled schemas, loaded once. */
const struct hg_catalog *test_catalog(void);

/* json gives the fields that differ from the defaults, with ' for ". */
struct hg_value *test_value(struct hg_arena *arena, const struct hg_packet_type *type, const char *json);

/* options may be NULL. The connection has yet to send Connect. */
void inspected_init(struct inspected *it, int32_t build, const struct hg_inspector_options *options);
/* Takes Alice into the world, and forgets what that delivered. */
void inspected_join(struct inspected *it);
/* Frees the connection early, for what must outlive it. */
void inspected_close(struct inspected *it);
void inspected_fini(struct inspected *it);

struct hg_span inspected_frame(struct inspected *it, const char *name, const char *json);
/* Feeds a packet the way it travels. Returns the lines of what that delivered. */
const char *inspected_send(struct inspected *it, const char *name, const char *json);
const char *inspected_feed(struct inspected *it, enum hg_dir dir, struct hg_span bytes);
