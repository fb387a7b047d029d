#include "captures/quic/streams.h"

#include "base/alloc.h"
#include "captures/reassembly.h"

/* A sender cannot run further ahead of a hole than its flow control window. */
enum { MAX_STREAMS = 512, MAX_HELD_BYTES = 16 << 20, MAX_HELD_BYTES_IN_ALL = 64 << 20 };
enum { RETRANSMIT_US = 1000000 };

struct hg_quic_stream {
	uint64_t id, final_size;
	enum hg_dir dir;
	bool has_final_size, is_reset, is_over;
	int64_t moved_us; /* when it last had no hole, or got on */
	struct hg_reassembly order;
};

struct delivery {
	struct hg_quic_streams *streams;
	const struct hg_quic_stream *stream;
	int64_t time_us;
};

static void count(void *user, struct hg_span bytes)
{
	struct hg_flow *flow = user;

	flow->stream_bytes += bytes.len;
}

static void deliver(void *user, struct hg_span bytes)
{
	const struct delivery *d = user;
	const struct hg_quic_sink *sink = d->streams->sink;

	count(d->streams->flow, bytes);
	sink->events.data(sink->user, d->streams->flow, d->stream->dir, (int64_t)d->stream->id, bytes,
			  d->time_us);
}

static bool has_hole(const struct hg_quic_stream *stream)
{
	return !stream->is_over && (stream->order.held_bytes || stream->order.next < stream->final_size);
}

static void stop(struct hg_quic_streams *streams, struct hg_quic_stream *stream)
{
	struct hg_quic_sink *sink = streams->sink;
	bool may_fill = sink->stops_early && sink->stop_us - stream->moved_us < RETRANSMIT_US;

	/* After a reset, the sender itself leaves holes. */
	streams->has_gap |= has_hole(stream) && !stream->is_reset && !may_fill;
	sink->held_bytes -= stream->order.held_bytes;
	while (stream->order.held_bytes)
		hg_reassembly_skip(&stream->order, count, streams->flow);
	stream->is_over = true;
	sink->events.broken(sink->user, streams->flow, stream->dir, (int64_t)stream->id);
}

/* The oldest stream that is over, or else the newest: the first streams of a connection matter most. */
static void forget_one(struct hg_quic_streams *streams)
{
	struct hg_quic_stream *stream = streams->all, *last = stream + streams->count - 1;

	while (stream < last && !stream->is_over)
		stream++;
	if (!stream->is_over)
		stop(streams, stream);

	uint64_t *first_new = &streams->first_new[stream->dir][stream->id % 4];

	*first_new = HG_MAX(*first_new, stream->id + 1);
	memmove(stream, stream + 1, (size_t)(last - stream) * sizeof *stream);
	streams->count--;
}

static struct hg_quic_stream *find(struct hg_quic_streams *streams, enum hg_dir dir, uint64_t id)
{
	for (size_t i = 0; i < streams->count; i++)
		if (streams->all[i].id == id && streams->all[i].dir == dir)
			return &streams->all[i];
	if (id < streams->first_new[dir][id % 4])
		return NULL;
	if (streams->count == MAX_STREAMS)
		forget_one(streams);
	HG_APPEND(streams->all, streams->count, (struct hg_quic_stream){ .id = id, .dir = dir });
	return &streams->all[streams->count - 1];
}

void hg_quic_streams_add(struct hg_quic_streams *streams, enum hg_dir dir, const struct hg_quic_frame *frame,
			 int64_t time_us)
{
	struct hg_quic_stream *stream = find(streams, dir, frame->stream);
	struct hg_quic_sink *sink = streams->sink;
	uint64_t end = frame->offset + frame->bytes.len;

	if (!stream)
		return;

	struct hg_reassembly *order = &stream->order;

	if (stream->is_over) {
		if (end > order->next && frame->bytes.len) {
			streams->flow->stream_bytes += HG_MIN(frame->bytes.len, end - order->next);
			order->next = end;
		}
		return;
	}
	if (!has_hole(stream) || (frame->offset <= order->next && end > order->next))
		stream->moved_us = time_us;
	stream->is_reset |= frame->kind == HG_QUIC_FRAME_RESET;
	if (frame->is_last || frame->kind == HG_QUIC_FRAME_RESET) {
		stream->has_final_size = true;
		stream->final_size = end;
	}

	size_t held_before = order->held_bytes;

	hg_reassembly_add(order, frame->offset, frame->bytes, deliver,
			  &(struct delivery){ streams, stream, time_us });
	sink->held_bytes = sink->held_bytes - held_before + order->held_bytes;
	if ((stream->has_final_size && order->next >= stream->final_size) ||
	    order->held_bytes > MAX_HELD_BYTES ||
	    (order->held_bytes > held_before && sink->held_bytes > MAX_HELD_BYTES_IN_ALL))
		stop(streams, stream);
}

void hg_quic_streams_end(struct hg_quic_streams *streams)
{
	for (size_t i = 0; i < streams->count; i++)
		if (has_hole(&streams->all[i]))
			stop(streams, &streams->all[i]);
	free(streams->all);
	streams->all = NULL;
	streams->count = 0;
}
