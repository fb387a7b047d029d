#include "store/terrain/section_data.h"

#include <sys/queue.h>

#include "base/alloc.h"

/* One worker caches CACHE_BYTES of inflated sections. */
enum { CACHE_BYTES = 16 << 20, MAX_PAYLOAD_BYTES = 1 << 20 };

struct section_data {
	struct hg_packed *packed;
	uint32_t last_pair;
	/* The rest is for data that lies in a compressed packet. */
	const struct hg_packet_type *packet;
	struct cache *cache;
	uint32_t data_at, data_bytes;
	uint8_t *data; /* while it is in the cache */
	TAILQ_ENTRY(section_data) entry;
};

struct cache {
	struct hg_codec *codec;
	TAILQ_HEAD(, section_data) by_age;
	size_t bytes;
};

static void *make_cache(void)
{
	struct cache *cache = HG_NEW(struct cache);

	TAILQ_INIT(&cache->by_age);
	return cache;
}

static void uncache(struct section_data *plane)
{
	TAILQ_REMOVE(&plane->cache->by_age, plane, entry);
	plane->cache->bytes -= plane->data_bytes;
	free(plane->data);
	plane->data = NULL;
}

static void free_section_data(void *derived)
{
	struct section_data *plane = derived;

	if (plane->data)
		uncache(plane);
	hg_packed_free(plane->packed);
	free(plane);
}

struct hg_content *hg_section_data_hold(struct hg_shadows *shadows, enum hg_plane_kind kind,
					struct hg_span data, const struct hg_observed_packet *packet,
					bool *is_new)
{
	static const struct hg_per_thread cache_key = { make_cache, free };
	static const char plain_kinds[HG_PLANES];
	struct hg_contents *contents = hg_shadows_contents(shadows);
	bool deflated = packet && packet->deflated.len && packet->deflated.len < data.len &&
			packet->payload.len <= MAX_PAYLOAD_BYTES &&
			(uintptr_t)data.p - (uintptr_t)packet->payload.p < packet->payload.len;
	struct hg_content *content = deflated ? hg_content_hold_deflated(contents, packet)
					      : hg_content_hold(contents, &plain_kinds[kind], data);

	*is_new = content && !content->derived;
	if (!*is_new)
		return content;

	struct section_data *plane = HG_NEW(struct section_data);

	plane->packed = hg_packed_new(kind, data);
	if (deflated) {
		plane->packet = packet->type;
		plane->cache = hg_shadows_state(shadows, &cache_key);
		plane->cache->codec = hg_shadows_codec(shadows);
		plane->data_at = data.p - packet->payload.p;
		plane->data_bytes = data.len;
	}
	hg_content_derive(contents, content, plane, sizeof *plane + plane->packed->bytes, free_section_data);
	return content;
}

const struct hg_packed *hg_section_data_packed(const struct hg_content *content)
{
	return content ? ((const struct section_data *)content->derived)->packed : NULL;
}

const uint8_t *hg_section_data_data(const struct hg_content *content)
{
	if (!content)
		return NULL;

	struct section_data *plane = content->derived;
	struct cache *cache = plane->cache;
	struct hg_span payload;
	struct hg_error err;

	if (!plane->packet)
		return content->bytes.p;
	if (plane->data)
		return plane->data;
	/* These very bytes have inflated before, so only a lack of memory can stop them. */
	if (hg_codec_inflate(cache->codec, plane->packet, content->bytes, MAX_PAYLOAD_BYTES, &payload, &err))
		abort();
	while (cache->bytes + plane->data_bytes > CACHE_BYTES)
		uncache(TAILQ_FIRST(&cache->by_age));
	plane->data =
		memcpy(hg_resize(NULL, 1, plane->data_bytes), payload.p + plane->data_at, plane->data_bytes);
	cache->bytes += plane->data_bytes;
	TAILQ_INSERT_TAIL(&cache->by_age, plane, entry);
	return plane->data;
}

const struct hg_packet_type *hg_section_data_packet(const struct hg_content *content)
{
	return ((const struct section_data *)content->derived)->packet;
}

uint32_t *hg_section_data_last_pair(const struct hg_content *content)
{
	return &((struct section_data *)content->derived)->last_pair;
}
