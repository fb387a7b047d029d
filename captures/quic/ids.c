#include "captures/quic/ids.h"

static struct hg_span span_of(const struct hg_quic_id *id)
{
	return hg_span(id->bytes, id->len);
}

static size_t count_of(const struct hg_quic_ids *ids)
{
	return HG_MIN(ids->added, HG_QUIC_MAX_IDS);
}

static bool has(const struct hg_quic_ids *ids, struct hg_span id)
{
	for (size_t i = 0; i < count_of(ids); i++)
		if (hg_span_equal(span_of(&ids->ring[i]), id))
			return true;
	return false;
}

static void unlist(struct hg_quic_id_index *index, struct hg_span id)
{
	if (hg_table_remove(&index->table, id))
		index->count_by_len[id.len]--;
}

static void withdraw(const struct hg_quic_ids *ids, struct hg_quic_id_index *index,
		     const struct hg_quic_id *id)
{
	if (id->len && hg_table_get(&index->table, span_of(id)) == ids)
		unlist(index, span_of(id));
}

void hg_quic_ids_add(struct hg_quic_ids *ids, struct hg_quic_id_index *index, struct hg_span id,
		     bool is_usual)
{
	if (is_usual)
		ids->usual_len = id.len;
	if (!id.len || has(ids, id))
		return;

	struct hg_quic_id *slot = &ids->ring[ids->added++ % HG_QUIC_MAX_IDS];

	withdraw(ids, index, slot);
	unlist(index, id);
	slot->len = (uint8_t)id.len;
	memcpy(slot->bytes, id.p, id.len);
	hg_table_put(&index->table, span_of(slot), ids);
	index->count_by_len[id.len]++;
}

void hg_quic_ids_withdraw(struct hg_quic_ids *ids, struct hg_quic_id_index *index)
{
	for (size_t i = 0; i < count_of(ids); i++)
		withdraw(ids, index, &ids->ring[i]);
}

static size_t matching_length(const struct hg_quic_ids *ids, struct hg_span packet)
{
	for (const struct hg_quic_id *id = ids->ring; id < ids->ring + count_of(ids); id++)
		if (id->len < packet.len && !memcmp(id->bytes, packet.p + 1, id->len))
			return id->len;
	return 0;
}

bool hg_quic_ids_match(const struct hg_quic_ids *ids, struct hg_span packet)
{
	struct hg_quic_long header;

	return hg_quic_long_parse(packet, &header) ? has(ids, header.to_id)
						   : matching_length(ids, packet) > 0;
}

struct hg_quic_ids *hg_quic_ids_find(const struct hg_quic_id_index *index, struct hg_span packet)
{
	struct hg_quic_ids *ids = NULL;
	struct hg_quic_long header;

	if (hg_quic_long_parse(packet, &header))
		return hg_table_get(&index->table, header.to_id);
	for (size_t len = HG_QUIC_MAX_ID_BYTES; len && !ids; len--)
		if (index->count_by_len[len] && len < packet.len)
			ids = hg_table_get(&index->table, hg_span(packet.p + 1, len));
	return ids;
}

size_t hg_quic_ids_length(const struct hg_quic_ids *ids, struct hg_span packet)
{
	size_t len = matching_length(ids, packet);

	return len ? len : ids->usual_len;
}
