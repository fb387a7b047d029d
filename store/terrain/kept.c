#include "store/terrain/kept.h"

#include <sys/queue.h>

#include "base/alloc.h"

enum { CACHE_BYTES = 16 << 20, MAX_PAYLOAD_BYTES = 1 << 20 };

struct kept {
	struct hg_packed *packed;
	/* The rest is for data that lies in a compressed packet. */
	const struct hg_packet_type *packet;
	struct cache *cache;
	uint32_t data_at, data_bytes;
	uint8_t *data; /* while it is in the cache */
	TAILQ_ENTRY(kept) entry;
};

struct cache {
	struct hg_codec *codec;
	TAILQ_HEAD(, kept) by_age;
	size_t bytes;
};

static void *make_cache(void)
{
	struct cache *cache = HG_NEW(struct cache);

	TAILQ_INIT(&cache->by_age);
	return cache;
}

static void uncache(struct kept *kept)
{
	TAILQ_REMOVE(&kept->cache->by_age, kept, entry);
	kept->cache->bytes -= kept->data_bytes;
	free(kept->data);
	kept->data = NULL;
}

static void free_kept(void *derived)
{
	struct kept *kept = derived;

	if (kept->data)
		uncache(kept);
	hg_packed_free(kept->packed);
	free(kept);
}

struct hg_content *hg_kept_hold(struct hg_shadows *shadows, enum hg_plane_kind kind, struct hg_span data,
				const struct hg_observed_packet *packet, bool *is_new)
{
	static const struct hg_per_thread cache_key = { make_cache, free };
	static const char plain_kinds[HG_PLANES];
	struct hg_contents *contents = hg_shadows_contents(shadows);
	bool deflated = packet && packet->deflated.len && packet->deflated.len < data.len &&
			packet->payload.len <= MAX_PAYLOAD_BYTES &&
			(uintptr_t)data.p - (uintptr_t)packet->payload.p < packet->payload.len;
	struct hg_content *content = deflated ? hg_content_hold(contents, packet->type, packet->deflated)
					      : hg_content_hold(contents, &plain_kinds[kind], data);

	*is_new = content && !content->derived;
	if (!*is_new)
		return content;

	struct kept *kept = HG_NEW(struct kept);

	kept->packed = hg_packed_new(kind, data);
	if (deflated) {
		kept->packet = packet->type;
		kept->cache = hg_shadows_state(shadows, &cache_key);
		kept->cache->codec = hg_shadows_codec(shadows);
		kept->data_at = data.p - packet->payload.p;
		kept->data_bytes = data.len;
	}
	hg_content_derive(contents, content, kept, sizeof *kept + kept->packed->bytes, free_kept);
	return content;
}

const struct hg_packed *hg_kept_packed(const struct hg_content *content)
{
	return content ? ((const struct kept *)content->derived)->packed : NULL;
}

const uint8_t *hg_kept_data(const struct hg_content *content)
{
	if (!content)
		return NULL;

	struct kept *kept = content->derived;
	struct cache *cache = kept->cache;
	struct hg_span payload;
	struct hg_error err;

	if (!kept->packet)
		return content->bytes.p;
	if (kept->data)
		return kept->data;
	/* These very bytes have inflated before, so only a lack of memory can stop them. */
	if (hg_codec_inflate(cache->codec, kept->packet, content->bytes, MAX_PAYLOAD_BYTES, &payload, &err))
		abort();
	while (cache->bytes + kept->data_bytes > CACHE_BYTES)
		uncache(TAILQ_FIRST(&cache->by_age));
	kept->data =
		memcpy(hg_resize(NULL, 1, kept->data_bytes), payload.p + kept->data_at, kept->data_bytes);
	cache->bytes += kept->data_bytes;
	TAILQ_INSERT_TAIL(&cache->by_age, kept, entry);
	return kept->data;
}

const struct hg_packet_type *hg_kept_packet(const struct hg_content *content)
{
	return ((const struct kept *)content->derived)->packet;
}
