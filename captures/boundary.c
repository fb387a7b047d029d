#include "captures/boundary.h"

#include "decoders/wire.h"

enum {
	CONNECT_PROOF_BYTES = 24,
	MAX_BUILD = 100000,
	RUN_FRAMES = 3,
	RUN_BODY_BYTES = 16, /* empty frames alone are too like other data */
	MAX_RUN_FRAMES = 32,
	MAX_INFLATED_BYTES = 256 << 10,
	TRIM_BYTES = 64 << 10,
	KEEP_BYTES = 256 << 10,
};

/* The body is as much as there is. */
static struct hg_frame frame_at(struct hg_span bytes)
{
	struct hg_frame frame = { .length = hg_load_i32(bytes.p), .id = hg_load_i32(bytes.p + 4) };

	frame.body = hg_span_skip(bytes, HG_FRAME_HEADER_BYTES);
	frame.body.len = HG_MIN(frame.body.len, (uint32_t)frame.length);
	return frame;
}

enum hg_err hg_boundary_is_connect(const struct hg_catalog *catalog, struct hg_span start)
{
	if (start.len < CONNECT_PROOF_BYTES)
		return HG_MORE;

	struct hg_frame frame = frame_at(start);
	int32_t crc, build;

	if (!hg_connect_peek(&frame, &crc, &build) || frame.length < 0 || frame.length > UINT16_MAX)
		return HG_MALFORMED;
	if (hg_catalog_by_crc(catalog, crc))
		return HG_OK;
	return crc && build >= catalog->schemas[0]->build && build < MAX_BUILD ? HG_OK : HG_MALFORMED;
}

static const struct hg_packet_type *plausible_type(const struct hg_schema *schema, enum hg_dir dir,
						   const struct hg_frame *frame)
{
	const struct hg_packet_type *packet = hg_schema_packet(schema, frame->id);
	uint32_t len = frame->length;

	if (!packet || !packet->travels[dir] || packet->role == HG_ROLE_CONNECT || len > packet->max_bytes)
		return NULL;
	if (packet->opaque)
		return packet;
	if (packet->compressed)
		return len ? packet : NULL;
	return (packet->type->fixed ? len == packet->type->size : len >= packet->type->size) ? packet : NULL;
}

static bool all_decode(struct hg_codec *codec, const struct hg_schema *schema, struct hg_span run)
{
	while (run.len) {
		struct hg_frame frame = frame_at(run);
		const struct hg_packet_type *packet = hg_schema_packet(schema, frame.id);
		struct hg_span payload;
		struct hg_view view;
		struct hg_error err;
		enum hg_err result =
			hg_codec_inflate(codec, packet, frame.body, MAX_INFLATED_BYTES, &payload, &err);

		/* One that is too large to try has at least the header of a zstd frame. */
		if (result == HG_MALFORMED ||
		    (!result && !packet->opaque && hg_codec_check(codec, packet->type, payload, &view, &err)))
			return false;
		run = hg_span_skip(run, HG_FRAME_HEADER_BYTES + frame.body.len);
	}
	return true;
}

static enum hg_err judge_run(const struct hg_boundary_query *query, const struct hg_schema *schema,
			     enum hg_dir dir, struct hg_span bytes)
{
	bool shows_dir = query->is_known;
	size_t at = 0, body_bytes = 0;

	for (size_t count = 1; count <= MAX_RUN_FRAMES; count++) {
		if (bytes.len - at < HG_FRAME_HEADER_BYTES)
			return HG_MORE;

		struct hg_frame frame = frame_at(hg_span_skip(bytes, at));
		const struct hg_packet_type *packet = plausible_type(schema, dir, &frame);

		if (!packet)
			return HG_MALFORMED;
		if (frame.body.len < (size_t)frame.length)
			return HG_MORE;
		at += HG_FRAME_HEADER_BYTES + frame.body.len;
		body_bytes += frame.body.len;
		shows_dir |= !packet->travels[!dir];

		/* Senders write whole frames, so one that ends with its segment is hardly chance. */
		if ((query->is_known && at == bytes.len && body_bytes) ||
		    (count >= RUN_FRAMES && body_bytes >= RUN_BODY_BYTES && shows_dir))
			return all_decode(query->codec, schema, hg_span(bytes.p, at)) ? HG_OK : HG_MALFORMED;
	}
	return HG_MALFORMED;
}

static enum hg_err judge(struct hg_boundary_query *query, struct hg_span bytes)
{
	enum hg_err best = HG_MALFORMED;

	for (size_t i = 0; i < query->catalog->count; i++)
		for (enum hg_dir dir = HG_INBOUND; dir <= HG_OUTBOUND; dir++) {
			if (query->is_known && dir != query->dir)
				continue;

			enum hg_err result = judge_run(query, query->catalog->schemas[i], dir, bytes);

			if (!result) {
				query->dir = dir;
				return HG_OK;
			}
			if (result == HG_MORE)
				best = HG_MORE;
		}
	return best;
}

static uint32_t highest_id(const struct hg_catalog *catalog)
{
	int32_t id = 0;

	for (size_t i = 0; i < catalog->count; i++) {
		const struct hg_schema *schema = catalog->schemas[i];

		if (schema->packet_count)
			id = HG_MAX(id, schema->packets[schema->packet_count - 1].id);
	}
	return id;
}

/* Whether a run starts here. A place that is still in doubt is remembered. */
static bool try_place(struct hg_boundary *search, struct hg_boundary_query *query, size_t at)
{
	struct hg_span bytes = hg_span_skip(hg_buf_span(&search->bytes), at);
	enum hg_err result = judge(query, bytes);

	if (result == HG_MORE && bytes.len < KEEP_BYTES && hg_load_i32(bytes.p) < KEEP_BYTES) {
		/* When there are too many, the latest takes turns: false ones must not shut it out. */
		search->candidate_count = HG_MIN(search->candidate_count, HG_BOUNDARY_CANDIDATES - 1);
		search->candidates[search->candidate_count++] = at;
	}
	return !result;
}

static void trim(struct hg_boundary *search)
{
	size_t useless = search->candidate_count ? search->candidates[0] : search->scanned;

	if (search->bytes.len < TRIM_BYTES || !useless)
		return;
	hg_buf_drop(&search->bytes, useless);
	search->has_dropped = true;
	search->scanned -= useless;
	for (size_t i = 0; i < search->candidate_count; i++)
		search->candidates[i] -= useless;
}

struct hg_span hg_boundary_find(struct hg_boundary *search, struct hg_boundary_query *query)
{
	struct hg_span bytes = hg_buf_span(&search->bytes);
	size_t in_doubt = search->candidate_count;
	uint32_t max_id = highest_id(query->catalog);

	search->candidate_count = 0;
	for (size_t i = 0; i < in_doubt; i++) {
		size_t at = search->candidates[i];

		if (try_place(search, query, at))
			return hg_span_skip(bytes, at);
	}
	for (size_t at = search->scanned; at + HG_FRAME_HEADER_BYTES <= bytes.len; search->scanned = ++at) {
		uint32_t id = hg_load_i32(bytes.p + at + 4);

		/* This turns nearly all other data away, runs of zeros included. */
		if (id <= max_id && (id || hg_load_i32(bytes.p + at)) && try_place(search, query, at))
			return hg_span_skip(bytes, at);
	}
	trim(search);
	return hg_span(NULL, 0);
}

void hg_boundary_rewind(struct hg_boundary *search)
{
	search->scanned = search->candidate_count = 0;
}

void hg_boundary_fini(struct hg_boundary *search)
{
	hg_buf_fini(&search->bytes);
	*search = (struct hg_boundary){ 0 };
}
