/* A packet on its way through the chain. It and all that it points to are valid for one call. */
#pragma once

#include "decoders/value.h"

enum hg_verdict { HG_PASS, HG_EDIT, HG_DROP, HG_KICK };

/* The `rule` of a login packet that the gateway answered itself. */
#define HG_RULE_LOGIN "(login)"

struct hg_packet {
	struct hg_conn *conn;
	enum hg_dir dir;
	int64_t stream;
	int32_t id;
	const struct hg_packet_type *type; /* NULL for an unknown id or build */
	const char *error;                 /* why it is not decoded, or NULL */
	bool injected;                     /* made by a gateway, not by a peer */
	bool recorded;                     /* it comes from a recording */
	bool snapshot;                     /* part of one: only for a watcher that asks */

	struct hg_span frame; /* as it came. This, `payload` and `out` may hold secrets; the views never do */
	struct hg_span payload;  /* as it came, uncompressed if that can be done */
	size_t size;             /* of its payload as it came, uncompressed */
	size_t unread_bytes;     /* of a body that was relayed in pieces and that `frame` therefore lacks */
	struct hg_view original; /* as it came; absent if it was not decoded */
	struct hg_view view;     /* with the edits so far */
	/* For watchers that keep the body of `frame`: see base/blob.h. Only a server's compressed packet has
	 * it. */
	struct hg_shareable *shareable;

	enum hg_verdict verdict;
	const char *rule;   /* the label of what gave the verdict, or NULL. A filter may set it */
	unsigned effects;   /* that it set off: see filters/moderation/moderation.h */
	struct hg_span out; /* for watchers: the frame that leaves, if one does */

	/* private */
	struct hg_value *edit;
	struct hg_view unmasked; /* `view`, with its secrets */
};

/* For a filter: the packet as a value to change. The changes take effect when the filter returns, or
 * calls hg_packet_commit(). NULL for a protected packet, which the value calls take as "do nothing". */
struct hg_value *hg_packet_edit(struct hg_packet *packet);
/* Brings `view` up to date with the edits. False if they gave something that the peer would hang up on;
 * the packet is then dropped, since its unedited form is what the filter did not want to pass. */
bool hg_packet_commit(struct hg_packet *packet);

/* One of the packet's views, fit to be logged, recorded or shown: without what its type's `privacy` names.
 * It is the same view if there is nothing to hide. */
struct hg_view hg_packet_shown(const struct hg_packet *packet, struct hg_view view);

/* The same for its payload as it came. Nothing where a secret in it could not be found and masked. */
struct hg_span hg_packet_shown_bytes(const struct hg_packet *packet);

/* The connection depends on these, so no filter can drop or edit them: every packet of a type, or the
 * one that carries an acknowledgement. */
bool hg_packet_type_is_protected(const struct hg_packet_type *type);
bool hg_packet_is_protected(const struct hg_packet *packet);

/* Only a field tells whether a packet of this type carries an acknowledgement. */
bool hg_packet_type_may_acknowledge(const struct hg_packet_type *type);

/* The schema has no layout for it. It has an `error` and no views, but its sender is not at fault. */
static inline bool hg_packet_is_opaque(const struct hg_packet *packet)
{
	return packet->type && packet->type->opaque && packet->type->travels[packet->dir];
}

static inline enum hg_role hg_packet_role(const struct hg_packet *packet)
{
	return packet->type && !packet->error ? packet->type->role : HG_ROLE_NONE;
}

static inline bool hg_packet_is_delivered(const struct hg_packet *packet)
{
	return packet->verdict == HG_PASS || packet->verdict == HG_EDIT;
}

static inline const char *hg_packet_name(const struct hg_packet *packet)
{
	return packet->type ? packet->type->name : "packet";
}

static inline const char *hg_verdict_name(enum hg_verdict verdict)
{
	return (const char *[]){ "pass", "edit", "drop", "kick" }[verdict];
}

/* As in a layout file. */
static inline const char *hg_dir_name(enum hg_dir dir)
{
	return dir == HG_INBOUND ? "to_server" : "to_client";
}
