#include "game/io/endpoint.h"

#include <inttypes.h>

#include "base/alloc.h"

enum { MAX_PACKET_BYTES = 64 << 20 };

struct hg_stream_reader {
	int64_t stream;
	struct hg_framer framer;
	bool broken; /* a frame had a length that cannot be followed */
};

static struct hg_stream_reader *reader_of(struct hg_endpoint *endpoint, int64_t stream)
{
	for (size_t i = 0; i < endpoint->reader_count; i++)
		if (endpoint->readers[i].stream == stream)
			return &endpoint->readers[i];
	HG_APPEND(endpoint->readers, endpoint->reader_count, (struct hg_stream_reader){ .stream = stream });
	return &endpoint->readers[endpoint->reader_count - 1];
}

static bool on_its_stream(const struct hg_endpoint *endpoint, const struct hg_arrival *in, enum hg_dir dir)
{
	int64_t expected = hg_stream_for(in->packet, dir);

	if (!hg_link_has_streams(endpoint->link))
		return true;
	/* Voice may be on any extra stream that the client opened. */
	if (expected == HG_STREAM_VOICE)
		return in->stream && in->stream % HG_STREAM_VOICE == 0;
	return in->stream == expected;
}

static bool decode(struct hg_endpoint *endpoint, struct hg_arrival *in, struct hg_error *err)
{
	enum hg_dir dir = endpoint->sends == HG_INBOUND ? HG_OUTBOUND : HG_INBOUND;
	struct hg_codec *codec = endpoint->builder->codec;
	struct hg_view view;
	int32_t crc, build;

	if (!endpoint->schema && hg_connect_peek(&in->frame, &crc, &build))
		endpoint->schema = hg_catalog_by_crc(endpoint->catalog, crc);
	if (!endpoint->schema)
		return hg_fail(err, "the first packet is not the Connect of a known build");
	in->packet = hg_schema_packet(endpoint->schema, in->frame.id);
	if (!in->packet)
		return hg_fail(err, "no packet has the id %" PRId32, in->frame.id);
	if (!in->packet->opaque && (!endpoint->skim || !in->packet->compressed)) {
		if (hg_codec_inflate(codec, in->packet, in->frame.body, MAX_PACKET_BYTES, &in->payload,
				     err) ||
		    hg_codec_check(codec, in->packet->type, in->payload, &view, err))
			return hg_fail_in(err, "%s", in->packet->name);
		in->view = view;
	}
	if (!in->packet->travels[dir])
		return hg_fail(err, "%s does not travel in this direction", in->packet->name);
	if (!on_its_stream(endpoint, in, dir))
		return hg_fail(err, "%s does not belong on stream %" PRId64, in->packet->name, in->stream);
	return true;
}

static void on_data(void *user, int64_t stream, struct hg_span bytes)
{
	struct hg_endpoint *endpoint = user;
	struct hg_stream_reader *reader = reader_of(endpoint, stream);
	struct hg_error err;

	endpoint->bytes_in += bytes.len;
	while (endpoint->link && !reader->broken) {
		struct hg_arrival in = { .stream = stream };
		enum hg_err result = hg_framer_next(&reader->framer, &bytes, MAX_PACKET_BYTES, &in.frame);

		if (result == HG_MORE)
			return;
		reader->broken = result != HG_OK;
		if (reader->broken) {
			in.frame.whole = in.frame.body = hg_span(NULL, 0);
			hg_error_set(&err, "a frame has the length %" PRId32, in.frame.length);
		}
		if (reader->broken || !decode(endpoint, &in, &err))
			in.fault = err.text;
		endpoint->packets_in++;
		if (endpoint->tap.events)
			endpoint->tap.events->packet(endpoint->tap.user, &in);
		endpoint->owner.events->packet(endpoint->owner.user, &in);
	}
}

static void announce_close(struct hg_endpoint *endpoint, const struct hg_close *close, bool by_us)
{
	endpoint->link = NULL;
	if (endpoint->tap.events && endpoint->tap.events->closed)
		endpoint->tap.events->closed(endpoint->tap.user, close, by_us);
	if (endpoint->owner.events->closed)
		endpoint->owner.events->closed(endpoint->owner.user, close, by_us);
}

static void on_closed(void *user, const struct hg_close *close)
{
	announce_close(user, close, false);
}

static void on_ended(void *user, int64_t stream, bool reset, uint64_t code)
{
	(void)reset, (void)code;
	if (stream == HG_STREAM_DEFAULT)
		hg_endpoint_close(user, &(struct hg_close){ .kind = HG_CLOSE_APPLICATION });
}

const struct hg_link_events hg_endpoint_link_events = {
	.data = on_data,
	.ended = on_ended,
	.closed = on_closed,
};

void hg_endpoint_stall(struct hg_endpoint *endpoint, bool stalled)
{
	endpoint->stalled = stalled;
	if (stalled || !endpoint->backlog.len)
		return;
	hg_endpoint_write(endpoint, HG_STREAM_DEFAULT, hg_buf_span(&endpoint->backlog));
	endpoint->backlog.len = 0;
}

void hg_endpoint_close(struct hg_endpoint *endpoint, const struct hg_close *close)
{
	hg_endpoint_stall(endpoint, false);
	if (!endpoint->link)
		return;
	hg_link_close(endpoint->link, close);
	announce_close(endpoint, close, true);
}

void hg_endpoint_fini(struct hg_endpoint *endpoint)
{
	hg_endpoint_close(endpoint, &(struct hg_close){ .kind = HG_CLOSE_APPLICATION });
	for (size_t i = 0; i < endpoint->reader_count; i++)
		hg_framer_fini(&endpoint->readers[i].framer);
	free(endpoint->readers);
	hg_buf_fini(&endpoint->backlog);
}

struct hg_value *hg_endpoint_begin(struct hg_endpoint *endpoint, const char *name)
{
	return hg_builder_begin_named(endpoint->builder, endpoint->schema, name);
}

void hg_endpoint_send(struct hg_endpoint *endpoint)
{
	const struct hg_packet_type *packet = endpoint->builder->packet;

	if (packet)
		hg_endpoint_write(endpoint, hg_stream_for(packet, endpoint->sends),
				  hg_builder_frame(endpoint->builder));
}

bool hg_endpoint_send_value(struct hg_endpoint *endpoint, int64_t stream, const struct hg_packet_type *type,
			    const struct hg_value *value, struct hg_error *err)
{
	struct hg_buf frame = { 0 };
	bool ok = hg_codec_frame_value(endpoint->builder->codec, type, value, &frame, err);

	if (ok)
		hg_endpoint_write(endpoint, stream, hg_buf_span(&frame));
	hg_buf_fini(&frame);
	return ok;
}

void hg_endpoint_write(struct hg_endpoint *endpoint, int64_t stream, struct hg_span frames)
{
	if (endpoint->stalled && stream == HG_STREAM_DEFAULT) {
		hg_buf_add(&endpoint->backlog, frames);
	} else if (endpoint->link && frames.len) {
		if (endpoint->tap.events && endpoint->tap.events->sent)
			endpoint->tap.events->sent(endpoint->tap.user, stream, frames);
		hg_link_write(endpoint->link, stream, frames);
	}
}

size_t hg_endpoint_queued(const struct hg_endpoint *endpoint, int64_t stream)
{
	return endpoint->link ? hg_link_queued(endpoint->link, stream) : 0;
}
