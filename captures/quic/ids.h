/* Connection ids: those of one direction of a connection, and an index of everyone's. */
#pragma once

#include "base/table.h"
#include "captures/quic/packet.h"
#include "decoders/schema/schema.h"

/* Beyond so many, the oldest is forgotten. */
enum { HG_QUIC_MAX_IDS = 16 };

/* The ids that packets of one direction may be sent to. Set owner and dir, and zero the rest. */
struct hg_quic_ids {
	void *owner;
	enum hg_dir dir;

	/* private */
	size_t added, usual_len;
	struct hg_quic_id {
		uint8_t len, bytes[HG_QUIC_MAX_ID_BYTES];
	} ring[HG_QUIC_MAX_IDS];
};

/* Zeroed, it is empty. Of connections that share an id, it has the latest. */
struct hg_quic_id_index {
	struct hg_table table;
	size_t count_by_len[HG_QUIC_MAX_ID_BYTES + 1];
};

/* is_usual says that short headers start out with this id, which may be empty. */
void hg_quic_ids_add(struct hg_quic_ids *ids, struct hg_quic_id_index *index, struct hg_span id,
		     bool is_usual);
/* Takes them out of the index. */
void hg_quic_ids_withdraw(struct hg_quic_ids *ids, struct hg_quic_id_index *index);

/* These take bytes that start with a packet, of either header form. An empty id matches nothing. */
bool hg_quic_ids_match(const struct hg_quic_ids *ids, struct hg_span packet);
struct hg_quic_ids *hg_quic_ids_find(const struct hg_quic_id_index *index, struct hg_span packet);
/* How long the id in a short header is: as the one that matches, or else as usual. */
size_t hg_quic_ids_length(const struct hg_quic_ids *ids, struct hg_span packet);
