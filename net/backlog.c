/* A server sends a tick's chunks at once, and inflating them takes milliseconds, in which every other packet
 * of the thread would wait. So past a slice of time the server's unidirectional streams are put off to later
 * turns of the loop, with the sockets served in between. Their windows bound what waits. */
#include "net/carrier.h"

enum { SLICE_NS = 200000, PIECE_BYTES = 2048, VISIT_SLICES = 5 };

/* The credit goes out with the link's next turn. */
static void deliver_piece(struct hg_link *link, struct hg_stream *stream)
{
	struct iovec part;

	hg_queue_peek(&stream->backlog, &part, 1);

	size_t len = HG_MIN(part.iov_len, PIECE_BYTES);

	link->events->data(link->user, stream->id, hg_span(part.iov_base, len));
	hg_queue_mark_sent(&stream->backlog, len);
	hg_queue_release(&stream->backlog, &link->net->pool, len);
	stream->owed_bytes += len;
	hg_link_touch(link);
}

bool hg_backlog_deliver(struct hg_link *link, struct hg_stream *stream, struct hg_span bytes)
{
	struct hg_net *net = link->net;

	if (!net->is_gateway || !link->dialled || !hg_stream_is_uni(stream->id)) {
		link->events->data(link->user, stream->id, bytes);
		return true;
	}
	hg_net_wake(net);
	if (net->slice_ns < SLICE_NS && !stream->backlog.bytes) {
		uint64_t start = uv_hrtime();

		link->events->data(link->user, stream->id, bytes);
		net->slice_ns += uv_hrtime() - start;
		return true;
	}
	hg_queue_add(&stream->backlog, &net->pool, bytes);
	if (!link->behind)
		TAILQ_INSERT_TAIL(&net->behind, link, in_behind);
	link->behind = true;
	return false;
}

void hg_backlog_drain(struct hg_link *link, struct hg_stream *stream)
{
	while (stream->backlog.bytes)
		deliver_piece(link, stream);
}

void hg_backlog_forget(struct hg_link *link)
{
	if (link->behind)
		TAILQ_REMOVE(&link->net->behind, link, in_behind);
	link->behind = false;
}

/* Returns whether the link has more. */
static bool deliver_pieces(struct hg_link *link)
{
	bool has_more = false;

	link->net->is_corking = true;
	for (size_t i = 0; i < link->stream_count; i++) {
		if (link->streams[i]->backlog.bytes)
			deliver_piece(link, link->streams[i]);
		has_more |= link->streams[i]->backlog.bytes > 0;
	}
	link->net->is_corking = false;
	return has_more;
}

static void end_visit(struct hg_net *net)
{
	net->visit_slices = 0;
	while (!LIST_EMPTY(&net->corked))
		hg_link_touch(LIST_FIRST(&net->corked));
}

/* One link gets several slices in a row, and what it passes on is corked meanwhile, so that it leaves in one
 * system call. Anything else that asks for a corked link's turn gets it at once. */
bool hg_backlog_work(struct hg_net *net)
{
	struct hg_link *link = TAILQ_FIRST(&net->behind);
	uint64_t start = link ? uv_hrtime() : 0;

	for (net->slice_ns = 0; link && net->slice_ns < SLICE_NS; net->slice_ns = uv_hrtime() - start) {
		if (deliver_pieces(link))
			continue;
		hg_backlog_forget(link);
		end_visit(net);
		link = TAILQ_FIRST(&net->behind);
	}
	if (link && ++net->visit_slices < VISIT_SLICES)
		return true;
	end_visit(net);
	if (link) {
		TAILQ_REMOVE(&net->behind, link, in_behind);
		TAILQ_INSERT_TAIL(&net->behind, link, in_behind);
	}
	return link;
}
